#include "cli/terminal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"

#define WRAP_COLUMNS 80

/* Of the printable UTF-8 character at `text`; 0 for a control character or a stray byte. */
static size_t printable_length(const unsigned char *text)
{
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7f;
    bool is_c1_control = text[0] == 0xc2 && text[1] < 0xa0;
    bool is_overlong = (text[0] == 0xe0 && text[1] < 0xa0) || (text[0] == 0xf0 && text[1] < 0x90);
    if (text[0] < 0xc2 || text[0] > 0xf4 || is_c1_control || is_overlong)
        return 0;
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

__attribute__((format(printf, 2, 0))) static void put_line(FILE *stream, const char *format,
                                                           va_list arguments)
{
    progress_clear();
    char *line = NULL;
    if (vasprintf(&line, format, arguments) < 0) {
        fputs("tracemill: out of memory\n", stderr);
        return;
    }
    for (const unsigned char *at = (const unsigned char *)line; *at;) {
        size_t length = printable_length(at);
        if (length)
            fwrite(at, 1, length, stream);
        else
            fprintf(stream, "\\x%02x", *at);
        at += length ? length : 1;
    }
    fputc('\n', stream);
    free(line);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_line(stdout, format, arguments);
    va_end(arguments);
}

void say_aside(const char *format, ...)
{
    fflush(stdout); /* keeps the order where both go to one file */
    va_list arguments;
    va_start(arguments, format);
    put_line(stderr, format, arguments);
    va_end(arguments);
}

void say_nothing(void)
{
    say("%s", "");
}

void say_row(const char *label, const char *format, ...)
{
    progress_clear();
    printf("%-*s ", LABEL_COLUMNS - 1, label);
    va_list arguments;
    va_start(arguments, format);
    put_line(stdout, format, arguments);
    va_end(arguments);
}

void say_wrapped(const char *lead, const char *text)
{
    size_t indent = strlen(lead);
    for (; *text; lead = "") {
        size_t length = strcspn(text, " ");
        while (text[length]) {
            size_t longer = length + 1 + strcspn(text + length + 1, " ");
            if (indent + longer > WRAP_COLUMNS)
                break;
            length = longer;
        }
        say("%-*s%.*s", (int)indent, lead, (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

void say_warnings(const json_t *messages)
{
    for (size_t i = 0; i < json_array_size(messages); i++)
        say_aside("warning: %s", json_string_value(json_array_get(messages, i)));
}

void say_json(const json_t *document)
{
    progress_clear();
    json_dumpf(document, stdout, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    putchar('\n');
}

struct short_text format_duration(double seconds)
{
    uint64_t whole = seconds < 1e9 ? (uint64_t)seconds + 1 : 1000000000;
    struct short_text duration = {""};
    if (whole >= 3600)
        text_append(duration.text, sizeof duration.text, "%u h %u min", (unsigned)(whole / 3600),
                    (unsigned)(whole / 60 % 60));
    else if (whole >= 60)
        text_append(duration.text, sizeof duration.text, "%u min %u s", (unsigned)(whole / 60),
                    (unsigned)(whole % 60));
    else
        text_append(duration.text, sizeof duration.text, "%u s", (unsigned)whole);
    return duration;
}
