#include "traces/formats/text/preamble.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "traces/formats/text/cell_values.h"
#include "traces/formats/text/columns.h"
#include "traces/formats/usual_names.h"

#define MAX_ROWS 256
#define MASK_COLUMNS 64

struct row_shape {
    struct text_place place;
    uint64_t width; /* up to the last cell that holds anything */
    uint64_t values, texts, units;
    uint64_t value_mask, text_mask; /* of the first columns */
    uint64_t counted;               /* cells that end in 0, 1, 2 and so on, or 1, 2, 3 */
    bool is_comment, has_usual_name;
    bool counts_up;   /* all values are among those cells */
    bool has_a_label; /* the first cell is empty, or any is no number */
};

struct head {
    struct row_shape rows[MAX_ROWS];
    size_t count;
};

static bool is_unit(const char *cell)
{
    static const char *const units[] = {"s",         "second", "seconds", "ms",   "us",    "ns",
                                        "\xc2\xb5s", "V",      "mV",      "Volt", "Volts", "mA"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(cell, units[i]) == 0)
            return true;
    }
    return cell[0] == '(' || cell[0] == '[';
}

static bool is_usual_name(const char *cell)
{
    struct column_name name = parse_column_name(cell);
    return usual_field_for(name.stem, DIRECTION_UNSET).field ||
           (name.is_numbered && is_sample_stem(name.stem));
}

static struct row_shape measure_row(struct cursor *cursor)
{
    struct row_shape row = {
        .place = cursor->row, .is_comment = cursor->is_comment, .counts_up = true};
    uint64_t next_number = 0;
    for (uint64_t column = 0; next_cell(cursor); column++) {
        const char *cell = cursor->cell;
        if (!cell[0]) {
            row.has_a_label |= column == 0;
            continue;
        }
        bool is_number = is_any_number(cell);
        bool is_value = is_number || resembles_hex(cell);
        uint64_t bit = column < MASK_COLUMNS ? (uint64_t)1 << column : 0;
        *(is_value ? &row.values : &row.texts) += 1;
        *(is_value ? &row.value_mask : &row.text_mask) |= bit;
        row.width = column + 1;
        row.has_a_label |= !is_number;
        row.units += !is_value && is_unit(cell);
        row.has_usual_name |= !is_value && !row.has_usual_name && is_usual_name(cell);
        if (!row.counts_up)
            continue;
        struct column_name name = parse_column_name(cell);
        bool counts =
            name.is_numbered && strlen(cell) < 8 && (cell[0] != '0' || !cell[1]) &&
            (name.number == next_number || (!row.counted && name.stem[0] && name.number == 1));
        next_number = counts ? name.number + 1 : next_number;
        row.counted += counts;
        row.counts_up = counts || !is_value;
    }
    row.counts_up &= row.counted >= 3 || (row.counted == 2 && row.has_a_label);
    return row;
}

static void read_head(struct head *head, struct cursor *cursor, uint64_t header_lines)
{
    size_t with_values = 0;
    while (head->count < MAX_ROWS && (with_values < 4 || cursor->row.offset < MIB) &&
           next_row(cursor)) {
        /* Only the last few of the lines that the job calls a header can be the names. */
        if (cursor->row.line <= header_lines && head->count == MAX_ROWS / 2)
            memmove(head->rows, head->rows + 1, --head->count * sizeof *head->rows);
        head->rows[head->count] = measure_row(cursor);
        with_values += head->rows[head->count++].values && cursor->row.line > header_lines;
    }
}

static bool fits(const struct row_shape *row, const struct row_shape *model)
{
    return !row->is_comment && row->values && !(row->text_mask & model->value_mask);
}

/* A first row with a slip in it must be refused, not passed over as a header. */
static bool is_damaged_data(const struct row_shape *row, const struct row_shape *data)
{
    return !row->is_comment && row->width == data->width && !row->has_usual_name &&
           row->units < row->values &&
           (row->values > row->texts || (row->values == row->texts && row->value_mask & 1));
}

/* The last row with values shows what data looks like. `head->count` if there is none. */
static size_t find_first_data_row(const struct head *head)
{
    const struct row_shape *rows = head->rows;
    size_t model = head->count;
    while (model && !fits(&rows[model - 1], &rows[model - 1]))
        model--;
    if (!model--)
        return head->count;
    size_t first = 0;
    while (!fits(&rows[first], &rows[model]))
        first++;
    while (first && is_damaged_data(&rows[first - 1], &rows[first]))
        first--;
    return first;
}

static bool names_columns(const struct row_shape *row, uint64_t width)
{
    if (row->is_comment)
        return row->width == width && (row->has_usual_name || row->counts_up || row->width == 2);
    return row->width == width || (row->has_usual_name && row->width > 1 && width > 1 &&
                                   2 * row->width > width && row->texts > row->values);
}

static const struct row_shape *find_names(const struct head *head, size_t first)
{
    const struct row_shape *rows = head->rows;
    uint64_t width = rows[first].width;
    while (first > 1 && rows[first - 1].is_comment && !names_columns(&rows[first - 1], width))
        first--;
    /* Units may stand between the names and the data. */
    if (first > 1 && rows[first - 2].width == width && !rows[first - 1].has_usual_name &&
        (rows[first - 2].has_usual_name ||
         (rows[first - 1].units && rows[first - 1].units == rows[first - 1].texts)))
        first--;
    return first && names_columns(&rows[first - 1], width) ? &rows[first - 1] : NULL;
}

static bool choose_first_row(const struct table *table, const struct head *head, size_t *first,
                             struct error *error)
{
    const struct row_shape *rows = head->rows;
    if (table->config.header_lines.given) {
        while (*first < head->count &&
               (rows[*first].is_comment ||
                rows[*first].place.line <= table->config.header_lines.value))
            ++*first;
        return true;
    }
    *first = find_first_data_row(head);
    if (*first + 1 >= head->count || !rows[*first].counts_up || rows[*first + 1].counts_up ||
        (*first && names_columns(&rows[*first - 1], rows[*first].width)))
        return true;
    uint64_t line = rows[*first].place.line;
    return rows[(*first)++].has_a_label ||
           fail_input(error,
                      "%s:%" PRIu64 ": 0, 1, 2 and so on are either the numbers of the columns, as "
                      "pandas writes them, or data; set input.header_lines to %" PRIu64
                      " or to %" PRIu64 ", or give the columns names",
                      table->file.path, line, line, line - 1);
}

bool find_data(struct table *table, struct cursor *cursor)
{
    struct head head;
    head.count = 0;
    read_head(&head, cursor, table->config.header_lines.value);
    size_t first = 0;
    if (cursor->failed || !choose_first_row(table, &head, &first, cursor->error))
        return false;
    if (first == head.count)
        return fail_input(cursor->error,
                          "%s: this is not a known kind of trace file, but text with no rows of "
                          "numbers or hex; check the path, or set input.header_lines and "
                          "input.delimiter",
                          table->file.path);
    const struct row_shape *names = find_names(&head, first);
    table->data = head.rows[first].place;
    table->names = names ? names->place : (struct text_place){0, 0};
    table->columns = (names ? names : &head.rows[first])->width;
    return true;
}
