#include "traces/store/band.h"

#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#define MAX_BAND_BYTES (32 * MIB)
#define MAX_BAND_ROWS 4096
#define SMALL_STORE_BAND_ROWS 256
#define MIN_CHUNK_BYTES (256 * KIB)
#define MIN_CHUNK_ROW_BYTES 128
/* So few rows stay in the cache while they are dealt out to the chunks. */
#define ROWS_PER_SWEEP 16

struct sealer {
    struct buffer planes;
    struct deflater deflater;
};

struct chunk_shape choose_chunk_shape(const struct store_layout *layout)
{
    uint64_t size = value_size(layout->type);
    uint64_t field_bytes = 0;
    for (size_t i = 0; i < layout->field_count; i++)
        field_bytes += layout->fields[i].width * value_size(layout->fields[i].type);
    uint64_t row_bytes = max_u64(layout->samples * size, field_bytes);
    uint64_t enough_rows = layout->is_complete ? layout->expected_traces
                           : layout->expected_traces
                               ? max_u64(layout->expected_traces, SMALL_STORE_BAND_ROWS)
                               : MAX_BAND_ROWS;

    struct chunk_shape shape = {MAX_BAND_ROWS, MIN_CHUNK_ROW_BYTES / size};
    while (shape.rows > 1 &&
           (shape.rows * row_bytes > MAX_BAND_BYTES || shape.rows / 2 >= enough_rows))
        shape.rows /= 2;
    while (shape.rows * shape.columns * size < MIN_CHUNK_BYTES)
        shape.columns *= 2;
    shape.columns = min_u64(shape.columns, layout->samples);
    return shape;
}

bool band_init(struct band *band, enum value_type type, uint64_t columns, struct chunk_shape shape,
               enum compression compression, struct error *error)
{
    size_t size = value_size(type);
    size_t count = divide_up(columns, shape.columns);
    *band = (struct band){
        .shape = shape,
        .compression = compression,
        .value_size = size,
        .row_bytes = columns * size,
        .chunk_bytes = shape.rows * shape.columns * size,
        .chunk_count = count,
        .checksums = allocate(count, sizeof *band->checksums, error),
        .packed_sizes = allocate(count, sizeof *band->packed_sizes, error),
    };
    return band->checksums && band->packed_sizes &&
           buffer_reserve(&band->chunks, count * band->chunk_bytes, error) &&
           (compression == COMPRESSION_NONE ||
            buffer_reserve(&band->packed, count * deflate_bound(band->chunk_bytes), error));
}

static void free_sealers(struct band *band)
{
    for (size_t i = 0; i < band->sealer_count; i++) {
        buffer_free(&band->sealers[i].planes);
        deflater_free(&band->sealers[i].deflater);
    }
    free(band->sealers);
}

void band_free(struct band *band)
{
    buffer_free(&band->chunks);
    buffer_free(&band->packed);
    free_sealers(band);
    free(band->checksums);
    free(band->packed_sizes);
    *band = (struct band){0};
}

size_t band_bytes(const struct band *band)
{
    return band->chunks.size + band->packed.size;
}

size_t band_thread_bytes(const struct band *band)
{
    return band->compression == COMPRESSION_NONE ? 0 : DEFLATER_BYTES + 2 * MIN_CHUNK_BYTES;
}

static size_t chunk_row_bytes(const struct band *band)
{
    return band->shape.columns * band->value_size;
}

static uint8_t *row_in_chunk(const struct band *band, size_t chunk, uint64_t row)
{
    return (uint8_t *)band->chunks.data + chunk * band->chunk_bytes + row * chunk_row_bytes(band);
}

/* The bytes of a row that belong to a chunk. */
static struct range share_of(const struct band *band, size_t chunk)
{
    return range_piece((struct range){0, band->row_bytes}, chunk_row_bytes(band), chunk);
}

void *band_place(const struct band *band, uint64_t row, uint64_t column)
{
    return row_in_chunk(band, column / band->shape.columns, row) +
           column % band->shape.columns * band->value_size;
}

