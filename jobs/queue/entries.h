/* The jobs on the queue: looking at them, ending them, cancelling and retrying. */
#pragma once

#include "queue/database.h"

#define UNFINISHED "('queued', 'running')"
#define JOB_COPY_NAME "job.ini"
#define LOG_NAME "log"
#define PROGRESS_NAME "progress.json"

/* A job's whole row, new. Refuses an id that no job has. */
json_t *queue_find(struct queue *queue, uint64_t id, struct error *error);
bool row_is(const json_t *row, const char *state);
bool row_is_unfinished(const json_t *row);
bool row_is_for_slurm(const json_t *row);

/* Writes the job's copy into its folder, and removes what an earlier attempt reported. */
bool queue_lay_out(struct queue *queue, uint64_t id, struct error *error);
/* What the job's process last wrote under that name, as a new object; NULL if nothing. */
json_t *queue_read_progress(const struct queue *queue, uint64_t id, const char *name);

/* A sweep's table, new, with the results of its own jobs alone. */
json_t *queue_compare(struct queue *queue, uint64_t sweep, struct error *error);

struct ending {
    const char *state; /* done, failed or cancelled */
    int exit_status;   /* -1 if there is none */
    const char *error;
};

/* Inside a transaction. Jobs that needed this one to succeed are skipped if it did not. */
bool queue_finish(struct queue *queue, const json_t *row, struct ending ending,
                  struct error *error);

bool queue_cancel(struct queue *queue, uint64_t id, struct error *error);
/* With the jobs that were skipped because of it. */
bool queue_retry(struct queue *queue, uint64_t id, struct error *error);
