#pragma once

#include "bench/process.h"

/* Makes the case's queue an empty one, and JOB_FILE a job of a few milliseconds. */
void begin_queue(struct bench *bench);
struct process start_worker(struct bench *bench);
/* Up to 1,000. */
void submit_jobs(struct bench *bench, size_t count);
