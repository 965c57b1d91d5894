/* A pass before the analyses that notes two numbers of every trace. It has a checkpoint of its own.
 */
#pragma once

#include "base/monitor.h"
#include "state/config.h"
#include "traces/input.h"
#include "traces/where.h"

struct survey_setting {
    const struct input *input;
    const struct where *where; /* the input's, or NULL */
    const struct state_config *state;
    struct pool *pool;
    struct monitor *monitor;
    struct warnings *warnings;
    bool resumed;
};

typedef double survey_note[2];

struct survey {
    const char *name;
    struct range columns; /* that it looks at */
    uint32_t digest;      /* of what else the notes depend on */
    /* Called from many threads. `row` has SLIDING_SLACK readable values after it. */
    void (*measure)(void *context, const void *row, unsigned worker, survey_note note);
    void *context;
};

/* `notes` has one for each of the input's traces. */
bool survey_run(const struct survey *survey, struct survey_setting *setting, survey_note *notes,
                struct error *error);
/* For each of the input's traces, whether it meets the input's condition and is not rejected yet.
 */
bool survey_counts(const struct survey_setting *setting, bool *counts, struct error *error);
