/* The queue's home: its SQLite database, its locks, and a folder for each job. */
#pragma once

#include <jansson.h>

#include "base/text.h"

/* Zero-initialise to begin. */
struct queue {
    char *home; /* absolute */
    struct sqlite3 *database;
    struct warnings warnings;
};

/* Creates it if there is none. Close it even if this fails. */
bool queue_open(struct queue *queue, struct error *error);
void queue_close(struct queue *queue);

/* Runs one statement, and returns its rows as a new list of objects. `types` has a letter for each
 * parameter: i for int64_t or uint64_t, s for a string or NULL. The strings may not be UTF-8. */
json_t *queue_select(struct queue *queue, struct error *error, const char *sql, const char *types,
                     ...);
bool queue_change(struct queue *queue, struct error *error, const char *sql, const char *types,
                  ...);
uint64_t queue_last_id(const struct queue *queue);

/* One writer at a time. Ending commits if `ok`, and otherwise rolls back and fails. */
bool queue_begin(struct queue *queue, struct error *error);
bool queue_end(struct queue *queue, bool ok, struct error *error);

/* HOME/jobs/ID/NAME, to free(). */
char *queue_job_path(const struct queue *queue, uint64_t id, const char *name, struct error *error);

/* Every worker holds a share of lock 0. A running job's own is held by its worker and its process,
 * so it is free only when both are gone. Returns a descriptor to close, or -1. */
#define WORKERS_LOCK 0
int queue_lock(const struct queue *queue, uint64_t id, struct error *error);
bool queue_is_locked(const struct queue *queue, uint64_t id);

/* Tells the workers on this machine to look at the queue. Others do so every few seconds. */
#define WAKE_NAME "wake"
void queue_wake(const struct queue *queue);
