/* What the benchmark measures. A case's record has each metric that it noted under its name, and
 * with several readings also NAME_range. */
#pragma once

#include "base/text.h"

enum metric {
    METRIC_SECONDS,
    METRIC_PEAK_MIB,
    METRIC_FLOORS,
    METRIC_FLOOR_SECONDS,
    METRIC_REFERENCE_SECONDS,
    METRIC_TIMES_REFERENCE,
    METRIC_TIMES_NATIVE,
    METRIC_DRIVER_MIB,
    METRIC_SHARE_OF_LINK,
    METRIC_SIZE_RATIO,
    METRIC_READS,
    METRIC_SERIAL_PERCENT,
    METRIC_COST_PERCENT,
    METRIC_TRACES_PER_SECOND,
    METRIC_MILLION_KEYS,
    METRIC_GAP_BITS,
    METRIC_MILLISECONDS,
    METRIC_CPU_PERCENT,
    METRIC_RESIDENT_MIB,
    METRIC_GROWTH_MIB,
    METRIC_MORE_DESCRIPTORS,
    METRIC_COUNT,
};

struct metric_kind {
    const char *name, *unit;
    enum {
        NEITHER_IS_BETTER, /* it describes the machine */
        LOWER_IS_BETTER,
        HIGHER_IS_BETTER,
    } better;
    double slack; /* a smaller difference means nothing */
};

extern const struct metric_kind metrics[METRIC_COUNT];

struct short_text metric_range_name(enum metric metric);
bool metric_is_in(const json_t *record, enum metric metric);
/* True without a target. */
bool metric_meets_target(const json_t *record, enum metric metric);
/* To three digits. */
struct short_text format_figure(double value);

struct figures {
    char text[512];
};

/* "0.31 s (0.29 to 0.35), 99 MiB", or why there are no figures. */
struct figures describe_figures(const json_t *record);
/* "at most 8 read floors", each marked if it is missed. */
struct figures describe_targets(const json_t *record);
