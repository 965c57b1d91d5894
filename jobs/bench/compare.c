#include "bench/compare.h"

#include <math.h>
#include <string.h>

#include "bench/metrics.h"

#define LEAST_CHANGE 0.05
#define LEAST_CHANGE_UNSPREAD 0.1 /* of a single reading, whose spread is not known */

struct spread {
    double middle, low, high;
};

static struct spread spread_of(const json_t *record, enum metric metric)
{
    const json_t *range = json_object_get(record, metric_range_name(metric).text);
    const double middle = number_of(record, metrics[metric].name);
    const double margin = fabs(middle) * LEAST_CHANGE_UNSPREAD / 2;
    return range ? (struct spread){middle, json_number_value(json_array_get(range, 0)),
                                   json_number_value(json_array_get(range, 1))}
                 : (struct spread){middle, middle - margin, middle + margin};
}

/* A change counts only if no reading of one run is among those of the other. */
static const char *judge(struct spread before, struct spread after, enum metric metric)
{
    const double change = after.middle - before.middle;
    if ((after.low <= before.high && before.low <= after.high) ||
        fabs(change) <= fmax(LEAST_CHANGE * fabs(before.middle), metrics[metric].slack))
        return "same";
    return (change > 0) == (metrics[metric].better == HIGHER_IS_BETTER) ? "better" : "worse";
}

static void compare_case(const json_t *before, const json_t *after, json_t *rows)
{
    const char *name = text_of(after, "case");
    const bool failed[] = {*text_of(before, "failed") != '\0', *text_of(after, "failed") != '\0'};
    if (failed[0] || failed[1]) {
        json_array_append_new(rows,
                              json_pack("{ss ss ss si si ss}", "case", name, "metric", "failed",
                                        "unit", "failures", "before", failed[0], "after", failed[1],
                                        "verdict", failed[1] ? "worse" : "better"));
        return;
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metrics[metric].better == NEITHER_IS_BETTER || !metric_is_in(before, metric) ||
            !metric_is_in(after, metric))
            continue;
        const struct spread a = spread_of(before, metric);
        const struct spread b = spread_of(after, metric);
        json_array_append_new(rows, json_pack("{ss ss ss sf sf ss}", "case", name, "metric",
                                              metrics[metric].name, "unit", metrics[metric].unit,
                                              "before", a.middle, "after", b.middle, "verdict",
                                              judge(a, b, metric)));
    }
}

static const json_t *find_measured(const json_t *run, const char *name)
{
    const json_t *cases = json_object_get(run, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *record = json_array_get(cases, i);
        if (strcmp(text_of(record, "case"), name) == 0 && !json_object_get(record, "skipped"))
            return record;
    }
    return NULL;
}

static size_t count_missing(const json_t *run, const json_t *other)
{
    const json_t *cases = json_object_get(run, "cases");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const char *name = text_of(json_array_get(cases, i), "case");
        count += find_measured(run, name) && !find_measured(other, name);
    }
    return count;
}

static json_t *list_warnings(const json_t *before, const json_t *after)
{
    const json_t *machines[] = {json_object_get(before, "machine"),
                                json_object_get(after, "machine")};
    const size_t missing = count_missing(before, after) + count_missing(after, before);
    json_t *warnings = json_array();
    char differences[64] = "";
    for (const char *const *key = (const char *const[]){"cpu", "cores", "devices", NULL}; *key;
         key++) {
        const json_t *a = json_object_get(machines[0], *key);
        const json_t *b = json_object_get(machines[1], *key);
        if (a != b && !json_equal(a, b))
            text_append(differences, sizeof differences, ", %s", *key);
    }
    if (fabs(number_of(machines[1], "memory_bytes") / number_of(machines[0], "memory_bytes") - 1) >
        0.05)
        text_append(differences, sizeof differences, ", memory");
    if (*differences)
        json_array_append_new(
            warnings,
            json_sprintf("the machines differ in their %s, so a change may not be the program's",
                         differences + 2));
    if (missing)
        json_array_append_new(warnings, json_sprintf("only one of the runs has measured %s",
                                                     counted(missing, "case").text));
    return warnings;
}

json_t *compare_runs(const json_t *before, const json_t *after)
{
    const json_t *cases = json_object_get(after, "cases");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *record = json_array_get(cases, i);
        const json_t *earlier = find_measured(before, text_of(record, "case"));
        if (!json_object_get(record, "skipped") && (earlier || *text_of(record, "failed")))
            compare_case(earlier, record, rows);
    }
    json_int_t regressions = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        regressions += strcmp(text_of(json_array_get(rows, i), "verdict"), "worse") == 0;
    return json_pack("{so sI so}", "metrics", rows, "regressions", regressions, "warnings",
                     list_warnings(before, after));
}
