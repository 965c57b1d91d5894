/* What the cells of a run could be, kept up row by row, and what they are in the end. */
#pragma once

#include "traces/formats/text/cell_values.h"
#include "traces/formats/text/table.h"

struct bad_cell {
    uint64_t line, column; /* the line is 0 if there is none */
    char text[64];
};

struct bad_cell bad_cell_at(const struct cursor *cursor, uint64_t column);

/* Zero-initialise to begin. */
struct tally {
    struct bad_cell not_number, not_hex, uneven, rounded;
    bool any_number, any_content, any_fraction;
    uint64_t largest, most_negative; /* magnitudes */
    bool surely_hex, any_lone_digit;
    uint64_t hex_width, row_width, uneven_width; /* in bytes */
};

/* `number` is NULL where the cell is none. */
void tally_cell(struct tally *tally, const struct column_run *run, const struct cursor *cursor,
                uint64_t column, const struct number *number);
/* Sets the run's coding, type and width, or its fault. Parts get the types that any part could
 * need, so that they agree. */
bool tally_settle(const struct tally *tally, struct column_run *run, const struct table *table,
                  bool is_part, struct error *error);
