#include "traces/formats/records/matrix.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* A checksum covers a whole source, so one that is larger is checked only with its last row. */
#define SMALL_SOURCE_BYTES (4 * MIB)

struct matrix {
    struct array array;
    struct array stored; /* the same, with the type that is in the file */
    struct raw_layout layout;
    struct shared_source *shared;
    bool swapped;
};

struct shared_source *share_source(struct source *source, struct error *error)
{
    struct shared_source *shared = source ? allocate(1, sizeof *shared, error) : NULL;
    if (shared)
        *shared = (struct shared_source){source, 1};
    else
        source_close(source);
    return shared;
}

void shared_source_release(struct shared_source *shared)
{
    if (!shared || --shared->users)
        return;
    source_close(shared->source);
    free(shared);
}

double load_value(const uint8_t *bytes, struct stored_type stored)
{
    uint64_t aligned = 0;
    memcpy(&aligned, bytes, value_size(stored.type));
    if (stored.big_endian != HOST_IS_BIG_ENDIAN)
        swap_byte_order(&aligned, stored.type, 1);
    return value_at(&aligned, stored.type, 0);
}

/* In place, so from the end. */
static bool widen(const struct matrix *matrix, void *values, size_t count, struct error *error)
{
    const struct array *array = &matrix->array;
    while (count--) {
        double value = value_at(values, matrix->stored.type, count);
        if (!value_put(values, array->type, count, value))
            return fail_input(error, "%s: it claims to be %s, but holds %.17g; save it again",
                              array->name, value_type_name(array->type), value);
    }
    return true;
}

static bool matrix_read(struct array *array, struct range rows, struct range columns, void *out,
                        struct read_scratch *scratch, struct error *error)
{
    const struct matrix *matrix = (struct matrix *)array;
    size_t count = range_length(rows) * range_length(columns);
    if (!raw_read(&matrix->layout, &matrix->stored, rows, columns, out, scratch, error))
        return false;
    if (matrix->swapped)
        swap_byte_order(out, matrix->stored.type, count);
    return ((array->sequential && rows.end < array->rows) ||
            source_check(matrix->layout.source, error)) &&
           (array->type == matrix->stored.type || widen(matrix, out, count, error));
}

static void matrix_close(struct array *array)
{
    shared_source_release(((struct matrix *)array)->shared);
    free(array->name);
    free(array);
}

struct array *matrix_open(struct shared_source *shared, const struct matrix_layout *layout,
                          const char *member, struct error *error)
{
    static const struct array_ops ops = {.read = matrix_read, .close = matrix_close};
    struct matrix *matrix = allocate(1, sizeof *matrix, error);
    if (!matrix)
        return NULL;
    struct source *source = shared->source;
    shared->users++;
    matrix->shared = shared;
    matrix->swapped = layout->stored.big_endian != HOST_IS_BIG_ENDIAN;
    matrix->layout = (struct raw_layout){
        .source = source,
        .offset = layout->offset,
        .row_stride = layout->row_stride,
        .fortran_order = layout->by_columns && layout->dimensions == 2,
    };
    source->scattered |= matrix->layout.fortran_order;
    struct array *array = &matrix->array;
    *array = (struct array){
        .ops = &ops,
        .name = text_format(error, "%s%s%s", source->name, member ? ":" : "", member ? member : ""),
        .type = layout->stored.type,
        .sequential = source->ops->check && source->size > SMALL_SOURCE_BYTES,
        .index_bytes = source->held_bytes,
    };
    if (!array->name || !array_set_shape(array, layout->dimensions, layout->shape, error) ||
        !raw_prepare(&matrix->layout, array, error)) {
        matrix_close(array);
        return NULL;
    }
    matrix->stored = *array;
    if (value_size(layout->type) > value_size(array->type))
        array->type = layout->type;
    return array;
}
