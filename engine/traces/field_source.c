#include "traces/field_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/field.h"
#include "traces/joined.h"
#include "traces/parts/series.h"
#include "traces/sliced.h"
#include "traces/transposed.h"

#define SHORTEST_HEX_KEY 4 /* anything shorter is more likely a name */

enum source_kind {
    SOURCE_FILES,
    SOURCE_MEMBERS, /* inside the input */
    SOURCE_HEX_KEY,
    SOURCE_PART_NUMBER,
};

struct planned_field {
    struct field_source source;
    enum direction direction;
    bool allow_external;
    enum source_kind kind;
    struct path_list places; /* the files or the members */
    const char *slice;       /* NULL for all columns */
    bool is_per_part;
};

struct field_plan {
    size_t count;
    bool transposed;
    struct planned_field fields[];
};

struct repeated_key {
    struct array array;
    uint8_t bytes[MAX_FIELD_WIDTH];
};

static bool repeated_key_read(struct array *array, struct range rows, struct range columns,
                              void *out, struct read_scratch *scratch, struct error *error)
{
    (void)scratch, (void)error;
    for (uint64_t row = rows.begin; row < rows.end; row++)
        out = mempcpy(out, ((struct repeated_key *)array)->bytes + columns.begin,
                      range_length(columns));
    return true;
}

static void repeated_key_close(struct array *array)
{
    free(array->name);
    free(array);
}

static struct array *repeat_key(const uint8_t *bytes, size_t size, uint64_t rows, const char *name,
                                struct error *error)
{
    static const struct array_ops ops = {.read = repeated_key_read, .close = repeated_key_close};
    struct repeated_key *key = allocate(1, sizeof *key, error);
    if (!key)
        return NULL;
    key->array = (struct array){.ops = &ops, .name = text_copy(name, error), .type = VALUE_U8};
    memcpy(key->bytes, bytes, size);
    if (key->array.name && array_set_shape(&key->array, 2, (uint64_t[]){rows, size}, error))
        return &key->array;
    repeated_key_close(&key->array);
    return NULL;
}

struct array *orient_field(struct array *values, const char *name, const struct array *traces,
                           bool transposed, struct error *error)
{
    if (!values)
        return NULL;
    bool is_one_block = values->columns == 1 && values->rows > 1 && field_name_is_cipher_data(name);
    bool turn = is_one_block
                    ? traces->rows == 1 || (transposed && is_key_size(values->rows))
                    : transposed && !values->one_dimensional && values->columns == traces->rows;
    return turn ? transpose_array(values, error) : values;
}

static bool spread_single_key(struct trace_set *set, struct error *error)
{
    const struct field *key = trace_set_field(set, "key");
    if (!key ||
        (!key->values->one_dimensional && (key->values->rows != 1 || set->traces->rows == 1)))
        return true;
    uint64_t size = key->values->rows * key->values->columns;
    if (size > MAX_FIELD_WIDTH || (!is_key_size(size) && key->values->rows == set->traces->rows))
        return true;
    uint8_t bytes[MAX_FIELD_WIDTH];
    struct read_scratch scratch = {0};
    bool ok = field_read_bytes(key, (struct range){0, key->values->rows}, bytes, &scratch, error);
    read_scratch_free(&scratch);
    struct array *repeated =
        ok ? repeat_key(bytes, size, set->traces->rows, key->values->name, error) : NULL;
    return repeated && trace_set_put_field(set, "key", repeated, error);
}

static size_t decode_key(const struct field_source *source, uint8_t bytes[MAX_FIELD_WIDTH])
{
    size_t size = hex_decode(source->source, bytes, MAX_FIELD_WIDTH);
    return strcmp(source->name, "key") == 0 && size >= SHORTEST_HEX_KEY ? size : 0;
}

static bool blame(const struct planned_field *field, struct error *error)
{
    error_set(error, error->kind, field->source.setting, "%s", error->message);
    return false;
}

