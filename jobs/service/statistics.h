/* A set's statistics, which are kept, and extended by a thread of their own as the set grows. */
#pragma once

#include "service/running_sums.h"
#include "service/set_view.h"

#define MAX_STATISTICS_SAMPLES ((uint64_t)1 << 21)

struct statistics *statistics_create(struct error *error);
void statistics_destroy(struct statistics *statistics);
bool statistics_are_busy(struct statistics *statistics);

struct statistics_state {
    uint64_t traces;      /* that they are of */
    uint64_t traces_read; /* for them, ever; more than `traces` only after a fresh start */
};

/* Starts bringing them up to the view, and says how far they are without waiting. With `out`,
 * copies STATISTIC_COUNT rows of those samples to it, which are NaN if there is no trace yet. */
bool statistics_look(struct statistics *statistics, struct set_view *view, struct range samples,
                     double *out, struct statistics_state *state, struct error *error);
