/* The queue as `tracemill status --json` shows it. */
#pragma once

#include "queue/database.h"

/* One job as a new object. Refuses an id that no job has. */
json_t *queue_describe_job(struct queue *queue, uint64_t id, struct error *error);
/* A new {"schema", "home", "has_worker", "counts", "jobs", "sweeps"}. With no `ids`, the jobs are
 * those that run, the next to start and the last to end, or `all`. Only jobs that are named bring
 * their sweeps' tables. */
json_t *queue_describe(struct queue *queue, const uint64_t *ids, size_t id_count, bool all,
                       struct error *error);
