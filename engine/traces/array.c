#include "traces/array.h"

bool array_set_shape(struct array *array, size_t dimensions, const uint64_t *shape,
                     struct error *error)
{
    if (dimensions != 1 && dimensions != 2)
        return fail_input(error, "%s: it has %zu dimensions; reshape it to one row for each trace",
                          array->name, dimensions);
    array->one_dimensional = dimensions == 1;
    array->rows = shape[0];
    array->columns = dimensions == 1 ? 1 : shape[1];
    array->block_rows = 1;
    array->block_columns = max_u64(array->columns, 1);
    return true;
}
