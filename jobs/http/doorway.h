/* The listening socket. A connection goes on to libmicrohttpd once it has said something, so that
 * silent ones take no thread, and those that the library would just drop are told why. */
#pragma once

#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

#define MAX_CONNECTIONS 256
#define SILENCE_SECONDS 30

struct doorway {
    int listener;
    char address[NI_MAXHOST]; /* numeric, as bound */
    uint16_t port;
    struct MHD_Daemon *daemon;
    atomic_uint connections; /* that the daemon has; it counts them down */
    atomic_bool is_closing;
    bool has_thread;
    pthread_t thread;
};

/* Port 0 is any that is free. Close it even if this fails. */
bool doorway_open(struct doorway *doorway, const char *address, uint16_t port, struct error *error);
bool doorway_start(struct doorway *doorway, struct MHD_Daemon *daemon, struct error *error);
void doorway_close(struct doorway *doorway);
