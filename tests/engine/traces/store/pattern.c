#include "pattern.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct store_field fields[] = {
    {"plaintext", VALUE_U8, 16}, {"group", VALUE_U8, 1}, {"count", VALUE_U32, 2}};

struct store_layout pattern_layout(uint64_t samples, enum compression compression)
{
    return (struct store_layout){.type = VALUE_I16,
                                 .samples = samples,
                                 .scale = 1.0 / 1024,
                                 .offset = -0.5,
                                 .fields = fields,
                                 .field_count = COUNT_OF(fields),
                                 .compression = compression,
                                 .expected_traces = 1};
}

/* Never 0, so that no padding passes for it. Arrays differ by their width, and rows do not repeat.
 */
static uint8_t pattern_byte(uint64_t row, uint64_t byte, uint64_t row_bytes)
{
    return (uint8_t)(1 + (row * 7 + byte * (3 + row / 251) + row_bytes) % 251);
}

static uint8_t *make_rows(struct range rows, size_t row_bytes, struct error *error)
{
    uint8_t *bytes = allocate(range_length(rows), row_bytes, error);
    for (uint64_t row = rows.begin; bytes && row < rows.end; row++) {
        uint8_t *out = bytes + (row - rows.begin) * row_bytes;
        for (size_t i = 0; i < min_u64(row_bytes, 251); i++)
            out[i] = pattern_byte(row, i, row_bytes);
        for (size_t i = 251; i < row_bytes; i += 251)
            memcpy(out + i, out, min_u64(251, row_bytes - i));
    }
    return bytes;
}

bool pattern_append(struct store_writer *writer, const struct store_layout *layout, uint64_t count,
                    struct error *error)
{
    struct range rows = {store_writer_count(writer), store_writer_count(writer) + count};
    uint8_t *traces = make_rows(rows, layout->samples * value_size(layout->type), error);
    void *values[COUNT_OF(fields)] = {0};
    bool ok = traces != NULL;
    for (size_t i = 0; ok && i < layout->field_count; i++) {
        values[i] =
            make_rows(rows, layout->fields[i].width * value_size(layout->fields[i].type), error);
        ok = values[i] != NULL;
    }
    ok = ok && store_writer_append(writer, count, traces, (const void *const *)values, error);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        free(values[i]);
    free(traces);
    return ok;
}

bool pattern_capture(const char *path, const struct store_layout *layout, uint64_t count,
                     struct pool *pool, struct error *error)
{
    struct store_writer *writer = store_writer_open(path, layout, NULL, pool, error);
    if (!writer)
        return false;
    bool ok = pattern_append(writer, layout, count, error);
    return store_writer_close(writer, error) && ok;
}

static bool check_array(struct array *array, uint64_t traces, struct error *error)
{
    struct range rows = {0, traces};
    size_t row_bytes = array->columns * value_size(array->type);
    struct read_scratch scratch = {0};
    uint8_t *expected = make_rows(rows, row_bytes, error);
    uint8_t *found = allocate(traces, row_bytes, error);
    bool ok = expected && found &&
              (array->rows == traces || fail_run(error, "%s: wrong row count", array->name)) &&
              array_read(array, rows, (struct range){0, array->columns}, found, &scratch, error) &&
              (memcmp(expected, found, traces * row_bytes) == 0 ||
               fail_run(error, "%s: wrong values among %" PRIu64 " rows", array->name, traces));
    read_scratch_free(&scratch);
    free(expected);
    free(found);
    return ok;
}

bool pattern_check(const struct trace_set *set, struct error *error)
{
    bool ok = check_array(set->traces, set->traces->rows, error);
    for (size_t i = 0; ok && i < set->field_count; i++)
        ok = check_array(set->fields[i].values, set->traces->rows, error);
    return ok;
}

bool pattern_check_store(const char *path, uint64_t *traces, struct error *error)
{
    if (!store_recognise(path))
        return fail_run(error, "%s: not recognised", path);
    struct warnings warnings = {0};
    struct trace_set *set = store_open(path, &warnings, error);
    bool ok = set && (!warnings.count || fail_run(error, "%s", warnings.messages[0])) &&
              (set->field_count == COUNT_OF(fields) || fail_run(error, "%s: lacks fields", path)) &&
              pattern_check(set, error);
    *traces = ok ? set->traces->rows : 0;
    warnings_free(&warnings);
    trace_set_close(set);
    return ok;
}
