/* From t against time to a verdict for each order. */
#include <inttypes.h>
#include <math.h>

#include "analyses/normal.h"
#include "analyses/tvla/tvla.h"
#include "base/text.h"

#define FEWEST_IN_A_CELL 10 /* with fewer, t is far from normal, and halves cross by chance */

struct findings {
    double peak_t;
    uint64_t peak_sample, crossings;
    uint64_t leaks, first_leak; /* samples at which both halves cross */
};

static bool survey_order(const struct tvla *tvla, size_t order, struct findings *found,
                         struct error *error)
{
    const struct sample_arrays *arrays = &tvla->base.arrays;
    const double threshold = tvla->base.config->tvla.threshold;
    *found = (struct findings){.peak_t = NAN};
    for (size_t i = 0; i < range_piece_count(arrays->samples, SAMPLES_AT_ONCE); i++) {
        const struct range part = range_piece(arrays->samples, SAMPLES_AT_ONCE, i);
        double t[SUBSETS][SAMPLES_AT_ONCE];
        for (enum trace_subset subset = 0; subset < SUBSETS; subset++) {
            if (!sample_arrays_read(arrays, tvla_row(tvla, subset, order), part, t[subset], error))
                return false;
        }
        for (size_t j = 0; j < range_length(part); j++) {
            const uint64_t sample = (part.begin + j) * arrays->step;
            if (fabs(t[ALL_TRACES][j]) > fabs(found->peak_t) || isnan(found->peak_t)) {
                found->peak_t = t[ALL_TRACES][j];
                found->peak_sample = sample;
            }
            found->crossings += fabs(t[ALL_TRACES][j]) > threshold;
            const bool both = fmin(t[FIRST_HALF][j], t[SECOND_HALF][j]) > threshold ||
                              fmax(t[FIRST_HALF][j], t[SECOND_HALF][j]) < -threshold;
            if (both && found->leaks++ == 0)
                found->first_leak = sample;
        }
    }
    return true;
}

/* Bonferroni's: noise crosses it anywhere as often as it crosses the threshold at one sample. */
static double corrected_threshold(const struct analysis *analysis)
{
    const double threshold = analysis->config->tvla.threshold;
    return fmax(threshold,
                normal_threshold(erfc(threshold / sqrt(2)) / (double)analysis->arrays.used));
}

static bool has_full_cells(const struct tvla *tvla)
{
    return min_u64(tvla->groups.sizes[0], tvla->groups.sizes[1]) >= 2 * FEWEST_IN_A_CELL;
}

/* Why no leak can be ruled out, where the halves confirm none; NULL if it can. */
static const char *find_doubt(const struct tvla *tvla, const struct findings *found)
{
    const struct analysis *analysis = &tvla->base;
    if (!has_full_cells(tvla))
        return "a group has under 20 traces";
    if (found->peak_t == 0)
        return "t is 0 at every sample: the traces are constant, or the groups hold the same ones";
    if (fabs(found->peak_t) > corrected_threshold(analysis))
        return "the whole set crosses the corrected threshold, but not both halves; add traces";
    if (analysis->arrays.dropped)
        return "samples were left out for NaN or infinite values";
    return analysis->selection->traces < analysis->config->tvla.min_traces
               ? "there are fewer traces than min_traces"
               : NULL;
}

static const char *verdict_of(const json_t *leak)
{
    return json_is_null(leak) ? "inconclusive" : json_is_true(leak) ? "leak" : "no-leak";
}

static json_t *describe_order(const struct tvla *tvla, size_t order, const struct findings *found)
{
    const bool leaks = found->leaks > 0 && has_full_cells(tvla);
    const char *doubt = leaks ? NULL : find_doubt(tvla, found);
    json_t *leak = doubt ? json_null() : json_boolean(leaks);
    /* clang-format off */
    return json_pack("{sI ss ss so ss? sf sI sI sI so}",
        "order", (json_int_t)order,
        "scope", "univariate",
        "verdict", verdict_of(leak),
        "leak", leak,
        "reason", doubt,
        "peak_t", found->peak_t,
        "sample", (json_int_t)found->peak_sample,
        "samples_over_threshold", (json_int_t)found->crossings,
        "samples_in_both_halves", (json_int_t)found->leaks,
        "first_leak_sample", leaks ? json_integer((json_int_t)found->first_leak) : json_null());
    /* clang-format on */
}

static bool write_arrays(const struct tvla *tvla, struct npz_writer *npz, struct error *error)
{
    static const char *const names[SUBSETS] = {"t", "t_first_half", "t_second_half"};
    const struct report_log *log = &tvla->largest;
    const uint64_t shape[] = {log->count, tvla->orders};
    const int64_t orders[MAX_TVLA_ORDER] = {1, 2, 3};
    bool ok = true;
    for (enum trace_subset subset = 0; ok && subset < SUBSETS; subset++) {
        const size_t first = tvla_row(tvla, subset, 1);
        ok = sample_arrays_write_matrix(&tvla->base.arrays,
                                        (struct range){first, first + tvla->orders}, names[subset],
                                        npz, error);
    }
    return ok && sample_arrays_write_axis(&tvla->base.arrays, "sample", npz, error) &&
           npz_begin_array(npz, "order", VALUE_I64, 1, &shape[1], error) &&
           npz_write(npz, orders, shape[1], error) &&
           npz_begin_array(npz, "report_traces", VALUE_I64, 1, shape, error) &&
           npz_write(npz, log->traces, shape[0], error) &&
           npz_begin_array(npz, "report_max_t", VALUE_F64, 2, shape, error) &&
           npz_write(npz, log->scores, shape[0] * shape[1], error);
}

bool tvla_conclude(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                   struct error *error)
{
    const struct tvla *tvla = (struct tvla *)analysis;
    const struct tvla_config *config = &analysis->config->tvla;
    json_t *orders = json_array();
    json_t *leak = json_false();
    for (size_t order = 1; order <= tvla->orders; order++) {
        struct findings found;
        if (!survey_order(tvla, order, &found, error)) {
            json_decref(orders);
            return false;
        }
        json_t *entry = describe_order(tvla, order, &found);
        if (!json_is_true(leak) && !json_is_false(json_object_get(entry, "leak")))
            leak = json_object_get(entry, "leak");
        json_array_append_new(orders, entry);
    }
    /* Each half has half of each group, and must reach the threshold by itself. */
    const uint64_t *sizes = tvla->groups.sizes;
    const double smallest_effect =
        config->threshold * sqrt(2 / (double)sizes[0] + 2 / (double)sizes[1]);
    const bool is_met = config->expect == EXPECT_LEAK ? json_is_true(leak) : json_is_false(leak);
    /* clang-format off */
    json_t *description = json_pack("{ss sO sf sf sI sf so ss? so so}",
        "verdict", verdict_of(leak),
        "leak", leak,
        "threshold", config->threshold,
        "corrected_threshold", corrected_threshold(analysis),
        "min_traces", (json_int_t)config->min_traces,
        "smallest_effect", smallest_effect,
        "groups", groups_describe(&tvla->groups),
        "expect", config->expect ? leak_expectation_names[config->expect - EXPECT_LEAK] : NULL,
        "expect_met", config->expect ? json_boolean(is_met) : json_null(),
        "orders", orders);
    /* clang-format on */
    const bool ok =
        json_object_update(result, description) == 0 || fail_run(error, "out of memory");
    json_decref(description);
    return ok && write_arrays(tvla, npz, error);
}
