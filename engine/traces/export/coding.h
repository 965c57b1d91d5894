/* Turning floats that came from an ADC back into its codes, without losing a bit. */
#pragma once

#include "traces/export/exporter.h"
#include "traces/export/levels.h"
#include "traces/grid.h"

/* Zero-initialise to begin. */
struct coding {
    enum {
        CODING_NONE,
        CODING_POWER_OF_TWO,
        CODING_LEVELS,
    } kind;
    enum value_type type; /* of the floats */
    struct grid grid;
    struct grid_survey survey;
    unsigned failures;
    struct levels *levels;
};

/* Guesses from the first samples. */
bool coding_choose(struct coding *coding, const struct exporter *exporter, struct error *error);
void coding_free(struct coding *coding);

/* False if a value has no code. A negative zero gets the code of zero. Thread-safe. */
bool coding_encode(const struct coding *coding, const void *values, size_t count, int16_t *codes);
/* After these values failed: takes a grid that holds them too, or else none. */
void coding_revise(struct coding *coding, const void *values, size_t count);
/* After the last value: makes `grid` exact, or else gives the coding up and returns false. */
bool coding_settle(struct coding *coding);

/* The first from `begin` on; `count` if there is none. */
size_t find_negative_zero(const void *values, enum value_type type, size_t begin, size_t count);
