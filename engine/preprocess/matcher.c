#include "preprocess/matcher.h"

#include <kiss_fftr.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

/* What a transform of n points costs, in multiplications of the direct sum, for each n log2 n. */
#define TRANSFORM_COST 20
/* The transform is in float32, so it only picks the places that are then compared exactly. */
#define TRANSFORM_ERROR 1e-5

struct workspace {
    double *values, *scores, *spreads;
    int16_t *codes;
    kiss_fftr_cfg forward, inverse;
    float *wave;
    kiss_fft_cpx *bins;
};

struct matcher {
    enum value_type type;
    enum align_method method;
    size_t length, places, home;
    double *pattern, *centred; /* the second has a mean of 0 and a length of 1 */
    int16_t *codes;            /* NULL unless the samples have up to 16 bits */
    int16_t least, most;
    size_t points; /* of the transform; 0 where the direct sum is faster */
    kiss_fft_cpx *spectrum;
    unsigned threads;
    struct workspace spaces[];
};

static size_t stretch_length(const struct matcher *matcher)
{
    return matcher->length + matcher->places - 1;
}

static void to_codes(const void *values, enum value_type type, size_t count, int16_t *codes,
                     int16_t *least, int16_t *most)
{
    if (type == VALUE_I16)
        memcpy(codes, values, count * sizeof *codes);
    for (size_t i = 0; type == VALUE_U16 && i < count; i++)
        codes[i] = (int16_t)(((const uint16_t *)values)[i] - 32768);
    for (size_t i = 0; type == VALUE_U8 && i < count; i++)
        codes[i] = ((const uint8_t *)values)[i];
    for (size_t i = 0; type == VALUE_I8 && i < count; i++)
        codes[i] = (int16_t)(((const uint8_t *)values)[i] ^ 0x80);
    int16_t low = *least;
    int16_t high = *most;
    for (size_t i = 0; i < count; i++) {
        low = (int16_t)(codes[i] < low ? codes[i] : low);
        high = (int16_t)(codes[i] > high ? codes[i] : high);
    }
    *least = low;
    *most = high;
}

static void score_distances(const struct matcher *matcher, struct workspace *space,
                            const void *stretch)
{
    const struct kernels *kernels = kernels_best();
    int16_t least = matcher->least;
    int16_t most = matcher->most;
    if (matcher->codes)
        to_codes(stretch, matcher->type, stretch_length(matcher), space->codes, &least, &most);
    if (matcher->codes && most - least <= INT16_MAX) {
        kernels->distances_i16(space->codes, matcher->codes, matcher->length, matcher->places,
                               (unsigned)(most - least), space->scores);
    } else {
        values_widen(stretch, matcher->type, stretch_length(matcher), space->values);
        kernels->distances_f64(space->values, matcher->pattern, matcher->length, matcher->places,
                               space->scores);
    }
    for (size_t i = 0; i < matcher->places; i++)
        space->scores[i] = -space->scores[i];
}

/* Returns the length of the values, as a vector. */
static double transform(const struct matcher *matcher, struct workspace *space,
                        const double *values, size_t count)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += values[i] * values[i];
    const double factor = squares > 0 && isfinite(squares) ? 1 / sqrt(squares) : 0;
    for (size_t i = 0; i < matcher->points; i++)
        space->wave[i] = i < count && factor > 0 ? (float)(values[i] * factor) : 0;
    kiss_fftr(space->forward, space->wave, space->bins);
    return sqrt(squares);
}

static void correlate_by_transform(const struct matcher *matcher, struct workspace *space)
{
    const double size = transform(matcher, space, space->values, stretch_length(matcher));
    for (size_t i = 0; i <= matcher->points / 2; i++) {
        const kiss_fft_cpx a = space->bins[i];
        const kiss_fft_cpx b = matcher->spectrum[i];
        space->bins[i] = (kiss_fft_cpx){a.r * b.r + a.i * b.i, a.i * b.r - a.r * b.i};
    }
    kiss_fftri(space->inverse, space->bins, space->wave);
    const double unit = size / (double)matcher->points;
    double sure = -INFINITY;
    for (size_t i = 0; i < matcher->places; i++) {
        const double least = (space->wave[i] * unit - TRANSFORM_ERROR * size) / space->spreads[i];
        sure = least > sure ? least : sure;
    }
    for (size_t i = 0; i < matcher->places; i++) {
        const bool may_win =
            !((space->wave[i] * unit + TRANSFORM_ERROR * size) / space->spreads[i] < sure);
        space->scores[i] = may_win ? 0 : -INFINITY;
        for (size_t j = 0; may_win && j < matcher->length; j++)
            space->scores[i] += matcher->centred[j] * space->values[i + j];
    }
}

