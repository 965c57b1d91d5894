#include "traces/field_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/field.h"

#define MAX_KEY_BYTES 32

struct repeated_key {
    struct array array;
    uint8_t bytes[MAX_KEY_BYTES];
};

static bool is_key_size(uint64_t size)
{
    return size == 16 || size == 24 || size == 32;
}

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
    static const struct array_ops ops = {repeated_key_read, repeated_key_close};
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

static bool spread_single_key(struct trace_set *set, struct error *error)
{
    const struct field *key = trace_set_field(set, "key");
    if (!key || (!key->values->one_dimensional && key->values->rows != 1))
        return true;
    uint64_t size = key->values->rows * key->values->columns;
    if (!is_key_size(size))
        return true;
    uint8_t bytes[MAX_KEY_BYTES];
    struct read_scratch scratch = {0};
    bool ok = field_read_bytes(key, (struct range){0, key->values->rows}, bytes, &scratch, error);
    read_scratch_free(&scratch);
    struct array *repeated =
        ok ? repeat_key(bytes, size, set->traces->rows, key->values->name, error) : NULL;
    return repeated && trace_set_put_field(set, "key", repeated, error);
}

static bool looks_like_hex(const char *text)
{
    return !text[strspn(text, "0123456789abcdefABCDEFxX:, \t")];
}

/* What is no file must be a key in hex, or else inside the input. */
static struct array *open_without_file(const struct trace_set *set, const struct format *format,
                                       const struct field_source *source, const char *path,
                                       struct error *error)
{
    bool is_key = strcmp(source->name, "key") == 0;
    uint8_t bytes[MAX_KEY_BYTES];
    size_t size = is_key ? hex_decode(source->source, bytes, sizeof bytes) : 0;
    if (is_key_size(size))
        return repeat_key(bytes, size, set->traces->rows, source->setting, error);

    struct array *values = format->open_array(
        &(struct location){.path = set->path, .member = source->source, .setting = source->setting},
        error);
    if (!values && is_key && looks_like_hex(source->source))
        error_set(error, ERROR_INPUT, NULL,
                  "'%s' is not a whole key; give 32, 48 or 64 hex digits, a file or a dataset",
                  source->source);
    else if (!values && strstr(error->message, "no dataset"))
        error_set(error, ERROR_INPUT, NULL,
                  "there is no file %s, and in %s; name a file, a dataset or FILE:DATASET%s", path,
                  error->message, is_key ? ", or give the key in hex" : "");
    return values;
}

static struct array *open_source(const struct trace_set *set, const struct format *format,
                                 const struct field_source *source, struct error *error)
{
    char *path = path_join(source->folder ? source->folder : "", source->source, error);
    if (!path)
        return NULL;
    struct location location = {
        .path = path, .member = cut_off_member(path), .setting = source->setting};
    struct array *values = NULL;
    if (names_a_file(path)) {
        const struct format *own_format = format_of(&location, error);
        values = own_format ? own_format->open_array(&location, error) : NULL;
    } else {
        values = open_without_file(set, format, source, path, error);
    }
    free(path);
    return values;
}

bool add_named_fields(struct trace_set *set, const struct format *format,
                      const struct input_config *config, struct error *error)
{
    for (size_t i = 0; i < config->field_count; i++) {
        const struct field_source *source = &config->fields[i];
        struct array *values = open_source(set, format, source, error);
        struct field *field = values ? trace_set_put_field(set, source->name, values, error) : NULL;
        if (!field) {
            error_set(error, error->kind, source->setting, "%s", error->message);
            return false;
        }
        field->named_by_job = true;
    }
    return spread_single_key(set, error);
}
