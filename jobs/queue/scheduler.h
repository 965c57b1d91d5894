/* Which job a worker starts next, and what becomes of one whose process has ended. */
#pragma once

#include "queue/database.h"
#include "queue/needs.h"

struct claim {
    json_t *row; /* NULL if no job can start now */
    int lock;
    struct resources held;
    bool any_left; /* queued or running, here or under another worker */
};

/* First puts back the jobs of workers that have died. `total` is for all workers on this host. */
bool queue_claim(struct queue *queue, struct resources total, struct claim *claim,
                 struct error *error);

struct exit {
    enum {
        EXIT_DONE,
        EXIT_FAILED,
        EXIT_CRASHED,
        EXIT_STOPPED
    } kind;
    int status; /* as a shell gives it; -1 if the process never started */
    char reason[1024];
};

/* Ends the job or queues it again. Gives its new state. */
bool queue_settle(struct queue *queue, uint64_t id, const struct exit *exit, const char **state,
                  struct error *error);
