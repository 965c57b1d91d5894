/* Level 5, as `save -v6` and `-v7` write it: tagged elements, each perhaps a zlib stream. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/bytes/inflater.h"
#include "traces/bytes/member.h"
#include "traces/formats/matlab/variables.h"

#define HEADER_BYTES 128
#define TAG_BYTES 8
#define MAX_NAME_BYTES 255
#define MAX_DEPTH 8
#define MOST_DEFLATE_RATIO 1032
#define COMPLEX_FLAG 0x800

enum {
    ELEMENT_INT32 = 5,
    ELEMENT_MATRIX = 14,
    ELEMENT_COMPRESSED = 15,
};

enum {
    CLASS_STRUCT = 2,
    CLASS_DOUBLE = 6,
    CLASS_UINT64 = 15,
};

/* The elements that are still to come inside a file or a matrix. */
struct walk {
    struct variables *variables;
    struct source *source;
    struct range packed, left;
};

struct element {
    uint64_t type;
    struct range bytes;
};

bool mat5_recognise(const uint8_t *start, bool *big_endian)
{
    *big_endian = memcmp(start + HEADER_BYTES - 4, "\1\0MI", 4) == 0;
    return *big_endian || memcmp(start + HEADER_BYTES - 4, "\0\1IM", 4) == 0;
}

static uint64_t word_at(const struct variables *variables, const uint8_t *bytes)
{
    return load_unsigned(bytes, 4, variables->big_endian);
}

/* Up to four bytes may share the tag, with their count in the upper half of its first word. */
static bool next_element(struct walk *walk, struct element *element, struct error *error)
{
    uint8_t tag[TAG_BYTES];
    uint64_t start = walk->left.begin;
    if (range_length(walk->left) < TAG_BYTES)
        return fail_damaged_mat(walk->variables, "it is cut short inside a variable", error);
    if (!source_read(walk->source, tag, TAG_BYTES, start, error))
        return false;
    uint64_t first = word_at(walk->variables, tag);
    uint64_t size = first >> 16 ? first >> 16 : word_at(walk->variables, tag + 4);
    start += first >> 16 ? TAG_BYTES / 2 : TAG_BYTES;
    *element = (struct element){first & 0xffff, {start, start + size}};
    if (element->bytes.end > walk->left.end || (first >> 16) > TAG_BYTES / 2)
        return fail_damaged_mat(walk->variables, "it is cut short inside a variable", error);
    uint64_t whole = element->bytes.end - walk->left.begin;
    walk->left.begin += element->type == ELEMENT_COMPRESSED ? whole : round_up(whole, TAG_BYTES);
    return true;
}

/* Reads as much of the next element as fits, and leaves the rest of `out` as it is. */
static bool read_element(struct walk *walk, void *out, size_t room, struct element *element,
                         struct error *error)
{
    return next_element(walk, element, error) &&
           source_read(walk->source, out, min_u64(room, range_length(element->bytes)),
                       element->bytes.begin, error);
}

/* MATLAB stores whole numbers in the smallest type that holds them, whatever their class. */
static bool place_numbers(struct walk *walk, uint64_t class, struct matrix_layout *layout,
                          struct error *error)
{
    static const enum value_type classes[] = {VALUE_F64, VALUE_F32, VALUE_I8,  VALUE_U8,
                                              VALUE_I16, VALUE_U16, VALUE_I32, VALUE_U32,
                                              VALUE_I64, VALUE_U64};
    static const char kinds[] = "-iuiuiuf-f--iu";
    static const uint8_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
    struct element values;
    if (!next_element(walk, &values, error))
        return false;
    if (class < CLASS_DOUBLE || class > CLASS_UINT64 || values.type >= COUNT_OF(sizes) ||
        !value_type_find(kinds[values.type], sizes[values.type], &layout->stored.type))
        return fail_damaged_mat(walk->variables, "a variable's values are of no known type", error);
    layout->offset = values.bytes.begin;
    layout->stored.big_endian = walk->variables->big_endian;
    layout->type = classes[class - CLASS_DOUBLE];
    uint64_t bytes = range_length(values.bytes);
    return layout->dimensions != 2 ||
           (bytes % sizes[values.type] == 0 &&
            bytes / sizes[values.type] == layout->shape[0] * layout->shape[1]) ||
           fail_damaged_mat(walk->variables, "a variable's size contradicts its shape", error);
}

static bool list_matrix(struct walk walk, const char *group, const char *field, unsigned depth,
                        struct error *error);

/* The length of a name, all the names, and then a matrix for each. */
static bool list_struct(struct walk *walk, const char *group, unsigned depth, struct error *error)
{
    uint8_t word[4] = {0};
    struct element names;
    if (!read_element(walk, word, sizeof word, &names, error) || !next_element(walk, &names, error))
        return false;
    uint64_t length = word_at(walk->variables, word);
    uint64_t count = length ? range_length(names.bytes) / length : 0;
    if (length > MAX_NAME_BYTES || count > MAX_ENTRIES)
        return fail_damaged_mat(walk->variables, "a struct has too many or too long names", error);
    char *all = allocate(count * length, 1, error);
    bool ok = all && source_read(walk->source, all, count * length, names.bytes.begin, error);
    for (uint64_t i = 0; ok && i < count; i++) {
        char name[MAX_NAME_BYTES + 1] = "";
        memcpy(name, all + i * length, length);
        struct element member;
        ok = next_element(walk, &member, error);
        if (ok && !range_is_empty(member.bytes))
            ok = list_matrix(
                (struct walk){walk->variables, walk->source, walk->packed, member.bytes}, group,
                name, depth + 1, error);
    }
    free(all);
    return ok;
}

