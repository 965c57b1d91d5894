/* Reading rectangles out of a chunked dataset, outside the library. */
#pragma once

#include <stdatomic.h>

#include "traces/hdf5/chunk_map.h"
#include "traces/hdf5/filters.h"

struct chunks {
    struct chunk_map map;
    struct filters filters;
    uint32_t *checksums; /* NULL, or the CRC32C of each decoded chunk */
    atomic_bool *passed; /* with them: whether each has matched */
};

/* The most that chunks_read adds to its scratch. */
size_t chunks_scratch_bytes(const struct chunks *chunks);
/* As array_read, but leaves the values in the file's byte order. */
bool chunks_read(const struct chunks *chunks, const struct dataset_ids *ids,
                 const struct array *array, struct range rows, struct range columns, void *out,
                 struct read_scratch *scratch, struct error *error);
