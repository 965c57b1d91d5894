/* Numbers that lie in a file as they would in memory: an .npy, a contiguous HDF5 dataset, or an
 * unfiltered chunk. */
#pragma once

#include "traces/array.h"
#include "traces/bytes/source.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline void store_little_endian(uint8_t *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
}

/* Equally long runs of bytes at equal distances in a file. */
struct runs {
    uint64_t offset, stride, count;
    size_t length;
};

#define RUNS_SCRATCH_BYTES (256 * KIB)

/* Puts the runs `out_stride` bytes apart, joining reads where that pays. */
bool read_runs(int descriptor, struct runs runs, void *out, size_t out_stride,
               struct buffer *scratch, const char *name, struct error *error);
bool read_source_runs(struct source *source, struct runs runs, void *out, size_t out_stride,
                      struct buffer *scratch, struct error *error);

/* The part of one chunk that a read wants, and where it goes. */
struct chunk_piece {
    uint64_t down, across; /* which chunk */
    struct runs runs;      /* in the unpacked chunk */
    char *out;
    size_t out_stride;
};

/* Cuts a read of an array whose blocks are chunks: into how many pieces, and which is the i-th. */
uint64_t chunk_piece_count(const struct array *array, struct range rows, struct range columns);
struct chunk_piece chunk_piece(const struct array *array, struct range rows, struct range columns,
                               void *out, uint64_t i);

struct raw_layout {
    int descriptor;
    uint64_t offset;
    bool fortran_order;
    uint64_t row_stride;   /* in C order, where rows are parts of records; otherwise 0 */
    struct source *source; /* unless NULL, it is read in place of the descriptor */
};

/* Checks that the file holds all of `array`, and fills in its blocks and scratch size. */
bool raw_prepare(const struct raw_layout *layout, struct array *array, struct error *error);
/* As array_read, but leaves the values in the file's byte order. */
bool raw_read(const struct raw_layout *layout, const struct array *array, struct range rows,
              struct range columns, void *out, struct read_scratch *scratch, struct error *error);
