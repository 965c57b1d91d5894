/* An array seen with its rows as columns. */
#pragma once

#include "traces/array.h"

/* Takes over `source`, also on failure, and passes a NULL on. One dimension becomes one row, and
 * turning an array twice gives the original. */
struct array *transpose_array(struct array *source, struct error *error);

struct tile {
    const char *from; /* column after column */
    char *to;         /* row after row */
    size_t from_stride, to_stride;
    uint64_t rows, columns;
};

/* For values of `size` bytes. */
void transpose_tile(struct tile tile, size_t size);
