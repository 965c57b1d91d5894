#include "traces/formats/text/samples.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/formats/text/cell_values.h"
#include "traces/formats/text/columns.h"
#include "traces/formats/usual_names.h"

#define MOST_CHANNELS 8
#define ROWS_OF_AN_AXIS 16 /* these rise by chance once in 16! times */
#define MOST_ROWS_COMPARED 256

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcasecmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static bool is_counter_name(const char *name)
{
    static const char *const names[] = {"column_0", "index", "idx", "id",     "i",        "n",
                                        "no",       "nr",    "#",   "number", "Unnamed:", NULL};
    return is_among(name, names);
}

static bool is_time_name(const char *name)
{
    static const char *const names[] = {"t",       "x",    "x-axis", "s",        "second",
                                        "seconds", "in s", "sample", "sequence", NULL};
    return is_among(name, names) || strncmp(name, "t (", 3) == 0 || strncmp(name, "t [", 3) == 0 ||
           (strncasecmp(name, "time", 4) == 0 && strncasecmp(name, "timestamp", 9) != 0);
}

static bool is_field_name(const char *name)
{
    static const char *const names[] = {"label", "labels", "class", "timestamp", "trace", NULL};
    return usual_field_for(name, DIRECTION_UNSET).field || is_counter_name(name) ||
           is_among(name, names) || strncmp(name, "column_", 7) == 0;
}

struct axis {
    uint64_t rows;    /* over which it rises; 0 if it does not */
    bool counts_rows; /* 0, 1, 2 or 1, 2, 3 */
};

static struct axis measure_first_column(const struct table *table)
{
    struct error ignored; /* the scan meets it again */
    struct cursor *cursor = cursor_create(&table->file, &ignored);
    struct axis axis = {0, true};
    if (!cursor)
        return axis;
    cursor_seek(cursor, table->data);
    struct number number;
    double first = 0;
    double last = -INFINITY;
    bool rises = true;
    /* A time that is printed too coarsely stands still at times. */
    while (rises && axis.rows < MOST_ROWS_COMPARED && next_data_row(cursor)) {
        rises = next_cell(cursor) &&
                parse_number(cursor->cell, strchr(cursor->cell, ',') ? ',' : '.', &number) &&
                (number.real > last || (number.real == last && !number.is_whole));
        last = rises ? number.real : last;
        first = axis.rows ? first : last;
        axis.counts_rows &= last == first + (double)axis.rows++;
    }
    free(cursor);
    return rises && last > first ? axis : (struct axis){0, false};
}

static bool has_names_of_rows(const struct table *table)
{
    static const char *const stems[] = {"sample", "samples", "s", NULL};
    for (size_t i = 0; i < table->run_count; i++) {
        const struct column_run *run = &table->runs[i];
        if (run->starts_as_hex || usual_field_for(run->name, DIRECTION_UNSET).field ||
            (run->is_numbered && is_among(run->name, stems)))
            return true;
    }
    return false;
}

static bool has_time_axis(const struct table *table, struct axis axis)
{
    const char *name = table->runs[0].name;
    if (table->columns < 2 || !axis.rows)
        return false;
    if (table->names.line && is_time_name(name) && !table->runs[0].is_numbered)
        return true;
    return table->columns <= MOST_CHANNELS + 1 && axis.rows >= ROWS_OF_AN_AXIS;
}

static void take_columns(struct table *table, struct range columns, const char *name)
{
    table->runs[0] = (struct column_run){
        .first = columns.begin, .count = range_length(columns), .is_samples = true};
    text_append(table->runs[0].name, sizeof table->runs[0].name, "%s", name);
    table->run_count = 1;
}

static bool fail_choice(const struct table *table, const char *cause, const char *remedy,
                        struct error *error)
{
    error_set(error, ERROR_INPUT, NULL, "%s: %s; it holds ", table->file.path, cause);
    append_run_names(table, error);
    text_append(error->message, sizeof error->message, "; %s", remedy);
    return false;
}

static bool choose_channels(struct table *table, enum flag_setting transpose,
                            struct warnings *warnings, struct error *error)
{
    if (table->columns > 2 && transpose != FLAG_TRUE)
        return fail_choice(
            table, "its first column rises like a time axis, and several follow",
            "name one, or its number from 0, in input.dataset; or set "
            "input.transpose to true if each is a trace, and to false if each row is",
            error);
    bool is_sure =
        (table->names.line && is_time_name(table->runs[0].name)) || transpose == FLAG_TRUE;
    take_columns(table, (struct range){1, table->columns}, "");
    return is_sure ||
           warnings_add(warnings, error,
                        "the first of two columns rises, so it is taken for the time and "
                        "the second for the trace; input.dataset = 1 confirms that");
}

