/* Passing arrays to a writer slab by slab, reading the next while it writes, in bounded memory. */
#pragma once

#include "traces/export/slab.h"

#define MAX_WRITING_THREADS 32

struct slab_sink {
    /* Called in order, for slabs that have at least one row. */
    bool (*write)(void *context, const struct slab *slab, struct pool *pool, struct error *error);
    void *context;
    size_t bytes, thread_bytes; /* that it takes in all, and for each thread of the pool */
};

/* Sets exporter->rows. */
bool count_selected_rows(struct exporter *exporter, struct error *error);

/* The arrays go side by side. Only the first may be too long to hold a row of. */
bool stream_arrays(struct exporter *exporter, const struct outgoing *arrays, size_t count,
                   const struct slab_sink *sink, struct error *error);
