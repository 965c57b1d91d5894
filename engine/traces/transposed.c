#include "traces/transposed.h"

#include <stdlib.h>
#include <string.h>

#define CACHE_LINE 64
#define PIECE_BYTES (2 * MIB)

struct transposed {
    struct array array;
    struct array *source;
};

/* Inlined for each size, so that the copy becomes one move. */
static inline __attribute__((always_inline)) void transpose_sized(struct tile tile, size_t size)
{
    uint64_t step = CACHE_LINE / size;
    for (uint64_t first = 0; first < tile.columns; first += step) {
        uint64_t end = min_u64(first + step, tile.columns);
        for (uint64_t row = 0; row < tile.rows; row++) {
            for (uint64_t column = first; column < end; column++)
                memcpy(tile.to + row * tile.to_stride + column * size,
                       tile.from + column * tile.from_stride + row * size, size);
        }
    }
}

void transpose_tile(struct tile tile, size_t size)
{
    if (size == 1)
        transpose_sized(tile, 1);
    else if (size == 2)
        transpose_sized(tile, 2);
    else if (size == 4)
        transpose_sized(tile, 4);
    else
        transpose_sized(tile, 8);
}

/* The most that fits, in whole blocks if there is room for one. */
static uint64_t fit_blocks(uint64_t room, uint64_t block)
{
    return room >= block ? round_down(room, block) : max_u64(room, 1);
}

/* Pieces follow the source's blocks and go through it in its own order. */
static bool transposed_read(struct array *array, struct range rows, struct range columns, void *out,
                            struct read_scratch *scratch, struct error *error)
{
    struct array *source = ((struct transposed *)array)->source;
    if (range_length(rows) <= 1 || range_length(columns) <= 1)
        return array_read(source, columns, rows, out, scratch, error);

    size_t size = value_size(array->type);
    uint64_t room = PIECE_BYTES / size;
    uint64_t least_columns = min_u64(min_u64(array->block_columns, range_length(columns)), room);
    uint64_t height = fit_blocks(room / least_columns, array->block_rows);
    uint64_t width = fit_blocks(room / min_u64(height, range_length(rows)), array->block_columns);
    char *piece =
        reallocate(NULL, min_u64(room, range_length(rows) * range_length(columns)), size, error);
    bool ok = piece != NULL;
    struct tile tile = {.from = piece, .to_stride = range_length(columns) * size};
    for (uint64_t j = 0; ok && j < range_piece_count(columns, width); j++) {
        struct range across = range_piece(columns, width, j);
        for (uint64_t i = 0; ok && i < range_piece_count(rows, height); i++) {
            struct range down = range_piece(rows, height, i);
            tile.rows = range_length(down);
            tile.columns = range_length(across);
            tile.from_stride = tile.rows * size;
            tile.to = (char *)out + (down.begin - rows.begin) * tile.to_stride +
                      (across.begin - columns.begin) * size;
            ok = array_read(source, across, down, piece, scratch, error);
            if (ok)
                transpose_tile(tile, size);
        }
    }
    free(piece);
    return ok;
}

static void transposed_close(struct array *array)
{
    array_close(((struct transposed *)array)->source);
    free(array);
}

struct array *transpose_array(struct array *source, struct error *error)
{
    static const struct array_ops ops = {.read = transposed_read, .close = transposed_close};
    if (!source)
        return NULL;
    if (source->ops == &ops) {
        struct array *original = ((struct transposed *)source)->source;
        free(source);
        return original;
    }
    if (source->unwritten_rows)
        error_set(error, ERROR_INPUT, NULL,
                  "%s: its last rows were never written, so every trace would lack its end; save "
                  "it again",
                  source->name);
    struct transposed *turned = source->unwritten_rows ? NULL : allocate(1, sizeof *turned, error);
    if (!turned) {
        array_close(source);
        return NULL;
    }
    *turned = (struct transposed){*source, source};
    struct array *array = &turned->array;
    array->ops = &ops;
    array->one_dimensional = false;
    array->rows = source->columns;
    array->columns = source->rows;
    array->block_rows = source->block_columns;
    array->block_columns = source->columns == 1 ? max_u64(source->rows, 1) : source->block_rows;
    array->scratch_bytes += PIECE_BYTES;
    return array;
}
