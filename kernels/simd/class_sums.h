/* Class sums: each class's rows are added up in registers, and meet their cells once. */
#pragma once

#include "simd/load.h"

#define WIDE_VECTORS (2 * ROW_VECTORS) /* a row, once its lanes are twice as wide */
#define SHORTEST_NARROW_RUN 8          /* below this, widening every row is quicker */

/* The cells come from L3 or memory, while the tile's rows come from L2. */
ALWAYS_INLINE void prefetch_cells(const void *cells, size_t v, size_t row_bytes)
{
    const char *ahead = (const char *)cells + (v + 3) % CLASSES * row_bytes;
    UNROLLED
    for (size_t offset = 0; offset < row_bytes; offset += 64)
        __builtin_prefetch(ahead + offset, 1);
}

/* Sums `count` rows in 16-bit lanes. They may wrap on the way, but the total less count * base
 * lies in 0 to count * span, which the caller keeps below 2^16. */
ALWAYS_INLINE void add_narrow_run(const void *tile, const uint16_t *rows, size_t count,
                                  const vector_u16 *base, const vector_u32 *wide_base,
                                  vector_u32 *cells)
{
    const vector_u16 counts = (vector_u16){0} + (uint16_t)count;
    vector_u16 sums[ROW_VECTORS];
    UNROLLED
    for (size_t k = 0; k < ROW_VECTORS; k++)
        sums[k] = -(counts * base[k]);
    for (size_t i = 0; i < count; i++) {
        const vector_u16 *row = tile_row(tile, rows[i]);
        UNROLLED
        for (size_t k = 0; k < ROW_VECTORS; k++)
            sums[k] += row[k];
    }
    UNROLLED
    for (size_t k = 0; k < WIDE_VECTORS; k++)
        cells[k] +=
            widen_u16(sums[k / 2], k % 2) + multiply_pairs((vector_u16)wide_base[k], counts);
}

ALWAYS_INLINE void add_wide_run(const void *tile, const uint16_t *rows, size_t count,
                                vector_u32 *cells)
{
    vector_u32 sums[WIDE_VECTORS] = {0};
    for (size_t i = 0; i < count; i++) {
        const int16_t *row = tile_row(tile, rows[i]);
        UNROLLED
        for (size_t k = 0; k < WIDE_VECTORS; k++)
            sums[k] += load_i16_as_i32(row + k * LANES_32);
    }
    UNROLLED
    for (size_t k = 0; k < WIDE_VECTORS; k++)
        cells[k] += sums[k];
}

static void class_sums_i16(const void *tile, const struct class_order *order,
                           const struct lane_bounds *bounds, int32_t *cells)
{
    const size_t longest_run = UINT16_MAX / (bounds->span ? bounds->span : 1);
    const vector_u16 *base = (const vector_u16 *)bounds->base;
    vector_u32 wide_base[WIDE_VECTORS];
    UNROLLED
    for (size_t k = 0; k < WIDE_VECTORS; k++)
        wide_base[k] = widen_u16(base[k / 2], k % 2);

    for (size_t v = 0; v < CLASSES; v++) {
        vector_u32 *sums = (vector_u32 *)cells + v * WIDE_VECTORS;
        const uint16_t *rows = order->rows + order->starts[v];
        size_t left = (size_t)(order->starts[v + 1] - order->starts[v]);
        prefetch_cells(cells, v, MAX_LANES * sizeof *cells);
        if (longest_run < SHORTEST_NARROW_RUN) {
            add_wide_run(tile, rows, left, sums);
            continue;
        }
        for (size_t count; left > 0; left -= count, rows += count) {
            count = left < longest_run ? left : longest_run;
            add_narrow_run(tile, rows, count, base, wide_base, sums);
        }
    }
}

static void class_sums_i32(const void *tile, const struct class_order *order, int64_t *cells)
{
    for (size_t v = 0; v < CLASSES; v++) {
        vector_u64 sums[WIDE_VECTORS] = {0};
        prefetch_cells(cells, v, sizeof sums);
        for (size_t i = order->starts[v]; i < order->starts[v + 1]; i++) {
            const int32_t *row = tile_row(tile, order->rows[i]);
            UNROLLED
            for (size_t k = 0; k < WIDE_VECTORS; k++)
                sums[k] += load_i32_as_i64(row + k * LANES_64);
        }
        UNROLLED
        for (size_t k = 0; k < WIDE_VECTORS; k++)
            ((vector_u64 *)cells)[v * WIDE_VECTORS + k] += sums[k];
    }
}

/* The sums start from the cells and take the rows in order, so they round as the scalar ones do. */
ALWAYS_INLINE void float_class_sums(const void *tile, enum lane_type type,
                                    const struct class_order *order, const double *centre,
                                    double *cells)
{
    const size_t vectors = lane_count(type) / LANES_64;
    for (size_t v = 0; v < CLASSES; v++) {
        vector_f64 *cell_row = (vector_f64 *)cells + v * vectors;
        vector_f64 sums[WIDE_VECTORS];
        prefetch_cells(cells, v, vectors * VECTOR_BYTES);
        UNROLLED
        for (size_t k = 0; k < vectors; k++)
            sums[k] = cell_row[k];
        for (size_t i = order->starts[v]; i < order->starts[v + 1]; i++) {
            const void *row = tile_row(tile, order->rows[i]);
            UNROLLED
            for (size_t k = 0; k < vectors; k++)
                sums[k] += load_reals(row, type, k * LANES_64) - load_f64(centre + k * LANES_64);
        }
        UNROLLED
        for (size_t k = 0; k < vectors; k++)
            cell_row[k] = sums[k];
    }
}

static void class_sums_f32(const void *tile, const struct class_order *order, const double *centre,
                           double *cells)
{
    float_class_sums(tile, LANE_F32, order, centre, cells);
}

static void class_sums_f64(const void *tile, const struct class_order *order, const double *centre,
                           double *cells)
{
    float_class_sums(tile, LANE_F64, order, centre, cells);
}
