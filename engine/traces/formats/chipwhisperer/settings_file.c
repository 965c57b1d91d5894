#include "traces/formats/chipwhisperer/settings_file.h"

#include <string.h>

#include "base/text.h"

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *trim(char *text)
{
    if (text_starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static char *unquote(char *value)
{
    char *end = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (!end)
        return value;
    *end = '\0';
    return value + 1;
}

bool section_next_key(struct section_reader *reader)
{
    while (reader->rest) {
        char *line = trim(strsep(&reader->rest, "\n"));
        if (*line == '[') {
            reader->inside = strcmp(line, reader->section) == 0;
        } else if (reader->inside && *line != '#' && strchr(line, '=')) {
            reader->key = trim(strsep(&line, "="));
            reader->value = unquote(trim(line));
            return true;
        }
    }
    return false;
}

bool begins_with_section(const char *text, size_t size, const char *section)
{
    const char *found = memmem(text, size, section, strlen(section));
    return found && strspn(text, BYTE_ORDER_MARK BLANKS) == (size_t)(found - text);
}