void band_put_part(struct band *band, struct range rows, struct range columns, const void *values)
{
    size_t stride = range_length(columns) * band->value_size;
    for (uint64_t i = 0; i < range_piece_count(rows, ROWS_PER_SWEEP); i++) {
        struct range sweep = range_piece(rows, ROWS_PER_SWEEP, i);
        for (uint64_t j = 0; j < range_piece_count(columns, band->shape.columns); j++) {
            struct range share = range_piece(columns, band->shape.columns, j);
            char *to = band_place(band, sweep.begin, share.begin);
            const char *from = (const char *)values + (sweep.begin - rows.begin) * stride +
                               (share.begin - columns.begin) * band->value_size;
            for (uint64_t row = 0; row < range_length(sweep); row++)
                memcpy(to + row * chunk_row_bytes(band), from + row * stride,
                       range_length(share) * band->value_size);
        }
    }
}

void band_put(struct band *band, struct range rows, const void *values)
{
    band_put_part(band, rows, (struct range){0, band->row_bytes / band->value_size}, values);
}

void band_get(const struct band *band, struct range rows, void *out, size_t stride)
{
    for (size_t chunk = 0; chunk < band->chunk_count; chunk++) {
        struct range share = share_of(band, chunk);
        for (uint64_t row = rows.begin; row < rows.end; row++)
            memcpy((char *)out + (row - rows.begin) * stride + share.begin,
                   row_in_chunk(band, chunk, row), range_length(share));
    }
}

static void shuffle(const uint8_t *restrict values, uint8_t *restrict planes, size_t count,
                    size_t size)
{
    for (size_t byte = 0; byte < size; byte++) {
        for (size_t i = 0; i < count; i++)
            planes[byte * count + i] = values[i * size + byte];
    }
}

static uint8_t *packed_chunk(const struct band *band, size_t index)
{
    return (uint8_t *)band->packed.data + index * deflate_bound(band->chunk_bytes);
}

static bool seal_chunk(void *context, size_t index, unsigned worker, struct error *error)
{
    struct band *band = context;
    const uint8_t *bytes = row_in_chunk(band, index, 0);
    band->checksums[index] = kernels_best()->crc32c(0, bytes, band->chunk_bytes);
    if (band->compression == COMPRESSION_NONE)
        return true;
    struct sealer *sealer = &band->sealers[worker];
    if (band->compression == COMPRESSION_SHUFFLE_DEFLATE) {
        if (!buffer_reserve(&sealer->planes, band->chunk_bytes, error))
            return false;
        shuffle(bytes, sealer->planes.data, band->chunk_bytes / band->value_size, band->value_size);
        bytes = sealer->planes.data;
    }
    band->packed_sizes[index] = deflate_bytes(&sealer->deflater, DEFLATE_ZLIB, bytes,
                                              band->chunk_bytes, packed_chunk(band, index), error);
    return band->packed_sizes[index] > 0;
}

bool band_seal(struct band *band, uint64_t rows, struct pool *pool, struct error *error)
{
    for (size_t chunk = 0; chunk < band->chunk_count; chunk++)
        memset(row_in_chunk(band, chunk, rows), 0,
               (band->shape.rows - rows) * chunk_row_bytes(band));
    if (band->sealer_count < pool_size(pool)) {
        free_sealers(band);
        band->sealers = allocate(pool_size(pool), sizeof *band->sealers, error);
        band->sealer_count = band->sealers ? pool_size(pool) : 0;
    }
    return band->sealers && pool_run(pool, band->chunk_count, seal_chunk, band, error);
}

const void *band_stored_chunk(const struct band *band, size_t index, size_t *size)
{
    bool plain = band->compression == COMPRESSION_NONE;
    *size = plain ? band->chunk_bytes : band->packed_sizes[index];
    return plain ? row_in_chunk(band, index, 0) : packed_chunk(band, index);
}
