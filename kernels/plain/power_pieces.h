/* From a tile's totals of the terms to the rows of a power table. */
#pragma once

#include "power_table.h"
#include "variants.h"

static void add_power_pieces(int64_t totals[POWER_TERMS][MAX_LANES], int32_t *cells)
{
    for (size_t row = 0; row < (size_t)POWER_TERMS * TERM_PIECES; row++) {
        const size_t piece = row % TERM_PIECES;
        const int64_t mask = piece + 1 < TERM_PIECES ? (1 << PIECE_BITS) - 1 : -1;
        for (size_t lane = 0; lane < MAX_LANES; lane++)
            cells[row * MAX_LANES + lane] +=
                (int32_t)(totals[row / TERM_PIECES][lane] >> piece * PIECE_BITS & mask);
    }
}
