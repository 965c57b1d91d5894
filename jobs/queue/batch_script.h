/* The shell script that Slurm runs for a job, one of its shards or their merge. */
#pragma once

#include "queue/database.h"

enum batch_step {
    STEP_WHOLE,
    STEP_SHARD,
    STEP_MERGE,
};

#define SHARD_PROGRESS_STEM "progress-" /* then the shard's index and .json */

/* Writes it into the job's folder, and returns its path, to free(). */
char *batch_script_write(const struct queue *queue, const json_t *row, enum batch_step step,
                         uint64_t shards, struct error *error);
