#include "traces/gather.h"

#include <stdlib.h>
#include <string.h>

#define TILE_BYTES (512 * KIB)

struct tiling {
    struct gatherer *gatherer;
    struct array *array;
    struct range rows, columns;
    uint64_t tile_rows, tile_columns;
    char *out;
};

/* A block that has to be decoded as a whole shows in the scratch that it needs. */
static size_t largest_tile_bytes(const struct array *array)
{
    uint64_t block = array->block_rows * array->block_columns * value_size(array->type);
    return max_u64(TILE_BYTES, min_u64(block, array->scratch_bytes));
}

size_t gather_bytes(const struct array *array)
{
    bool whole_rows = array->sequential || array->block_columns >= array->columns;
    return array->scratch_bytes + (whole_rows ? 0 : largest_tile_bytes(array));
}

bool gatherer_init(struct gatherer *gatherer, unsigned threads, struct error *error)
{
    gatherer->pool = pool_create(threads, error);
    gatherer->threads = gatherer->pool ? allocate(threads, sizeof *gatherer->threads, error) : NULL;
    return gatherer->threads != NULL;
}

void gatherer_free(struct gatherer *gatherer)
{
    for (unsigned i = 0; gatherer->threads && i < pool_size(gatherer->pool); i++) {
        read_scratch_free(&gatherer->threads[i].scratch);
        buffer_free(&gatherer->threads[i].tile);
    }
    free(gatherer->threads);
    pool_destroy(gatherer->pool);
}

static void choose_tiles(struct tiling *tiling)
{
    const struct array *array = tiling->array;
    uint64_t largest = largest_tile_bytes(array) / value_size(array->type);
    uint64_t usual = TILE_BYTES / value_size(array->type);
    uint64_t block_rows = max_u64(1, array->block_rows);
    uint64_t height = max_u64(1, min_u64(block_rows, range_length(tiling->rows)));
    uint64_t width = max_u64(1, min_u64(array->block_columns, largest));

    tiling->tile_rows = height * width > largest ? max_u64(1, largest / width) : block_rows;
    tiling->tile_columns = width * max_u64(1, usual / (height * width));
    if (tiling->tile_columns >= range_length(tiling->columns)) {
        tiling->tile_columns = array->columns;
        tiling->tile_rows *=
            max_u64(1, usual / (height * max_u64(width, range_length(tiling->columns))));
    }
}

static bool read_tile(void *context, size_t index, unsigned worker, struct error *error)
{
    const struct tiling *tiling = context;
    struct gathering_thread *thread = &tiling->gatherer->threads[worker];
    uint64_t across = max_u64(1, range_piece_count(tiling->columns, tiling->tile_columns));
    struct range rows = range_piece(tiling->rows, tiling->tile_rows, index / across);
    struct range columns = range_piece(tiling->columns, tiling->tile_columns, index % across);
    size_t size = value_size(tiling->array->type);
    size_t stride = range_length(tiling->columns) * size;
    size_t length = range_length(columns) * size;
    char *out = tiling->out + (rows.begin - tiling->rows.begin) * stride +
                (columns.begin - tiling->columns.begin) * size;
    if (across == 1 || range_length(rows) == 1)
        return array_read(tiling->array, rows, columns, out, &thread->scratch, error);

    if (!buffer_reserve(&thread->tile, range_length(rows) * length, error) ||
        !array_read(tiling->array, rows, columns, thread->tile.data, &thread->scratch, error))
        return false;
    for (size_t i = 0; i < range_length(rows); i++)
        memcpy(out + i * stride, (const char *)thread->tile.data + i * length, length);
    return true;
}

bool gather(struct gatherer *gatherer, struct array *array, struct range rows, struct range columns,
            void *out, struct error *error)
{
    if (array->sequential)
        return array_read(array, rows, columns, out, &gatherer->threads[0].scratch, error);
    struct tiling tiling = {gatherer, array, rows, columns, .out = out};
    choose_tiles(&tiling);
    return pool_run(gatherer->pool,
                    range_piece_count(rows, tiling.tile_rows) *
                        range_piece_count(columns, tiling.tile_columns),
                    read_tile, &tiling, error);
}
