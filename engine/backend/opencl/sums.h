/* How the OpenCL back end lays out its sums. For its own files only. */
#pragma once

#include <pthread.h>

#include "backend/opencl/backend.h"
#include "backend/opencl/launch.h"
#include "base/memory.h"
#include "opencl/layout.h"

#define RUN_STRIPS 256 /* in one launch of the finish */

#define QUERY_ROW_BYTES (CLASSES * sizeof(double))
#define TABLES_QUERY_ROWS (QUERY_COUNTS + MAX_MODEL_TABLES * QUERY_TABLE_ROWS)
#define MATRIX_QUERY_BYTES ((QUERY_MATRIX + CLASSES) * QUERY_ROW_BYTES)

/* Tiles on their way to a device. One stage fills while the other is copied and summed. */
struct stage {
    struct pinned_pair memory;
    size_t used;
    struct staged_tile *tiles;
    uint64_t *first_traces; /* of each tile's slice */
    size_t tile_count;
    unsigned writers; /* threads that are copying into it */
    struct pending pending;
};

/* One device's part of the sums. With d devices, strip s of the panel is its strip s / d. */
struct share {
    struct opencl_sums *sums;
    struct device *device;
    struct launcher launcher;
    size_t most_strips;
    bool *started; /* for each strip: some tile has been launched */

    /* Table t of strip s is number s * table_count + t, and each bank holds bank_tables of them:
     * whole strips, if it has room for one. */
    cl_mem *banks;
    size_t bank_count, bank_tables;
    cl_mem centres, partials, moments;
    cl_mem terms, query, peaks, best, curve; /* for the finish */

    pthread_mutex_t lock;
    pthread_cond_t written;
    struct stage stages[2], *filling;
    size_t stage_bytes, stage_tiles;
    bool has_centres, broken;
    struct error failure; /* once broken */
};

struct opencl_sums {
    struct sums base;
    struct share *shares;
    size_t share_count;
    bool finishes_on_device;
    uint64_t traces;
    struct buffer scratch; /* MOMENT_COUNT words for each slot of a share */
};

extern const struct backend_ops opencl_sums_ops;

/* For a back end whose devices have their programs, tested or not. */
struct sums *opencl_sums_create(struct opencl_backend *backend, const struct sums_shape *shape,
                                struct error *error);

/* Of one tile's moments, before they are folded into its strip's. */
static inline size_t partial_bytes(enum lane_type type)
{
    return (size_t)TILE_PARTS * MOMENT_COUNT * lane_count(type) * sizeof(uint64_t);
}

static inline size_t panel_strip(const struct share *share, size_t own_strip)
{
    return own_strip * share->sums->share_count + (size_t)(share - share->sums->shares);
}

/* How many of the panel's strips before `end` are the share's. */
static inline size_t strips_before(const struct share *share, size_t end)
{
    return (end + share->sums->share_count - 1 - panel_strip(share, 0)) / share->sums->share_count;
}

static inline size_t share_strip_count(const struct share *share)
{
    return strips_before(share, sums_strip_count(&share->sums->base));
}

static inline bool blame_share(const struct share *share, struct error *error)
{
    return opencl_blame((struct opencl_backend *)share->sums->base.backend, share->device, error);
}

/* staging.c */
/* The room that a stage needs for one tile with an index of its own. */
size_t staged_tile_bytes(const struct sums_shape *shape);
bool stage_tile(struct share *share, size_t own_strip, const void *tile,
                const struct slice_index *slice, struct error *error);
/* Sends off what has been staged. No thread may be adding tiles. */
bool stage_submit(struct share *share, struct error *error);

/* finish.c */
bool finish_send_terms(struct share *share, struct error *error);
bool opencl_find_peaks(struct sums *sums, const struct class_query *queries, size_t count,
                       struct error *error);
bool opencl_trace_guesses(struct sums *sums, const struct class_query *queries, size_t count,
                          struct error *error);
