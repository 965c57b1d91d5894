#include "traces/formats/chipwhisperer/zarr_array.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/float16.h"
#include "traces/formats/raw.h"

#define MAX_CHUNK_BYTES GIB

struct zarr {
    struct array array;
    struct container *files;
    char *key_start; /* what goes before a chunk's first index */
    char separator;
    bool swapped;
    bool has_fill; /* one that we can write */
    uint8_t fill[sizeof(uint64_t)];
};

static const char *text_at(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

size_t zarr_shape(const json_t *list, uint64_t shape[2])
{
    shape[0] = shape[1] = 1;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *length = json_array_get(list, i);
        if (!json_is_integer(length) || json_integer_value(length) < 0)
            return SIZE_MAX;
        if (i < 2)
            shape[i] = (uint64_t)json_integer_value(length);
    }
    return json_is_array(list) ? json_array_size(list) : SIZE_MAX;
}

static bool find_type(const json_t *description, enum value_type *type)
{
    const char *name = text_at(description, "data_type", "");
    name = strcmp(name, "bool") == 0 ? "uint8" : strcmp(name, "float16") == 0 ? "uint16" : name;
    for (*type = VALUE_U8; strcmp(name, value_type_name(*type)) != 0; ++*type) {
        if (*type == VALUE_F64)
            return false;
    }
    return true;
}

bool zarr_holds_numbers(const json_t *description)
{
    enum value_type type;
    return find_type(description, &type);
}

static void name_chunk(char name[PATH_MAX], const struct zarr *zarr, uint64_t down, uint64_t across)
{
    name[0] = '\0';
    text_append(name, PATH_MAX, "%s%" PRIu64, zarr->key_start, down);
    if (!zarr->array.one_dimensional)
        text_append(name, PATH_MAX, "%c%" PRIu64, zarr->separator, across);
}

static bool fail_missing(const struct array *array, const char *chunk, struct error *error)
{
    return fail_input(
        error,
        "%s: its chunk %s is lost or was never written, and would read as a constant; "
        "restore the project from a copy",
        array->name, chunk);
}

static struct source *open_chunk(const struct zarr *zarr, const char *name, struct error *error)
{
    const struct array *array = &zarr->array;
    uint64_t size = array->block_rows * array->block_columns * value_size(array->type);
    struct source *chunk = container_open_file(zarr->files, name, error);
    if (!chunk || chunk->size == size)
        return chunk;
    error_set(error, ERROR_INPUT, NULL,
              "%s: it has %" PRIu64 " bytes where a chunk has %" PRIu64
              ", so it is damaged; restore the project from a copy",
              chunk->name, chunk->size, size);
    source_close(chunk);
    return NULL;
}

static bool read_piece(const struct zarr *zarr, struct chunk_piece piece,
                       struct read_scratch *scratch, struct error *error)
{
    char name[PATH_MAX];
    name_chunk(name, zarr, piece.down, piece.across);
    size_t size = value_size(zarr->array.type);
    if (!container_has(zarr->files, name)) {
        for (uint64_t row = 0; row < piece.runs.count; row++) {
            for (size_t at = 0; at < piece.runs.length; at += size)
                memcpy(piece.out + row * piece.out_stride + at, zarr->fill, size);
        }
        return zarr->has_fill || fail_missing(&zarr->array, name, error);
    }
    struct source *chunk = open_chunk(zarr, name, error);
    bool ok =
        chunk &&
        read_source_runs(chunk, piece.runs, piece.out, piece.out_stride, &scratch->stored, error) &&
        source_check(chunk, error);
    source_close(chunk);
    for (uint64_t row = 0; ok && zarr->swapped && row < piece.runs.count; row++)
        swap_byte_order(piece.out + row * piece.out_stride, zarr->array.type,
                        piece.runs.length / size);
    return ok;
}

static bool zarr_read(struct array *array, struct range rows, struct range columns, void *out,
                      struct read_scratch *scratch, struct error *error)
{
    for (uint64_t i = 0; i < chunk_piece_count(array, rows, columns); i++) {
        if (!read_piece((struct zarr *)array, chunk_piece(array, rows, columns, out, i), scratch,
                        error))
            return false;
    }
    return true;
}

static void zarr_close(struct array *array)
{
    struct zarr *zarr = (struct zarr *)array;
    container_close(zarr->files);
    free(zarr->key_start);
    free(array->name);
    free(zarr);
}

static bool fail_description(const struct array *array, const char *key, struct error *error)
{
    return fail_input(
        error,
        "%s: the '%s' in its zarr.json is damaged or of a kind that is not read; save "
        "it again with ChipWhisperer",
        array->name, key);
}

static bool learn_shape(struct array *array, const json_t *description, uint64_t rows,
                        struct error *error)
{
    uint64_t shape[2];
    size_t dimensions = zarr_shape(json_object_get(description, "shape"), shape);
    if (dimensions == SIZE_MAX)
        return fail_description(array, "shape", error);
    if (!array_set_shape(array, dimensions, shape, error))
        return false;
    if (rows != RANGE_OPEN && rows > array->rows)
        return fail_input(error,
                          "%s: it has %" PRIu64 " rows, but the project counts %" PRIu64
                          " traces; restore the project from a copy",
                          array->name, array->rows, rows);
    array->rows = min_u64(array->rows, rows);