static void score_correlations(const struct matcher *matcher, struct workspace *space,
                               const void *stretch)
{
    const size_t count = stretch_length(matcher);
    double *values = space->values;
    values_widen(stretch, matcher->type, count, values);
    const double origin = values[matcher->home];
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] -= origin;
        sum += values[i];
        squares += values[i] * values[i];
        if (i + 1 < matcher->length)
            continue;
        const size_t place = i + 1 - matcher->length;
        const double spread = squares - sum * sum / (double)matcher->length;
        space->spreads[place] = spread <= 1e-12 * squares ? INFINITY : sqrt(spread);
        sum -= values[place];
        squares -= values[place] * values[place];
    }
    if (matcher->points)
        correlate_by_transform(matcher, space);
    else
        kernels_best()->correlate(values, matcher->centred, matcher->length, matcher->places,
                                  space->scores);
    for (size_t i = 0; i < matcher->places; i++)
        space->scores[i] = isinf(space->spreads[i]) ? 0 : space->scores[i] / space->spreads[i];
}

static double correlation_at(const struct matcher *matcher, struct workspace *space,
                             const void *window)
{
    enum {
        RUNS = 4 /* sums that do not wait for one another */
    };
    double sums[3][RUNS] = {{0}};
    values_widen(window, matcher->type, matcher->length, space->values);
    for (size_t first = 0; first < matcher->length; first += RUNS) {
        for (size_t run = 0; run < RUNS; run++) {
            const double value =
                first + run < matcher->length ? space->values[first + run] - space->values[0] : 0;
            sums[0][run] += value;
            sums[1][run] += value * value;
            sums[2][run] += value * matcher->centred[first + run];
        }
    }
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        sums[i][0] += sums[i][1] + sums[i][2] + sums[i][3];
    const double spread = sums[1][0] - sums[0][0] * sums[0][0] / (double)matcher->length;
    return spread > 0 ? fmax(-1, fmin(sums[2][0] / sqrt(spread), 1)) : 0;
}

void matcher_measure(void *context, const void *stretch, unsigned worker, survey_note note)
{
    struct matcher *matcher = context;
    struct workspace *space = &matcher->spaces[worker];
    (matcher->method == ALIGN_SAD ? score_distances : score_correlations)(matcher, space, stretch);
    size_t best = matcher->home;
    for (size_t i = 0; i < matcher->places; i++) {
        const bool is_nearer = labs((long)(i - matcher->home)) < labs((long)(best - matcher->home));
        if (space->scores[i] > space->scores[best] ||
            (space->scores[i] == space->scores[best] && is_nearer))
            best = i;
    }
    bool is_finite = true;
    for (size_t i = 0; value_is_float(matcher->type) && i < stretch_length(matcher); i++)
        is_finite &= isfinite(space->values[i]) != 0;
    note[0] = is_finite ? (double)best - (double)matcher->home : 0;
    note[1] = is_finite ? correlation_at(matcher, space,
                                         (const char *)stretch + best * value_size(matcher->type))
                        : NAN;
}

