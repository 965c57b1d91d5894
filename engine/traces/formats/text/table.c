#include "traces/formats/text/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "traces/formats/text/cell_values.h"
#include "traces/formats/text/columns.h"
#include "traces/formats/text/delimiter.h"
#include "traces/formats/text/preamble.h"

struct table_array {
    struct array array;
    struct table *table;
    struct column_run run;
};

static bool outline(struct table *table, struct error *error)
{
    struct text_file *file = &table->file;
    uint8_t start[4] = {1, 1, 1, 1};
    if (!read_at(file->descriptor, start, min_u64(file->size, sizeof start), 0, file->path, error))
        return false;
    file->encoding = detect_encoding(start);
    struct cursor *cursor = cursor_create(file, error);
    bool ok = cursor && choose_delimiter(table, cursor) && find_data(table, cursor) &&
              find_runs(table, cursor);
    free(cursor);
    return ok;
}

struct table *table_open(const struct location *location, struct error *error)
{
    struct table *table = allocate(1, sizeof *table, error);
    if (!table)
        return NULL;
    table->users = 1;
    if (location->config)
        table->config = location->config->text;
    table->file.descriptor = open_input_file(location->path, &table->file.size, error);
    table->file.path = text_copy(location->path, error);
    table->runs = allocate(MAX_RUNS, sizeof *table->runs, error);
    if (table->file.descriptor >= 0 && table->file.path && table->runs && outline(table, error))
        return table;
    table_release(table);
    return NULL;
}

void table_release(struct table *table)
{
    if (!table || --table->users)
        return;
    if (table->file.descriptor >= 0)
        close(table->file.descriptor);
    for (size_t i = 0; table->runs && i < table->run_count; i++)
        free(table->runs[i].fault);
    free(table->runs);
    free(table->index.places);
    free(table->file.path);
    free(table);
}

static bool read_numbers(const struct table_array *own, struct cursor *cursor, struct range columns,
                         void *out)
{
    struct number number;
    bool ok = skip_cells(cursor, columns.begin);
    for (uint64_t i = 0; ok && i < range_length(columns); i++)
        ok = next_cell(cursor) && parse_number(cursor->cell, own->table->decimal, &number) &&
             store_number(&number, own->array.type, out, i);
    return ok;
}

static bool read_hex(const struct column_run *run, struct cursor *cursor, struct range columns,
                     void *out)
{
    uint8_t bytes[MAX_FIELD_WIDTH];
    size_t count = 0;
    for (uint64_t i = 0; i < run->count && next_cell(cursor); i++)
        count += parse_hex(cursor->cell, bytes + count, sizeof bytes - count);
    if (count == run->width)
        memcpy(out, bytes + columns.begin, range_length(columns));
    return count == run->width;
}

static bool table_read(struct array *array, struct range rows, struct range columns, void *out,
                       struct read_scratch *scratch, struct error *error)
{
    (void)scratch;
    const struct table_array *own = (struct table_array *)array;
    const struct row_index *index = &own->table->index;
    if (range_is_empty(rows) || range_is_empty(columns))
        return true;
    struct cursor *cursor = cursor_create(&own->table->file, error);
    if (!cursor)
        return false;
    cursor_seek(cursor, index->places[rows.begin / index->step]);
    bool ok = true;
    for (uint64_t row = round_down(rows.begin, index->step); ok && row < rows.end; row++) {
        ok = next_data_row(cursor);
        if (!ok || row < rows.begin)
            continue;
        ok = skip_cells(cursor, own->run.first) &&
             (own->run.coding == CODING_HEX ? read_hex(&own->run, cursor, columns, out)
                                            : read_numbers(own, cursor, columns, out));
        out = (char *)out + range_length(columns) * value_size(array->type);
    }
    if (!ok && !cursor->failed)
        error_set(error, ERROR_INPUT, NULL,
                  "%s:%" PRIu64 ": the file changed while it was being read; run this again",
                  own->table->file.path, cursor->row.line);
    free(cursor);
    return ok;
}

static void table_array_close(struct array *array)
{
    table_release(((struct table_array *)array)->table);
    free(array->name);
    free(array);
}

struct array *table_array(struct table *table, const struct column_run *run, struct error *error)
{
    static const struct array_ops ops = {.read = table_read, .close = table_array_close};
    struct table_array *own = allocate(1, sizeof *own, error);
    if (!own)
        return NULL;
    table->users++;
    *own = (struct table_array){.table = table, .run = *run};
    bool is_whole_file = run->count == table->columns || !run->name[0];
    own->array = (struct array){
        .ops = &ops,
        .name = is_whole_file ? text_copy(table->file.path, error)
                              : text_format(error, "%s:%s", table->file.path, run->name),
        .type = run->type,
        .scratch_bytes = sizeof(struct cursor),
        .index_bytes = table->index.count * sizeof *table->index.places,
    };
    size_t dimensions = run->width == 1 && !run->is_samples ? 1 : 2;
    if (own->array.name &&
        array_set_shape(&own->array, dimensions, (uint64_t[]){table->rows, run->width}, error))
        return &own->array;
    table_array_close(&own->array);
    return NULL;
}
