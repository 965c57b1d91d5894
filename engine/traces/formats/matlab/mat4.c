/* Level 4 has no file header: each variable is five words, a name and the values. */
#include <ctype.h>
#include <string.h>

#include "traces/formats/matlab/variables.h"

#define WORDS 5
#define MAX_NAME_BYTES 108 /* what the first 128 bytes have room for */

struct heading {
    uint64_t type, rows, columns, imaginary, name_bytes;
};

/* The decimal digits of the type are the byte order, 0, the element and the kind of matrix. */
static bool parse_heading(const uint8_t *bytes, bool big_endian, struct heading *heading)
{
    uint64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = load_unsigned(bytes + 4 * i, 4, big_endian);
    *heading = (struct heading){words[0], words[1], words[2], words[3], words[4]};
    const uint8_t *name = bytes + 4 * WORDS;
    return heading->type / 100 == (big_endian ? 10 : 0) && heading->type % 100 < 60 &&
           heading->type % 10 <= 2 && heading->rows <= INT32_MAX && heading->columns <= INT32_MAX &&
           heading->imaginary <= 1 && heading->name_bytes >= 2 &&
           heading->name_bytes <= MAX_NAME_BYTES && isgraph(name[0]) &&
           !name[heading->name_bytes - 1];
}

bool mat4_recognise(const uint8_t *start, bool *big_endian)
{
    struct heading heading;
    *big_endian = parse_heading(start, true, &heading);
    return *big_endian || parse_heading(start, false, &heading);
}

bool mat4_list(struct variables *variables, struct error *error)
{
    static const enum value_type types[] = {VALUE_F64, VALUE_F32, VALUE_I32,
                                            VALUE_I16, VALUE_U16, VALUE_U8};
    static const char *const kinds[] = {NULL, "text", "a sparse matrix"};
    struct source *source = variables->file->source;
    for (uint64_t offset = 0; offset < source->size;) {
        uint8_t bytes[4 * WORDS + MAX_NAME_BYTES] = {0};
        struct heading heading;
        if (!source_read(source, bytes, min_u64(sizeof bytes, source->size - offset), offset,
                         error))
            return false;
        if (!parse_heading(bytes, variables->big_endian, &heading))
            return fail_damaged_mat(variables, "a variable is cut off or makes no sense", error);
        offset += 4 * WORDS + heading.name_bytes;
        struct variable variable = {
            .layout = {.offset = offset,
                       .stored = {types[heading.type / 10 % 10], variables->big_endian},
                       .dimensions = 2,
                       .shape = {heading.rows, heading.columns}},
            .other = heading.imaginary ? "complex numbers" : kinds[heading.type % 10],
        };
        uint64_t value_bytes = value_size(variable.layout.stored.type) << heading.imaginary;
        if (offset > source->size ||
            heading.rows * heading.columns > (source->size - offset) / value_bytes)
            return fail_damaged_mat(variables, "it is cut short inside a variable", error);
        offset += heading.rows * heading.columns * value_bytes;
        if (!variables_add(variables, "", (char *)bytes + 4 * WORDS, variable, error))
            return false;
    }
    return true;
}
