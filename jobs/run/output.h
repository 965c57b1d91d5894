/* A job's output folder. Results are built in a hidden folder inside it and then moved up, with
 * result.json last; earlier ones move to runs/, with result.json first. So wherever the process is
 * killed, a result.json stands beside its own files, and the next run finishes what was begun. */
#pragma once

#include <jansson.h>

#include "run/folder_lock.h"
#include "spec/job.h"

/* Zero-initialise to begin. */
struct output {
    const struct job *job;
    struct folder_lock lock;
    char *staging; /* where this run's files are to be written */
};

/* Whether the folder can be written without touching what the job reads. Changes nothing. */
bool output_check(const struct job *job, struct error *error);

/* Creates and locks the folder, and moves earlier results out of the way. */
bool output_open(struct output *output, const struct job *job, struct error *error);
/* Drops whatever was staged so far. */
bool output_discard(struct output *output, struct error *error);
/* Adds the job as it was run, lists the staged files in `result` as "files", and publishes all. */
bool output_publish(struct output *output, json_t *result, struct error *error);
void output_close(struct output *output);
