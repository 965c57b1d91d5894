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

/* `bytes` is the start of a file, as much of NPY_MAX_HEADER_BYTES as there is. Both return the
 * offset of the values; parsing returns 0 on failure. */
size_t npy_header_parse(struct npy_header *header, const uint8_t *bytes, size_t size,
                        const char *name, struct error *error);
size_t npy_header_format(const struct npy_header *header, uint8_t bytes[NPY_MAX_HEADER_BYTES]);
/* For one string, as little-endian code points. */
size_t npy_text_header_format(size_t characters, uint8_t bytes[NPY_MAX_HEADER_BYTES]);
