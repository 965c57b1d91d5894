#include "base/text_file.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

#define DOS_END_OF_FILE '\x1a'

static char *read_bytes(const char *path, size_t most_bytes, size_t *size, struct error *error)
{
    uint64_t file_size = 0;
    int descriptor = open_input_file(path, &file_size, error);
    if (descriptor < 0)
        return NULL;
    char *bytes = NULL;
    if (file_size > most_bytes)
        error_set(error, ERROR_INPUT, NULL,
                  "%s: at %s this is no job file or table (the limit is %s); traces go in a job's "
                  "[input] section",
                  path, format_size(file_size).text, format_size(most_bytes).text);
    else
        bytes = allocate(file_size + 1, 1, error);
    if (bytes && !read_at(descriptor, bytes, file_size, 0, path, error)) {
        free(bytes);
        bytes = NULL;
    }
    close(descriptor);
    *size = file_size;
    return bytes;
}

static const char *wide_encoding(const char *bytes, size_t size)
{
    if (size >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0)
        return "UTF-16LE";
    if (size >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0)
        return "UTF-16BE";
    return NULL;
}

static char *convert_to_utf8(char *bytes, size_t *size, const char *encoding, const char *path,
                             struct error *error)
{
    size_t room = 2 * *size; /* a 2-byte unit gives at most 3 bytes */
    char *text = allocate(room + 1, 1, error);
    if (!text)
        return NULL;
    char *end = text;
    iconv_t converter = iconv_open("UTF-8", encoding);
    bool opened = (intptr_t)converter != -1;
    bool ok = opened && iconv(converter, &bytes, size, &end, &room) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    *size = (size_t)(end - text);
    if (ok)
        return text;
    free(text);
    error_set(error, ERROR_INPUT, NULL, "%s: cannot read it as %s; save it as UTF-8", path,
              encoding);
    return NULL;
}

static bool unify_line_ends(char *text, size_t size, const char *path, struct error *error)
{
    if (size > 0 && text[size - 1] == DOS_END_OF_FILE)
        size--;
    unsigned line = 1;
    char *end = text;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0')
            return fail_input(error,
                              "%s:%u: a NUL byte, so this is no text file; save it as UTF-8, "
                              "or if it holds traces, name it in a job's [input] section",
                              path, line);
        if (text[i] == '\r' && text[i + 1] == '\n')
            continue;
        *end = text[i];
        if (*end == '\r')
            *end = '\n';
        line += *end++ == '\n';
    }
    *end = '\0';
    return true;
}

char *read_text_file(const char *path, size_t most_bytes, struct error *error)
{
    size_t size = 0;
    char *text = read_bytes(path, most_bytes, &size, error);
    const char *encoding = text ? wide_encoding(text, size) : NULL;
    if (encoding) {
        char *wide = text;
        text = convert_to_utf8(wide, &size, encoding, path, error);
        free(wide);
    }
    if (text && !unify_line_ends(text, size, path, error)) {
        free(text);
        return NULL;
    }
    return text;
}
