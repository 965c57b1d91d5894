/* Running a job: capture, then the study, then the results. Nothing here prints. Errors come with
 * their place in the job. */
#pragma once

#include "base/monitor.h"
#include "spec/job.h"
#include "state/config.h"

#define RESULT_SCHEMA 1
#define STATUS_EXPECTATION_UNMET 3

struct run;

/* Zero-initialised, a plain run. */
struct run_options {
    bool fresh;
    bool elsewhere; /* it is only checked here, for a machine with other devices */
    bool is_queued;
    struct shard shard;
    const struct names *merge; /* the shards' folders, or an empty list to find them; else NULL */
    const char *ticket;        /* a run that is done under this name already is not repeated */
};

/* Checks all that can be checked without doing the work, and writes nothing. The `earlier` jobs are
 * those still to run before this one, whose captures it may read. The jobs must outlive the run. */
struct run *run_prepare(const struct job *job, const struct run_options *options,
                        struct job *const *earlier, size_t earlier_count, struct error *error);
void run_close(struct run *run);

/* A new {"schema", "status": "ok", "name", "version", "output", "backend", "capture", "input",
 * "plan", "warnings", "job"}, as `tracemill check --json` prints. */
json_t *run_describe(const struct run *run);

/* Fails if another job is using the output folder right now. */
bool run_check_folder_free(const struct run *run, struct error *error);

/* Does the work and adds it to the history, once, for a run that was prepared with no earlier jobs.
 * *result is a new copy of result.json, which after a failure or a stop gives the reason; it is
 * NULL if no work began. */
bool run_execute(struct run *run, json_t **result, struct monitor *monitor, struct error *error);

/* What stands in for a result where no work began: a new {"schema", "status", "error"}. */
json_t *error_document(const struct error *error);

/* A new array of the messages. */
json_t *json_warnings(const struct warnings *warnings);