/* One name for all parts, or one for each. */
static bool list_members(struct path_list *members, const char *text, size_t part_count,
                         struct error *error)
{
    size_t commas = 0;
    for (const char *at = text; (at = strchr(at, ',')); at++)
        commas++;
    if (commas + 1 != part_count)
        return path_list_add(members, text_copy(text, error), error);
    for (size_t i = 0; i < part_count; i++) {
        text += strspn(text, " ");
        int length = (int)strcspn(text, ",");
        if (!path_list_add(members, text_format(error, "%.*s", length, text), error))
            return false;
        text += length + (i < commas);
    }
    return true;
}

static bool find_places(struct planned_field *field, const char *text, enum gap_policy gaps,
                        size_t part_count, struct warnings *warnings, struct error *error)
{
    const char *folder = field->source.folder ? field->source.folder : "";
    struct path_list items = {0};
    bool ok = path_list_split(&items, folder, text, error);
    field->kind = ok && path_list_names_files(&items) ? SOURCE_FILES : SOURCE_MEMBERS;
    if (field->kind == SOURCE_FILES)
        ok = list_parts(&field->places, &items, gaps, warnings, error);
    else
        ok = ok && list_members(&field->places, text, part_count, error);
    path_list_free(&items);
    field->is_per_part = field->kind == SOURCE_MEMBERS || field->places.count == part_count;
    return ok;
}

static bool plan_field(struct planned_field *field, enum gap_policy gaps, size_t part_count,
                       struct warnings *warnings, struct error *error)
{
    const char *source = field->source.source;
    uint8_t bytes[MAX_FIELD_WIDTH];
    if (decode_key(&field->source, bytes)) {
        field->kind = SOURCE_HEX_KEY;
        return true;
    }
    if (strcmp(source, "part") == 0 && part_count > 1) {
        field->kind = SOURCE_PART_NUMBER;
        return true;
    }
    field->slice = find_slice(source);
    int length = (int)(field->slice ? (size_t)(field->slice - source) : strlen(source));
    char *text = text_format(error, "%.*s", length, source);
    bool ok = text && find_places(field, text, gaps, part_count, warnings, error);
    free(text);
    return ok || blame(field, error);
}

struct field_plan *field_plan_create(const struct input_config *config, size_t part_count,
                                     struct warnings *warnings, struct error *error)
{
    struct field_plan *plan =
        allocate(1, sizeof *plan + config->field_count * sizeof *plan->fields, error);
    if (!plan)
        return NULL;
    plan->count = config->field_count;
    plan->transposed = config->transpose == FLAG_TRUE;
    for (size_t i = 0; i < config->field_count; i++) {
        plan->fields[i].source = config->fields[i];
        plan->fields[i].direction = config->direction;
        plan->fields[i].allow_external = config->allow_external == FLAG_TRUE;
        if (!plan_field(&plan->fields[i], config->gaps, part_count, warnings, error)) {
            field_plan_free(plan);
            return NULL;
        }
    }
    return plan;
}

void field_plan_free(struct field_plan *plan)
{
    for (size_t i = 0; plan && i < plan->count; i++)
        path_list_free(&plan->fields[i].places);
    free(plan);
}

const char *field_plan_part_field(const struct field_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->fields[i].kind == SOURCE_PART_NUMBER)
            return plan->fields[i].source.name;
    }
    return NULL;
}

static struct array *open_file(const struct planned_field *field, size_t index, struct error *error)
{
    char *path = text_copy(field->places.paths[index], error);
    if (!path)
        return NULL;
    struct location location = {.path = path,
                                .member = cut_off_member(path),
                                .setting = field->source.setting,
                                .direction = field->direction,
                                .allow_external = field->allow_external,
                                .is_part = field->places.count > 1};
    const struct format *format = format_of(&location, error);
    struct array *values = format ? format->open_array(&location, error) : NULL;
    free(path);
    /* One of many files that holds a bare block holds one trace's. */
    if (values && values->one_dimensional && location.is_part &&
        field_name_is_cipher_data(field->source.name))
        return transpose_array(values, error);
    return values;
}

