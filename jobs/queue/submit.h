/* Checking jobs and putting them on the queue. */
#pragma once

#include "queue/database.h"
#include "spec/job.h"

/* All of the jobs or none. Returns a new list of their ids. `slurm` is NULL for the workers, or
 * what slurm_options has made. */
json_t *queue_submit(struct queue *queue, const struct job_list *jobs, const json_t *slurm,
                     struct error *error);
