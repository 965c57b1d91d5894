#include "traces/formats/text/cells.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "base/range.h"

#define DOS_END_OF_FILE 0x1a

struct text_encoding detect_encoding(const uint8_t *start)
{
    if (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0)
        return (struct text_encoding){2, start[0] == 0xfe, 2};
    if (!start[0] != !start[1] && !start[0] == !start[2] && !start[1] == !start[3])
        return (struct text_encoding){2, !start[0], 0};
    return (struct text_encoding){1, false, memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0};
}

struct cursor *cursor_create(const struct text_file *file, struct error *error)
{
    struct cursor *cursor = reallocate(NULL, 1, sizeof *cursor, error);
    if (!cursor)
        return NULL;
    memset(cursor, 0, offsetof(struct cursor, cell) + 1);
    cursor->file = file;
    cursor->error = error;
    cursor_seek(cursor, (struct text_place){file->encoding.mark_bytes, 1});
    return cursor;
}

void cursor_seek(struct cursor *cursor, struct text_place place)
{
    if (place.offset < cursor->buffer_offset ||
        place.offset >= cursor->buffer_offset + cursor->held) {
        cursor->buffer_offset = place.offset;
        cursor->held = 0;
    }
    cursor->at = place.offset - cursor->buffer_offset;
    cursor->line = place.line;
    cursor->in_row = false;
}

struct text_place cursor_place(const struct cursor *cursor)
{
    return (struct text_place){cursor->buffer_offset + cursor->at, cursor->line};
}

static void stop(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->at = cursor->held = 0;
}

static void refuse(struct cursor *cursor, uint64_t line, const char *cause)
{
    error_set(cursor->error, ERROR_INPUT, NULL, "%s:%" PRIu64 ": %s", cursor->file->path, line,
              cause);
    stop(cursor);
}

static bool refill(struct cursor *cursor)
{
    const struct text_file *file = cursor->file;
    cursor->buffer_offset += cursor->at;
    cursor->at = 0;
    uint64_t left =
        cursor->failed ? 0 : range_length((struct range){cursor->buffer_offset, file->size});
    cursor->held = round_down(min_u64(left, sizeof cursor->buffer), file->encoding.unit);
    if (!read_at(file->descriptor, cursor->buffer, cursor->held, cursor->buffer_offset, file->path,
                 cursor->error))
        stop(cursor);
    return cursor->held;
}

static inline int peek(struct cursor *cursor)
{
    if (cursor->at == cursor->held && !refill(cursor))
        return END_OF_TEXT;
    const uint8_t *at = cursor->buffer + cursor->at;
    const struct text_encoding *encoding = &cursor->file->encoding;
    return decode_unit(at, encoding);
}

static int take_control(struct cursor *cursor, int character)
{
    if (character == '\r' && peek(cursor) == '\n')
        cursor->at += cursor->file->encoding.unit;
    if (character == '\r' || character == '\n') {
        cursor->line++;
        return '\n';
    }
    if (character == '\0')
        refuse(cursor, cursor->line, "a NUL byte, so the text is damaged; copy or save it again");
    return cursor->failed || (character == DOS_END_OF_FILE && peek(cursor) == END_OF_TEXT)
               ? END_OF_TEXT
               : character;
}

static inline int take(struct cursor *cursor)
{
    int character = peek(cursor);
    if (character == END_OF_TEXT)
        return END_OF_TEXT;
    cursor->at += cursor->file->encoding.unit;
    return character >= ' ' ? character : take_control(cursor, character);
}

int next_character(struct cursor *cursor)
{
    return take(cursor);
}

static bool is_blank(int character)
{
    return character == ' ' || character == '\t';
}

/* A spreadsheet's #N/A and ##### are cells that went wrong, and must not pass for comments. */
static bool starts_comment(struct cursor *cursor, int first)
{
    int second = peek(cursor);
    return first == '#' && second != '#' && !(second >= 'A' && second <= 'Z');
}

/* A whole row in square brackets, as Python and NumPy print one. */
static bool starts_list(struct cursor *cursor)
{
    int character = take(cursor);
    if (character != '[')
        return false;
    while (character != ']' && character != '\n' && character != END_OF_TEXT)
        character = take(cursor);
    const int after = character == ']' ? take(cursor) : 0;
    return after == '\n' || after == END_OF_TEXT;
}

