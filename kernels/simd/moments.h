/* Sum, sum of squares, minimum and maximum of each lane. */
#pragma once

#include <math.h>
#include <string.h>

#include "simd/load.h"

#define MOMENT_BLOCK_ROWS                                                                          \
    ((size_t)128) /* 16 KiB: stays in L1 until each vector has had its turn                        \
                   */

/* 16-bit lanes go two rows at a step.
 * A tile's sum is at most 2^12 * 2^15. A pair of squares reaches 2^31, so their sum wraps; the sum
 * of their upper 16 bits does not (2^11 * 2^15), and tells how often it did. */
struct vector_moments {
    vector_u32 sum[2], squares_wrapped[2], squares_upper[2];
    vector_u16 min, max;
};

ALWAYS_INLINE void add_row_pair(struct vector_moments *moments, vector_u16 a, vector_u16 b)
{
    UNROLLED
    for (size_t half = 0; half < 2; half++) {
        vector_u16 pairs = interleave(a, b, half);
        vector_u32 squares = multiply_pairs(pairs, pairs);
        moments->sum[half] += multiply_pairs(pairs, (vector_u16){0} + 1);
        moments->squares_wrapped[half] += squares;
        moments->squares_upper[half] += squares >> 16;
    }
}

ALWAYS_INLINE void add_row_block(struct vector_moments *moments, const vector_u16 *column,
                                 const uint16_t *rows, size_t count)
{
    struct vector_moments m = *moments;
    for (size_t i = 0; i + 1 < count; i += 2) {
        vector_u16 a = column[rows[i] * ROW_VECTORS];
        vector_u16 b = column[rows[i + 1] * ROW_VECTORS];
        add_row_pair(&m, a, b);
        m.min = min_i16(m.min, min_i16(a, b));
        m.max = max_i16(m.max, max_i16(a, b));
    }
    if (count % 2) {
        vector_u16 last = column[rows[count - 1] * ROW_VECTORS];
        add_row_pair(&m, last, (vector_u16){0});
        m.min = min_i16(m.min, last);
        m.max = max_i16(m.max, last);
    }
    *moments = m;
}

static void unpack_moments(const struct vector_moments *moments, size_t first_lane,
                           struct integer_moments *out)
{
    for (size_t i = 0; i < LANES_16; i++) {
        size_t half = i / 4 % 2; /* undoes interleave() */
        size_t slot = i / 8 * 4 + i % 4;
        uint64_t upper = (uint64_t)moments->squares_upper[half][slot] << 16;
        uint32_t lower = moments->squares_wrapped[half][slot] - (uint32_t)upper;
        size_t lane = first_lane + i;
        out->sum[lane] = (int32_t)moments->sum[half][slot];
        out->squares_high[lane] = 0;
        out->squares_low[lane] = upper + lower;
        out->min[lane] = (int16_t)moments->min[i];
        out->max[lane] = (int16_t)moments->max[i];
    }
}

static void moments_i16(const void *tile, const struct row_list *list, struct integer_moments *out)
{
    struct vector_moments moments[ROW_VECTORS];
    for (size_t k = 0; k < ROW_VECTORS; k++)
        moments[k] = (struct vector_moments){.min = (vector_u16){0} + 0x7fff,
                                             .max = (vector_u16){0} + 0x8000};
    for (size_t done = 0; done < list->count; done += MOMENT_BLOCK_ROWS) {
        size_t left = list->count - done;
        for (size_t k = 0; k < ROW_VECTORS; k++)
            add_row_block(&moments[k], (const vector_u16 *)tile + k, list->rows + done,
                          left < MOMENT_BLOCK_ROWS ? left : MOMENT_BLOCK_ROWS);
    }
    for (size_t k = 0; k < ROW_VECTORS; k++)
        unpack_moments(&moments[k], k * LANES_16, out);
}

/* A square is at most 2^62, so its halves are summed apart. */
static void moments_i32(const void *tile, const struct row_list *list, struct integer_moments *out)
{
    *out = (struct integer_moments){0};
    for (size_t lane = 0; lane < lane_count(LANE_I32); lane += LANES_64) {
        vector_u64 sum = {0};
        vector_u64 high = {0};
        vector_u64 low = {0};
        vector_u32 min = (vector_u32){0} + INT32_MAX;
        vector_u32 max = ~min;
        for (size_t i = 0; i < list->count; i++) {
            vector_u64 x = load_i32_as_i64((const int32_t *)tile_row(tile, list->rows[i]) + lane);
            vector_u64 square = square_i32(x);
            sum += x;
            high += square >> 32;
            low += square & UINT32_MAX;
            min = min_i32(min, (vector_u32)x);
            max = max_i32(max, (vector_u32)x);
        }
        for (size_t i = 0; i < LANES_64; i++) {
            out->sum[lane + i] = (int64_t)sum[i];
            out->squares_high[lane + i] = high[i];
            out->squares_low[lane + i] = low[i];
            out->min[lane + i] = (int32_t)min[2 * i];
            out->max[lane + i] = (int32_t)max[2 * i];
        }
    }
}

/* Two vectors at a time, to hide the latency of the additions, which must stay in row order. */
ALWAYS_INLINE void float_moments(const void *tile, enum lane_type type, const struct row_list *list,
                                 const double *centre, struct float_moments *out)
{
    *out = (struct float_moments){0};
    for (size_t lane = 0; lane < lane_count(type); lane += 2 * LANES_64) {
        vector_f64 sum[2] = {0};
        vector_f64 squares[2] = {0};
        vector_f64 min[2] = {sum[0] + HUGE_VAL, sum[0] + HUGE_VAL};
        vector_f64 max[2] = {-min[0], -min[0]};
        for (size_t i = 0; i < list->count; i++) {
            UNROLLED
            for (size_t k = 0; k < 2; k++) {
                vector_f64 x = load_reals(tile_row(tile, list->rows[i]), type, lane + k * LANES_64);
                vector_f64 deviation = x - load_f64(centre + lane + k * LANES_64);
                sum[k] += deviation;
                squares[k] += deviation * deviation;
                min[k] = min_f64(x, min[k]);
                max[k] = max_f64(x, max[k]);
            }
        }
        memcpy(out->sum + lane, sum, sizeof sum);
        memcpy(out->squares + lane, squares, sizeof squares);
        memcpy(out->min + lane, min, sizeof min);
        memcpy(out->max + lane, max, sizeof max);
    }
}

static void moments_f32(const void *tile, const struct row_list *list, const double *centre,
                        struct float_moments *out)
{
    float_moments(tile, LANE_F32, list, centre, out);
}

static void moments_f64(const void *tile, const struct row_list *list, const double *centre,
                        struct float_moments *out)
{
    float_moments(tile, LANE_F64, list, centre, out);
}
