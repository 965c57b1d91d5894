#include "preprocess/filter.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels.h"
#include "preprocess/stage.h"

#define HAMMING_TRANSITION 3.3 /* from pass band to stop band, in cycles per kernel length */

struct filter {
    struct stage base;
    double scale, offset;
    bool absolute;
    uint64_t taps, average, step;
    double weights[]; /* the band's, then the average's */
};

bool filter_changes_samples(const struct filter_config *config)
{
    return config->lowpass > 0 || config->highpass > 0 || config->moving_average > 1 ||
           config->decimate > 1 || config->absolute == FLAG_TRUE;
}

/* Both kernels are centred, so that nothing moves in time. An even one reaches further back. */
static uint64_t reach_back(const struct filter *filter)
{
    return filter->taps / 2 + filter->average / 2;
}

static uint64_t margin_of(const struct filter *filter)
{
    return filter->taps - 1 + filter->average - 1;
}

static struct range needs(const struct stage *stage, struct range rows, struct range columns)
{
    (void)rows;
    const struct filter *filter = (const struct filter *)stage;
    const uint64_t first = columns.begin * filter->step - reach_back(filter);
    return (struct range){first, first + (range_length(columns) - 1) * filter->step + 1 +
                                     margin_of(filter)};
}

static void make(const struct stage *stage, uint64_t trace, const void *row, struct range held,
                 struct range columns, void *out, double *work)
{
    (void)trace;
    const struct filter *filter = (const struct filter *)stage;
    const struct kernels *kernels = kernels_best();
    size_t count = range_length(held);
    double *values = memcpy(work, row, count * value_size(stage->source->type));
    double *other = work + count + SLIDING_SLACK;
    values_widen_in_place(values, stage->source->type, count);
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] * filter->scale + filter->offset;
    if (filter->taps > 1) {
        count -= filter->taps - 1;
        kernels->correlate(values, filter->weights, filter->taps, count, other);
        values = other;
        other = work;
    }
    for (size_t i = 0; filter->absolute && i < count; i++)
        values[i] = fabs(values[i]);
    if (filter->average > 1) {
        kernels->correlate(values, filter->weights + filter->taps, filter->average,
                           count - (filter->average - 1), other);
        values = other;
    }
    for (size_t i = 0; i < range_length(columns); i++)
        ((double *)out)[i] = values[i * filter->step];
}

/* In cycles per sample. */
struct band {
    double low, high;
};

static double ideal_lowpass(double cutoff, double distance)
{
    return distance == 0 ? 2 * cutoff : sin(2 * M_PI * cutoff * distance) / (M_PI * distance);
}

/* A windowed sinc, with a gain of 1 in the middle of its band, or at the end that it reaches. */
static void design(double *weights, uint64_t taps, struct band band)
{
    const double middle = band.low == 0 ? 0 : band.high == 0.5 ? 0.5 : (band.low + band.high) / 2;
    double gain = 0;
    for (size_t i = 0; i < taps; i++) {
        const double distance = (double)i - (double)(taps - 1) / 2;
        weights[i] = (ideal_lowpass(band.high, distance) - ideal_lowpass(band.low, distance)) *
                     (0.54 + 0.46 * cos(2 * M_PI * distance / (double)(taps - 1)));
        gain += weights[i] * cos(2 * M_PI * middle * distance);
    }
    for (size_t i = 0; i < taps; i++)
        weights[i] /= gain;
}

static bool find_band(const struct filter_config *config, struct band *band, struct error *error)
{
    const double rate = config->sample_rate > 0 ? config->sample_rate : 1;
    *band =
        (struct band){config->highpass / rate, config->lowpass > 0 ? config->lowpass / rate : 0.5};
    if (config->lowpass >= rate / 2 || config->highpass >= rate / 2)
        return fail_setting(
            error, config->lowpass >= rate / 2 ? "filter.lowpass" : "filter.highpass",
            "a cut-off must be below half the sample rate, which is %g; lower it%s", rate / 2,
            config->sample_rate > 0 ? "" : ", or give filter.sample_rate in Hz");
    return band->low < band->high ||
           fail_setting(error, "filter.highpass",
                        "nothing passes, since this is not below lowpass; exchange them");
}

/* By default, an edge is as wide as the narrowest band beside it. It can be at most twice that. */
static bool choose_taps(const struct filter_config *config, struct band band, uint64_t samples,
                        uint64_t *taps, struct error *error)
{
    const double narrowest =
        fmin(band.high - band.low,
             fmin(band.low > 0 ? band.low : 1, band.high < 0.5 ? 0.5 - band.high : 1));
    const double usual = ceil(HAMMING_TRANSITION / narrowest);
    const char *key = config->taps   ? "filter.taps"
                      : band.low > 0 ? "filter.highpass"
                                     : "filter.lowpass";
    if (config->taps && (config->taps % 2 == 0 || (double)config->taps < usual / 2))
        return fail_setting(error, key,
                            "the band cannot be met with %" PRIu64
                            " taps; give an odd number of at least %.0f, or widen the band",
                            config->taps, ceil(usual / 2));
    const double wanted = config->taps ? (double)config->taps : usual;
    *taps = (uint64_t)fmin(wanted, 2 * MAX_TAPS) | 1;
    return *taps <= min_u64(samples, MAX_TAPS) ||
           fail_setting(error, key,
                        "the band cannot be met: it takes %.0f taps, and there can be %" PRIu64
                        "; widen it",
                        wanted, min_u64(samples, MAX_TAPS));
}

bool filter_insert(struct input *input, const struct filter_config *config, struct range *valid,
                   uint64_t *taps, struct error *error)
{
    static const struct stage_ops ops = {needs, make, 2};
    struct trace_set *set = input->set;
    const uint64_t samples = set->traces->columns;
    const uint64_t average = max_u64(config->moving_average, 1);
    struct band band = {0, 0.5};
    *taps = 0;
    if ((config->lowpass > 0 || config->highpass > 0) &&
        !(find_band(config, &band, error) && choose_taps(config, band, samples, taps, error)))
        return false;
    const uint64_t length = max_u64(*taps, 1);
    if (length - 1 + average > samples)
        return fail_setting(error, "filter.moving_average",
                            "it is longer than what there is of the trace; shorten it");
    struct filter *filter =
        allocate(1, sizeof *filter + (length + average) * sizeof(double), error);
    if (!filter)
        return false;
    *filter = (struct filter){.scale = set->scale,
                              .offset = set->offset,
                              .absolute = config->absolute == FLAG_TRUE,
                              .taps = length,
                              .average = average,
                              .step = max_u64(config->decimate, 1)};
    if (*taps)
        design(filter->weights, length, band);
    for (size_t i = 0; i < average; i++)
        filter->weights[length + i] = 1 / (double)average;
    stage_insert(&filter->base, &ops, input, VALUE_F64, filter->step, margin_of(filter));
    set->scale = 1;
    set->offset = 0;
    set->float_type = VALUE_U8;
    input->step = filter->step;
    input->is_blended = margin_of(filter) > 0;
    *valid =
        input_columns_of(input, (struct range){reach_back(filter),
                                               samples - margin_of(filter) + reach_back(filter)});
    return true;
}
