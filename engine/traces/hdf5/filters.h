/* Undoing HDF5's common filters outside the library: deflate, LZF, shuffle and Fletcher-32. */
#pragma once

#include "traces/array.h"
#include "traces/hdf5/library.h"

#define FLETCHER_BYTES 4

struct filters {
    bool need_library; /* then the rest is unused */
    unsigned count;
    H5Z_filter_t in_order_of_writing[4];
    size_t value_size;
};

/* Gives the library h5py's LZF, for the datasets that it reads itself. */
void filters_teach_library(void);

/* Refuses a filter that the library lacks too. `creation` is the dataset's property list. */
bool filters_learn(struct filters *filters, hid_t creation, const struct array *array,
                   struct error *error);

struct stored_chunk {
    void *data, *spare; /* both get overwritten */
    size_t size;        /* of what is in `data` */
    uint32_t skipped_filters;
};

/* Returns the `size` decoded bytes, which are in one of the chunk's buffers. Each of those must
 * hold size + FLETCHER_BYTES, and the stored chunk. For a damaged chunk, NULL and the cause. */
const void *filters_undo(const struct filters *filters, struct stored_chunk chunk, size_t size,
                         const char **cause);
