#include "traces/formats/numpy/npy_header.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/range.h"
#include "base/text.h"

#define MAGIC_BYTES (sizeof NPY_MAGIC - 1)
#define VERSION_1_TEXT_OFFSET (MAGIC_BYTES + 4)
#define WORD_SIZE 32

static bool take(const char **text, const char *token)
{
    *text += strspn(*text, " \t\r\n");
    bool found = strncmp(*text, token, strlen(token)) == 0;
    *text += found ? strlen(token) : 0;
    return found;
}

static bool take_string(const char **text, char word[WORD_SIZE])
{
    const char *quote = take(text, "'") ? "'" : take(text, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(*text, quote) : WORD_SIZE;
    if (length >= WORD_SIZE)
        return false;
    snprintf(word, WORD_SIZE, "%.*s", (int)length, *text);
    *text += length;
    return take(text, quote);
}

/* Counts the dimensions also beyond those that it can keep. */
static bool take_shape(const char **text, struct npy_header *header)
{
    if (!take(text, "("))
        return false;
    for (bool more = true; !take(text, ")"); more = take(text, ",")) {
        if (!more || !isdigit((unsigned char)**text))
            return false;
        char *end = NULL;
        errno = 0;
        header->shape[header->dimensions++ % NPY_MAX_DIMENSIONS] = strtoull(*text, &end, 10);
        if (errno)
            return false;
        *text = end + (*end == 'L'); /* Python 2 */
    }
    return true;
}

/* The text is a Python dictionary. A list as its type, which means records, ends the parse. */
static bool take_dictionary(const char *text, struct npy_header *header, char type[WORD_SIZE])
{
    bool has_order = false;
    bool has_shape = false;
    if (!take(&text, "{"))
        return false;
    for (bool more = true; !take(&text, "}"); more = take(&text, ",")) {
        char key[WORD_SIZE];
        if (!more || !take_string(&text, key) || !take(&text, ":"))
            return false;
        bool ok = false;
        if (strcmp(key, "descr") == 0 && !type[0]) {
            if (take(&text, "["))
                return memcpy(type, "|V", sizeof "|V");
            ok = take_string(&text, type);
        } else if (strcmp(key, "fortran_order") == 0 && !has_order) {
            header->fortran_order = take(&text, "True");
            ok = has_order = header->fortran_order || take(&text, "False");
        } else if (strcmp(key, "shape") == 0 && !has_shape) {
            ok = has_shape = take_shape(&text, header);
        }
        if (!ok)
            return false;
    }
    return type[0] && has_order && has_shape && !text[strspn(text, " \t\r\n")];
}

static const char *describe_other_type(char kind, size_t size)
{
    switch (kind) {
    case 'O':
        return "pickled Python objects, as from traces of unequal length, and pickles are never "
               "loaded";
    case 'f':
        return size == 2 ? "float16 values" : "long doubles";
    case 'c':
        return "complex numbers";
    case 'S':
    case 'U':
        return "text";
    case 'V':
        return "structured records";
    case 'M':
    case 'm':
        return "dates or durations";
    default:
        return "values of an unknown type";
    }
}

static bool parse_type(const char *text, struct npy_header *header, const char *name,
                       struct error *error)
{
    header->big_endian = text[0] == '>';
    bool has_order = text[0] == '<' || text[0] == '>';
    const char *kind = text + (has_order || text[0] == '|');
    char *end = NULL;
    size_t size = *kind ? strtoul(kind + 1, &end, 10) : 0;
    bool is_bool = *kind == 'b' && size == 1;
    if (end && !*end && (has_order || size == 1) &&
        value_type_find((char)(is_bool ? 'u' : *kind), size, &header->type))
        return true;
    return fail_input(error, "%s: it holds %s; " VALUE_TYPE_REMEDY, name,
                      describe_other_type(*kind, size));
}

static bool parse_text(const uint8_t *bytes, size_t length, struct npy_header *header,
                       const char *name, struct error *error)
{
    char text[NPY_MAX_HEADER_BYTES];
    memcpy(text, bytes, length);
    text[length] = '\0';
    char type[WORD_SIZE] = "";
    if (!take_dictionary(text, header, type))
        return fail_input(error, "%s: its .npy header is damaged; save or copy the file again",
                          name);
    return parse_type(type, header, name, error);
}

size_t npy_header_parse(struct npy_header *header, const uint8_t *bytes, size_t size,
                        const char *name, struct error *error)
{
    *header = (struct npy_header){0};
    unsigned version = size > MAGIC_BYTES ? bytes[MAGIC_BYTES] : 1;
    size_t offset = VERSION_1_TEXT_OFFSET + (version > 1 ? 2 : 0);
    size_t length = 0;
    for (size_t i = min_u64(offset, size); i-- > MAGIC_BYTES + 2;)
        length = length << 8 | bytes[i];

    if (version < 1 || version > 3)
        error_set(error, ERROR_INPUT, NULL,
                  "%s: .npy version %u is not known; save it with numpy.save in version 1 to 3",
                  name, version);
    else if (offset + length > min_u64(size, NPY_MAX_HEADER_BYTES))
        error_set(error, ERROR_INPUT, NULL,
                  "%s: its .npy header is cut short or too long; save or copy the file again",
                  name);
    else if (parse_text(bytes + offset, length, header, name, error))
        return offset + length;
    return 0;
}

/* Pads the dictionary, and puts the magic and the length before it. */
static size_t frame_text(uint8_t *bytes)
{
    char *text = (char *)bytes + VERSION_1_TEXT_OFFSET;
    size_t used = strlen(text);
    size_t length = round_up(VERSION_1_TEXT_OFFSET + used + 1, 64) - VERSION_1_TEXT_OFFSET;
    memset(text + used, ' ', length - used);
    text[length - 1] = '\n';
    uint8_t version_and_length[] = {1, 0, (uint8_t)length, (uint8_t)(length >> 8)};
    memcpy(mempcpy(bytes, NPY_MAGIC, MAGIC_BYTES), version_and_length, sizeof version_and_length);
    return VERSION_1_TEXT_OFFSET + length;
}

size_t npy_header_format(const struct npy_header *header, uint8_t bytes[NPY_MAX_HEADER_BYTES])
{
    char *text = (char *)bytes + VERSION_1_TEXT_OFFSET;
    size_t room = NPY_MAX_HEADER_BYTES - VERSION_1_TEXT_OFFSET;
    size_t size = value_size(header->type);
    snprintf(text, room, "{'descr': '%s%c%zu', 'fortran_order': %s, 'shape': (",
             size == 1 ? "|" : (header->big_endian ? ">" : "<"), value_kind(header->type), size,
             header->fortran_order ? "True" : "False");
    for (size_t i = 0; i < header->dimensions; i++)
        text_append(text, room, "%" PRIu64 ", ", header->shape[i]);
    text_append(text, room, ")}");
    return frame_text(bytes);
}

size_t npy_text_header_format(size_t characters, uint8_t bytes[NPY_MAX_HEADER_BYTES])
{
    snprintf((char *)bytes + VERSION_1_TEXT_OFFSET, NPY_MAX_HEADER_BYTES - VERSION_1_TEXT_OFFSET,
             "{'descr': '<U%zu', 'fortran_order': False, 'shape': ()}", characters);
    return frame_text(bytes);
}