static void explain_missing_member(const struct field_source *source, struct error *error)
{
    bool is_key = strcmp(source->name, "key") == 0;
    const char *text = source->source;
    if (is_key && !text[strspn(text, "0123456789abcdefABCDEFxX:, \t")]) {
        error_set(error, ERROR_INPUT, NULL,
                  "'%s' is not a whole key; give two hex digits for each byte, a file or a dataset",
                  text);
    } else if (strcmp(text, "part") == 0) {
        error_set(error, ERROR_INPUT, NULL,
                  "`part` numbers the parts of input.path, and that has only one; list several, as "
                  "in t.npz:fixed, t.npz:random");
    } else if (strstr(error->message, "no dataset")) {
        struct error cause = *error;
        char *path = path_join(source->folder ? source->folder : "", text, error);
        if (path)
            error_set(error, ERROR_INPUT, NULL,
                      "there is no file %s, and in %s; name a file, a dataset or FILE:DATASET%s",
                      path, cause.message, is_key ? ", or give the key in hex" : "");
        free(path);
    }
}

static struct array *open_member(const struct planned_field *field, size_t index,
                                 const struct format *format, struct location location,
                                 struct error *error)
{
    location.member = field->places.paths[field->places.count > 1 ? index : 0];
    location.setting = field->source.setting;
    struct array *values = format->open_array(&location, error);
    if (!values)
        explain_missing_member(&field->source, error);
    return values;
}

static bool put_field(struct trace_set *set, const struct planned_field *planned, bool transposed,
                      struct array *values, struct error *error)
{
    const char *name = planned->source.name;
    values = orient_field(values, name, set->traces, transposed, error);
    if (planned->slice)
        values = slice_array(values, planned->slice, error);
    return (values && trace_set_put_field(set, name, values, error)) || blame(planned, error);
}

bool add_part_fields(struct trace_set *part, size_t index, const struct format *format,
                     const struct location *location, const struct field_plan *plan,
                     struct error *error)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct planned_field *field = &plan->fields[i];
        if (!field->is_per_part) {
            trace_set_drop_field(part, field->source.name);
            continue;
        }
        /* Each part's own dataset may have been found too, under a name that the others lack. */
        if (field->kind == SOURCE_MEMBERS && field->places.count > 1 &&
            !input_names_field(location->config, field->places.paths[index]))
            trace_set_drop_field(part, field->places.paths[index]);
        struct array *values = field->kind == SOURCE_FILES
                                   ? open_file(field, index, error)
                                   : open_member(field, index, format, *location, error);
        if (!put_field(part, field, plan->transposed, values, error))
            return false;
    }
    return spread_single_key(part, error);
}

static struct trace_set *open_file_as_part(void *context, size_t index, struct warnings *warnings,
                                           struct error *error)
{
    (void)warnings;
    const struct planned_field *field = context;
    struct trace_set *part = trace_set_create(field->places.paths[index], "field", error);
    if (part && (part->traces = open_file(field, index, error)))
        return part;
    trace_set_close(part);
    return NULL;
}

static struct array *open_spanning(const struct planned_field *field, uint64_t rows,
                                   struct error *error)
{
    uint8_t bytes[MAX_FIELD_WIDTH];
    if (field->kind == SOURCE_HEX_KEY)
        return repeat_key(bytes, decode_key(&field->source, bytes), rows, field->source.setting,
                          error);
    if (field->places.count == 1)
        return open_file(field, 0, error);
    struct parts parts = {
        .count = field->places.count, .context = (void *)field, .open = open_file_as_part};
    return join_arrays(field->source.source, parts, error);
}

bool add_spanning_fields(struct trace_set *set, const struct field_plan *plan, struct error *error)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct planned_field *field = &plan->fields[i];
        if (field->kind == SOURCE_PART_NUMBER &&
            strcmp(field->source.name, field_plan_part_field(plan)) != 0)
            return fail_setting(error, field->source.setting,
                                "the field %s numbers the parts already; use that one",
                                field_plan_part_field(plan));
        if (!field->is_per_part && field->kind != SOURCE_PART_NUMBER &&
            !put_field(set, field, plan->transposed, open_spanning(field, set->traces->rows, error),
                       error))
            return false;
        for (size_t j = 0; j < set->field_count; j++)
            set->fields[j].named_by_job |= strcmp(set->fields[j].name, field->source.name) == 0;
    }
    return spread_single_key(set, error);
}
