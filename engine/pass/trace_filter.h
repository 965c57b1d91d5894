/* Which traces of the input count: those that meet its condition and were not thrown out. */
#pragma once

#include "pass/nonfinite.h"

struct trace_filter {
    const struct input *input;
    const struct where *where; /* the input's, or NULL */
    const struct nonfinite *nonfinite;
};

/* Sets keep[i] for trace rows.begin + i, under a further condition unless that is NULL. */
bool trace_filter_apply(const struct trace_filter *filter, const struct where *also,
                        struct range rows, bool *keep, struct read_scratch *scratch,
                        struct error *error);
