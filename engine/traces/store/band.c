#include "traces/store/band.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "kernels.h"

#define MAX_BAND_BYTES (32 * MIB)
#define MAX_BAND_ROWS 4096
#define SMALL_STORE_BAND_ROWS 256
#define MIN_CHUNK_BYTES (256 * KIB)
#define MIN_CHUNK_ROW_BYTES 128
/* So few rows stay in the cache while they are dealt out to the chunks. */
#define ROWS_PER_SWEEP 16

struct chunk_shape choose_chunk_shape(const struct store_layout *layout)
{
    uint64_t size = value_size(layout->type);
    uint64_t field_bytes = 0;
    for (size_t i = 0; i < layout->field_count; i++)
        field_bytes += layout->fields[i].width * value_size(layout->fields[i].type);
    uint64_t row_bytes = max_u64(layout->samples * size, field_bytes);
    uint64_t enough_rows = layout->expected_traces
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
            buffer_reserve(&band->packed, count * compressBound(band->chunk_bytes), error));
}

void band_free(struct band *band)
{
    buffer_free(&band->chunks);
    buffer_free(&band->packed);
    buffer_free(&band->shuffled);
    free(band->checksums);
    free(band->packed_sizes);
    *band = (struct band){0};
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

void band_put(struct band *band, struct range rows, const void *values)
{
    for (uint64_t i = 0; i < range_piece_count(rows, ROWS_PER_SWEEP); i++) {
        struct range sweep = range_piece(rows, ROWS_PER_SWEEP, i);
        for (size_t chunk = 0; chunk < band->chunk_count; chunk++) {
            struct range share = share_of(band, chunk);
            for (uint64_t row = sweep.begin; row < sweep.end; row++)
                memcpy(row_in_chunk(band, chunk, row),
                       (const char *)values + (row - rows.begin) * band->row_bytes + share.begin,
                       range_length(share));
        }
    }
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
    return (uint8_t *)band->packed.data + index * compressBound(band->chunk_bytes);
}

static bool seal_chunk(void *context, size_t index, unsigned worker, struct error *error)
{
    struct band *band = context;
    const uint8_t *bytes = row_in_chunk(band, index, 0);
    band->checksums[index] = kernels_best()->crc32c(0, bytes, band->chunk_bytes);
    if (band->compression == COMPRESSION_NONE)
        return true;
    if (band->compression == COMPRESSION_SHUFFLE_DEFLATE) {
        uint8_t *planes = (uint8_t *)band->shuffled.data + worker * band->chunk_bytes;
        shuffle(bytes, planes, band->chunk_bytes / band->value_size, band->value_size);
        bytes = planes;
    }
    uLongf size = compressBound(band->chunk_bytes);
    int status =
        compress2(packed_chunk(band, index), &size, bytes, band->chunk_bytes, DEFLATE_LEVEL);
    band->packed_sizes[index] = size;
    return status == Z_OK || fail_run(error, "cannot compress a chunk: %s", zError(status));
}

bool band_seal(struct band *band, uint64_t rows, struct pool *pool, struct error *error)
{
    for (size_t chunk = 0; chunk < band->chunk_count; chunk++)
        memset(row_in_chunk(band, chunk, rows), 0,
               (band->shape.rows - rows) * chunk_row_bytes(band));
    size_t workers = band->chunk_count > 1 ? pool_size(pool) : 1;
    return (band->compression != COMPRESSION_SHUFFLE_DEFLATE ||
            buffer_reserve(&band->shuffled, workers * band->chunk_bytes, error)) &&
           pool_run(pool, band->chunk_count, seal_chunk, band, error);
}

const void *band_stored_chunk(const struct band *band, size_t index, size_t *size)
{
    bool plain = band->compression == COMPRESSION_NONE;
    *size = plain ? band->chunk_bytes : band->packed_sizes[index];
    return plain ? row_in_chunk(band, index, 0) : packed_chunk(band, index);
}
