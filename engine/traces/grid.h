/* Finding the grid of an ADC under floats, so that they can be held as 16-bit codes. */
#pragma once

#include "tile.h"
#include "traces/value_type.h"

/* What the values so far have in common. */
struct grid_survey {
    int finest_bit; /* all are multiples of 2 to this power */
    double min, max;
    bool all_finite;
};

struct grid_survey grid_survey_begin(void);
void grid_survey_add(struct grid_survey *survey, const void *values, enum value_type type,
                     size_t count);

/* Only steps that are powers of two: on those, codes and floats give the very same statistics. The
 * origin is in the middle of the values. */
bool grid_find(const struct grid_survey *survey, enum value_type type, struct grid *grid);
