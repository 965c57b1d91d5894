/* The header of NumPy's .npy format, versions 1 to 3. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "traces/value_type.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAX_DIMENSIONS 8
#define NPY_MAX_HEADER_BYTES 10240 /* NumPy itself stops at 10,000 bytes of text */

struct npy_header {
    enum value_type type;
    bool big_endian, fortran_order;
    size_t dimensions;
    uint64_t shape[NPY_MAX_DIMENSIONS];
};

/* Returns the offset of the values. */
size_t npy_header_format(const struct npy_header *header, uint8_t bytes[NPY_MAX_HEADER_BYTES]);
/* For one string, as little-endian code points. */
size_t npy_text_header_format(size_t characters, uint8_t bytes[NPY_MAX_HEADER_BYTES]);

#define NPY_MAX_MEMBERS 256
#define NPY_NAME_SIZE 128

/* Part of a record. A plain array has a single member, without a name. */
struct npy_member {
    char name[NPY_NAME_SIZE];
    char kind;         /* NumPy's letter */
    const char *other; /* NULL for numbers that we read, and otherwise what it holds */
    enum value_type type;
    bool is_float16; /* then the type is uint16 */
    bool big_endian, has_shape;
    uint64_t offset, count;
};

/* Any header that NumPy writes. */
struct npy_description {
    size_t data_offset;
    bool fortran_order, has_records;
    size_t dimensions; /* may be more than are kept */
    uint64_t shape[NPY_MAX_DIMENSIONS];
    uint64_t record_bytes;
    size_t member_count;
    struct npy_member members[NPY_MAX_MEMBERS];
};

/* `bytes` is the start of a file, as much of NPY_MAX_HEADER_BYTES as there is. */
bool npy_header_parse(struct npy_description *description, const uint8_t *bytes, size_t size,
                      const char *name, struct error *error);
