/* A back end owns the sums of a panel, takes tiles into them, and turns them into correlations.
 *
 * Samples are cut into strips, one tile wide, at the multiples of the lane count. Traces are cut
 * into slices, one tile high. */
#pragma once

#include "backend/columns.h"
#include "base/pool.h"
#include "base/range.h"
#include "correlation.h"

/* Which rows of a slice take part, and their order for each class table. */
struct slice_index {
    struct row_list list;
    struct class_order *orders;
};

struct sums_shape {
    enum lane_type type;
    uint64_t traces;      /* at most */
    uint64_t most_strips; /* in a panel */
    unsigned replicas;    /* so many threads may add to one strip at once, each to its own copy */
    size_t table_count;
    const struct range *table_samples; /* where each class table is wanted */
};

/* Each back end embeds this first in its own. */
struct sums {
    const struct backend_ops *ops;
    struct sums_shape shape;
    struct range panel;
    double *centres;                  /* for floats, one per lane of each strip */
    struct column_summary *summaries; /* likewise; valid once the panel is closed */
};

/* One key byte's question to a closed panel. */
struct class_query {
    size_t table;
    struct range window;
    const struct model_terms *model;
    struct peaks *peaks;       /* for find_peaks: updated */
    size_t guess;              /* for trace_guesses, as are the next two */
    const double *predictions; /* M[v ^ guess] */
    double *curve;             /* r for each sample of the panel; written where it is defined */
};

struct backend {
    const struct backend_ops *ops;
    const char *name;
    struct pool *pool;
};

struct backend_ops {
    uint64_t (*bytes_per_sample)(const struct sums_shape *shape);
    struct sums *(*create)(struct backend *backend, const struct sums_shape *shape,
                           struct error *error);
    void (*destroy)(struct sums *sums);

    /* Empties the sums for sums->panel. */
    bool (*open_panel)(struct sums *sums, struct error *error);
    /* Called from many threads, but by one at a time for a strip's replica, in slice order.
     * `strip` counts from the panel's first. */
    bool (*add_tile)(struct sums *sums, size_t strip, unsigned replica, const void *tile,
                     const struct slice_index *slice, struct error *error);
    /* Waits for the tiles, joins the replicas and fills in the summaries. */
    bool (*close_panel)(struct sums *sums, uint64_t traces, struct error *error);

    bool (*find_peaks)(struct sums *sums, const struct class_query *queries, size_t count,
                       struct error *error);
    bool (*trace_guesses)(struct sums *sums, const struct class_query *queries, size_t count,
                          struct error *error);
};

static inline size_t sums_strip_count(const struct sums *sums)
{
    return range_piece_count(sums->panel, lane_count(sums->shape.type));
}

static inline struct range sums_strip(const struct sums *sums, size_t strip)
{
    return range_piece(sums->panel, lane_count(sums->shape.type), strip);
}

/* Where a sample of the panel stands in `centres` and `summaries`. */
static inline size_t sums_slot(const struct sums *sums, uint64_t sample)
{
    return sample - round_down(sums->panel.begin, lane_count(sums->shape.type));
}

static inline const struct column_summary *sums_summary(const struct sums *sums, uint64_t sample)
{
    return &sums->summaries[sums_slot(sums, sample)];
}

void peaks_reset(struct peaks *peaks);
