/* A server to measure, and clients that add as little as they can to the time. */
#pragma once

#include "bench/process.h"

struct served {
    struct process process;
    unsigned port;
    char token[33];
};

/* On the data folder. */
struct served serve_data(struct bench *bench);

/* One connection, which is kept alive. */
struct client {
    struct bench *bench;
    const struct served *server;
    FILE *answers;
};

struct client client_connect(struct bench *bench, const struct served *server);
/* Asks for what is under /api/, and reads all of the answer. The case fails unless that is 200. */
void client_get(const struct client *client, const char *format, ...) PRINTF_LIKE(2);
/* Leaves the answer to be read from `answers`, line by line. */
void client_stream(const struct client *client, const char *target);
