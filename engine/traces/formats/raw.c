#include "traces/formats/raw.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "traces/transposed.h"

/* Copying about this much from the page cache costs as much as one more system call. */
#define LARGEST_GAP (3 * KIB)

/* Fortran order is turned in tiles that stay in the second-level cache. */
#define TILE_BYTES (512 * KIB)
#define TILE_ROWS 4096
#define CACHE_LINE 64

bool read_source_runs(struct source *source, struct runs runs, void *out, size_t out_stride,
                      struct buffer *scratch, struct error *error)
{
    if (runs.length == runs.stride && runs.length == out_stride)
        return source_read(source, out, runs.count * runs.length, runs.offset, error);

    bool together = runs.stride - runs.length <= LARGEST_GAP && runs.length <= LARGEST_GAP * 4;
    uint64_t step = together ? RUNS_SCRATCH_BYTES / runs.stride : 1;
    if (together && !buffer_reserve(scratch, RUNS_SCRATCH_BYTES, error))
        return false;
    for (uint64_t first = 0; first < runs.count; first += step) {
        uint64_t count = min_u64(step, runs.count - first);
        char *to = (char *)out + first * out_stride;
        if (!source_read(source, together ? scratch->data : to,
                         (count - 1) * runs.stride + runs.length, runs.offset + first * runs.stride,
                         error))
            return false;
        for (uint64_t i = 0; together && i < count; i++)
            memcpy(to + i * out_stride, (char *)scratch->data + i * runs.stride, runs.length);
    }
    return true;
}

bool read_runs(int descriptor, struct runs runs, void *out, size_t out_stride,
               struct buffer *scratch, const char *name, struct error *error)
{
    struct source file = source_borrow(descriptor, name);
    return read_source_runs(&file, runs, out, out_stride, scratch, error);
}

uint64_t chunk_piece_count(const struct array *array, struct range rows, struct range columns)
{
    return range_piece_count(rows, array->block_rows) *
           range_piece_count(columns, array->block_columns);
}

struct chunk_piece chunk_piece(const struct array *array, struct range rows, struct range columns,
                               void *out, uint64_t i)
{
    size_t size = value_size(array->type);
    uint64_t height = array->block_rows;
    uint64_t width = array->block_columns;
    uint64_t side_by_side = max_u64(range_piece_count(columns, width), 1);
    struct range down = range_piece(rows, height, i / side_by_side);
    struct range across = range_piece(columns, width, i % side_by_side);
    size_t out_stride = range_length(columns) * size;
    return (struct chunk_piece){
        .down = down.begin / height,
        .across = across.begin / width,
        .runs = {.offset = (down.begin % height * width + across.begin % width) * size,
                 .stride = width * size,
                 .count = range_length(down),
                 .length = range_length(across) * size},
        .out = (char *)out + (down.begin - rows.begin) * out_stride +
               (across.begin - columns.begin) * size,
        .out_stride = out_stride};
}

static bool read_layout_runs(const struct raw_layout *layout, const struct array *array,
                             struct runs runs, void *out, size_t out_stride,
                             struct read_scratch *scratch, struct error *error)
{
    return layout->source
               ? read_source_runs(layout->source, runs, out, out_stride, &scratch->stored, error)
               : read_runs(layout->descriptor, runs, out, out_stride, &scratch->stored, array->name,
                           error);
}

static uint64_t row_stride(const struct raw_layout *layout, const struct array *array)
{
    return layout->row_stride ? layout->row_stride : array->columns * value_size(array->type);
}

static bool fits(const struct raw_layout *layout, const struct array *array, uint64_t held)
{
    size_t size = value_size(array->type);
    return !array->rows || !array->columns ||
           (array->columns <= held / size &&
            array->rows - 1 <= (held - array->columns * size) / row_stride(layout, array));
}

bool raw_prepare(const struct raw_layout *layout, struct array *array, struct error *error)
{
    struct stat status = {0};
    if (!layout->source && fstat(layout->descriptor, &status) != 0)
        return fail_errno(error, ERROR_FAILED, "%s: cannot read", array->name);
    uint64_t end = layout->source ? layout->source->size : (uint64_t)status.st_size;
    uint64_t held = range_length((struct range){layout->offset, end});
    if (!fits(layout, array, held))
        return fail_input(error,
                          "%s: %" PRIu64 " x %" PRIu64 " %s values do not fit in the %" PRIu64
                          " bytes that are there, so the file was cut short; copy it again",
                          array->name, array->rows, array->columns, value_type_name(array->type),
                          held);
    array->block_rows = layout->fortran_order ? max_u64(array->rows, 1) : 1;
    array->block_columns = layout->fortran_order ? 1 : max_u64(array->columns, 1);
    array->scratch_bytes = RUNS_SCRATCH_BYTES + (layout->fortran_order ? TILE_BYTES : 0);
    return true;
}

static bool read_fortran_order(const struct raw_layout *layout, const struct array *array,
                               struct range rows, struct range columns, char *out,
                               struct read_scratch *scratch, struct error *error)
{
    if (!buffer_reserve(&scratch->decoded, TILE_BYTES, error))
        return false;
    size_t size = value_size(array->type);
    struct tile tile = {.from = scratch->decoded.data, .to_stride = range_length(columns) * size};
    for (uint64_t row = rows.begin; row < rows.end; row += tile.rows) {
        tile.rows = min_u64(TILE_ROWS, rows.end - row);
        /* An odd number of cache lines keeps the columns out of each other's cache sets. */
        tile.from_stride = (divide_up(tile.rows * size, CACHE_LINE) | 1) * CACHE_LINE;
        for (uint64_t column = columns.begin; column < columns.end; column += tile.columns) {
            tile.columns = min_u64(TILE_BYTES / tile.from_stride, columns.end - column);
            struct runs runs = {.offset = layout->offset + (column * array->rows + row) * size,
                                .stride = array->rows * size,
                                .count = tile.columns,
                                .length = tile.rows * size};
            if (!read_layout_runs(layout, array, runs, scratch->decoded.data, tile.from_stride,
                                  scratch, error))
                return false;
            tile.to = out + (row - rows.begin) * tile.to_stride + (column - columns.begin) * size;
            transpose_tile(tile, size);
        }
    }
    return true;
}

bool raw_read(const struct raw_layout *layout, const struct array *array, struct range rows,
              struct range columns, void *out, struct read_scratch *scratch, struct error *error)
{
    if (range_is_empty(rows) || range_is_empty(columns))
        return true;
    if (layout->fortran_order)
        return read_fortran_order(layout, array, rows, columns, out, scratch, error);
    size_t size = value_size(array->type);
    uint64_t stride = row_stride(layout, array);
    struct runs runs = {.offset = layout->offset + rows.begin * stride + columns.begin * size,
                        .stride = stride,
                        .count = range_length(rows),
                        .length = range_length(columns) * size};
    return read_layout_runs(layout, array, runs, out, runs.length, scratch, error);
}
