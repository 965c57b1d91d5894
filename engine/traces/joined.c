#include "traces/joined.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct joined {
    struct array array;
    struct shelf *shelf;
    char *field; /* NULL for the traces */
};

static uint64_t written_rows(const struct array *array)
{
    return array->rows - array->unwritten_rows;
}

/* In place of a field's name, which cannot have a slash. */
#define NEGATIVE_ZEROS "/negative zeros"

static bool names_negative_zeros(const char *field_name)
{
    return field_name && strcmp(field_name, NEGATIVE_ZEROS) == 0;
}

static struct array *array_in(const struct trace_set *set, const char *field_name)
{
    if (!field_name)
        return set->traces;
    if (names_negative_zeros(field_name))
        return set->negative_zeros;
    const struct field *field = trace_set_field(set, field_name);
    return field ? field->values : NULL;
}

static bool read_part(const struct joined *joined, size_t index, struct range rows,
                      struct range columns, void *out, struct read_scratch *scratch,
                      struct error *error)
{
    struct warnings given_before = {0};
    struct open_part *part = shelf_take(joined->shelf, index, &given_before, error);
    warnings_free(&given_before);
    if (!part)
        return false;
    struct array *array = array_in(part->set, joined->field);
    if (!array && names_negative_zeros(joined->field)) {
        memset(out, 0, range_length(rows) * range_length(columns));
        shelf_return(joined->shelf, part);
        return true;
    }
    bool ok = array && array->type == joined->array.type &&
                      array->columns == joined->array.columns && written_rows(array) >= rows.end
                  ? array_read(array, rows, columns, out, scratch, error)
                  : fail_input(error, "%s: it changed while it was being read; run this again",
                               part->set->path);
    shelf_return(joined->shelf, part);
    return ok;
}

static bool joined_read(struct array *array, struct range rows, struct range columns, void *out,
                        struct read_scratch *scratch, struct error *error)
{
    const struct joined *joined = (struct joined *)array;
    size_t row_bytes = range_length(columns) * value_size(array->type);
    for (uint64_t row = rows.begin; row < rows.end;) {
        size_t index = shelf_part_holding(joined->shelf, row);
        struct range held = shelf_rows_of(joined->shelf, index);
        struct range own = {row - held.begin, min_u64(rows.end, held.end) - held.begin};
        if (!read_part(joined, index, own, columns, (char *)out + (row - rows.begin) * row_bytes,
                       scratch, error))
            return false;
        row += range_length(own);
    }
    return true;
}

static bool part_numbers_read(struct array *array, struct range rows, struct range columns,
                              void *out, struct read_scratch *scratch, struct error *error)
{
    (void)scratch, (void)error;
    for (uint64_t i = 0; !range_is_empty(columns) && i < range_length(rows); i++) {
        size_t index = shelf_part_holding(((struct joined *)array)->shelf, rows.begin + i);
        if (array->type == VALUE_U8)
            ((uint8_t *)out)[i] = (uint8_t)index;
        else
            ((uint32_t *)out)[i] = (uint32_t)index;
    }
    return true;
}

static void joined_close(struct array *array)
{
    struct joined *joined = (struct joined *)array;
    shelf_leave(joined->shelf);
    free(joined->field);
    free(array->name);
    free(joined);
}

/* Like `model`, whose name is that of the first part. The rows are set once all are counted. */
static struct array *create_joined(struct shelf *shelf, const struct array *model,
                                   const char *field, struct error *error)
{
    static const struct array_ops ops = {.read = joined_read, .close = joined_close};
    struct joined *joined = allocate(1, sizeof *joined, error);
    if (!joined)
        return NULL;
    shelf->users++;
    *joined = (struct joined){*model, shelf, field ? text_copy(field, error) : NULL};
    joined->array.ops = &ops;
    joined->array.unwritten_rows = 0;
    joined->array.name = shelf->parts.count == 1 ? text_copy(model->name, error)
                                                 : text_format(error, "%s and %zu more",
                                                               model->name, shelf->parts.count - 1);
    if (joined->array.name && (joined->field || !field))
        return &joined->array;
    joined_close(&joined->array);
    return NULL;
}

static bool add_part_numbers(struct trace_set *set, struct shelf *shelf, const char *name,
                             struct error *error)
{
    static const struct array_ops ops = {.read = part_numbers_read, .close = joined_close};
    struct array model = {.name = "", .type = shelf->parts.count <= 256 ? VALUE_U8 : VALUE_U32};
    struct array *numbers = array_set_shape(&model, 1, &set->traces->rows, error)
                                ? create_joined(shelf, &model, NULL, error)
                                : NULL;
    if (!numbers)
        return false;
    numbers->ops = &ops;
    free(numbers->name);
    numbers->name = text_copy("part", error);
    return trace_set_put_field(set, name, numbers, error) && numbers->name;
}

static bool is_replaced(const struct field *field, const char *part_field)
{
    return part_field && strcmp(field->name, part_field) == 0;
}

static bool copy_outline(struct trace_set *set, struct shelf *shelf, const struct trace_set *first,
                         const char *part_field, struct error *error)
{
    set->scale = first->scale;
    set->offset = first->offset;
    set->provenance = json_deep_copy(first->provenance);
    set->traces = create_joined(shelf, first->traces, NULL, error);
    bool ok = set->traces != NULL;
    for (size_t i = 0; ok && i < first->field_count; i++) {
        const struct field *field = &first->fields[i];
        if (is_replaced(field, part_field))
            continue;
        struct array *values = create_joined(shelf, field->values, field->name, error);
        ok = values && trace_set_put_field(set, field->name, values, error);
    }
    return ok;
}

