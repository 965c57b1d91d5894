/* A run that has been checked, as run.c hands it to execute.c. */
#pragma once

#include "pass/study.h"
#include "preprocess/preprocess.h"
#include "run/run.h"

struct run {
    const struct job *job;
    struct run_options options;
    struct study_config config;
    char *state_folder;
    struct names shard_folders;
    uint64_t traces_stored;   /* in the capture's store, before the run */
    bool capture_never_began; /* as without its device; the output folder then stays as it was */
    struct input input;
    struct preprocess *preprocess;
    struct study
        *study;      /* NULL without analyses, or while an earlier job has yet to make a field */
    json_t *exports; /* their plans; NULL while the input is not open */
    struct warnings warnings;
};

/* With `pending`, on the input as that capture will leave it. */
bool run_open_study(struct run *run, const struct capture_config *pending, struct error *error);
/* Once more, after preprocessing has changed the input. */
bool run_plan_again(struct run *run, struct error *error);
void run_close_study(struct run *run);

const char *run_status_name(enum error_kind kind);
const char *run_backend_name(const struct run *run);
/* What a plan and a result share. A key keeps its place when it is set again. */
json_t *run_begin_document(const struct run *run, const char *status);
void run_end_document(const struct run *run, json_t *document);
json_t *run_describe_input(const struct input *input);
/* Each export is a pass of its own, and so is each survey of the preprocessing. */
void run_count_other_passes(const struct run *run, json_t *document);
