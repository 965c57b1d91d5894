/* `tracemill serve`: the page and the API over HTTP, with a thread for each connection. */
#pragma once

#include "base/monitor.h"
#include "http/doorway.h"
#include "http/guards.h"
#include "service/service.h"

#define DEFAULT_PORT 8420

struct server_config {
    const char *address; /* numeric */
    uint16_t port;       /* 0: any that is free */
    const char *host;    /* NULL, or a further name by which clients reach it */
};

struct server {
    struct service *service;
    struct guards guards;
    struct feed *feed;
    struct MHD_Daemon *daemon;
    struct doorway doorway;
    char url[512]; /* of the page, with the token */
};

/* It answers from then on. Stop it even if this fails. */
bool server_start(struct server *server, struct service *service,
                  const struct server_config *config, struct error *error);
/* Feeds the event streams until a signal comes. */
void server_run(struct server *server, struct monitor *monitor);
void server_stop(struct server *server);
