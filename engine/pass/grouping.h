/* Traces in two groups, each dealt in turn into two halves: four cells, at two bits a trace. */
#pragma once

#include <stdint.h>

#define GROUPING_CELLS 4 /* 2 * group + half */

struct grouping {
    uint32_t digest; /* of what decides the groups */
    uint8_t *cells;  /* for every trace of the set; of no meaning for those that are not selected */
};

static inline unsigned grouping_cell(const struct grouping *grouping, uint64_t trace)
{
    return grouping->cells[trace / 4] >> trace % 4 * 2 & 3;
}
