/* The policies for NaN and infinities that need a look at all the samples before the pass. */
#pragma once

#include <stdatomic.h>

#include "base/monitor.h"
#include "pass/plan.h"

/* Zero-initialised, it changes nothing. */
struct nonfinite {
    atomic_uchar *dropped; /* a bit for each trace of the set, or NULL */
    bool clamps;
    double lowest, highest;
};

bool nonfinite_needs_scan(enum nonfinite_policy policy, const struct input *input);
uint64_t nonfinite_bytes(enum nonfinite_policy policy, const struct input *input);

struct nonfinite_scan {
    enum nonfinite_policy policy;
    const struct input *input;
    const struct where *where; /* the input's, or NULL */
    struct pool *pool;
    struct monitor *monitor;
    struct warnings *warnings;
};

bool nonfinite_find(struct nonfinite *found, const struct nonfinite_scan *scan,
                    struct error *error);
void nonfinite_free(struct nonfinite *found);

void nonfinite_drop_rows(const struct nonfinite *found, struct range rows, bool *keep);
void nonfinite_clamp(const struct nonfinite *found, void *values, enum value_type type,
                     size_t count);
