#include "bench/metrics.h"

#include <math.h>

const struct metric_kind metrics[METRIC_COUNT] = {
    [METRIC_SECONDS] = {"seconds", "s", LOWER_IS_BETTER, 0.002},
    [METRIC_PEAK_MIB] = {"peak_mib", "MiB", LOWER_IS_BETTER, 4},
    [METRIC_FLOORS] = {"floors", "read floors", LOWER_IS_BETTER, 0},
    [METRIC_FLOOR_SECONDS] = {"floor_seconds", "s for the floor", NEITHER_IS_BETTER, 0},
    [METRIC_REFERENCE_SECONDS] = {"reference_seconds", "s for the reference", NEITHER_IS_BETTER, 0},
    [METRIC_TIMES_REFERENCE] = {"times_reference", "times the reference's rate", HIGHER_IS_BETTER,
                                0},
    [METRIC_TIMES_NATIVE] = {"times_native", "times the native time", LOWER_IS_BETTER, 0},
    [METRIC_DRIVER_MIB] = {"driver_mib", "MiB for the driver", NEITHER_IS_BETTER, 0},
    [METRIC_SHARE_OF_LINK] = {"share_of_link", "of the link's rate", HIGHER_IS_BETTER, 0},
    [METRIC_SIZE_RATIO] = {"size_ratio", "of the reference's size", LOWER_IS_BETTER, 0},
    [METRIC_READS] = {"reads", "reads of the data", LOWER_IS_BETTER, 0},
    [METRIC_SERIAL_PERCENT] = {"serial_percent", "% serial", LOWER_IS_BETTER, 1},
    [METRIC_COST_PERCENT] = {"cost_percent", "% more time", LOWER_IS_BETTER, 1},
    [METRIC_TRACES_PER_SECOND] = {"traces_per_second", "traces/s", HIGHER_IS_BETTER, 0},
    [METRIC_MILLION_KEYS] = {"million_keys_per_second", "million keys/s", HIGHER_IS_BETTER, 0},
    [METRIC_GAP_BITS] = {"gap_bits", "bits between the bounds", LOWER_IS_BETTER, 0.1},
    [METRIC_MILLISECONDS] = {"milliseconds", "ms", LOWER_IS_BETTER, 0.1},
    [METRIC_CPU_PERCENT] = {"cpu_percent", "% of a core", LOWER_IS_BETTER, 0.05},
    [METRIC_RESIDENT_MIB] = {"resident_mib", "MiB resident", LOWER_IS_BETTER, 2},
    [METRIC_GROWTH_MIB] = {"growth_mib", "MiB of growth", LOWER_IS_BETTER, 1},
    [METRIC_MORE_DESCRIPTORS] = {"more_descriptors", "more descriptors", LOWER_IS_BETTER, 0},
};

struct short_text metric_range_name(enum metric metric)
{
    struct short_text name = {""};
    text_append(name.text, sizeof name.text, "%s_range", metrics[metric].name);
    return name;
}

bool metric_is_in(const json_t *record, enum metric metric)
{
    return json_is_number(json_object_get(record, metrics[metric].name));
}

bool metric_meets_target(const json_t *record, enum metric metric)
{
    const json_t *targets = json_object_get(record, "targets");
    const double excess =
        number_of(record, metrics[metric].name) - number_of(targets, metrics[metric].name);
    return !metric_is_in(targets, metric) ||
           (metric_is_in(record, metric) &&
            (metrics[metric].better == HIGHER_IS_BETTER ? excess >= 0 : excess <= 0));
}

struct short_text format_figure(double value)
{
    struct short_text text = {""};
    if (value >= 999.5 && value < 1e18)
        return grouped((uint64_t)llround(value));
    text_append(text.text, sizeof text.text, "%.3g", value);
    return text;
}

static void append_figure(struct figures *line, const char *lead, double value, enum metric metric)
{
    text_append(line->text, sizeof line->text, "%s%s%s%s%s", *line->text ? ", " : "", lead,
                format_figure(value).text, *metrics[metric].unit == '%' ? "" : " ",
                metrics[metric].unit);
}

struct figures describe_figures(const json_t *record)
{
    struct figures line = {""};
    if (*text_of(record, "failed") || *text_of(record, "skipped")) {
        text_append(line.text, sizeof line.text, "%s: %s%s",
                    *text_of(record, "failed") ? "FAILED" : "Not measured",
                    text_of(record, "failed"), text_of(record, "skipped"));
        return line;
    }
    bool has_range = false; /* the others follow from the first */
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!metric_is_in(record, metric) || metric == METRIC_FLOOR_SECONDS)
            continue;
        const json_t *range = json_object_get(record, metric_range_name(metric).text);
        append_figure(&line, "", number_of(record, metrics[metric].name), metric);
        if (range && !has_range)
            text_append(line.text, sizeof line.text, " (%s to %s)",
                        format_figure(json_number_value(json_array_get(range, 0))).text,
                        format_figure(json_number_value(json_array_get(range, 1))).text);
        has_range |= range != NULL;
    }
    return line;
}

struct figures describe_targets(const json_t *record)
{
    const json_t *targets = json_object_get(record, "targets");
    struct figures line = {""};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!metric_is_in(targets, metric))
            continue;
        append_figure(&line, metrics[metric].better == HIGHER_IS_BETTER ? "at least " : "at most ",
                      number_of(targets, metrics[metric].name), metric);
        if (!metric_meets_target(record, metric))
            text_append(line.text, sizeof line.text, " (MISSED)");
    }
    return line;
}
