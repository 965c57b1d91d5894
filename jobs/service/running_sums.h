/* The mean, spread and envelope of each sample, over traces that keep coming. */
#pragma once

#include "traces/input.h"

enum statistic {
    STATISTIC_MEAN,
    STATISTIC_STD, /* of the population, as in stats.npz */
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_COUNT,
};

/* Zero-initialise to begin. */
struct running_sums {
    uint64_t traces; /* from the first of the input's range */
    uint64_t samples;
    double *rows; /* see running_sums.c */
};

/* Adds the next few of the input's traces. After a failure, only free them. */
bool running_sums_add(struct running_sums *sums, const struct input *input,
                      struct read_scratch *scratch, struct error *error);
/* STATISTIC_COUNT rows in the input's own units, to free(). A sample that was ever not finite has
 * NaN in all. */
double *running_sums_finish(const struct running_sums *sums, const struct trace_set *set,
                            struct error *error);
void running_sums_free(struct running_sums *sums);
