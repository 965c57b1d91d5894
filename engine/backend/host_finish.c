#include "backend/host_finish.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

struct finish {
    struct sums *sums;
    const struct class_query *queries;
    size_t count;
    struct peaks *peaks; /* `count` for each worker */
    struct buffer wide;  /* `most_tables` tables of doubles for each worker */
    size_t most_tables;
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

/* Sums that may not fit a double are centred here, in integers. A centred sum is at most
 * n / 4 * 2^32 + n, which fits. Unused lanes may wrap. */
static void centre_wide_sums(const double *counts, size_t lanes, const double *shift, void *cells)
{
    union {
        uint64_t sum;
        double centred;
    } *cell = cells;
    for (size_t v = 0; v < CLASSES; v++) {
        for (size_t lane = 0; lane < lanes; lane++, cell++) {
            int64_t expected = (int64_t)counts[v] * (int64_t)shift[lane];
            cell->centred = (double)(int64_t)(cell->sum - (uint64_t)expected);
        }
    }
}

/* Gets a task's tables ready for the kernels; with no lanes if the query has no use for it. Tasks
 * go through the tables in the order in which they lie in memory. */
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

    bool centred = false; /* a strip lends all of its tables or none */
    for (size_t i = 0; i < query->model->table_count; i++) {
        cells[i] = (struct class_cells){.lanes = lane_count(type)};
        if (sums->ops->lend_table &&
            sums->ops->lend_table(sums, strip, query->table + i, &cells[i]))
            continue;
        double *wide = (double *)finish->wide.data +
                       (worker * finish->most_tables + i) * cells_per_table(type);
        if (!sums->ops->export_table(sums, strip, query->table + i, wide, error))
            return false;
        centred = !lane_is_float(type);
        if (centred)
            centre_wide_sums(query->model->tables[i].counts, cells[i].lanes, terms->shift, wide);
        cells[i].reals = wide;
    }
    for (size_t lane = 0; centred && lane < cells->lanes; lane++)
        terms->shift[lane] = 0;
    return true;
}

/* One guess's r in each lane, by the direct sum. */
static void correlate_guess(const struct kernels *kernels, const struct class_cells *cells,
                            const struct lane_terms *terms, const struct model_terms *model,
                            size_t guess, const double *predictions, double r[MAX_LANES])
{
    kernels->weigh_classes(cells, terms->shift, model->tables->counts, predictions, r);
    for (size_t i = 1; i < model->table_count; i++) {
        double part[MAX_LANES];
        kernels->weigh_classes(&cells[i], terms->shift, model->tables[i].counts,
                               predictions + i * CLASSES, part);
        for (size_t lane = 0; lane < cells->lanes; lane++)
            r[lane] += part[lane];
    }
    for (size_t lane = 0; lane < cells->lanes; lane++)
        r[lane] = correlation_of(r[lane], model, guess, terms, lane);
}

static void search_matrix(const struct kernels *kernels, const struct class_cells *cells,
                          const struct lane_terms *terms, const struct model_terms *model,
                          struct peaks *peaks, struct lane_tops *tops)
{
    for (size_t guess = 0; guess < CLASSES; guess++) {
        double predictions[CLASSES];
        double r[MAX_LANES];
        for (size_t v = 0; v < CLASSES; v++)
            predictions[v] = model->matrix[v * CLASSES + guess];
        correlate_guess(kernels, cells, terms, model, guess, predictions, r);
        for (size_t lane = 0; lane < cells->lanes; lane++) {
            offer_peak(peaks, guess, model->either_sign ? fabs(r[lane]) : r[lane], r[lane],
                       terms->first_sample + lane);
            offer_top(tops, guess, lane, r[lane]);
        }
    }
}

static bool search_table(void *context, size_t task, unsigned worker, struct error *error)
{
    const struct finish *finish = context;
    const struct kernels *kernels = finish->sums->backend->kernels;
    const struct class_query *query = &finish->queries[task % finish->count];
    struct peaks *peaks = &finish->peaks[worker * finish->count + task % finish->count];
    struct class_cells cells[MAX_MODEL_TABLES];
    struct lane_terms terms;
    if (!prepare(finish, task, worker, cells, &terms, error))
        return false;
    _Alignas(64) strip_correlations all;
    struct lane_tops tops = {.all = query->keep ? all : NULL};
    if (cells->lanes && query->model->matrix)
        search_matrix(kernels, cells, &terms, query->model, peaks, &tops);
    else if (cells->lanes)
        kernels->find_peaks(cells, &terms, query->model, peaks, query->curve ? &tops : NULL);
    if (query->keep && cells->lanes)
        query->keep(query, terms.first_sample, all);
    for (size_t lane = 0; query->curve && lane < cells->lanes; lane++) {
        if (isnan(terms.scale[lane]))
            continue;
        const size_t place = terms.first_sample + lane - finish->sums->panel.begin;
        query->curve[place] = tops.first[lane];
        query->others[place] = tops.second[lane];
    }
    return true;
}

static bool trace_table(void *context, size_t task, unsigned worker, struct error *error)
{
    const struct finish *finish = context;
    const struct class_query *query = &finish->queries[task % finish->count];
    struct class_cells cells[MAX_MODEL_TABLES];
    struct lane_terms terms;
    if (!prepare(finish, task, worker, cells, &terms, error))
        return false;
    if (!cells->lanes)
        return true;
    double r[MAX_LANES];
    correlate_guess(finish->sums->backend->kernels, cells, &terms, query->model, query->guess,
                    query->predictions, r);
    for (size_t lane = 0; lane < cells->lanes; lane++) {
        if (!isnan(r[lane]))
            query_set_curve(query, terms.first_sample + lane - finish->sums->panel.begin, r[lane]);
    }
    return true;
}

static bool run_finish(struct finish *finish, pool_task *task, struct error *error)
{
    const struct sums *sums = finish->sums;
    struct pool *pool = sums->backend->pool;
    for (size_t i = 0; i < finish->count; i++)
        finish->most_tables = max_u64(finish->most_tables, finish->queries[i].model->table_count);
    size_t wide_cells = pool_size(pool) * finish->most_tables * cells_per_table(sums->shape.type);
    bool ok = buffer_reserve(&finish->wide, wide_cells * sizeof(double), error) &&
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