static bool take_pattern(struct matcher *matcher, const void *pattern, struct error *error)
{
    const size_t length = matcher->length;
    values_widen(pattern, matcher->type, length, matcher->pattern);
    matcher->least = INT16_MAX;
    matcher->most = INT16_MIN;
    if (matcher->codes)
        to_codes(pattern, matcher->type, length, matcher->codes, &matcher->least, &matcher->most);
    double mean = 0;
    double squares = 0;
    for (size_t i = 0; i < length; i++)
        mean += (matcher->pattern[i] - matcher->pattern[0]) / (double)length;
    for (size_t i = 0; i < length; i++) {
        matcher->centred[i] = matcher->pattern[i] - matcher->pattern[0] - mean;
        squares += matcher->centred[i] * matcher->centred[i];
    }
    if (!(squares > 0 && isfinite(squares)))
        return fail_setting(error, "align.window",
                            "the reference trace is flat or not finite there, so nothing can be "
                            "matched to it; choose another window or reference");
    for (size_t i = 0; i < length; i++)
        matcher->centred[i] /= sqrt(squares);
    if (matcher->points) {
        transform(matcher, matcher->spaces, matcher->centred, length);
        memcpy(matcher->spectrum, matcher->spaces->bins,
               (matcher->points / 2 + 1) * sizeof *matcher->spectrum);
    }
    return true;
}

static bool open_space(const struct matcher *matcher, struct workspace *space, struct error *error)
{
    const size_t room = stretch_length(matcher) + 2 * SLIDING_SLACK;
    *space = (struct workspace){
        .values = allocate(room, sizeof *space->values, error),
        .scores = allocate(room, sizeof *space->scores, error),
        .spreads = allocate(room, sizeof *space->spreads, error),
        .codes = allocate(room, sizeof *space->codes, error),
        .forward =
            matcher->points ? kiss_fftr_alloc((int)matcher->points, false, NULL, NULL) : NULL,
        .inverse = matcher->points ? kiss_fftr_alloc((int)matcher->points, true, NULL, NULL) : NULL,
        .wave = allocate(matcher->points, sizeof *space->wave, error),
        .bins = allocate(matcher->points / 2 + 1, sizeof *space->bins, error),
    };
    return space->values && space->scores && space->spreads && space->codes && space->wave &&
           space->bins &&
           (!matcher->points || (space->forward && space->inverse) ||
            fail_run(error, "out of memory"));
}

struct matcher *matcher_create(const void *pattern, enum value_type type, size_t length,
                               size_t places, size_t home, enum align_method method,
                               unsigned threads, struct error *error)
{
    struct matcher *matcher =
        allocate(1, sizeof *matcher + threads * sizeof *matcher->spaces, error);
    if (!matcher)
        return NULL;
    const double points = kiss_fftr_next_fast_size_real((int)(length + places));
    const bool transforms = method == ALIGN_XCORR && (double)length * (double)places >
                                                         2 * TRANSFORM_COST * points * log2(points);
    *matcher = (struct matcher){
        .type = type,
        .method = method,
        .length = length,
        .places = places,
        .home = home,
        .pattern = allocate(length, sizeof *matcher->pattern, error),
        .centred = allocate(length + SLIDING_SLACK, sizeof *matcher->centred, error),
        .codes = value_size(type) <= 2 ? allocate(length, sizeof *matcher->codes, error) : NULL,
        .points = transforms ? (size_t)points : 0,
        .spectrum = allocate((size_t)points / 2 + 1, sizeof *matcher->spectrum, error),
        .threads = threads,
    };
    bool ok = matcher->pattern && matcher->centred && matcher->spectrum &&
              (matcher->codes || value_size(type) > 2);
    for (unsigned i = 0; ok && i < threads; i++)
        ok = open_space(matcher, &matcher->spaces[i], error);
    if (ok && take_pattern(matcher, pattern, error))
        return matcher;
    matcher_free(matcher);
    return NULL;
}

void matcher_free(struct matcher *matcher)
{
    for (unsigned i = 0; matcher && i < matcher->threads; i++) {
        const struct workspace *space = &matcher->spaces[i];
        void *const blocks[] = {space->values,  space->scores,  space->spreads, space->codes,
                                space->forward, space->inverse, space->wave,    space->bins};
        for (size_t j = 0; j < COUNT_OF(blocks); j++)
            free(blocks[j]);
    }
    if (matcher) {
        free(matcher->pattern);
        free(matcher->centred);
        free(matcher->codes);
        free(matcher->spectrum);
    }
    free(matcher);
}
