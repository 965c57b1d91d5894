#include "traces/sliced.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/raw.h"

#define DIGITS "0123456789"

struct sliced {
    struct array array;
    struct array *source;
    uint64_t first, columns_per_value;
    bool swapped;
};

bool stored_type_parse(const char *text, struct stored_type *stored, struct error *error)
{
    for (enum value_type type = VALUE_U8; type <= VALUE_F64; type++) {
        const char *name = value_type_name(type);
        const char *order = strncasecmp(text, name, strlen(name)) == 0 ? text + strlen(name) : "?";
        char code[] = {value_kind(type), (char)('0' + value_size(type)), '\0'};
        bool big_endian = strcasecmp(order, "be") == 0;
        *stored = (struct stored_type){type, big_endian || text[0] == '>'};
        if (!*order || big_endian || strcasecmp(order, "le") == 0 ||
            strcmp(text + (strspn(text, "<>|") > 0), code) == 0)
            return true;
    }
    return fail_input(error,
                      "\"%.60s\" is no number type; write int8, uint8, int16, uint16, int32, "
                      "uint32, float32 or float64, with be after it for big-endian",
                      text);
}

const char *find_slice(const char *text)
{
    const char *slice = strrchr(text, '[');
    const char *colon = slice ? slice + 1 + strspn(slice + 1, DIGITS) : "";
    const char *end = *colon == ':' ? colon + 1 + strspn(colon + 1, DIGITS) : "";
    return slice != text && *end == ']' && (!end[1] || strncmp(end, "] as ", 5) == 0) ? slice
                                                                                      : NULL;
}

static bool sliced_read(struct array *array, struct range rows, struct range columns, void *out,
                        struct read_scratch *scratch, struct error *error)
{
    const struct sliced *sliced = (struct sliced *)array;
    struct range own = {sliced->first + columns.begin * sliced->columns_per_value,
                        sliced->first + columns.end * sliced->columns_per_value};
    if (!array_read(sliced->source, rows, own, out, scratch, error))
        return false;
    if (sliced->swapped)
        swap_byte_order(out, array->type, range_length(rows) * range_length(columns));
    return true;
}

static void sliced_close(struct array *array)
{
    array_close(((struct sliced *)array)->source);
    free(array->name);
    free(array);
}

static bool take_as(struct sliced *sliced, const char *type, struct error *error)
{
    struct array *array = &sliced->array;
    struct stored_type stored;
    if (!stored_type_parse(type, &stored, error))
        return false;
    size_t size = value_size(stored.type);
    if (value_size(array->type) != 1 || array->columns % size)
        return fail_input(error,
                          "%s: %" PRIu64 " %s values do not make %s values; choose bytes, %zu for "
                          "each",
                          array->name, array->columns, value_type_name(array->type), type, size);
    array->type = stored.type;
    array->columns /= size;
    sliced->columns_per_value = size;
    sliced->swapped = stored.big_endian != HOST_IS_BIG_ENDIAN;
    return true;
}

static bool apply_slice(struct sliced *sliced, const char *slice, struct error *error)
{
    uint64_t width = sliced->source->columns;
    const char *end = strchr(slice, ':') + 1;
    struct range columns = {strtoull(slice + 1, NULL, 10),
                            *end == ']' ? width : strtoull(end, NULL, 10)};
    if (range_is_empty(columns) || columns.end > width)
        return fail_input(error, "%s: choose values within 0:%" PRIu64 " (the end is excluded)",
                          sliced->array.name, width);
    sliced->first = columns.begin;
    sliced->array.columns = range_length(columns);
    const char *type = strstr(slice, " as ");
    return !type || take_as(sliced, type + strlen(" as "), error);
}

struct array *slice_array(struct array *source, const char *slice, struct error *error)
{
    static const struct array_ops ops = {.read = sliced_read, .close = sliced_close};
    struct sliced *sliced = source ? allocate(1, sizeof *sliced, error) : NULL;
    if (!sliced) {
        array_close(source);
        return NULL;
    }
    *sliced = (struct sliced){.array = *source, .source = source, .columns_per_value = 1};
    sliced->array.ops = &ops;
    sliced->array.name = text_format(error, "%s%s", source->name, slice);
    if (sliced->array.name && apply_slice(sliced, slice, error))
        return &sliced->array;
    sliced_close(&sliced->array);
    return NULL;
}
