/* A study: one input and all its analyses, in as few passes as they allow. The engine's front door.
 */
#pragma once

#include "analyses/config.h"
#include "backend/choice.h"
#include "base/monitor.h"
#include "state/config.h"
#include "traces/input.h"

struct study_config {
    const struct input_config *input;
    const struct analysis_config *analyses;
    size_t analysis_count;
    struct backend_config backend;
    struct state_config state;
    unsigned threads;
    uint64_t memory; /* for the whole process, in bytes; 0 for the default */
};

struct study;

uint64_t study_default_budget(void);

/* Checks the analyses against the input and plans the pass. Writes nothing. The arguments must
 * outlive the study. */
struct study *study_open(const struct study_config *config, const struct input *input,
                         struct warnings *warnings, struct error *error);
void study_close(struct study *study);

/* The one that is planned; after a run, the one that ran. */
const char *study_backend_name(const struct study *study);

/* {"backend", "threads", "arithmetic", "passes", "panels", "panel_samples", "batch_traces",
 *  "memory_bytes", "memory_budget_bytes", "pair_searches", "notes": [sentences]}, and what
 * choice_describe adds */
json_t *study_describe_plan(const struct study *study);

/* Runs the pass, writes each analysis's NAME.npz into `folder`, and adds to "results" in `result`.
 * Sets its "input" and "plan", and "resumed" if it did. A shard only leaves its checkpoint. */
bool study_run(struct study *study, const char *folder, json_t *result, struct monitor *monitor,
               struct error *error);
/* For a job that ends early: saves the passes that were too short to have a checkpoint. */
void study_save(struct study *study);
