/* The one reading of a whole table: it checks every cell, counts the rows and indexes them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "traces/formats/text/tally.h"
#include "traces/sliced.h"

#define MAX_INDEXED_ROWS 65536

struct scan {
    struct table *table;
    struct cursor *cursor;
    struct tally *tallies;
    bool has_type;
    enum value_type type;
    bool decimal_is_sure, must_restart;
    struct bad_cell doubtful; /* the first such as 1,234 */
};

static bool index_row(struct table *table, struct text_place place, struct error *error)
{
    struct row_index *index = &table->index;
    if (table->rows % index->step)
        return true;
    if (index->count == MAX_INDEXED_ROWS) {
        index->count /= 2;
        index->step *= 2;
        for (size_t i = 0; i < index->count; i++)
            index->places[i] = index->places[2 * i];
    }
    if ((index->count & (index->count - 1)) == 0) {
        struct text_place *places =
            reallocate(index->places, max_u64(2 * index->count, 1), sizeof *places, error);
        if (!places)
            return false;
        index->places = places;
    }
    index->places[index->count++] = place;
    return true;
}

/* The first cell that is a number with only one of the two marks decides between them. */
static void weigh_decimal_mark(struct scan *scan, uint64_t column, bool is_number)
{
    struct number other;
    const char *cell = scan->cursor->cell;
    if (!strpbrk(cell, ".,"))
        return;
    bool is_number_with_comma = parse_number(cell, ',', &other);
    scan->decimal_is_sure = is_number != is_number_with_comma;
    scan->must_restart = !is_number && is_number_with_comma;
    bool is_unusual = strchr(cell, ',') || scan->table->file.delimiter == ';';
    if (is_number && is_unusual && !scan->doubtful.line)
        scan->doubtful = bad_cell_at(scan->cursor, column);
}

static bool fail_sample(const struct scan *scan, uint64_t column, bool is_number)
{
    const struct cursor *cursor = scan->cursor;
    return fail_input(
        cursor->error, "%s:%" PRIu64 ": column %" PRIu64 " holds '%.60s', which is no %s; %s",
        scan->table->file.path, cursor->row.line, column, cursor->cell,
        is_number ? value_type_name(scan->type) : "number",
        is_number           ? "choose another input.type"
        : scan->table->rows ? "correct or remove that line"
                            : "correct that line, or set input.header_lines if it is a header");
}

static bool scan_cell(struct scan *scan, size_t run_index, uint64_t column)
{
    const struct column_run *run = &scan->table->runs[run_index];
    struct number number;
    bool is_number = parse_number(scan->cursor->cell, scan->table->decimal, &number);
    if (!scan->decimal_is_sure)
        weigh_decimal_mark(scan, column, is_number);
    if (scan->must_restart)
        return false;
    uint64_t stored[1];
    if (run->is_samples &&
        (!is_number || (scan->has_type && !store_number(&number, scan->type, stored, 0))))
        return fail_sample(scan, column, is_number);
    tally_cell(&scan->tallies[run_index], run, scan->cursor, column, is_number ? &number : NULL);
    return true;
}

static bool check_width(const struct scan *scan, uint64_t width)
{
    const struct table *table = scan->table;
    return width == table->columns ||
           fail_input(scan->cursor->error,
                      "%s:%" PRIu64 ": row %" PRIu64 " has %" PRIu64 " cells, but line %" PRIu64
                      " has %" PRIu64 "; give every row the same length%s",
                      table->file.path, scan->cursor->row.line, table->rows, width,
                      table->names.line ? table->names.line : table->data.line, table->columns,
                      table->rows > 1 ? "" : ", or set input.header_lines and input.delimiter");
}

static bool scan_row(struct scan *scan)
{
    const struct table *table = scan->table;
    struct cursor *cursor = scan->cursor;
    size_t run = 0;
    uint64_t width = 0;
    for (uint64_t column = 0; next_cell(cursor); column++) {
        bool is_padding = !cursor->cell[0] && (column >= table->columns ||
                                               (!cursor->in_row && column + 1 < table->columns));
        width = is_padding ? width : column + 1;
        if (run < table->run_count && column == table->runs[run].first + table->runs[run].count)
            run++;
        if (!is_padding && run < table->run_count && column >= table->runs[run].first &&
            !scan_cell(scan, run, column))
            return false;
    }
    return !cursor->failed && check_width(scan, width);
}

static bool scan_rows(struct scan *scan)
{
    struct table *table = scan->table;
    table->index.count = 0;
    table->index.step = 1;
    memset(scan->tallies, 0, table->run_count * sizeof *scan->tallies);
    cursor_seek(scan->cursor, table->data);
    for (table->rows = 0; next_data_row(scan->cursor); table->rows++) {
        if (!index_row(table, scan->cursor->row, scan->cursor->error) || !scan_row(scan))
            return false;
    }
    return !scan->cursor->failed;
}

static bool scan_with_either_mark(struct scan *scan)
{
    struct table *table = scan->table;
    table->decimal = table->config.decimal == DECIMAL_COMMA ? ',' : '.';
    scan->decimal_is_sure = table->config.decimal != DECIMAL_AUTO;
    bool ok = scan_rows(scan);
    if (scan->must_restart) {
        table->decimal = ',';
        scan->must_restart = false;
        ok = scan_rows(scan);
    }
    return ok && (scan->decimal_is_sure || !scan->doubtful.line ||
                  fail_input(scan->cursor->error,
                             "%s:%" PRIu64 ": in '%s' the mark is either decimal or between "
                             "thousands; set input.decimal to point or comma, or save the numbers "
                             "with another count of decimals",
                             table->file.path, scan->doubtful.line, scan->doubtful.text));
}

bool table_scan(struct table *table, const char *type, bool is_part, struct error *error)
{
    struct stored_type stored = {0};
    if (type && !stored_type_parse(type, &stored, error))
        return false;
    struct scan scan = {.table = table,
                        .cursor = cursor_create(&table->file, error),
                        .tallies = allocate(table->run_count, sizeof *scan.tallies, error),
                        .has_type = type != NULL,
                        .type = stored.type};
    bool ok = scan.cursor && scan.tallies && scan_with_either_mark(&scan);
    for (size_t i = 0; ok && i < table->run_count; i++) {
        struct column_run *run = &table->runs[i];
        ok = tally_settle(&scan.tallies[i], run, table, is_part, error);
        if (run->is_samples && type)
            run->type = stored.type;
    }
    free(scan.tallies);
    free(scan.cursor);
    return ok;
}
