#include "base/deflater.h"

#if HAVE_ISAL
#include <isa-l/igzip_lib.h>
#else
#define ZLIB_CONST
#include <zlib.h>
#endif

/* Both libraries fall back to stored blocks, which add 5 bytes to 16 KiB or more. */
size_t deflate_bound(size_t size)
{
    return size + size / 1024 + 64;
}

void deflater_free(struct deflater *deflater)
{
    buffer_free(&deflater->state);
}

#if HAVE_ISAL

struct isal_memory {
    struct isal_zstream stream;
    _Alignas(64) uint8_t level[ISAL_DEF_LVL1_DEFAULT];
};
_Static_assert(sizeof(struct isal_memory) <= DEFLATER_BYTES, "DEFLATER_BYTES is too small");

size_t deflate_bytes(struct deflater *deflater, enum deflate_form form, const void *bytes,
                     size_t size, void *packed, struct error *error)
{
    if (!buffer_reserve(&deflater->state, sizeof(struct isal_memory), error))
        return 0;
    struct isal_memory *memory = deflater->state.data;
    struct isal_zstream *stream = &memory->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = memory->level;
    stream->level_buf_size = sizeof memory->level;
    stream->gzip_flag = form == DEFLATE_ZLIB ? IGZIP_ZLIB : IGZIP_DEFLATE;
    stream->flush = form == DEFLATE_ZLIB ? NO_FLUSH : FULL_FLUSH;
    stream->end_of_stream = form == DEFLATE_ZLIB;
    stream->next_in = (uint8_t *)bytes;
    stream->avail_in = (uint32_t)size;
    stream->next_out = packed;
    stream->avail_out = (uint32_t)deflate_bound(size);
    int status = isal_deflate_stateless(stream);
    if (status == COMP_OK)
        return stream->total_out;
    error_set(error, ERROR_FAILED, NULL, "cannot compress: ISA-L gives error %d", status);
    return 0;
}

#else

size_t deflate_bytes(struct deflater *deflater, enum deflate_form form, const void *bytes,
                     size_t size, void *packed, struct error *error)
{
    (void)deflater;
    z_stream stream = {.next_in = bytes,
                       .avail_in = (uInt)size,
                       .next_out = packed,
                       .avail_out = (uInt)deflate_bound(size)};
    bool whole = form == DEFLATE_ZLIB;
    int status = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, whole ? MAX_WBITS : -MAX_WBITS, 8,
                              Z_DEFAULT_STRATEGY);
    if (status == Z_OK)
        status = deflate(&stream, whole ? Z_FINISH : Z_SYNC_FLUSH);
    deflateEnd(&stream);
    if (status == (whole ? Z_STREAM_END : Z_OK) && stream.avail_out)
        return stream.total_out;
    error_set(error, ERROR_FAILED, NULL, "cannot compress: zlib gives error %d", status);
    return 0;
}

#endif
