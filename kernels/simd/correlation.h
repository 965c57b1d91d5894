/* The Walsh-Hadamard finish on one vector of lanes at a time. The 256 rows are a 16 x 16 square, so
 * both transforms take three sweeps: along, down and down again, then along. */
#pragma once

#include <math.h>

#include "simd/types.h"

#define RADIX ((size_t)16)

ALWAYS_INLINE void transform_16(vector_f64 x[RADIX])
{
    UNROLLED
    for (size_t stage = 0; stage < 4; stage++) {
        UNROLLED
        for (size_t i = 0; i < RADIX; i++) {
            size_t partner = i | (size_t)1 << stage;
            if (partner != i) {
                vector_f64 sum = x[i] + x[partner];
                x[partner] = x[i] - x[partner];
                x[i] = sum;
            }
        }
    }
}

ALWAYS_INLINE void centre_and_transform(const struct class_cells *cells, bool integers, size_t lane,
                                        vector_f64 shift, const double *counts, vector_f64 *rows)
{
    const struct class_cells c = *cells;
    for (size_t first = 0; first < CLASSES; first += RADIX) {
        vector_f64 x[RADIX];
        UNROLLED
        for (size_t i = 0; i < RADIX; i++) {
            size_t cell = (first + i) * c.lanes + lane;
            x[i] = integers ? load_i32_as_f64(c.integers + cell) : load_f64(c.reals + cell);
            x[i] -= counts[first + i] * shift;
        }
        transform_16(x);
        UNROLLED
        for (size_t i = 0; i < RADIX; i++)
            rows[first + i] = x[i];
    }
}

/* Adds a table's spectrum to those of the `earlier` tables, if any. The last one starts back. */
ALWAYS_INLINE void apply_spectrum(const double *spectrum, const vector_f64 *rows,
                                  const vector_f64 *earlier, bool is_last, vector_f64 *total)
{
    for (size_t first = 0; first < RADIX; first++) {
        vector_f64 x[RADIX];
        UNROLLED
        for (size_t i = 0; i < RADIX; i++)
            x[i] = rows[first + i * RADIX];
        transform_16(x);
        UNROLLED
        for (size_t i = 0; i < RADIX; i++) {
            x[i] *= spectrum[first + i * RADIX];
            if (earlier)
                x[i] += earlier[first + i * RADIX];
        }
        if (is_last)
            transform_16(x);
        UNROLLED
        for (size_t i = 0; i < RADIX; i++)
            total[first + i * RADIX] = x[i];
    }
}

/* Rare: a guess's peak improves about log(samples) times. */
static __attribute__((noinline)) void offer_lanes(const vector_f64 *r, bool either_sign,
                                                  size_t guess, uint64_t first_sample,
                                                  struct peaks *peaks)
{
    for (size_t i = 0; i < LANES_64; i++)
        offer_peak(peaks, guess, either_sign ? fabs((*r)[i]) : (*r)[i], (*r)[i], first_sample + i);
}

ALWAYS_INLINE void transform_and_score(vector_f64 *rows, const struct lane_terms *terms,
                                       size_t lane, const struct model_terms *model,
                                       struct peaks *peaks)
{
    const vector_f64 residual = load_f64(terms->residual + lane);
    const vector_f64 scale = load_f64(terms->scale + lane);
    const uint64_t kept_bits = model->either_sign ? INT64_MAX : UINT64_MAX;
    for (size_t first = 0; first < CLASSES; first += RADIX) {
        vector_f64 x[RADIX];
        UNROLLED
        for (size_t i = 0; i < RADIX; i++)
            x[i] = rows[first + i];
        transform_16(x);
        unsigned contenders = 0;
        UNROLLED
        for (size_t i = 0; i < RADIX; i++) {
            size_t guess = first + i;
            vector_f64 r =
                (model->traces * x[i] - model->sum[guess] * residual) * model->scale[guess] * scale;
            vector_f64 score = (vector_f64)((vector_u64)r & kept_bits);
            contenders |= (unsigned)any_at_least(score, peaks->score[guess]) << i;
            rows[guess] = r;
        }
        for (; contenders; contenders &= contenders - 1) {
            size_t guess = first + (size_t)__builtin_ctz(contenders);
            offer_lanes(&rows[guess], model->either_sign, guess, terms->first_sample + lane, peaks);
        }
    }
}

static void find_tops(const vector_f64 *r, size_t lane, struct lane_tops *tops)
{
    vector_f64 first = {0};
    vector_f64 second = {0};
    for (size_t guess = 0; guess < CLASSES; guess++) {
        const vector_f64 size =
            max_f64((vector_f64)((vector_u64)r[guess] & INT64_MAX), (vector_f64){0});
        second = max_f64(min_f64(size, first), second);
        first = max_f64(size, first);
    }
    for (size_t guess = 0; tops->all && guess < CLASSES; guess++)
        *(vector_f64 *)(tops->all[guess] + lane) = r[guess];
    *(vector_f64 *)(tops->first + lane) = first;
    *(vector_f64 *)(tops->second + lane) = second;
}

static void find_peaks(const struct class_cells *cells, const struct lane_terms *terms,
                       const struct model_terms *model, struct peaks *peaks, struct lane_tops *tops)
{
    vector_f64 rows[CLASSES];
    vector_f64 total[CLASSES];
    for (size_t lane = 0; lane < cells->lanes; lane += LANES_64) {
        const vector_f64 shift = load_f64(terms->shift + lane);
        size_t done = 0;
        do {
            const struct table_terms *table = &model->tables[done];
            if (cells[done].integers)
                centre_and_transform(&cells[done], true, lane, shift, table->counts, rows);
            else
                centre_and_transform(&cells[done], false, lane, shift, table->counts, rows);
            const vector_f64 *earlier = done > 0 ? total : NULL;
            if (++done == model->table_count)
                apply_spectrum(table->spectrum, rows, earlier, true, rows);
            else
                apply_spectrum(table->spectrum, rows, earlier, false, total);
        } while (done < model->table_count);
        transform_and_score(rows, terms, lane, model, peaks);
        if (tops)
            find_tops(rows, lane, tops);
    }
}
