/* The process in which a worker runs one job. */
#pragma once

#include <sys/types.h>

#include "queue/scheduler.h"

struct job_process {
    json_t *row;
    int lock;
    pid_t pid; /* 0 once it has ended */
    bool told_to_stop;
    uint64_t memory_kills; /* the machine's, at its start */
    struct exit exit;
};

/* The path of this program, for starting it again; to free(). */
char *own_program(struct error *error);

/* Takes over the claim. One that cannot start has ended, with the reason in its `exit`. */
struct job_process job_process_start(struct queue *queue, const char *program,
                                     const struct claim *claim, uint64_t total_cores);
/* Fills in `exit` if it has ended, without waiting. */
void job_process_check(struct job_process *process, const struct queue *queue);
void job_process_close(struct job_process *process);
