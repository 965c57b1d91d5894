#pragma once

#include "simd/types.h"

/* A vector of doubles from a row of either float type. */
ALWAYS_INLINE vector_f64 load_reals(const void *row, enum lane_type type, size_t lane)
{
    return type == LANE_F32 ? load_f32_as_f64((const float *)row + lane)
                            : load_f64((const double *)row + lane);
}
