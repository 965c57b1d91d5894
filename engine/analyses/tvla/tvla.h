/* The t-test: the state that its files share. */
#pragma once

#include "analyses/report_log.h"
#include "analyses/tvla/groups.h"

/* The arrays have a row for each order of each of these. */
enum trace_subset {
    ALL_TRACES,
    FIRST_HALF,
    SECOND_HALF,
    SUBSETS,
};

struct tvla {
    struct analysis base;
    struct groups groups;
    size_t orders;
    struct report_log largest; /* |t| of each order */
    struct buffer room;        /* a table for each thread */
};

static inline size_t tvla_row(const struct tvla *tvla, enum trace_subset subset, size_t order)
{
    return subset * tvla->orders + order - 1;
}

bool tvla_conclude(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                   struct error *error);