static bool is_chosen(const struct column_run *run, unsigned rule)
{
    if (!run->is_numbered)
        return false;
    if (rule == 0)
        return !run->name[0] || is_sample_stem(run->name);
    return run->count > 1 && !usual_field_for(run->name, DIRECTION_UNSET).field;
}

/* The longest stretch of columns that holds nothing known to be a field. */
static struct range find_plain_stretch(const struct table *table)
{
    struct range best = {0, 0};
    struct range stretch = {0, 0};
    for (size_t i = 0; i < table->run_count; i++) {
        const struct column_run *run = &table->runs[i];
        if (run->starts_as_hex || (table->names.line && is_field_name(run->name)))
            stretch = (struct range){0, 0};
        else if (table->names.line || run->is_numbered)
            stretch = range_hull(stretch, (struct range){run->first, run->first + run->count});
        best = range_length(stretch) > range_length(best) ? stretch : best;
    }
    return best;
}

static bool choose_in_rows(struct table *table, struct error *error)
{
    for (unsigned rule = 0; table->names.line && rule < 2; rule++) {
        struct column_run *chosen = NULL;
        for (size_t i = 0; i < table->run_count; i++) {
            if (!is_chosen(&table->runs[i], rule))
                continue;
            if (chosen)
                return fail_choice(table, "cannot tell which columns are the samples",
                                   "name them, less their numbers, in input.dataset", error);
            chosen = &table->runs[i];
        }
        if (chosen) {
            chosen->is_samples = true;
            return true;
        }
    }
    struct range stretch = find_plain_stretch(table);
    size_t words = 0;
    for (size_t i = 0; !table->names.line && i < table->run_count; i++)
        words += !table->runs[i].is_numbered && !table->runs[i].starts_as_hex;
    if (words && words >= range_length(stretch))
        return fail_choice(table, "this is not a known kind of trace file, but mostly words",
                           "if one column is a trace, give its number from 0 in input.dataset",
                           error);
    struct column_run *merged = merge_runs(table, stretch);
    if (merged)
        merged->is_samples = true;
    return merged || fail_choice(table, "it has no columns of samples",
                                 "name this file as a field, as in plaintext = FILE", error);
}

static bool choose_by_name(struct table *table, const struct location *location, bool *in_columns,
                           struct error *error)
{
    for (size_t i = 0; table->names.line && i < table->run_count; i++) {
        struct column_run *run = &table->runs[i];
        run->is_samples = run->count > 1 && strcasecmp(run->name, location->member) == 0;
        if (run->is_samples)
            return true;
    }
    uint64_t column = 0;
    *in_columns = find_column(table, location->member, &column);
    if (*in_columns) {
        take_columns(table, (struct range){column, column + 1}, location->member);
        return true;
    }
    char cause[128] = "";
    text_append(cause, sizeof cause, "it has no column '%.60s'", location->member);
    return fail_choice(table, cause, "name one of them, or give its number from 0", error);
}

bool choose_samples(struct table *table, const struct location *location, bool *in_columns,
                    struct warnings *warnings, struct error *error)
{
    *in_columns = false;
    if (location->member)
        return choose_by_name(table, location, in_columns, error);
    enum flag_setting transpose = location->config->transpose;
    bool may_be_in_columns = transpose != FLAG_FALSE && !has_names_of_rows(table);
    struct axis axis = measure_first_column(table);
    *in_columns = may_be_in_columns && (table->columns == 1 || has_time_axis(table, axis));
    if (*in_columns && table->columns > 1)
        return choose_channels(table, transpose, warnings, error);
    if (*in_columns) {
        take_columns(table, (struct range){0, 1}, "");
        return true;
    }
    if (!choose_in_rows(table, error))
        return false;
    bool is_suspect = table->runs[0].is_samples && axis.rows >= ROWS_OF_AN_AXIS / 2 &&
                      !table->names.line &&
                      (transpose == FLAG_TRUE ? !location->config->traces.begin
                                              : !location->config->samples.begin);
    return !is_suspect ||
           warnings_add(warnings, error,
                        "%s: its first column %s; if it holds no samples, set input.%s = 1:",
                        table->file.path,
                        axis.counts_rows ? "counts the rows" : "rises like a time",
                        transpose == FLAG_TRUE ? "traces" : "samples");
}
