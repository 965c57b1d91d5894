/* The rows that a writer is collecting for one array, already cut into their chunks. */
#pragma once

#include "base/deflater.h"
#include "traces/store/writer.h"

/* Noise does not compress, so the higher levels cost much time and gain little. */
#define DEFLATE_LEVEL 1

struct chunk_shape {
    uint64_t rows, columns;
};

/* For the traces of a new store. A field's chunks have the same rows, and its whole width. */
struct chunk_shape choose_chunk_shape(const struct store_layout *layout);

struct band {
    struct chunk_shape shape;
    enum compression compression;
    size_t value_size, row_bytes, chunk_bytes, chunk_count;
    struct buffer chunks, packed;
    struct sealer *sealers; /* one for each thread */
    size_t sealer_count;
    uint32_t *checksums;
    size_t *packed_sizes;
};

bool band_init(struct band *band, enum value_type type, uint64_t columns, struct chunk_shape shape,
               enum compression compression, struct error *error);
void band_free(struct band *band);
/* The memory that it takes, and that sealing adds for each thread. */
size_t band_bytes(const struct band *band);
size_t band_thread_bytes(const struct band *band);

/* `rows` count from the start of the band. In `out`, rows are `stride` bytes apart. */
void band_put(struct band *band, struct range rows, const void *values);
void band_put_part(struct band *band, struct range rows, struct range columns, const void *values);
void *band_place(const struct band *band, uint64_t row, uint64_t column);
void band_get(const struct band *band, struct range rows, void *out, size_t stride);

/* Zeroes all but the first `rows`, then checksums and compresses the chunks. */
bool band_seal(struct band *band, uint64_t rows, struct pool *pool, struct error *error);
/* A sealed chunk as the file holds it. */
const void *band_stored_chunk(const struct band *band, size_t index, size_t *size);
