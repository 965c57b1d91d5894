/* A two-dimensional array of numbers in a file: the traces, or one per-trace field. Each format
 * embeds this struct first in its own. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/range.h"
#include "traces/value_type.h"

struct array;

/* Working memory that a reading thread lends to any array. Zero-initialise to begin. */
struct read_scratch {
    struct buffer stored, decoded;
    struct buffer stages[2]; /* for arrays that are computed from others, by their depth */
    /* For a viewer, which comes back for a row at a time: a chunk that has passed its checksum
     * since the array was opened may be read in part. */
    bool checks_once;
};

struct array_ops {
    /* Writes the rectangle to `out` row after row with no gaps, in the host's byte order. Any
     * number of threads may call it at once, each with its own scratch. */
    bool (*read)(struct array *array, struct range rows, struct range columns, void *out,
                 struct read_scratch *scratch, struct error *error);
    void (*close)(struct array *array);
    /* Optional. Makes many reads of these rows cheap, until the next call; no thread may be
     * reading. They are at most `block_rows`, and lie within one block. */
    bool (*prepare)(struct array *array, struct range rows, struct pool *pool, struct error *error);
};

struct array {
    const struct array_ops *ops;
    char *name; /* for messages: "t.npy", "capture.h5:/metadata/key" */
    enum value_type type;
    bool one_dimensional;
    /* Any read works, but one far ahead costs as much as all the rows before it, and so may going
     * back. Rows in ascending order are cheap, and further threads gain little. */
    bool sequential;
    uint64_t rows, columns;  /* a one-dimensional array has one column */
    uint64_t unwritten_rows; /* the last rows, reserved and never stored; reading them fails */
    double fill;             /* what the file holds where it has room but nothing was written */

    /* The unit in which the file is laid out; reads that follow this grid are the cheap ones. It
     * is the chunk if there are chunks, 1 x columns in C order, and rows x 1 in Fortran order. */
    uint64_t block_rows, block_columns;
    size_t scratch_bytes; /* the most that a read adds to its scratch */
    size_t index_bytes;   /* held for as long as the array is open */
};

/* For the formats: takes the shape of a named array, in C order, or refuses it. */
bool array_set_shape(struct array *array, size_t dimensions, const uint64_t *shape,
                     struct error *error);

/* A rectangle that is cheap to read and to hold, at multiples of its own size. */
struct array_piece {
    uint64_t rows, columns;
};
struct array_piece array_piece_of(const struct array *array);

static inline bool array_read(struct array *array, struct range rows, struct range columns,
                              void *out, struct read_scratch *scratch, struct error *error)
{
    return array->ops->read(array, rows, columns, out, scratch, error);
}

static inline bool array_prepare(struct array *array, struct range rows, struct pool *pool,
                                 struct error *error)
{
    return !array->ops->prepare || array->ops->prepare(array, rows, pool, error);
}

static inline void array_close(struct array *array)
{
    if (array)
        array->ops->close(array);
}

static inline void read_scratch_free(struct read_scratch *scratch)
{
    buffer_free(&scratch->stored);
    buffer_free(&scratch->decoded);
    for (size_t i = 0; i < COUNT_OF(scratch->stages); i++)
        buffer_free(&scratch->stages[i]);
}
