#include "traces/formats/text/columns.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/text/cell_values.h"
#include "traces/formats/usual_names.h"

#define FEWEST_COLUMNS_OF_AN_ARRAY 8
#define FEWEST_DIGITS_OF_A_BLOCK 32

struct column_name parse_column_name(const char *cell)
{
    struct column_name name = {.stem = ""};
    size_t end = strlen(cell);
    name.has_brackets = end && cell[end - 1] == ']';
    end -= name.has_brackets;
    size_t begin = end;
    while (begin && isdigit((unsigned char)cell[begin - 1]))
        begin--;
    if (begin && cell[0] && strchr(DECIMAL_DIGITS "-.", cell[0]))
        return name; /* a time, such as 0.5 or 10us */
    name.is_numbered = begin < end && (!name.has_brackets || (begin && cell[begin - 1] == '['));
    name.has_brackets &= name.is_numbered;
    name.number = strtoull(cell + begin, NULL, 10);
    while (begin && strchr(name.has_brackets ? "[" : "_ .-", cell[begin - 1]))
        begin--;
    *(char *)mempcpy(name.stem, cell,
                     min_u64(name.is_numbered ? begin : strlen(cell), MAX_COLUMN_NAME)) = '\0';
    return name;
}

bool is_sample_stem(const char *stem)
{
    return strcasecmp(stem, "sample") == 0 || is_usual_trace_name(stem);
}

static void name_run(struct column_run *run, const char *name)
{
    run->name[0] = '\0';
    if (name[0])
        text_append(run->name, sizeof run->name, "%s", name);
    else
        text_append(run->name, sizeof run->name, "column_%" PRIu64, run->first);
}

static struct column_run *insert_run(struct table *table, size_t at, uint64_t column,
                                     struct error *error)
{
    if (table->run_count == MAX_RUNS) {
        error_set(error, ERROR_INPUT, NULL,
                  "%s: its columns make more than %d fields; name the samples sample_0, sample_1 "
                  "and so on",
                  table->file.path, MAX_FIELDS);
        return NULL;
    }
    struct column_run *run = table->runs + at;
    memmove(run + 1, run, (table->run_count++ - at) * sizeof *run);
    *run = (struct column_run){.first = column, .count = 1};
    return run;
}

static bool fail_order(const struct table *table, const struct cursor *cursor)
{
    return fail_input(cursor->error,
                      "%s:%" PRIu64 ": the column '%.60s' is repeated or out of its order; give "
                      "each column its own name, and keep numbered ones together and ascending",
                      table->file.path, table->names.line, cursor->cell);
}

/* Columns whose names say where a value belongs must not be read in another order. */
static bool is_misplaced(const struct table *table, const struct column_name *name)
{
    bool matters = name->has_brackets || is_sample_stem(name->stem) ||
                   usual_field_for(name->stem, DIRECTION_UNSET).field;
    for (size_t i = 0; i < table->run_count; i++) {
        const struct column_run *run = &table->runs[i];
        if (strcasecmp(run->name, name->stem) == 0 && run->is_numbered == name->is_numbered &&
            (matters || !name->is_numbered || run->count >= FEWEST_COLUMNS_OF_AN_ARRAY))
            return true;
    }
    return false;
}

static bool group_by_names(struct table *table, struct cursor *cursor)
{
    struct column_run *run = NULL;
    uint64_t last_number = 0;
    for (uint64_t column = 0; column < table->columns && next_cell(cursor); column++) {
        struct column_name name = parse_column_name(cursor->cell);
        bool is_time = cursor->cell[0] && !name.stem[0] && !name.is_numbered;
        bool is_numbered = name.is_numbered || is_time;
        if (run && run->is_numbered && is_numbered && strcasecmp(run->name, name.stem) == 0 &&
            (is_time || name.number > last_number || !name.stem[0])) {
            run->count++;
        } else {
            if (cursor->cell[0] && is_misplaced(table, &name))
                return fail_order(table, cursor);
            if (!(run = insert_run(table, table->run_count, column, cursor->error)))
                return false;
            run->is_numbered = is_numbered;
            run->has_brackets = name.has_brackets;
            if (name.stem[0] || !is_numbered)
                name_run(run, name.stem);
        }
        last_number = name.number;
    }
    return !cursor->failed;
}

/* Also with a leading zero or two lost. */
static bool is_hex_block(const char *cell)
{
    return strlen(cell) >= FEWEST_DIGITS_OF_A_BLOCK - 2 && resembles_hex(cell) &&
           !is_any_number(cell);
}

