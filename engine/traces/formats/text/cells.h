/* A text file as rows of cells, streamed: UTF-8 or UTF-16, any line ends, and CSV's quotes. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

#define MAX_CELL_BYTES (32 * KIB)
#define END_OF_TEXT (-1)

struct text_encoding {
    unsigned unit; /* bytes to a character: 1 or 2 */
    bool big_endian;
    unsigned mark_bytes;
};

/* By the byte order mark, or by where the zeros are. Needs four bytes. */
struct text_encoding detect_encoding(const uint8_t *start);

static inline int decode_unit(const uint8_t *at, const struct text_encoding *encoding)
{
    return encoding->unit == 1 ? *at : at[!encoding->big_endian] << 8 | at[encoding->big_endian];
}

struct text_file {
    char *path;
    int descriptor;
    uint64_t size;
    struct text_encoding encoding;
    char delimiter; /* '\0' for one cell in a row; ' ' for any run of blanks */
};

struct text_place {
    uint64_t offset, line; /* lines count from 1 */
};

/* After a failure, which is put in `error`, the text seems to have ended. */
struct cursor {
    const struct text_file *file;
    struct error *error;
    bool failed;
    struct text_place row; /* where the current one starts */
    bool in_row, is_comment, is_list;
    uint64_t line, buffer_offset;
    size_t at, held;
    char cell[MAX_CELL_BYTES + 4]; /* without quotes and surrounding blanks */
    uint8_t buffer[64 * KIB];
};

/* At the start of the text, to free(). */
struct cursor *cursor_create(const struct text_file *file, struct error *error);
void cursor_seek(struct cursor *cursor, struct text_place place);
struct text_place cursor_place(const struct cursor *cursor);

/* One character, with '\n' for every line end. */
int next_character(struct cursor *cursor);
/* Goes to the next row that holds anything, and past the "#" if it is a comment. */
bool next_row(struct cursor *cursor);
/* The same, passing over comments. */
bool next_data_row(struct cursor *cursor);
/* False at the end of the row. */
bool next_cell(struct cursor *cursor);
/* Reads on to that many cells further, and tells whether there is such a cell. */
bool skip_cells(struct cursor *cursor, uint64_t count);
