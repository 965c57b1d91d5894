/* A pattern slid along a trace, and products of samples. Plain C, which each instruction set
 * compiles for itself. The vectors run across the outputs, so each sum keeps its order. */
#pragma once

#include <math.h>
#include <stdlib.h>

#include "variants.h"

#define SLIDING_REALS 32

ALWAYS_INLINE void slide_reals(const double *restrict values, const double *restrict pattern,
                               size_t length, size_t count, bool as_distance, double *restrict out)
{
    for (size_t first = 0; first < count; first += SLIDING_REALS) {
        double sums[SLIDING_REALS] = {0};
        for (size_t i = 0; i < length; i++) {
            const double *from = values + first + i;
            for (size_t j = 0; j < SLIDING_REALS; j++)
                sums[j] += as_distance ? fabs(pattern[i] - from[j]) : pattern[i] * from[j];
        }
        for (size_t j = 0; j < SLIDING_REALS; j++)
            out[first + j] = sums[j];
    }
}

static void correlate(const double *values, const double *weights, size_t length, size_t count,
                      double *out)
{
    slide_reals(values, weights, length, count, false, out);
}

static void distances_f64(const double *values, const double *pattern, size_t length, size_t count,
                          double *out)
{
    slide_reals(values, pattern, length, count, true, out);
}

/* In 16-bit lanes for as long as the span lets them last. */
static void distances_i16(const int16_t *restrict values, const int16_t *restrict pattern,
                          size_t length, size_t count, unsigned span, double *restrict out)
{
    const size_t run = UINT16_MAX / (span ? span : 1);
    for (size_t first = 0; first < count; first += SLIDING_SLACK) {
        for (size_t j = 0; j < SLIDING_SLACK; j++)
            out[first + j] = 0;
        for (size_t i = 0; i < length;) {
            uint16_t sums[SLIDING_SLACK] = {0};
            for (const size_t end = length - i < run ? length : i + run; i < end; i++) {
                const int16_t *from = values + first + i;
                for (size_t j = 0; j < SLIDING_SLACK; j++) {
                    const int16_t difference = (int16_t)(pattern[i] - from[j]);
                    const int16_t distance = (int16_t)abs(difference);
                    sums[j] = (uint16_t)(sums[j] + distance);
                }
            }
            for (size_t j = 0; j < SLIDING_SLACK; j++)
                out[first + j] += sums[j];
        }
    }
}

static void scale_rows(const double *restrict tile, const double *restrict factors, size_t rows,
                       double *restrict out)
{
    const size_t lanes = lane_count(LANE_F64);
    for (size_t row = 0; row < rows; row++) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < lanes; lane++)
            out[row * lanes + lane] = factors[row] * tile[row * lanes + lane];
    }
}

static void install_sliding(struct kernels *kernels)
{
    kernels->correlate = correlate;
    kernels->distances_f64 = distances_f64;
    kernels->distances_i16 = distances_i16;
    kernels->scale_rows = scale_rows;
}