static bool admit_array(struct array *whole, const struct array *first, const struct array *part,
                        uint64_t first_row, struct error *error)
{
    if (part->columns != first->columns || part->type != first->type)
        return fail_input(error,
                          "%s: from trace %" PRIu64 " on, a row has %" PRIu64
                          " %s values, but in %s it has %" PRIu64
                          " %s values; leave this part out, or save all parts alike",
                          part->name, first_row, part->columns, value_type_name(part->type),
                          first->name, first->columns, value_type_name(first->type));
    whole->sequential |= part->sequential;
    whole->scratch_bytes = max_u64(whole->scratch_bytes, part->scratch_bytes);
    whole->index_bytes = max_u64(whole->index_bytes, part->index_bytes * MAX_IDLE_PARTS);
    return true;
}

static bool has_fields_of(const struct trace_set *set, const struct trace_set *other,
                          const char *part_field, struct error *error)
{
    for (size_t i = 0; i < other->field_count; i++) {
        const struct field *field = &other->fields[i];
        if (!is_replaced(field, part_field) && !trace_set_field(set, field->name))
            return fail_input(error,
                              "%s: it lacks the field %s, which %s has; leave one of them out, or "
                              "save all parts with the same fields",
                              set->path, field->name, other->path);
    }
    return true;
}

/* One row too many in any part would pair every later trace with another's text. */
static bool check_field_rows(const struct array *values, const struct array *traces,
                             struct error *error)
{
    uint64_t rows = written_rows(traces);
    return (written_rows(values) >= rows &&
            (values->rows == rows || values->rows == traces->rows)) ||
           fail_input(error,
                      "%s has %" PRIu64 " rows, but %s has %" PRIu64
                      " traces; leave this part out, or give it a row for each trace",
                      values->name, written_rows(values), traces->name, rows);
}

static bool admit_part(struct trace_set *set, const struct trace_set *first,
                       const struct trace_set *part, uint64_t first_row, const char *part_field,
                       struct error *error)
{
    if (!admit_array(set->traces, first->traces, part->traces, first_row, error) ||
        !has_fields_of(part, first, part_field, error) ||
        !has_fields_of(first, part, part_field, error))
        return false;
    if (part->scale != first->scale || part->offset != first->offset)
        return fail_input(error,
                          "%s: from trace %" PRIu64 " on, values are stored x %.9g + %.9g, but in "
                          "%s they are stored x %.9g + %.9g; leave this part out, or convert the "
                          "parts to floats",
                          part->path, first_row, part->scale, part->offset, first->path,
                          first->scale, first->offset);
    for (size_t i = 0; i < set->field_count; i++) {
        const struct field *field = &set->fields[i];
        const struct array *values = array_in(part, field->name);
        if (!admit_array(field->values, array_in(first, field->name), values, first_row, error) ||
            !check_field_rows(values, part->traces, error))
            return false;
    }
    return true;
}

/* Codes stand for the widest floats that any part had. */
static bool admit_floats(struct trace_set *set, struct shelf *shelf, const struct trace_set *part,
                         struct error *error)
{
    if (part->float_type > set->float_type)
        set->float_type = part->float_type;
    if (set->negative_zeros || !part->negative_zeros)
        return true;
    set->negative_zeros = create_joined(shelf, part->negative_zeros, NEGATIVE_ZEROS, error);
    return set->negative_zeros != NULL;
}

/* Losses are shown against all the traces, so the records must be those of every part, or none. */
static void admit_captures(struct trace_set *set, const struct trace_set *part)
{
    json_t *all = json_object_get(set->provenance, "captures");
    json_t *own = json_object_get(part->provenance, "captures");
    if (!json_array_size(all) || !json_array_size(own) || json_array_extend(all, own) != 0)
        json_object_del(set->provenance, "captures");
}

static bool admit_parts(struct trace_set *set, struct shelf *shelf, const struct trace_set *first,
                        const char *part_field, struct warnings *warnings, struct error *error)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < shelf->parts.count; i++) {
        struct open_part *part = shelf_take(shelf, i, warnings, error);
        bool ok = part && admit_part(set, first, part->set, rows, part_field, error) &&
                  admit_floats(set, shelf, part->set, error);
        if (ok && i > 0)
            admit_captures(set, part->set);
        if (ok && __builtin_add_overflow(rows, written_rows(part->set->traces), &rows))
            ok = fail_input(error, "%s: it claims too many rows; leave it out", part->set->path);
        shelf_return(shelf, part);
        if (!ok)
            return false;
        shelf->first_rows[i + 1] = rows;
    }
    set->traces->rows = rows;
    if (set->negative_zeros)
        set->negative_zeros->rows = rows;
    for (size_t i = 0; i < set->field_count; i++)
        set->fields[i].values->rows = rows;
    return true;
}

struct trace_set *join_sets(const char *path, struct parts parts, const char *part_field,
                            struct warnings *warnings, struct error *error)
{
    struct shelf *shelf = shelf_create(parts, error);
    if (!shelf)
        return NULL;
    struct open_part *first = shelf_take(shelf, 0, warnings, error);
    struct trace_set *set = first ? trace_set_create(path, first->set->format, error) : NULL;
    bool ok = set && copy_outline(set, shelf, first->set, part_field, error) &&
              admit_parts(set, shelf, first->set, part_field, warnings, error) &&
              (!part_field || add_part_numbers(set, shelf, part_field, error));
    shelf_return(shelf, first);
    shelf_leave(shelf);
    if (ok)
        return set;
    trace_set_close(set);
    return NULL;
}

struct array *join_arrays(const char *name, struct parts parts, struct error *error)
{
    struct warnings none = {0};
    struct trace_set *set = join_sets(name, parts, NULL, &none, error);
    warnings_free(&none);
    if (!set)
        return NULL;
    struct array *array = set->traces;
    set->traces = NULL;
    trace_set_close(set);
    return array;
}
