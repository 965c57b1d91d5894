/* inih tells headers from keys and splits off the names. It sees each line through a 200-byte
 * buffer, takes indentation for a continued value and knows nothing of quotes, so the reader here
 * shows it only the unindented head of each line, and the value comes from the whole line. */
#include "spec/ini_file.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/text_file.h"

#define MAX_FILE_BYTES MIB
#define MAX_SECTION_LENGTH 49 /* inih silently cuts longer names */

/* With the no-break space, the zero-width space and the byte order mark. */
static const char *const blanks[] = {" ", "\t", "\f", "\xc2\xa0", "\xe2\x80\x8b", "\xef\xbb\xbf"};

/* With the curly ones that word processors put in. */
static const struct quotes {
    const char *open, *close;
} quote_pairs[] = {
    {"\"", "\""},
    {"'", "'"},
    {"\xe2\x80\x9c", "\xe2\x80\x9d"},
    {"\xe2\x80\x98", "\xe2\x80\x99"},
};

struct reader {
    char *unread;
    char *line;
    unsigned line_number;
    enum {
        LINE_DONE,
        LINE_AWAITS_PROBE,
        LINE_AWAITS_HANDLER,
        LINE_FAILED
    } state;
    ini_visitor *visit;
    void *context;
    struct error *error;
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static size_t blank_length(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(blanks); i++)
        if (starts_with(text, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

static char *skip_blanks(char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    return text;
}

char *ini_trim(char *text)
{
    text = skip_blanks(text);
    char *end = text;
    for (char *at = text; *at; at = skip_blanks(at))
        end = ++at;
    *end = '\0';
    return text;
}

void ini_plain_blanks(char *text)
{
    for (const char *from = text; *from; text++) {
        size_t blank = blank_length(from);
        *text = (char)(blank ? ' ' : *from);
        from += blank ? blank : 1;
    }
    *text = '\0';
}

static bool is_comment_or_end(const char *text)
{
    return *text == '\0' || *text == '#' || *text == ';';
}

/* A comment starts after a blank, so that `run#2.npy` stays whole. */
static size_t length_before_comment(const char *text)
{
    size_t length = 0;
    for (; text[length]; length++) {
        size_t blank = blank_length(text + length);
        if (blank && is_comment_or_end(text + length + blank))
            break;
    }
    return length;
}

static const struct quotes *opening_quotes(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(quote_pairs); i++)
        if (starts_with(text, quote_pairs[i].open))
            return &quote_pairs[i];
    return NULL;
}

/* In place. A doubled closing quote stands for itself; a backslash is no escape. */
static bool unquote(char *value, const struct quotes *quotes, struct error *error)
{
    size_t width = strlen(quotes->close);
    char *from = value + strlen(quotes->open);
    for (; *from; *value++ = *from++) {
        if (!starts_with(from, quotes->close))
            continue;
        from += width;
        if (starts_with(from, quotes->close))
            continue;
        *value = '\0';
        return is_comment_or_end(skip_blanks(from)) ||
               fail_input(error, "text follows the closing quote; put the whole value in quotes");
    }
    return fail_input(error, "the quote is never closed; add %s after the value", quotes->close);
}

static bool read_key(struct reader *reader, struct ini_entry *entry)
{
    char *value = reader->line + strcspn(reader->line, "=:") + 1;
    value[-1] = '\0';
    entry->key = ini_trim(reader->line);
    const struct quotes *quotes = opening_quotes(skip_blanks(value));
    if (!quotes)
        value[length_before_comment(value)] = '\0';
    value = ini_trim(value);
    entry->value = value;
    return !quotes || unquote(value, quotes, reader->error);
}

static bool check_header(struct reader *reader)
{
    char *close = strchr(reader->line, ']');
    if (!close || (size_t)(close - reader->line) > length_before_comment(reader->line))
        return fail_input(reader->error, "the section name is never closed; add ] after it");
    if (close - reader->line > MAX_SECTION_LENGTH + 1)
        return fail_input(reader->error, "the section name is over %d characters; shorten it",
                          MAX_SECTION_LENGTH);
    return is_comment_or_end(skip_blanks(close + 1)) ||
           fail_input(reader->error, "text follows the section name; give it a line of its own");
}

static int handle_line(void *user, const char *section, const char *name, const char *value)
{
    (void)name;
    (void)value;
    struct reader *reader = user;
    char copy[MAX_SECTION_LENGTH + 1];
    snprintf(copy, sizeof copy, "%s", section);
    struct ini_entry entry = {.section = ini_trim(copy), .line = reader->line_number};
    bool ok = (reader->line[0] == '[' ? check_header(reader) : read_key(reader, &entry)) &&
              reader->visit(reader->context, &entry, reader->error);
    reader->state = ok ? LINE_DONE : LINE_FAILED;
    return ok;
}

/* Each run of blanks becomes one space, so that padding cannot push the = out of sight. */
static void copy_head(char *buffer, size_t size, char *line)
{
    size_t length = 0;
    while (*line && length + sizeof "\r\n" < size) {
        char *next = skip_blanks(line);
        buffer[length++] = (char)(next > line ? ' ' : *next++);
        line = next;
    }
    memcpy(buffer + length, "\n", sizeof "\n");
}

static char *next_line(char *buffer, int size, void *stream)
{
    struct reader *reader = stream;
    if (reader->state == LINE_AWAITS_PROBE) {
        /* inih reports only keys, so one is made up to reveal each header. */
        reader->state = LINE_AWAITS_HANDLER;
        snprintf(buffer, (size_t)size, "probe=\n");
        return buffer;
    }
    while (reader->state == LINE_DONE && reader->unread) {
        reader->line = ini_trim(strsep(&reader->unread, "\n"));
        reader->line_number++;
        if (!is_comment_or_end(reader->line)) {
            reader->state = reader->line[0] == '[' ? LINE_AWAITS_PROBE : LINE_AWAITS_HANDLER;
            copy_head(buffer, (size_t)size, reader->line);
            return buffer;
        }
    }
    return NULL;
}

bool ini_file_read(const char *path, const char *given_text, ini_visitor *visit, void *context,
                   struct error *error)
{
    char *text =
        given_text ? text_copy(given_text, error) : read_text_file(path, MAX_FILE_BYTES, error);
    if (!text)
        return false;
    struct reader reader = {.unread = text, .visit = visit, .context = context, .error = error};
    /* The reader stops at the first line that inih or the visitor rejects, and knows its number. */
    if (ini_parse_stream(next_line, &reader, handle_line, &reader) < 0) {
        free(text);
        return fail_run(error, "out of memory");
    }
    if (reader.state == LINE_AWAITS_HANDLER)
        error_set(error, ERROR_INPUT, NULL,
                  "cannot read \"%.60s\"; write [section] or key = value, or start a comment "
                  "with #",
                  reader.line);
    if (reader.state != LINE_DONE)
        error_prefix(error, "%s:%u", path, reader.line_number);
    free(text);
    return reader.state == LINE_DONE;
}

void ini_write_key(FILE *file, const char *key, const char *value)
{
    if (!is_comment_or_end(value) && !blank_length(value) && !opening_quotes(value) &&
        length_before_comment(value) == strlen(value)) {
        fprintf(file, "%s = %s\n", key, value);
        return;
    }
    fprintf(file, "%s = \"", key);
    for (; *value; value++) {
        if (*value == '"')
            fputc('"', file);
        fputc(*value, file);
    }
    fputs("\"\n", file);
}
