/* Which chunks of a dataset are stored, and where. */
#pragma once

#include "traces/array.h"
#include "traces/hdf5/probe.h"

/* An open dataset, as the library knows it. */
struct dataset_ids {
    hid_t file, dataset;
    int descriptor; /* the library's own; -1 if the file may be read only through the library */
    const char *name;
};

struct chunk_map {
    uint64_t across; /* chunks side by side; they are numbered row by row */
    uint64_t count;  /* up to the first that was never written */
    uint64_t chunk_bytes, largest_stored;
    struct chunk_place *places; /* NULL if only the library can find the chunks */
};

/* `array` has the chunk's shape as its block, and gets its unwritten rows set. Refuses a dataset
 * that lacks a chunk anywhere but at its end. */
bool chunk_map_build(struct chunk_map *map, const struct dataset_ids *ids, struct array *array,
                     struct error *error);
void chunk_map_free(struct chunk_map *map);

/* The first trace and sample of a chunk. */
void chunk_origin(const struct chunk_map *map, const struct array *array, uint64_t chunk,
                  hsize_t origin[2]);
/* Reads a chunk as it is stored, which takes up to `largest_stored` bytes. Thread-safe. */
bool chunk_fetch(const struct chunk_map *map, const struct dataset_ids *ids,
                 const struct array *array, uint64_t chunk, void *data, struct chunk_place *place,
                 struct error *error);
