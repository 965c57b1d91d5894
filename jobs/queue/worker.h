/* Serving the queue until a signal comes or, when draining, until no job is left. */
#pragma once

#include "queue/database.h"
#include "queue/needs.h"

struct worker_config {
    struct resources total;
    bool drains;
    void (*tell)(const char *line); /* of what happens */
};

struct worker_outcome {
    int signal; /* that stopped it, or 0 */
    uint64_t done, failed;
};

/* The caller holds a share of WORKERS_LOCK. The first signal lets the jobs save their state and
 * puts them back; a second kills them. */
bool worker_serve(struct queue *queue, const struct worker_config *config,
                  struct worker_outcome *outcome, struct error *error);
