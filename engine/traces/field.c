#include "traces/field.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PIECE_BYTES (256 * KIB)

static bool narrow_to_bytes(const struct field *field, struct range rows, const void *values,
                            uint8_t *bytes, struct error *error)
{
    const struct array *array = field->values;
    for (uint64_t i = 0; i < range_length(rows) * array->columns; i++) {
        double value = value_at(values, array->type, i);
        if (!(value >= 0 && value <= UINT8_MAX) || value != (uint8_t)value)
            return fail_input(
                error,
                "%s: %s[%" PRIu64 "] of trace %" PRIu64
                " is %.17g, which is no byte; it must be a whole number from 0 to 255",
                array->name, field->name, i % array->columns, rows.begin + i / array->columns,
                value);
        bytes[i] = (uint8_t)value;
    }
    return true;
}

bool field_read_bytes(const struct field *field, struct range rows, uint8_t *bytes,
                      struct read_scratch *scratch, struct error *error)
{
    struct array *array = field->values;
    struct range columns = {0, array->columns};
    if (value_size(array->type) == 1)
        return array_read(array, rows, columns, bytes, scratch, error);

    size_t row_bytes = array->columns * value_size(array->type);
    uint64_t step = divide_up(PIECE_BYTES, row_bytes);
    void *values = reallocate(NULL, min_u64(step, range_length(rows)), row_bytes, error);
    bool ok = values != NULL;
    for (uint64_t i = 0; ok && i < range_piece_count(rows, step); i++) {
        struct range piece = range_piece(rows, step, i);
        ok = array_read(array, piece, columns, values, scratch, error) &&
             narrow_to_bytes(field, piece, values,
                             bytes + (piece.begin - rows.begin) * array->columns, error);
    }
    free(values);
    return ok;
}

bool field_name_is_cipher_data(const char *name)
{
    return strcmp(name, "plaintext") == 0 || strcmp(name, "ciphertext") == 0 ||
           strcmp(name, "key") == 0;
}
