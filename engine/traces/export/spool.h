/* Appending arrays to a file: threads render and deflate parcels side by side, and then take their
 * places in the file in order. */
#pragma once

#include "traces/export/slab.h"

#define SPOOL_PARCEL_BYTES (512 * KIB) /* of the first array, at value_bytes each */

/* How the arrays become bytes. */
struct rendering {
    /* Writes at most value_bytes for each value, those of the further arrays included where the
     * parcel starts a row. Returns the size. `memo` is the thread's own, and starts as zeros. */
    size_t (*render)(const struct slab *slab, struct parcel parcel, char *bytes, void *memo);
    size_t value_bytes, memo_bytes;
};

/* The checksum starts at 0. */
struct spool {
    const struct new_file *file;
    uint64_t offset; /* the end so far */
    bool checksummed, deflated;
    uint32_t checksum;
};

bool spool_bytes(struct spool *spool, const void *bytes, size_t size, struct error *error);
/* Without a rendering there is one array, whose values go as they are. */
bool spool_arrays(struct spool *spool, struct exporter *exporter, const struct outgoing *arrays,
                  size_t count, const struct rendering *rendering, struct error *error);
/* Ends a deflated stream. */
bool spool_finish(struct spool *spool, struct error *error);
