/* Learning where a dataset's chunks lie in its file.
 *
 * The library's own calls for this are quadratic in 1.10, and in several versions they misplace
 * chunks behind a user block or along an unlimited second axis. So the dataset is opened once more,
 * through a file driver that notes what H5Dread_chunk asks for, in place of reading it. */
#pragma once

#include <stdint.h>

#include "traces/hdf5/library.h"

struct chunk_place {
    uint64_t address; /* from the start of the file */
    uint32_t size;    /* as stored */
    uint32_t skipped_filters;
};

struct probe {
    hid_t file, dataset;
};

/* `descriptor` is that of `file`. False where this way does not work. */
bool probe_open(struct probe *probe, hid_t file, int descriptor, const char *dataset);
/* False if the chunk that starts at `origin` is not stored. */
bool probe_chunk(const struct probe *probe, const hsize_t *origin, struct chunk_place *place);
void probe_close(struct probe *probe);