bool next_row(struct cursor *cursor)
{
    while (next_cell(cursor))
        continue;
    for (int character = '\n'; character != END_OF_TEXT;) {
        cursor->row = cursor_place(cursor);
        do
            character = take(cursor);
        while (is_blank(character) || character == '"' || character == cursor->file->delimiter);
        if (character == '\n' || character == END_OF_TEXT)
            continue;
        cursor_seek(cursor, cursor->row);
        cursor->is_list = starts_list(cursor);
        cursor_seek(cursor, cursor->row);
        cursor->is_comment = starts_comment(cursor, take(cursor));
        if (!cursor->is_comment && !cursor->is_list)
            cursor_seek(cursor, cursor->row);
        cursor->in_row = true;
        return true;
    }
    return false;
}

bool next_data_row(struct cursor *cursor)
{
    while (next_row(cursor)) {
        if (!cursor->is_comment)
            return true;
    }
    return false;
}

static inline size_t append(struct cursor *cursor, size_t length, int character)
{
    char *end = cursor->cell + length;
    if (length >= MAX_CELL_BYTES) {
        refuse(cursor, cursor->row.line,
               "a cell is longer than 32 KiB, or a quote is never closed; correct that line");
        return 0;
    }
    if (character < 0x80 || cursor->file->encoding.unit == 1) {
        *end = (char)character;
        return length + 1;
    }
    if (character >= 0x800)
        *end++ = (char)(0xe0 | character >> 12);
    *end++ = (char)((character >= 0x800 ? 0x80 : 0xc0) | (character >> 6 & 0x3f));
    *end++ = (char)(0x80 | (character & 0x3f));
    return (size_t)(end - cursor->cell);
}

static size_t read_quoted(struct cursor *cursor)
{
    size_t length = 0;
    for (int character; (character = take(cursor)) != END_OF_TEXT;) {
        if (character == '"' && peek(cursor) != '"')
            return length;
        length = append(cursor, length, character == '"' ? take(cursor) : character);
    }
    if (!cursor->failed)
        refuse(cursor, cursor->row.line, "a quote is never closed; correct that line");
    return 0;
}

/* With the invisible ones that come with pasted text, and Latin-1's no-break space. */
static void trim(char *cell, size_t length)
{
    static const char *const blanks[] = {
        " ", "\t", "\xc2\xa0", "\xe2\x80\x8b", "\xe2\x80\xaf", "\xef\xbb\xbf", "\xa0"};
    size_t begin = 0;
    bool is_plain =
        !length || (isgraph((unsigned char)cell[0]) && isgraph((unsigned char)cell[length - 1]));
    for (size_t i = 0; !is_plain && i < COUNT_OF(blanks);) {
        size_t size = strlen(blanks[i]);
        size_t before = length - begin;
        if (size <= before && memcmp(cell + begin, blanks[i], size) == 0)
            begin += size;
        else if (size <= before && memcmp(cell + length - size, blanks[i], size) == 0 &&
                 (blanks[i][0] != '\xa0' || isascii(cell[length - 2])))
            length -= size;
        i = length - begin < before ? 0 : i + 1;
    }
    if (begin)
        memmove(cell, cell + begin, length - begin);
    cell[length - begin] = '\0';
}

bool next_cell(struct cursor *cursor)
{
    if (!cursor->in_row)
        return false;
    int delimiter = (unsigned char)cursor->file->delimiter;
    int other_delimiter = delimiter == ' ' ? '\t' : delimiter;
    int character = take(cursor);
    while (character == ' ' || (character == '\t' && delimiter != '\t'))
        character = take(cursor);
    size_t length = 0;
    if (character == '"' && !cursor->is_comment) {
        length = read_quoted(cursor);
        character = take(cursor);
    }
    for (; character != delimiter && character != other_delimiter && character != '\n' &&
           character != END_OF_TEXT;
         character = take(cursor))
        length = append(cursor, length, character);
    if (cursor->is_list && length && cursor->cell[length - 1] == ']')
        length--;
    trim(cursor->cell, length);
    cursor->in_row = character != '\n' && character != END_OF_TEXT;
    return !cursor->failed;
}

bool skip_cells(struct cursor *cursor, uint64_t count)
{
    while (count && next_cell(cursor))
        count--;
    return count == 0;
}
