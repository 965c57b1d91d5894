/* Sums of higher powers. Plain C, which each instruction set compiles for itself. */
#pragma once

#include "power_table.h"
#include "variants.h"

#define POWER_LANES 8
#define EXACT_ROWS 256 /* of terms up to 2^45, in a double */

static void add_term_run(const int16_t *column, const uint16_t *rows, size_t count,
                         int64_t totals[POWER_TERMS][MAX_LANES], size_t first_lane)
{
    double sums[POWER_TERMS][POWER_LANES] = {{0}};
    for (size_t i = 0; i < count; i++) {
        const int16_t *row = tile_row(column, rows[i]);
#pragma GCC unroll 1
        for (size_t lane = 0; lane < POWER_LANES; lane++) {
            const double x = row[lane];
            const double q = x * x;
            const double h = (int32_t)(q * 0x1p-15);
            const double l = q - h * 0x1p15;
            const double terms[POWER_TERMS] = POWER_TERM_LIST(x, q, h, l);
#pragma GCC unroll 16
            for (size_t term = 0; term < POWER_TERMS; term++)
                sums[term][lane] += terms[term];
        }
    }
    for (size_t term = 0; term < POWER_TERMS; term++) {
        for (size_t lane = 0; lane < POWER_LANES; lane++)
            totals[term][first_lane + lane] += (int64_t)sums[term][lane];
    }
}

static void powers_i16(const void *tile, const struct row_list *list, int32_t *cells)
{
    int64_t totals[POWER_TERMS][MAX_LANES] = {{0}};
    for (size_t first = 0; first < list->count; first += EXACT_ROWS) {
        const size_t left = list->count - first;
        for (size_t lane = 0; lane < MAX_LANES; lane += POWER_LANES)
            add_term_run((const int16_t *)tile + lane, list->rows + first,
                         left < EXACT_ROWS ? left : EXACT_ROWS, totals, lane);
    }
    for (size_t row = 0; row < POWER_TERMS * TERM_PIECES; row++) {
        const size_t piece = row % TERM_PIECES;
        const int64_t mask = piece + 1 < TERM_PIECES ? (1 << PIECE_BITS) - 1 : -1;
        for (size_t lane = 0; lane < MAX_LANES; lane++)
            cells[row * MAX_LANES + lane] +=
                (int32_t)(totals[row / TERM_PIECES][lane] >> piece * PIECE_BITS & mask);
    }
}

ALWAYS_INLINE void float_powers(const void *restrict tile, enum lane_type type,
                                const struct row_list *restrict list, const double *restrict centre,
                                double *restrict cells)
{
    const size_t lanes = lane_count(type);
    double sums[FLOAT_POWERS][MAX_LANES / 2] = {{0}};
    for (size_t i = 0; i < list->count; i++) {
        const void *row = tile_row(tile, list->rows[i]);
#pragma GCC unroll 1
        for (size_t lane = 0; lane < lanes; lane++) {
            const double d =
                (type == LANE_F32 ? ((const float *)row)[lane] : ((const double *)row)[lane]) -
                centre[lane];
            const double square = d * d;
            const double cube = square * d;
            sums[0][lane] += cube;
            sums[1][lane] += square * square;
            sums[2][lane] += cube * square;
            sums[3][lane] += cube * cube;
        }
    }
    for (size_t power = 0; power < FLOAT_POWERS; power++) {
        for (size_t lane = 0; lane < lanes; lane++)
            cells[power * lanes + lane] += sums[power][lane];
    }
}

static void powers_f32(const void *tile, const struct row_list *list, const double *centre,
                       double *cells)
{
    float_powers(tile, LANE_F32, list, centre, cells);
}

static void powers_f64(const void *tile, const struct row_list *list, const double *centre,
                       double *cells)
{
    float_powers(tile, LANE_F64, list, centre, cells);
}

static void install_powers(struct kernels *kernels)
{
    kernels->powers_i16 = powers_i16;
    kernels->powers_f32 = powers_f32;
    kernels->powers_f64 = powers_f64;
}
