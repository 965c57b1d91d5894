#include "traces/hdf5/chunk_map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"

#define MAX_CHUNK_BYTES GIB
#define MAX_COMPARED_BYTES MIB
#define MANY_CHUNKS 1024

void chunk_origin(const struct chunk_map *map, const struct array *array, uint64_t chunk,
                  hsize_t origin[2])
{
    origin[0] = chunk / map->across * array->block_rows;
    origin[1] = chunk % map->across * array->block_columns;
}

static bool fetch_by_library(const struct chunk_map *map, const struct dataset_ids *ids,
                             const struct array *array, uint64_t chunk, void *data,
                             struct chunk_place *place, struct error *error)
{
    hsize_t origin[2];
    chunk_origin(map, array, chunk, origin);
    hsize_t size = 0;
    hdf5_lock();
    bool ok =
        (H5Dget_chunk_storage_size(ids->dataset, origin, &size) >= 0 &&
         size <= map->largest_stored &&
         H5Dread_chunk(ids->dataset, H5P_DEFAULT, origin, &place->skipped_filters, data) >= 0) ||
        fail_hdf5(error, ERROR_INPUT, "%s: cannot read row %" PRIu64 ", so the file may be damaged",
                  array->name, (uint64_t)origin[0]);
    hdf5_unlock();
    place->size = (uint32_t)size;
    return ok;
}

bool chunk_fetch(const struct chunk_map *map, const struct dataset_ids *ids,
                 const struct array *array, uint64_t chunk, void *data, struct chunk_place *place,
                 struct error *error)
{
    if (!map->places)
        return fetch_by_library(map, ids, array, chunk, data, place, error);
    *place = map->places[chunk];
    return read_at(ids->descriptor, data, place->size, place->address, array->name, error);
}

/* The list grows as chunks are found, since a shape can claim any number of them. */
static bool list_by_probe(struct chunk_map *map, const struct probe *probe,
                          const struct array *array, uint64_t wanted, struct error *error)
{
    for (uint64_t room = 0; map->count < wanted; map->count++) {
        if (map->count == room) {
            room = min_u64(wanted, max_u64(4096, 2 * room));
            struct chunk_place *grown = reallocate(map->places, room, sizeof *grown, error);
            if (!grown)
                return false;
            map->places = grown;
        }
        hsize_t origin[2];
        chunk_origin(map, array, map->count, origin);
        if (!probe_chunk(probe, origin, &map->places[map->count]))
            break;
        map->largest_stored = max_u64(map->largest_stored, map->places[map->count].size);
    }
    return true;
}

/* Goes on from where the probe stopped, and gives its addresses up if it missed a chunk. */
static void count_by_library(struct chunk_map *map, const struct dataset_ids *ids,
                             const struct array *array, uint64_t wanted)
{
    for (; map->count < wanted; map->count++) {
        hsize_t origin[2];
        chunk_origin(map, array, map->count, origin);
        hsize_t size = 0;
        if (H5Dget_chunk_storage_size(ids->dataset, origin, &size) < 0 || size == 0)
            break;
        map->largest_stored = max_u64(map->largest_stored, size);
        chunk_map_free(map);
    }
}

static bool last_size_holds(const struct chunk_map *map, const struct dataset_ids *ids,
                            const struct array *array)
{
    hsize_t origin[2];
    chunk_origin(map, array, map->count - 1, origin);
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(ids->dataset, origin, &size) >= 0 &&
           size == map->places[map->count - 1].size;
}

/* Whether the library gives the same bytes for the last chunk as its address does. It gives a chunk
 * only whole, so for large ones it must do that the probe saw one read of the right size. */
static bool addresses_hold(const struct chunk_map *map, const struct dataset_ids *ids,
                           const struct array *array)
{
    if (map->largest_stored > MAX_COMPARED_BYTES)
        return last_size_holds(map, ids, array);
    struct error ignored;
    struct buffer both = {0};
    if (!buffer_reserve(&both, 2 * map->largest_stored, &ignored))
        return false;
    char *ours = both.data;
    char *theirs = ours + map->largest_stored;
    struct chunk_place our = {0};
    struct chunk_place their = {0};
    bool same = chunk_fetch(map, ids, array, map->count - 1, ours, &our, &ignored) &&
                fetch_by_library(map, ids, array, map->count - 1, theirs, &their, &ignored) &&
                our.size == their.size && memcmp(ours, theirs, our.size) == 0;
    buffer_free(&both);
    return same;
}

static bool note_unwritten_rows(const struct chunk_map *map, const struct dataset_ids *ids,
                                struct array *array, struct error *error)
{
    hsize_t origin[2];
    chunk_origin(map, array, map->count, origin);
    hsize_t stored = 0;
    hid_t space = H5Dget_space(ids->dataset);
    bool only_the_end =
        H5Dget_num_chunks(ids->dataset, space, &stored) >= 0 && stored == map->count;
    H5Sclose(space);
    array->unwritten_rows = array->rows - origin[0];
    return only_the_end ||
           fail_input(error,
                      "%s: the chunk at row %" PRIu64 ", column %" PRIu64
                      " was never written or is lost, and would read as zeros; write the dataset "
                      "again in full",
                      array->name, (uint64_t)origin[0], (uint64_t)origin[1]);
}

bool chunk_map_build(struct chunk_map *map, const struct dataset_ids *ids, struct array *array,
                     struct error *error)
{
    *map = (struct chunk_map){.across = divide_up(array->columns, array->block_columns)};
    size_t size = value_size(array->type);
    if (array->block_rows > MAX_CHUNK_BYTES / size / array->block_columns)
        return fail_input(error, "%s: its chunks are larger than %s; save it with smaller ones",
                          array->name, format_size(MAX_CHUNK_BYTES).text);
    map->chunk_bytes = array->block_rows * array->block_columns * size;
    uint64_t wanted = 0;
    if (__builtin_mul_overflow(divide_up(array->rows, array->block_rows), map->across, &wanted))
        wanted = UINT64_MAX;

    if (wanted > MANY_CHUNKS && ids->descriptor >= 0)
        hdf5_limit_index_cache(ids->file);
    struct probe probe;
    if (wanted && ids->descriptor >= 0 &&
        probe_open(&probe, ids->file, ids->descriptor, ids->name)) {
        hdf5_limit_index_cache(probe.file);
        bool ok = list_by_probe(map, &probe, array, wanted, error);
        probe_close(&probe);
        if (!ok)
            return false;
    }
    count_by_library(map, ids, array, wanted);
    if (map->largest_stored > 2 * map->chunk_bytes + 4 * KIB)
        return fail_input(error,
                          "%s: a chunk claims an impossible size, so the file is damaged; "
                          "restore it from a copy",
                          array->name);
    if (map->places && !(map->count && addresses_hold(map, ids, array)))
        chunk_map_free(map);
    return map->count == wanted || note_unwritten_rows(map, ids, array, error);
}

void chunk_map_free(struct chunk_map *map)
{
    free(map->places);
    map->places = NULL;
}
