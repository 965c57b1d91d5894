/* A back end owns the sums of a panel, takes tiles into them, and turns them into correlations.
 *
 * Samples are cut into strips, one tile wide, at the multiples of the lane count. Traces are cut
 * into slices, one tile high. */
#pragma once

#include <math.h>

#include "backend/columns.h"
#include "base/pool.h"
#include "base/range.h"
#include "kernels.h"

/* Which rows of a slice take part, and their order for each class table. */
struct slice_index {
    uint64_t first_trace; /* tells the slices of a panel apart */
    struct row_list list;
    struct class_order *orders;
};

struct sums_shape {
    enum lane_type type;
    uint64_t traces;      /* at most */
    uint64_t most_strips; /* in a panel */
    uint64_t slice_rows;  /* at most */
    unsigned replicas;    /* so many threads may add to one strip at once, each to its own copy */
    size_t table_count;
    const struct range *table_samples; /* where each class table is wanted */
    bool holds_powers; /* its only table is a power table, wanted everywhere; not for LANE_I32 */
};

/* What sums take of the host's memory, and how wide a panel the back end can hold. */
struct sums_cost {
    uint64_t fixed_bytes, bytes_per_sample, most_samples;
};

/* Each back end embeds this first in its own. */
struct sums {
    const struct backend_ops *ops;
    struct backend *backend;
    struct sums_shape shape;
    struct range panel;
    double *centres;                  /* for floats, one per lane of each strip */
    struct column_summary *summaries; /* likewise; valid once the panel is closed */
};

typedef double strip_correlations[CLASSES][MAX_LANES];

/* One key byte's question to a closed panel. */
struct class_query {
    size_t table; /* the first of the model's, which follow one another */
    struct range window;
    const struct model_terms *model;
    struct peaks *peaks;       /* for find_peaks: updated */
    size_t guess;              /* for trace_guesses, as is the next */
    const double *predictions; /* M[v ^ guess], for one table after another */
    /* For each sample of the panel, written where r is defined. find_peaks leaves a lane's tops in
     * them, unless they are NULL. trace_guesses turns those into the guess's r, and the largest |r|
     * of the other guesses. */
    double *curve, *others;
    /* Optional, and find_peaks may ignore it: any thread shows it a strip's r for every guess. */
    void (*keep)(const struct class_query *query, uint64_t first_sample, strip_correlations r);
    void *keeper;
};

static inline void query_set_curve(const struct class_query *query, size_t place, double r)
{
    const double rounding = 1e-12; /* between the transforms and the direct sum */
    if (fabs(r) < query->curve[place] - rounding)
        query->others[place] = query->curve[place];
    query->curve[place] = r;
}

struct backend {
    const struct backend_ops *ops;
    const char *name;
    const struct kernels *kernels; /* for whatever the host does */
    struct pool *pool;             /* must be set before any sums are created */
    bool joins_replicas;           /* adds all to one copy, in the order in which tiles come */
};

struct backend_ops {
    /* The shape's most_strips is not known yet. */
    struct sums_cost (*cost)(const struct backend *backend, const struct sums_shape *shape);
    struct sums *(*create)(struct backend *backend, const struct sums_shape *shape,
                           struct error *error);
    void (*destroy)(struct sums *sums);

    /* Empties the sums for sums->panel. */
    bool (*open_panel)(struct sums *sums, struct error *error);
    /* Called from many threads, but by one at a time for a strip's replica, in slice order.
     * `strip` counts from the panel's first. */
    bool (*add_tile)(struct sums *sums, size_t strip, unsigned replica, const void *tile,
                     const struct slice_index *slice, struct error *error);
    /* Waits for the tiles, joins the replicas and fills in the summaries. More tiles may follow,
     * and then another close. */
    bool (*close_panel)(struct sums *sums, uint64_t traces, struct error *error);

    /* Copy out a closed panel's sums, in one form for every back end: a strip's lanes, and CLASSES
     * rows of them as int64_t, or as double for floats. Any thread may ask. */
    bool (*export_columns)(struct sums *sums, size_t strip, union column_sums *columns,
                           struct error *error);
    bool (*export_table)(struct sums *sums, size_t strip, size_t table, void *cells,
                         struct error *error);
    /* The reverse, into a panel that has just been opened, from one thread. A strip's columns come
     * first, and then each table that is wanted there. */
    bool (*import_columns)(struct sums *sums, size_t strip, const union column_sums *columns,
                           struct error *error);
    bool (*import_table)(struct sums *sums, size_t strip, size_t table, const void *cells,
                         struct error *error);
    /* Optional. Points to a table that the CPU's kernels can read where it lies, or is false. */
    bool (*lend_table)(const struct sums *sums, size_t strip, size_t table,
                       struct class_cells *cells);

    bool (*find_peaks)(struct sums *sums, const struct class_query *queries, size_t count,
                       struct error *error);
    bool (*trace_guesses)(struct sums *sums, const struct class_query *queries, size_t count,
                          struct error *error);
};

static inline size_t cells_per_table(enum lane_type type)
{
    return CLASSES * lane_count(type);
}

static inline bool sums_want_table(const struct sums *sums, size_t table, struct range samples)
{
    return !range_is_empty(range_overlap(sums->shape.table_samples[table], samples));
}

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

/* For a back end's `create`. Its `destroy` frees the centres and summaries, even if this fails. */
bool sums_init(struct sums *sums, struct backend *backend, const struct sums_shape *shape,
               struct error *error);

/* A counting sort, which keeps each class in row order. Row r's class is classes[r * stride]. */
void sort_by_class(const struct row_list *list, const uint8_t *classes, size_t stride,
                   struct class_order *order);

void peaks_reset(struct peaks *peaks);
