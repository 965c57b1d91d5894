#include "pass/loader.h"

void *block_tile(const struct plan *plan, const struct tile_block *block, size_t slice,
                 size_t strip)
{
    size_t strips = range_piece_count(block->samples, lane_count(plan->encoding.type));
    return block->tiles + (slice * strips + strip) * plan->slice_rows * TILE_ROW_BYTES;
}

size_t block_piece_count(const struct plan *plan, const struct tile_block *block)
{
    return range_piece_count(block->rows, plan->piece_rows) *
           range_piece_count(block->samples, plan->piece_samples);
}

static void *block_lane(const struct plan *plan, const struct tile_block *block, uint64_t trace,
                        uint64_t sample)
{
    const size_t lanes = lane_count(plan->encoding.type);
    size_t slice = trace / plan->slice_rows - block->rows.begin / plan->slice_rows;
    size_t row = trace - range_piece(block->rows, plan->slice_rows, slice).begin;
    char *tile = block_tile(plan, block, slice, sample / lanes - block->samples.begin / lanes);
    return tile + row * TILE_ROW_BYTES + sample % lanes * lane_size(plan->encoding.type);
}

static bool read_values(struct loader *loader, struct range rows, struct range samples, void *out,
                        struct load_scratch *scratch, struct error *error)
{
    if (!array_read(loader->traces, rows, samples, out, scratch->read, error))
        return false;
    nonfinite_clamp(loader->nonfinite, out, loader->traces->type,
                    range_length(rows) * range_length(samples));
    return true;
}

static bool read_piece(struct loader *loader, struct range rows, struct range samples,
                       struct load_scratch *scratch, struct error *error)
{
    size_t size = range_length(rows) * range_length(samples) * value_size(loader->traces->type);
    return buffer_reserve(&scratch->piece, size, error) &&
           read_values(loader, rows, samples, scratch->piece.data, scratch, error);
}

static bool pack_piece(const struct loader *loader, const struct tile_block *block,
                       struct range rows, struct range samples, const char *values)
{
    const struct plan *plan = loader->plan;
    const size_t lanes = lane_count(plan->encoding.type);
    const size_t width = range_length(samples);
    for (size_t i = 0; i < range_piece_count(rows, plan->slice_rows); i++) {
        struct range slice = range_piece(rows, plan->slice_rows, i);
        for (size_t j = 0; j < range_piece_count(samples, lanes); j++) {
            struct range strip = range_piece(samples, lanes, j);
            size_t first = (slice.begin - rows.begin) * width + strip.begin - samples.begin;
            struct pack_request request = {
                .source = values + first * value_size(loader->traces->type),
                .source_stride = width,
                .rows = range_length(slice),
                .columns = range_length(strip),
                .lanes = block_lane(plan, block, slice.begin, strip.begin),
                .grid = plan->encoding.grid,
            };
            if (!loader->kernels->pack[plan->encoding.packing](&request))
                return false;
        }
    }
    return true;
}

bool load_piece(struct loader *loader, const struct tile_block *block, size_t piece,
                struct load_scratch *scratch, struct error *error)
{
    const struct plan *plan = loader->plan;
    const size_t lanes = lane_count(plan->encoding.type);
    const size_t across = max_u64(range_piece_count(block->samples, plan->piece_samples), 1);
    struct range rows = range_piece(block->rows, plan->piece_rows, piece / across);
    struct range samples = range_piece(block->samples, plan->piece_samples, piece % across);

    loader->values_read += range_length(rows) * range_length(samples);
    /* The store's chunks are shaped so that they can go straight into a tile. */
    if (encoding_is_copy(&plan->encoding) && samples.begin % lanes == 0 &&
        range_length(samples) == lanes && range_piece_count(rows, plan->slice_rows) == 1)
        return read_values(loader, rows, samples,
                           block_lane(plan, block, rows.begin, samples.begin), scratch, error);

    if (!read_piece(loader, rows, samples, scratch, error))
        return false;
    if (pack_piece(loader, block, rows, samples, scratch->piece.data))
        return true;
    loader->left_grid = true;
    return fail_run(error, "%s: a sample is off the grid of the first traces",
                    loader->traces->name);
}

bool load_trace(struct loader *loader, uint64_t trace, struct range samples, double *values,
                struct load_scratch *scratch, struct error *error)
{
    if (!read_piece(loader, (struct range){trace, trace + 1}, samples, scratch, error))
        return false;
    for (size_t i = 0; i < range_length(samples); i++)
        values[i] = value_at(scratch->piece.data, loader->traces->type, i);
    return true;
}