static const char *describe_other(uint64_t flags)
{
    static const char *const classes[CLASS_DOUBLE] = {
        "an object", "a cell array", "an array of structs", "an object", "text", "a sparse matrix"};
    uint64_t class = flags & 0xff;
    if (class < CLASS_DOUBLE || class > CLASS_UINT64)
        return classes[class < CLASS_DOUBLE ? class : 0];
    return flags & COMPLEX_FLAG ? "complex numbers" : NULL;
}

/* Flags, dimensions, a name and then the content. A struct's members have their names from it. */
static bool list_matrix(struct walk walk, const char *group, const char *field, unsigned depth,
                        struct error *error)
{
    struct variables *variables = walk.variables;
    uint8_t flag_bytes[4] = {0};
    uint8_t shape[MAX_NAME_BYTES + 1] = {0};
    char name[MAX_NAME_BYTES + 1] = "";
    struct element element;
    struct element dimensions;
    if (!read_element(&walk, flag_bytes, sizeof flag_bytes, &element, error) ||
        !read_element(&walk, shape, MAX_NAME_BYTES, &dimensions, error) ||
        !read_element(&walk, name, MAX_NAME_BYTES, &element, error))
        return false;
    uint64_t flags = word_at(variables, flag_bytes);
    /* An object such as a table or a string has its name where others have their dimensions. */
    bool is_opaque = (flags & 0xff) > CLASS_UINT64 && dimensions.type != ELEMENT_INT32;
    const char *own_name = field ? field : is_opaque ? (char *)shape : name;
    if (!own_name[0])
        return true; /* the workspace of such objects */
    struct variable variable = {
        .packed = walk.packed,
        .layout = {.dimensions = range_length(dimensions.bytes) / 4,
                   .shape = {word_at(variables, shape), word_at(variables, shape + 4)}},
        .other = describe_other(flags),
    };
    bool is_one_struct = (flags & 0xff) == CLASS_STRUCT && variable.layout.dimensions == 2 &&
                         variable.layout.shape[0] * variable.layout.shape[1] == 1 &&
                         depth < MAX_DEPTH;
    if ((!variable.other && !place_numbers(&walk, flags & 0xff, &variable.layout, error)) ||
        !variables_add(variables, group, own_name, variable, error))
        return false;
    struct entry *entry = &variables->catalogue.entries[variables->catalogue.count - 1];
    entry->is_group = is_one_struct;
    if (is_one_struct)
        variables->items[variables->catalogue.count - 1].other = "a struct";
    return !is_one_struct || list_struct(&walk, entry->name, depth, error);
}

/* Only the tag inside the stream tells how long it is unpacked. 0 on failure. */
static uint64_t find_unpacked_size(const struct variables *variables, struct range deflated,
                                   struct error *error)
{
    uint8_t start[4 * KIB];
    uint8_t tag[TAG_BYTES];
    struct flow flow = {.in = start,
                        .in_size = min_u64(sizeof start, range_length(deflated)),
                        .out = tag,
                        .out_size = sizeof tag};
    if (!source_read(variables->file->source, start, flow.in_size, deflated.begin, error))
        return 0;
    struct inflater *inflater = inflater_create(NULL, error);
    if (!inflater)
        return 0;
    bool ok = inflater_run(inflater, &flow) && !flow.out_size;
    inflater_free(inflater);
    uint64_t size = ok ? TAG_BYTES + word_at(variables, tag + 4) : 0;
    if (size && size / MOST_DEFLATE_RATIO <= range_length(deflated))
        return size;
    (void)fail_damaged_mat(variables, "a variable does not decompress", error);
    return 0;
}

/* A zlib stream is two bytes, deflated data, and an Adler-32 that is big-endian. */
struct shared_source *mat5_unpack(const struct variables *variables, struct range packed,
                                  struct error *error)
{
    struct source *file = variables->file->source;
    uint8_t sum[4];
    struct range deflated = {packed.begin + 2, packed.end - sizeof sum};
    uint64_t size = find_unpacked_size(variables, deflated, error);
    if (!size || !source_read(file, sum, sizeof sum, deflated.end, error))
        return NULL;
    struct member_place place = {.offset = deflated.begin,
                                 .packed_size = range_length(deflated),
                                 .size = size,
                                 .crc = (uint32_t)load_unsigned(sum, sizeof sum, true),
                                 .is_adler = true};
    return share_source(deflated_member_open(file->descriptor, place, file->name, error), error);
}

static bool list_element(struct walk walk, struct element element, struct error *error)
{
    walk.left = element.bytes;
    if (element.type != ELEMENT_MATRIX)
        return fail_damaged_mat(walk.variables, "it holds something that is no variable", error);
    return range_is_empty(element.bytes) || list_matrix(walk, "", NULL, 0, error);
}

static bool list_packed(struct variables *variables, struct range packed, struct error *error)
{
    struct shared_source *unpacked = mat5_unpack(variables, packed, error);
    if (!unpacked)
        return false;
    struct walk walk = {variables, unpacked->source, packed, {0, unpacked->source->size}};
    struct element element;
    bool ok = next_element(&walk, &element, error) && list_element(walk, element, error);
    shared_source_release(unpacked);
    return ok;
}

bool mat5_list(struct variables *variables, struct error *error)
{
    struct source *source = variables->file->source;
    struct walk walk = {variables, source, {0, 0}, {HEADER_BYTES, source->size}};
    for (size_t count = 0; !range_is_empty(walk.left); count++) {
        struct element element;
        if (count > 2 * MAX_ENTRIES)
            return fail_damaged_mat(variables, "it has thousands of empty elements", error);
        if (!next_element(&walk, &element, error) ||
            !(element.type == ELEMENT_COMPRESSED ? list_packed(variables, element.bytes, error)
                                                 : list_element(walk, element, error)))
            return false;
    }
    return true;
}
