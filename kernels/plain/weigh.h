/* The direct sum for one guess. Plain C, which each instruction set compiles for itself. */
#pragma once

#include "variants.h"

static void weigh_classes(const struct class_cells *cells, const double *restrict shift,
                          const double *restrict counts, const double *restrict predictions,
                          double *restrict out)
{
    const size_t lanes = cells->lanes;
    for (size_t lane = 0; lane < lanes; lane++)
        out[lane] = 0;
    for (size_t v = 0; v < CLASSES; v++) {
        if (cells->integers) {
            const int32_t *restrict row = cells->integers + v * lanes;
            for (size_t lane = 0; lane < lanes; lane++)
                out[lane] += predictions[v] * (row[lane] - counts[v] * shift[lane]);
        } else {
            const double *restrict row = cells->reals + v * lanes;
            for (size_t lane = 0; lane < lanes; lane++)
                out[lane] += predictions[v] * (row[lane] - counts[v] * shift[lane]);
        }
    }
}
