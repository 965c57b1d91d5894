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

struct array_piece array_piece_of(const struct array *array)
{
    const uint64_t usual = 256 * KIB / value_size(array->type);
    const uint64_t height = max_u64(min_u64(array->block_rows, 4096), 1);
    const uint64_t block_columns = max_u64(min_u64(array->block_columns, 8 * usual / height), 1);
    const uint64_t columns =
        max_u64(min_u64(round_up(divide_up(usual, height), block_columns), array->columns), 1);
    return (struct array_piece){
        min_u64(height * max_u64(usual / (height * columns), 1), round_down(4096, height)),
        columns};
}
