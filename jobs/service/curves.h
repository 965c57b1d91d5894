/* Rows of numbers as an operation answers with them: JSON curves, or one .npy array. */
#pragma once

#include "base/range.h"
#include "service/operations.h"
#include "traces/value_type.h"

/* Where values[i] lies: at axis[i], or without an axis at first + i. */
struct abscissa {
    const double *axis;
    uint64_t first;
};

/* Refuses an answer that would be too large in the format that the call asks for. */
bool curves_check_size(const struct call *call, uint64_t rows, uint64_t columns, size_t value_bytes,
                       struct error *error);

/* A new {"at", "values"}. With more values than the call's `points`, it keeps the lowest and the
 * highest of each stretch, so that no peak is lost. Else `at` is left out unless there is an axis.
 */
json_t *curve_to_json(const struct call *call, const double *values, uint64_t count,
                      struct abscissa abscissa);

bool call_wants_npy(const struct call *call);
/* Makes the call's body an array in C order, and returns where its values are to go. */
void *call_begin_npy(struct call *call, enum value_type type, uint64_t rows, uint64_t columns,
                     struct error *error);
