/* A job's output folder. Results are built in a hidden folder inside it and then moved up, with
 * result.json last. The earlier result.json is set aside at the start, and goes to runs/ with its
 * files on publishing. So wherever the process is killed, a result.json stands beside its own
 * files, none outlives the start of a later run, and the next run finishes what was begun. */
#pragma once

#include <jansson.h>

#include "run/folder_lock.h"
#include "spec/job.h"

#define RESULT_NAME "result.json"
#define JOB_NAME "job-as-run.ini"
#define CHECKPOINT_NAME "checkpoint"

/* Zero-initialise to begin. */
struct output {
    const struct job *job;
    struct folder_lock lock;
    char *staging;          /* where this run's files are to be written */
    char *nearest_existing; /* the folder, or what there was of its path */
    bool result_set_aside;
};

/* Whether the folder can be written without touching what the job reads. Changes nothing. */
bool output_check(const struct job *job, struct error *error);

/* The folder's result.json as a new object; NULL if there is none. */
json_t *output_read_result(const char *folder);
/* A new string with the path of the result.json of a run in the history, or null. */
json_t *output_locate_run(const json_t *record);

/* Creates and locks the folder, and completes what a killed run was publishing. */
bool output_open(struct output *output, const struct job *job, struct error *error);
/* Sets the earlier result.json aside, as the first step of a run. */
bool output_set_aside(struct output *output, struct error *error);
/* Drops whatever was staged so far. */
bool output_discard(struct output *output, struct error *error);
/* In place of publishing: leaves the folder as it was found, and unlocks it. */
bool output_withdraw(struct output *output, struct error *error);
/* Adds the report and the job as it was run, lists the staged files in `result` as "files", and
 * publishes all. */
bool output_publish(struct output *output, json_t *result, struct error *error);
void output_close(struct output *output);
