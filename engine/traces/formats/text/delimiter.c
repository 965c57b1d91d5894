#include "traces/formats/text/delimiter.h"

#include <ctype.h>
#include <string.h>

#include "traces/formats/text/cell_values.h"

#define MAX_LINES 256
#define LINE_START_BYTES 1024

/* The first that half the lines have wins: any of them may stand inside a cell of an earlier one.
 */
static const char candidates[] = "\t;|, ";

struct votes {
    size_t lines;
    size_t with[sizeof candidates];
    size_t spaced_decimals; /* lines like 0,5 0,25 */
    size_t pairs;           /* lines like 12,5 */
    bool pair_is_decimal;   /* as 0,05 and 1,5E-3 must be */
};

/* Its start, trimmed, and without the delimiters that are in quotes. False at the end of the text.
 */
static bool read_line_start(struct cursor *cursor, char line[LINE_START_BYTES])
{
    size_t length = 0;
    bool quoted = false;
    int character;
    while ((character = next_character(cursor)) != '\n' && character != END_OF_TEXT) {
        quoted ^= character == '"';
        if (quoted && character < 0x80 && !isalnum(character))
            character = '_';
        if (length + 1 < LINE_START_BYTES && character < 0x80 && (length || character > ' '))
            line[length++] = (char)character;
    }
    while (length && line[length - 1] <= ' ')
        length--;
    line[length] = '\0';
    return length || character != END_OF_TEXT;
}

static bool is_mostly_digits(const char *line)
{
    size_t digits = 0;
    size_t letters = 0;
    for (; *line; line++) {
        digits += isxdigit((unsigned char)*line) || *line == 'x';
        letters += isalpha((unsigned char)*line) && !isxdigit((unsigned char)*line) && *line != 'x';
    }
    return digits > 3 * letters;
}

static bool has_delimiter(const char *line, char delimiter)
{
    for (const char *at = line; (at = strchr(at, delimiter)); at++) {
        /* A line never starts with a blank. Beside another delimiter, one is only padding. */
        if (!isblank((unsigned char)delimiter) || (!strchr(",;", at[-1]) && !strchr(",;", at[1])))
            return true;
    }
    return false;
}

static bool has_spaced_decimals(const char *line)
{
    size_t numbers = 0;
    size_t commas = 0;
    for (const char *at = line; *at; at += strspn(at, " "), numbers++) {
        size_t length = strcspn(at, " ");
        const char *comma = memchr(at, ',', length);
        if (comma &&
            (comma == at || !isdigit((unsigned char)comma[1]) || comma != memrchr(at, ',', length)))
            return !at[length] && commas > 2; /* a long line is cut off anywhere */
        commas += comma != NULL;
        at += length;
    }
    return numbers > 1 && 2 * commas >= numbers && !strchr(line, '.');
}

static void vote(struct votes *votes, const char *line)
{
    votes->lines++;
    for (size_t i = 0; candidates[i]; i++)
        votes->with[i] += has_delimiter(line, candidates[i]);
    votes->spaced_decimals += has_spaced_decimals(line);

    struct number number;
    const char *comma = strchr(line, ',');
    if (!comma || strchr(line, '.') || !parse_number(line, ',', &number))
        return;
    votes->pairs++;
    votes->pair_is_decimal |=
        (comma[1] == '0' && comma[2]) || strpbrk(comma, "eE") || strncmp(line, "-0,", 3) == 0;
}

static bool settle_comma(struct table *table, const struct votes *votes, bool header_has_comma,
                         struct error *error)
{
    size_t with_comma = votes->with[strchr(candidates, ',') - candidates];
    bool only_pairs = votes->pairs == with_comma;
    if (table->config.decimal == DECIMAL_POINT)
        return true;
    if (2 * votes->spaced_decimals > with_comma)
        table->file.delimiter = ' ';
    else if (only_pairs && (votes->pair_is_decimal || table->config.decimal == DECIMAL_COMMA))
        table->file.delimiter = '\0';
    else if (only_pairs && !header_has_comma)
        return fail_input(error,
                          "%s: a line such as 12,5 is either two whole numbers or one with a "
                          "decimal comma; set input.decimal to point or comma, or name the columns "
                          "in a first line",
                          table->file.path);
    return true;
}

static bool guess_delimiter(struct table *table, struct cursor *cursor)
{
    struct votes numeric = {0};
    struct votes all = {0};
    bool header_has_comma = false;
    char line[LINE_START_BYTES] = "";
    uint64_t end = cursor_place(cursor).offset + 4 * MIB;
    while (all.lines < MAX_LINES && (!numeric.lines || cursor_place(cursor).offset < end) &&
           read_line_start(cursor, line)) {
        if (!all.lines && strncasecmp(line, "sep=", 4) == 0 && strlen(line) <= 5 &&
            (!line[4] || strchr(candidates, line[4]))) {
            table->file.delimiter = (char)(line[4] ? line[4] : '\t');
            return true;
        }
        if (!line[strspn(line, ",; \t")])
            continue;
        vote(&all, line);
        if (line[0] != '#' && is_mostly_digits(line))
            vote(&numeric, line);
        else
            header_has_comma = strchr(line, ',') != NULL;
    }
    const struct votes *votes = 2 * numeric.lines >= min_u64(all.lines, 2) ? &numeric : &all;
    size_t best = 0;
    while (candidates[best] && (!votes->with[best] || 2 * votes->with[best] < votes->lines))
        best++;
    table->file.delimiter = candidates[best];
    return !cursor->failed &&
           (candidates[best] != ',' || settle_comma(table, votes, header_has_comma, cursor->error));
}

bool choose_delimiter(struct table *table, struct cursor *cursor)
{
    static const char named[] = {[DELIMITER_COMMA] = ',',
                                 [DELIMITER_SEMICOLON] = ';',
                                 [DELIMITER_TAB] = '\t',
                                 [DELIMITER_SPACE] = ' '};
    struct text_place start = cursor_place(cursor);
    while (cursor->line <= table->config.header_lines.value &&
           next_character(cursor) != END_OF_TEXT)
        continue;
    table->file.delimiter = named[table->config.delimiter];
    bool ok = table->file.delimiter || guess_delimiter(table, cursor);
    cursor_seek(cursor, start);
    return ok;
}
