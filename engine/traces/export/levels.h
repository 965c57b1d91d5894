/* A grid whose step is no power of two: float32(code x scale + offset). Traces show the scale and
 * offset only roughly, so the value of each code is noted as it comes, and the two are fitted at
 * the end to give back every one of them exactly. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "tile.h"

struct levels {
    struct grid rough;
    _Atomic uint32_t bits[UINT16_MAX + 1]; /* of each code's value, from the lowest code up */
};

/* Whether the values look like such a grid. They are finite, and get sorted. */
bool levels_begin(struct levels *levels, float *values, size_t count);
/* False if a value has no code, or shares one with another value. Thread-safe. */
bool levels_encode(struct levels *levels, const float *values, size_t count, int16_t *codes);
/* False if no grid gives all the values so far. */
bool levels_fit(const struct levels *levels, struct grid *grid);
