#include "traces/hdf5/chunks.h"

#include <inttypes.h>
#include <string.h>

#include "kernels.h"
#include "traces/formats/raw.h"

static uint64_t number_of(const struct chunks *chunks, const struct chunk_piece *piece)
{
    return piece->down * chunks->map.across + piece->across;
}

static size_t chunk_room(const struct chunks *chunks)
{
    return max_u64(chunks->map.largest_stored, chunks->map.chunk_bytes + FLETCHER_BYTES);
}

static bool reads_in_part(const struct chunks *chunks)
{
    return chunks->map.places && !chunks->filters.count && !chunks->checksums;
}

size_t chunks_scratch_bytes(const struct chunks *chunks)
{
    if (reads_in_part(chunks))
        return RUNS_SCRATCH_BYTES;
    return chunk_room(chunks) * (chunks->filters.count ? 2 : 1);
}

static bool fail_damaged(const struct chunks *chunks, const struct array *array, uint64_t chunk,
                         const char *cause, struct error *error)
{
    hsize_t origin[2];
    chunk_origin(&chunks->map, array, chunk, origin);
    uint64_t row = origin[0];
    uint64_t column = origin[1];
    return fail_input(error,
                      "%s: the chunk of traces %" PRIu64 ":%" PRIu64 ", columns %" PRIu64
                      ":%" PRIu64 " is damaged: %s; restore the file from a copy, or leave these "
                      "traces out with input.traces",
                      array->name, row, min_u64(row + array->block_rows, array->rows), column,
                      min_u64(column + array->block_columns, array->columns), cause);
}

static bool read_through_whole_chunk(const struct chunks *chunks, const struct dataset_ids *ids,
                                     const struct array *array, const struct chunk_piece *piece,
                                     struct read_scratch *scratch, struct error *error)
{
    size_t size = chunks->map.chunk_bytes;
    bool in_place = !chunks->filters.count && chunks->map.largest_stored == size &&
                    piece->runs.count * piece->runs.length == size &&
                    piece->out_stride == piece->runs.length;
    if ((!in_place && !buffer_reserve(&scratch->stored, chunk_room(chunks), error)) ||
        (chunks->filters.count && !buffer_reserve(&scratch->decoded, chunk_room(chunks), error)))
        return false;
    void *data = in_place ? piece->out : scratch->stored.data;
    struct chunk_place place;
    if (!chunk_fetch(&chunks->map, ids, array, number_of(chunks, piece), data, &place, error))
        return false;

    const char *cause = NULL;
    struct stored_chunk stored = {data, scratch->decoded.data, place.size, place.skipped_filters};
    const char *values = filters_undo(&chunks->filters, stored, size, &cause);
    if (!values)
        return fail_damaged(chunks, array, number_of(chunks, piece), cause, error);
    if (chunks->checksums &&
        kernels_best()->crc32c(0, values, size) != chunks->checksums[number_of(chunks, piece)])
        return fail_damaged(chunks, array, number_of(chunks, piece), "its checksum does not match",
                            error);
    if (chunks->checksums && scratch->checks_once)
        chunks->passed[number_of(chunks, piece)] = true;

    for (uint64_t i = 0; !in_place && i < piece->runs.count; i++)
        memcpy(piece->out + i * piece->out_stride,
               values + piece->runs.offset + i * piece->runs.stride, piece->runs.length);
    return true;
}

static bool read_piece(const struct chunks *chunks, const struct dataset_ids *ids,
                       const struct array *array, const struct chunk_piece *piece,
                       struct read_scratch *scratch, struct error *error)
{
    const bool is_trusted = scratch->checks_once && chunks->checksums && chunks->map.places &&
                            !chunks->filters.count && chunks->passed[number_of(chunks, piece)];
    if (!reads_in_part(chunks) && !is_trusted)
        return read_through_whole_chunk(chunks, ids, array, piece, scratch, error);
    const struct chunk_place *place = &chunks->map.places[number_of(chunks, piece)];
    if (place->size != chunks->map.chunk_bytes)
        return fail_damaged(chunks, array, number_of(chunks, piece), "it has the wrong size",
                            error);
    struct runs runs = piece->runs;
    runs.offset += place->address;
    return read_runs(ids->descriptor, runs, piece->out, piece->out_stride, &scratch->stored,
                     array->name, error);
}

bool chunks_read(const struct chunks *chunks, const struct dataset_ids *ids,
                 const struct array *array, struct range rows, struct range columns, void *out,
                 struct read_scratch *scratch, struct error *error)
{
    for (uint64_t i = 0; i < chunk_piece_count(array, rows, columns); i++) {
        struct chunk_piece piece = chunk_piece(array, rows, columns, out, i);
        if (!read_piece(chunks, ids, array, &piece, scratch, error))
            return false;
    }
    return true;
}
