/* An HDF5 dataset as an array. Chunks are read, checked and inflated outside the library, whose one
 * lock would otherwise make the threads take turns. */
#pragma once

#include "traces/array.h"
#include "traces/hdf5/library.h"

struct dataset_options {
    /* Read only this many rows, where the dataset may hold more; RANGE_OPEN for all. */
    uint64_t rows;
    /* NULL, or the CRC32C of each whole decoded chunk, padding included, in row-major order of the
     * chunks. They are copied, and every read checks them. */
    const uint32_t *chunk_checksums;
    const char *member;  /* of a dataset of records; otherwise NULL */
    bool allow_external; /* links to other files, external storage and virtual datasets */
};

/* Opens the one- or two-dimensional numeric dataset `name`. The array keeps its own reference to
 * `file`, which was opened from `path`. `options` may be NULL. The file's driver must give a
 * descriptor as its handle, as the default one does, or else none: then the library reads. */
struct array *dataset_open(hid_t file, const char *path, const char *name,
                           const struct dataset_options *options, struct error *error);
