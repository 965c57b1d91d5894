/* Deflate at its fastest useful level: by ISA-L where the build has it, and by zlib otherwise. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

enum deflate_form {
    DEFLATE_ZLIB, /* a whole stream with zlib's header and checksum, as in an HDF5 chunk */
    /* Bare blocks that refer to nothing before them and end on a byte. Any number of such parts,
     * followed by DEFLATE_END, are one valid stream. */
    DEFLATE_PART,
};

#define DEFLATE_END "\x03\x00" /* an empty last block */
#define DEFLATER_BYTES (512 * KIB)

/* One thread's working memory, at most DEFLATER_BYTES. Zero-initialise to begin. */
struct deflater {
    struct buffer state;
};

size_t deflate_bound(size_t size);
/* Writes at most deflate_bound(size) bytes, and returns how many; 0 on failure. The size is from 1
 * byte to 1 GiB. */
size_t deflate_bytes(struct deflater *deflater, enum deflate_form form, const void *bytes,
                     size_t size, void *packed, struct error *error);
void deflater_free(struct deflater *deflater);
