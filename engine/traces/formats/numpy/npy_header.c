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
#define MAX_NESTING 8
#define MAX_RECORD_BYTES ((uint64_t)1 << 40)

static bool take(const char **text, const char *token)
{
    *text += strspn(*text, " \t\r\n");
    bool found = strncmp(*text, token, strlen(token)) == 0;
    *text += found ? strlen(token) : 0;
    return found;
}

static bool take_string(const char **text, char word[NPY_NAME_SIZE])
{
    const char *quote = take(text, "'") ? "'" : take(text, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(*text, quote) : NPY_NAME_SIZE;
    if (length >= NPY_NAME_SIZE)
        return false;
    snprintf(word, NPY_NAME_SIZE, "%.*s", (int)length, *text);
    *text += length;
    return take(text, quote);
}

/* Counts the dimensions also beyond those that it can keep. */
static bool take_shape(const char **text, size_t *dimensions, uint64_t shape[NPY_MAX_DIMENSIONS])
{
    if (!take(text, "("))
        return false;
    for (bool more = true; !take(text, ")"); more = take(text, ",")) {
        if (!more || !isdigit((unsigned char)**text))
            return false;
        char *end = NULL;
        errno = 0;
        shape[(*dimensions)++ % NPY_MAX_DIMENSIONS] = strtoull(*text, &end, 10);
        if (errno)
            return false;
        *text = end + (*end == 'L'); /* Python 2 */
    }
    return true;
}

static const char pickles[] =
    "pickled Python objects, as from traces of unequal length, and pickles are never loaded";

static const char *describe_other_type(char kind)
{
    switch (kind) {
    case 'O':
        return pickles;
    case 'f':
        return "long doubles";
    case 'c':
        return "complex numbers";
    case 'S':
    case 'U':
        return "text";
    case 'V':
        return "opaque bytes or nested records";
    case 'M':
    case 'm':
        return "dates or durations";
    default:
        return "values of an unknown type";
    }
}

/* Returns the size of one value. */
static uint64_t parse_type(const char *text, struct npy_member *member)
{
    member->big_endian = text[0] == '>';
    bool has_order = text[0] == '<' || text[0] == '>';
    const char *kind = text + (has_order || text[0] == '|');
    char *end = NULL;
    uint64_t size = *kind ? min_u64(strtoull(kind + 1, &end, 10), MAX_RECORD_BYTES) : 0;
    member->kind = *kind;
    member->is_float16 = *kind == 'f' && size == 2;
    bool as_unsigned = member->is_float16 || (*kind == 'b' && size == 1);
    if (!end || *end || (!has_order && size != 1) ||
        !value_type_find((char)(as_unsigned ? 'u' : *kind), size, &member->type))
        member->other = describe_other_type(*kind);
    return *kind == 'U' ? 4 * size : size;
}

static bool take_records(const char **text, struct npy_description *description, unsigned depth,
                         uint64_t *size, bool *has_objects);

/* A string, or a list of members, which is only measured. */
static bool take_type(const char **text, struct npy_member *member, unsigned depth, uint64_t *size,
                      bool *has_objects)
{
    char type[NPY_NAME_SIZE];
    if (take(text, "[")) {
        parse_type("V", member);
        return take_records(text, NULL, depth + 1, size, has_objects);
    }
    if (!take_string(text, type))
        return false;
    *size = parse_type(type, member);
    *has_objects |= member->kind == 'O';
    return true;
}

/* (name, type) or (name, type, shape), of `size` bytes in all. */
static bool take_member(const char **text, struct npy_member *member, unsigned depth,
                        uint64_t *size, bool *has_objects)
{
    size_t dimensions = 0;
    uint64_t shape[NPY_MAX_DIMENSIONS];
    if (!take(text, "(") || !take_string(text, member->name) || !take(text, ",") ||
        !take_type(text, member, depth, size, has_objects) ||
        (take(text, ",") && !take_shape(text, &dimensions, shape)) || !take(text, ")") ||
        dimensions > NPY_MAX_DIMENSIONS)
        return false;
    member->has_shape = dimensions > 0;
    member->count = 1;
    for (size_t i = 0; i < dimensions; i++) {
        if (__builtin_mul_overflow(member->count, shape[i], &member->count))
            return false;
    }
    return !__builtin_mul_overflow(*size, member->count, size) && *size <= MAX_RECORD_BYTES;
}

/* After the opening bracket. Members without a name are padding. */
static bool take_records(const char **text, struct npy_description *description, unsigned depth,
                         uint64_t *size, bool *has_objects)
{
    *size = 0;
    for (bool more = true; !take(text, "]"); more = take(text, ",")) {
        struct npy_member member = {.offset = *size};
        uint64_t bytes = 0;
        if (!more || depth > MAX_NESTING || !take_member(text, &member, depth, &bytes, has_objects))
            return false;
        *size += bytes;
        if (!description || !member.name[0])
            continue;
        if (description->member_count == NPY_MAX_MEMBERS)
            return false;
        description->members[description->member_count++] = member;
    }
    return true;
}

/* One object anywhere in a record makes a pickle of the whole array. */
static bool take_descr(const char **text, struct npy_description *description)
{
    bool has_objects = false;
    description->has_records = take(text, "[");
    description->member_count = !description->has_records;
    description->members[0].count = 1;
    bool ok =
        description->has_records
            ? take_records(text, description, 0, &description->record_bytes, &has_objects)
            : take_type(text, description->members, 0, &description->record_bytes, &has_objects);
    for (size_t i = 0; has_objects && i < description->member_count; i++)
        description->members[i].other = pickles;
    return ok;
}

/* The text is a Python dictionary. */
static bool take_dictionary(const char *text, struct npy_description *description)
{
    bool has_type = false;
    bool has_order = false;
    bool has_shape = false;
    if (!take(&text, "{"))
        return false;
    for (bool more = true; !take(&text, "}"); more = take(&text, ",")) {
        char key[NPY_NAME_SIZE];
        if (!more || !take_string(&text, key) || !take(&text, ":"))
            return false;
        bool ok = false;
        if (strcmp(key, "descr") == 0 && !has_type) {
            ok = has_type = take_descr(&text, description);
        } else if (strcmp(key, "fortran_order") == 0 && !has_order) {
            description->fortran_order = take(&text, "True");
            ok = has_order = description->fortran_order || take(&text, "False");
        } else if (strcmp(key, "shape") == 0 && !has_shape) {
            ok = has_shape = take_shape(&text, &description->dimensions, description->shape);
        }
        if (!ok)
            return false;
    }
    return has_type && has_order && has_shape && !text[strspn(text, " \t\r\n")];
}

bool npy_header_parse(struct npy_description *description, const uint8_t *bytes, size_t size,
                      const char *name, struct error *error)
{
    memset(description, 0, offsetof(struct npy_description, members) + sizeof(struct npy_member));
    if (size < MAGIC_BYTES || memcmp(bytes, NPY_MAGIC, MAGIC_BYTES) != 0)
        return fail_input(error, "%s: this is no .npy file; save or copy it again", name);
    unsigned version = size > MAGIC_BYTES ? bytes[MAGIC_BYTES] : 1;
    size_t offset = VERSION_1_TEXT_OFFSET + (version > 1 ? 2 : 0);
    size_t length = 0;
    for (size_t i = min_u64(offset, size); i-- > MAGIC_BYTES + 2;)
        length = length << 8 | bytes[i];

    if (version < 1 || version > 3)
        return fail_input(
            error, "%s: .npy version %u is not known; save it with numpy.save in version 1 to 3",
            name, version);
    if (offset + length > min_u64(size, NPY_MAX_HEADER_BYTES))
        return fail_input(
            error, "%s: its .npy header is cut short or too long; save or copy the file again",
            name);
    char text[NPY_MAX_HEADER_BYTES];
    memcpy(text, bytes + offset, length);
    text[length] = '\0';
    description->data_offset = offset + length;
    return take_dictionary(text, description) ||
           fail_input(error, "%s: its .npy header is damaged; save or copy the file again", name);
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
