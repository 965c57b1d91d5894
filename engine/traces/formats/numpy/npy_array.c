#include "traces/formats/numpy/npy_array.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "traces/float16.h"
#include "traces/formats/raw.h"

/* A checksum covers a whole member, so one that is larger is checked only with its last row. */
#define CHECKED_AT_ONCE_BYTES (4 * MIB)

struct npy {
    struct array array;
    struct raw_layout layout;
    bool swapped;
};

bool npy_describe(struct npy_description *description, struct source *source, struct error *error)
{
    uint8_t bytes[NPY_MAX_HEADER_BYTES];
    size_t size = min_u64(source->size, sizeof bytes);
    return source_read(source, bytes, size, 0, error) &&
           npy_header_parse(description, bytes, size, source->name, error);
}

size_t npy_member_shape(const struct npy_description *description, const struct npy_member *member,
                        uint64_t shape[NPY_MAX_DIMENSIONS])
{
    memcpy(shape, description->shape, sizeof description->shape);
    if (!member->has_shape)
        return description->dimensions;
    shape[description->dimensions % NPY_MAX_DIMENSIONS] = member->count;
    return description->dimensions + 1;
}

static bool npy_read(struct array *array, struct range rows, struct range columns, void *out,
                     struct read_scratch *scratch, struct error *error)
{
    const struct npy *npy = (struct npy *)array;
    bool check = !array->sequential || rows.end >= array->rows - array->unwritten_rows;
    if (!raw_read(&npy->layout, array, rows, columns, out, scratch, error) ||
        (check && !source_check(npy->layout.source, error)))
        return false;
    if (npy->swapped)
        swap_byte_order(out, array->type, range_length(rows) * range_length(columns));
    return true;
}

static void npy_close(struct array *array)
{
    source_close(((struct npy *)array)->layout.source);
    free(array->name);
    free(array);
}

static bool lay_out(struct npy *npy, const struct npy_description *description,
                    const struct npy_member *member, struct error *error)
{
    struct array *array = &npy->array;
    struct source *source = npy->layout.source;
    if (member->other)
        return fail_input(error, "%s: it holds %s; " VALUE_TYPE_REMEDY, array->name, member->other);
    if (description->has_records && description->dimensions != 1)
        return fail_input(error, "%s: its records have %zu dimensions; save one for each trace",
                          array->name, description->dimensions);
    uint64_t shape[NPY_MAX_DIMENSIONS];
    if (!array_set_shape(array, npy_member_shape(description, member, shape), shape, error))
        return false;
    array->type = member->type;
    array->sequential = source->ops->check && source->size > CHECKED_AT_ONCE_BYTES;
    array->index_bytes = source->held_bytes;
    npy->swapped = member->big_endian != HOST_IS_BIG_ENDIAN;
    npy->layout.offset = description->data_offset + member->offset;
    npy->layout.row_stride = description->has_records ? description->record_bytes : 0;
    npy->layout.fortran_order = description->fortran_order && !description->has_records &&
                                array->rows > 1 && array->columns > 1;
    source->scattered = npy->layout.fortran_order;
    return raw_prepare(&npy->layout, array, error);
}

struct array *npy_array_open(struct source *source, const struct npy_description *description,
                             const struct npy_member *member, const char *name, struct error *error)
{
    static const struct array_ops ops = {.read = npy_read, .close = npy_close};
    struct npy *npy = allocate(1, sizeof *npy, error);
    if (!npy) {
        source_close(source);
        return NULL;
    }
    npy->array = (struct array){.ops = &ops, .name = text_copy(name, error)};
    npy->layout.source = source;
    if (npy->array.name && lay_out(npy, description, member, error))
        return member->is_float16 ? widen_float16(&npy->array, error) : &npy->array;
    npy_close(&npy->array);
    return NULL;
}

struct array *npy_plain_array_open(struct source *source, struct error *error)
{
    struct npy_description description;
    if (source && npy_describe(&description, source, error) &&
        (!description.has_records ||
         fail_input(error, "%s: it holds structured records; " VALUE_TYPE_REMEDY, source->name)))
        return npy_array_open(source, &description, description.members, source->name, error);
    source_close(source);
    return NULL;
}

static char *put_utf8(char *to, uint32_t code)
{
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *to++ = (char)((more ? 0xff80U >> more : 0) | code >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

char *npy_read_string(struct source *source, const struct npy_description *description,
                      struct error *error)
{
    char *text = source_read_text(source, error);
    if (!text)
        return NULL;
    const struct npy_member *member = description->members;
    size_t size = min_u64(description->record_bytes, source->size - description->data_offset);
    const char *from = text + description->data_offset;
    char *to = text;
    if (member->kind == 'S')
        to = (char *)memmove(text, from, size) + size;
    for (size_t i = 0; member->kind == 'U' && i < size / 4; i++) {
        uint32_t code;
        memcpy(&code, from + 4 * i, sizeof code);
        to =
            put_utf8(to, member->big_endian == HOST_IS_BIG_ENDIAN ? code : __builtin_bswap32(code));
    }
    *to = '\0';
    return text;
}