/* A whole block of hex and a word each stand alone; numbers and shorter hex run on. */
static bool group_by_content(struct table *table, struct cursor *cursor)
{
    struct column_run *run = NULL;
    for (uint64_t column = 0; column < table->columns && next_cell(cursor); column++) {
        const char *cell = cursor->cell;
        bool is_lone_digit = isxdigit((unsigned char)cell[0]) && !cell[1];
        bool runs_on =
            is_any_number(cell) || is_lone_digit || (resembles_hex(cell) && !is_hex_block(cell));
        if (run && run->is_numbered && runs_on) {
            run->count++;
            continue;
        }
        if (!(run = insert_run(table, table->run_count, column, cursor->error)))
            return false;
        run->is_numbered = runs_on;
        name_run(run, "");
    }
    return !cursor->failed;
}

static bool mark_hex_blocks(struct table *table, struct cursor *cursor)
{
    cursor_seek(cursor, table->data);
    next_row(cursor);
    for (size_t i = 0; i < table->run_count && skip_cells(cursor, table->runs[i].count); i++)
        table->runs[i].starts_as_hex = table->runs[i].count == 1 && is_hex_block(cursor->cell);
    return !cursor->failed;
}

bool find_runs(struct table *table, struct cursor *cursor)
{
    cursor_seek(cursor, table->names.line ? table->names : table->data);
    next_row(cursor);
    return (table->names.line ? group_by_names(table, cursor) : group_by_content(table, cursor)) &&
           mark_hex_blocks(table, cursor);
}

struct column_run *merge_runs(struct table *table, struct range columns)
{
    size_t kept = 0;
    struct column_run *merged = NULL;
    for (size_t i = 0; i < table->run_count; i++) {
        struct column_run run = table->runs[i];
        if (range_is_empty(
                range_overlap(columns, (struct range){run.first, run.first + run.count}))) {
            table->runs[kept++] = run;
        } else if (!merged) {
            merged = &table->runs[kept++];
            *merged = (struct column_run){.first = columns.begin, .count = range_length(columns)};
        }
    }
    table->run_count = kept;
    return merged;
}

static struct cursor *go_to_names(const struct table *table, struct error *error)
{
    struct cursor *cursor = cursor_create(&table->file, error);
    if (cursor) {
        cursor_seek(cursor, table->names);
        next_row(cursor);
    }
    return cursor;
}

static bool is_short_run(const struct column_run *run)
{
    return run->is_numbered && !run->is_samples && !run->has_brackets &&
           run->count < FEWEST_COLUMNS_OF_AN_ARRAY &&
           (run->count == 1 || !usual_field_for(run->name, DIRECTION_UNSET).field);
}

bool split_short_runs(struct table *table, struct error *error)
{
    if (!table->names.line)
        return true;
    struct cursor *cursor = go_to_names(table, error);
    bool ok = cursor != NULL;
    uint64_t passed = 0;
    for (size_t i = 0; ok && i < table->run_count; i++) {
        struct column_run *run = &table->runs[i];
        if (!is_short_run(run))
            continue;
        if (run->count > 1 && (ok = insert_run(table, i + 1, run->first + 1, error) != NULL)) {
            run[1].count = run->count - 1;
            run[1].is_numbered = true;
        }
        skip_cells(cursor, run->first + 1 - passed);
        passed = run->first + 1;
        *run = (struct column_run){.first = run->first, .count = 1};
        name_run(run, cursor->cell);
        ok = ok && !cursor->failed;
    }
    free(cursor);
    return ok;
}

bool find_column(const struct table *table, const char *name, uint64_t *column)
{
    struct error ignored; /* the scan meets it again */
    struct cursor *cursor = table->names.line ? go_to_names(table, &ignored) : NULL;
    bool found = false;
    for (uint64_t i = 0; cursor && !found && i < table->columns && next_cell(cursor); i++) {
        found = strcasecmp(cursor->cell, name) == 0;
        *column = i;
    }
    free(cursor);
    if (found)
        return true;
    const char *digits = name + (strncmp(name, "column_", 7) == 0 ? 7 : 0);
    *column = strtoull(digits, NULL, 10);
    return digits[0] && !digits[strspn(digits, DECIMAL_DIGITS)] && *column < table->columns;
}

void append_run_names(const struct table *table, struct error *error)
{
    enum {
        MOST_LISTED = 20
    };
    struct error ignored;
    bool each = table->names.line && table->columns <= MOST_LISTED;
    struct cursor *cursor = each ? go_to_names(table, &ignored) : NULL;
    for (uint64_t i = 0; cursor && i < table->columns && next_cell(cursor); i++)
        text_append(error->message, sizeof error->message, "%s%.60s", i ? ", " : "", cursor->cell);
    free(cursor);
    for (size_t i = 0; !each && i < min_u64(table->run_count, MOST_LISTED); i++) {
        const struct column_run *run = &table->runs[i];
        text_append(error->message, sizeof error->message, "%s%.60s", i ? ", " : "", run->name);
        if (run->count > 1)
            text_append(error->message, sizeof error->message, " (%" PRIu64 " columns)",
                        run->count);
    }
}