    const json_t *grid = json_object_get(description, "chunk_grid");
    const json_t *chunk = json_object_get(json_object_get(grid, "configuration"), "chunk_shape");
    if (strcmp(text_at(grid, "name", ""), "regular") != 0 ||
        zarr_shape(chunk, shape) != dimensions || !shape[0] || !shape[1])
        return fail_description(array, "chunk_grid", error);
    array->block_rows = shape[0];
    array->block_columns = shape[1];
    if (shape[0] > MAX_CHUNK_BYTES / value_size(array->type) / shape[1])
        return fail_input(error, "%s: its chunks are larger than %s; save it with smaller ones",
                          array->name, format_size(MAX_CHUNK_BYTES).text);
    array->scratch_bytes = RUNS_SCRATCH_BYTES;
    return true;
}

static bool learn_codecs(struct zarr *zarr, const json_t *description, struct error *error)
{
    const json_t *codecs = json_object_get(description, "codecs");
    for (size_t i = 0; i < json_array_size(codecs); i++) {
        const char *name = text_at(json_array_get(codecs, i), "name", "unnamed");
        if (strcmp(name, "bytes") != 0)
            return fail_input(error,
                              "%s: it is packed with the %s codec, which tracemill does not have; "
                              "save it again with compressors=None",
                              zarr->array.name, name);
    }
    const char *endian = text_at(json_object_get(json_array_get(codecs, 0), "configuration"),
                                 "endian", value_size(zarr->array.type) == 1 ? "little" : "");
    bool big = strcmp(endian, "big") == 0;
    zarr->swapped = big != HOST_IS_BIG_ENDIAN;
    if (json_array_size(codecs) != 1 || (!big && strcmp(endian, "little") != 0))
        return fail_description(&zarr->array, "codecs", error);
    return !json_array_size(json_object_get(description, "storage_transformers")) ||
           fail_description(&zarr->array, "storage_transformers", error);
}

static bool learn_keys(struct zarr *zarr, const char *folder, const json_t *description,
                       struct error *error)
{
    const json_t *encoding = json_object_get(description, "chunk_key_encoding");
    bool is_old = strcmp(text_at(encoding, "name", ""), "v2") == 0;
    const char *separator =
        text_at(json_object_get(encoding, "configuration"), "separator", is_old ? "." : "/");
    if ((!is_old && strcmp(text_at(encoding, "name", ""), "default") != 0) ||
        (strcmp(separator, "/") != 0 && strcmp(separator, ".") != 0))
        return fail_description(&zarr->array, "chunk_key_encoding", error);
    zarr->separator = separator[0];
    zarr->key_start =
        text_format(error, "%s%s%s", folder, is_old ? "" : "c", is_old ? "" : separator);
    return zarr->key_start;
}

/* Zero in any type, or a byte: what a key or a text that never changes can leave without a file. */
static void learn_fill(struct zarr *zarr, const json_t *fill)
{
    bool is_byte = value_size(zarr->array.type) == 1 && json_is_integer(fill);
    zarr->has_fill =
        is_byte || json_is_false(fill) || (json_is_number(fill) && json_number_value(fill) == 0);
    zarr->fill[0] = (uint8_t)json_integer_value(fill);
}

static bool check_complete(struct zarr *zarr, struct error *error)
{
    struct array *array = &zarr->array;
    for (uint64_t down = 0; array->columns && down < divide_up(array->rows, array->block_rows);
         down++) {
        for (uint64_t across = 0; across < divide_up(array->columns, array->block_columns);
             across++) {
            char name[PATH_MAX];
            name_chunk(name, zarr, down, across);
            struct source *chunk =
                container_has(zarr->files, name) || fail_missing(array, name, error)
                    ? open_chunk(zarr, name, error)
                    : NULL;
            if (!chunk)
                return false;
            array->scratch_bytes =
                max_u64(array->scratch_bytes, RUNS_SCRATCH_BYTES + chunk->held_bytes);
            source_close(chunk);
        }
    }
    return true;
}

struct array *zarr_array_open(struct container *files, const char *folder,
                              const json_t *description, uint64_t rows, bool complete,
                              const char *name, struct error *error)
{
    static const struct array_ops ops = {.read = zarr_read, .close = zarr_close};
    struct zarr *zarr = allocate(1, sizeof *zarr, error);
    if (!zarr)
        return NULL;
    struct array *array = &zarr->array;
    *array = (struct array){.ops = &ops, .name = text_copy(name, error)};
    zarr->files = container_share(files);
    const char *type = text_at(description, "data_type", "other");
    bool ok =
        array->name &&
        (find_type(description, &array->type) ||
         fail_input(error, "%s: it holds %s values; " VALUE_TYPE_REMEDY, name, type)) &&
        learn_shape(array, description, rows, error) && learn_codecs(zarr, description, error) &&
        learn_keys(zarr, folder, description, error) && (!complete || check_complete(zarr, error));
    if (!ok) {
        zarr_close(array);
        return NULL;
    }
    if (!complete)
        learn_fill(zarr, json_object_get(description, "fill_value"));
    return strcmp(type, "float16") == 0 ? widen_float16(array, error) : array;
}
