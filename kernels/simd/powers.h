/* Sums of higher powers; see power_table.h. */
#pragma once

#include <string.h>

#include "plain/power_pieces.h"
#include "simd/load.h"

#define EXACT_ROWS 256 /* of terms up to 2^45, in a double */

static void add_term_run(const int16_t *tile, const uint16_t *rows, size_t count, size_t first_lane,
                         int64_t totals[POWER_TERMS][MAX_LANES])
{
    vector_f64 sums[POWER_TERMS] = {{0}};
    for (size_t i = 0; i < count; i++) {
        const vector_f64 x = load_i16_as_f64(tile_row(tile + first_lane, rows[i]));
        const vector_f64 q = x * x;
        const vector_f64 h = floor_f64(q * 0x1p-15);
        const vector_f64 l = q - h * 0x1p15;
        const vector_f64 terms[POWER_TERMS] = POWER_TERM_LIST(x, q, h, l);
        UNROLLED
        for (size_t term = 0; term < POWER_TERMS; term++)
            sums[term] += terms[term];
    }
    UNROLLED
    for (size_t term = 0; term < POWER_TERMS; term++) {
        double lanes[LANES_64];
        memcpy(lanes, &sums[term], sizeof lanes);
        for (size_t lane = 0; lane < LANES_64; lane++)
            totals[term][first_lane + lane] += (int64_t)lanes[lane];
    }
}

static void powers_i16(const void *tile, const struct row_list *list, int32_t *cells)
{
    int64_t totals[POWER_TERMS][MAX_LANES] = {{0}};
    for (size_t first = 0; first < list->count; first += EXACT_ROWS) {
        const size_t left = list->count - first;
        for (size_t lane = 0; lane < MAX_LANES; lane += LANES_64)
            add_term_run(tile, list->rows + first, left < EXACT_ROWS ? left : EXACT_ROWS, lane,
                         totals);
    }
    add_power_pieces(totals, cells);
}

ALWAYS_INLINE void float_powers(const void *tile, enum lane_type type, const struct row_list *list,
                                const double *centre, double *cells)
{
    enum {
        GROUP = 2 /* vectors whose sums are in registers at once */
    };
    const size_t lanes = lane_count(type);
    for (size_t first = 0; first < lanes; first += GROUP * LANES_64) {
        vector_f64 sums[GROUP][FLOAT_POWERS] = {{{0}}};
        for (size_t i = 0; i < list->count; i++) {
            UNROLLED
            for (size_t k = 0; k < GROUP; k++) {
                const size_t lane = first + k * LANES_64;
                const vector_f64 d =
                    load_reals(tile_row(tile, list->rows[i]), type, lane) - load_f64(centre + lane);
                const vector_f64 square = d * d;
                const vector_f64 cube = square * d;
                sums[k][0] += cube;
                sums[k][1] += square * square;
                sums[k][2] += cube * square;
                sums[k][3] += cube * cube;
            }
        }
        UNROLLED
        for (size_t i = 0; i < (size_t)GROUP * FLOAT_POWERS; i++)
            *(vector_f64 *)(cells + i / GROUP * lanes + first + i % GROUP * LANES_64) +=
                sums[i % GROUP][i / GROUP];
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
