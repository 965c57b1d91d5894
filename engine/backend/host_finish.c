#include "backend/host_finish.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

struct finish {
    struct sums *sums;
    const struct class_query *queries;
    size_t count;
    struct peaks *peaks; /* `count` for each worker */
    struct buffer wide;  /* a table of doubles for each worker */
};

void peaks_reset(struct peaks *peaks)
{
    *peaks = (struct peaks){0};
    for (size_t guess = 0; guess < CLASSES; guess++)
        peaks->score[guess] = -INFINITY;
}

bool fill_lane_terms(const struct sums *sums, struct range samples, struct lane_terms *terms)
{
    const size_t lanes = lane_count(sums->shape.type);
    bool any = false;
    terms->first_sample = round_down(samples.begin, lanes);
    for (size_t lane = 0; lane < lanes; lane++) {
        uint64_t sample = terms->first_sample + lane;
        const struct column_summary *column = sums_summary(sums, sample);
        bool usable = range_contains(samples, sample) && column->state == COLUMN_VARIES;
        terms->shift[lane] = usable ? column->shift : 0;
        terms->residual[lane] = usable ? column->residual : 0;
        terms->scale[lane] = usable ? 1 / sqrt(column->spread) : NAN;
        any |= usable;
    }
    return any;
}

/* Sums that may not fit a double are centred here, in integers, and the shift is then spent. A
 * centred sum is at most n / 4 * 2^32 + n, which fits. Unused lanes may wrap. */
static void centre_wide_sums(const double *counts, size_t lanes, struct lane_terms *terms,
                             void *cells)
{
    union {
        uint64_t sum;
        double centred;
    } *cell = cells;
    for (size_t v = 0; v < CLASSES; v++) {
        for (size_t lane = 0; lane < lanes; lane++, cell++) {
            int64_t expected = (int64_t)counts[v] * (int64_t)terms->shift[lane];
            cell->centred = (double)(int64_t)(cell->sum - (uint64_t)expected);
        }
    }
    for (size_t lane = 0; lane < lanes; lane++)
        terms->shift[lane] = 0;
}

/* Gets a task's table ready for the kernels; with no lanes if the query has no use for it. Tasks go
 * through the tables in the order in which they lie in memory. */
static bool prepare(const struct finish *finish, size_t task, unsigned worker,
                    struct class_cells *cells, struct lane_terms *terms, struct error *error)
{
    struct sums *sums = finish->sums;
    const struct class_query *query = &finish->queries[task % finish->count];
    const size_t strip = task / finish->count;
    const enum lane_type type = sums->shape.type;
    struct range samples = range_overlap(sums_strip(sums, strip), query->window);
    *cells = (struct class_cells){0};
    if (range_is_empty(samples) || !fill_lane_terms(sums, samples, terms))
        return true;

    cells->lanes = lane_count(type);
    if (sums->ops->lend_table && sums->ops->lend_table(sums, strip, query->table, cells))
        return true;
    double *wide = (double *)finish->wide.data + worker * cells_per_table(type);
    if (!sums->ops->export_table(sums, strip, query->table, wide, error))
        return false;
    if (!lane_is_float(type))
        centre_wide_sums(query->model->counts, cells->lanes, terms, wide);
    cells->reals = wide;
    return true;
}

static bool search_table(void *context, size_t task, unsigned worker, struct error *error)
{
    const struct finish *finish = context;
    const size_t i = task % finish->count;
    struct class_cells cells;
    struct lane_terms terms;
    if (!prepare(finish, task, worker, &cells, &terms, error))
        return false;
    if (cells.lanes)
        finish->sums->backend->kernels->find_peaks(&cells, &terms, finish->queries[i].model,
                                          &finish->peaks[worker * finish->count + i]);
    return true;
}

static bool trace_table(void *context, size_t task, unsigned worker, struct error *error)
{
    const struct finish *finish = context;
    const struct class_query *query = &finish->queries[task % finish->count];
    struct class_cells cells;
    struct lane_terms terms;
    if (!prepare(finish, task, worker, &cells, &terms, error))
        return false;
    if (!cells.lanes)
        return true;
    double weighted[MAX_LANES];
    finish->sums->backend->kernels->weigh_classes(&cells, terms.shift, query->model->counts,
                                         query->predictions, weighted);
    for (size_t lane = 0; lane < cells.lanes; lane++) {
        double r = correlation_of(weighted[lane], query->model, query->guess, &terms, lane);
        if (!isnan(r))
            query->curve[terms.first_sample + lane - finish->sums->panel.begin] = r;
    }
    return true;
}

static bool run_finish(struct finish *finish, pool_task *task, struct error *error)
{
    const struct sums *sums = finish->sums;
    struct pool *pool = sums->backend->pool;
    size_t wide_cells = pool_size(pool) * cells_per_table(sums->shape.type);
    bool ok =
        buffer_reserve(&finish->wide, wide_cells * sizeof(double), error) &&
        pool_run(pool, sums_strip_count(sums) * finish->count, task, finish, error);
    buffer_free(&finish->wide);
    return ok;
}

bool host_find_peaks(struct sums *sums, const struct class_query *queries, size_t count,
                    struct error *error)
{
    struct finish finish = {.sums = sums, .queries = queries, .count = count};
    const size_t copies = pool_size(sums->backend->pool) * count;
    finish.peaks = allocate(copies, sizeof *finish.peaks, error);
    if (!finish.peaks)
        return false;
    for (size_t i = 0; i < copies; i++)
        finish.peaks[i] = *queries[i % count].peaks;
    bool ok = run_finish(&finish, search_table, error);
    for (size_t i = 0; ok && i < copies; i++) {
        const struct peaks *found = &finish.peaks[i];
        for (size_t guess = 0; guess < CLASSES; guess++)
            offer_peak(queries[i % count].peaks, guess, found->score[guess], found->r[guess],
                       found->sample[guess]);
    }
    free(finish.peaks);
    return ok;
}

bool host_trace_guesses(struct sums *sums, const struct class_query *queries, size_t count,
                       struct error *error)
{
    struct finish finish = {.sums = sums, .queries = queries, .count = count};
    return run_finish(&finish, trace_table, error);
}
