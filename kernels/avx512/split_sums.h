/* A register distance's nine class tables from one walk over the rows, by masked additions. With
 * AVX2 the sums would not fit the registers. */
#pragma once

#include "simd/class_sums.h"

static void split_sums_i16(const void *tile, const struct class_order *orders,
                           const struct lane_bounds *bounds, int32_t *cells)
{
    static const uint32_t masks[2] = {0, UINT32_MAX};
    const vector_u16 *base = (const vector_u16 *)bounds->base;
    vector_u32 wide_base[WIDE_VECTORS];
    UNROLLED
    for (size_t k = 0; k < WIDE_VECTORS; k++)
        wide_base[k] = widen_u16(base[k / 2], k % 2);

    for (size_t v = 0; v < CLASSES; v++) {
        __m512i sums[SPLIT_TABLES][ROW_VECTORS] = {{{0}}};
        UNROLLED
        for (size_t table = 0; table < SPLIT_TABLES; table++)
            prefetch_cells(cells + table * CLASSES * MAX_LANES, v, MAX_LANES * sizeof *cells);
        for (size_t i = orders->starts[v]; i < orders->starts[v + 1]; i++) {
            const vector_u16 *row = tile_row(tile, orders->rows[i]);
            const unsigned members = (unsigned)orders->partners[i] << 1 | 1;
            UNROLLED
            for (size_t table = 0; table < SPLIT_TABLES; table++) {
                const __mmask32 mask = masks[members >> table & 1];
                UNROLLED
                for (size_t k = 0; k < ROW_VECTORS; k++)
                    sums[table][k] = _mm512_mask_add_epi16(sums[table][k], mask, sums[table][k],
                                                           (__m512i)(row[k] - base[k]));
            }
        }
        UNROLLED
        for (size_t table = 0; table < SPLIT_TABLES; table++) {
            const uint16_t *starts = orders[table].starts;
            const vector_u16 counts = (vector_u16){0} + (uint16_t)(starts[v + 1] - starts[v]);
            vector_u32 *out = (vector_u32 *)cells + (table * CLASSES + v) * WIDE_VECTORS;
            UNROLLED
            for (size_t k = 0; k < WIDE_VECTORS; k++)
                out[k] += widen_u16((vector_u16)sums[table][k / 2], k % 2) +
                          multiply_pairs((vector_u16)wide_base[k], counts);
        }
    }
}
