/* Jobs that Slurm runs in place of a worker: an array of shards, and a merge that depends on it. */
#pragma once

#include "queue/database.h"
#include "spec/job.h"

/* A submission's options are {"shards", "partition", "gpus", "time"}, any of them left out. This
 * adds what the job itself asks for, and gives the text that the queue keeps; to free(). */
char *slurm_options_for(const json_t *options, const struct job *job);
/* Refuses the keys that only workers honour. */
bool slurm_check_job(const struct job *job, struct error *error);

/* Inside a transaction. */
bool slurm_submit(struct queue *queue, uint64_t id, struct error *error);
bool slurm_cancel(const json_t *row, struct error *error);
/* Brings the states of Slurm's jobs up to date. If it does not answer, that is a warning. */
bool slurm_refresh(struct queue *queue, struct error *error);
/* Of all the shards together, as a new object, or null. */
json_t *slurm_progress(const struct queue *queue, const json_t *row);
