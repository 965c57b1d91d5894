/* How a set's samples become the kernels' lanes. */
#pragma once

#include "tile.h"
#include "traces/input.h"

struct encoding {
    enum lane_type type;
    enum packing packing;
    struct grid grid; /* stored sample = lane * step + origin */
};

/* The one that holds every value of the type. */
struct encoding encoding_of_type(enum value_type type);

/* 16-bit codes where a few rows of floats suggest an ADC's grid, else the type's own encoding. It
 * is a guess: packing checks every sample against it. */
bool encoding_guess(struct encoding *encoding, const struct input *input, struct error *error);

static inline bool encoding_is_guess(const struct encoding *encoding)
{
    return encoding->packing == PACK_GRID_F32 || encoding->packing == PACK_GRID_F64;
}

/* Whether lanes are the stored samples, bit for bit. */
static inline bool encoding_is_copy(const struct encoding *encoding)
{
    return encoding->packing == PACK_COPY_16 || encoding->packing == PACK_COPY_32 ||
           encoding->packing == PACK_COPY_64;
}
