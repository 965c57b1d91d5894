/* The CPU back end's answers to queries, strip by strip. */
#include <math.h>
#include <stdlib.h>

#include "backend/cpu_sums.h"

struct finish {
    const struct cpu_sums *sums;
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

/* False if no sample of the strip can have an r. */
static bool fill_lane_terms(const struct sums *sums, struct range samples, struct lane_terms *terms)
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

/* Sums that may not fit a double are centred here, in integers, and the shift is then spent. */
static void centre_wide_sums(const struct strip_sums *strip, enum lane_type type,
                             const struct class_query *query, struct lane_terms *terms,
                             double *centred)
{
    const size_t lanes = lane_count(type);
    const void *cells = table_cells(strip, type, query->table);
    for (size_t v = 0; v < CLASSES; v++) {
        for (size_t lane = 0, i = v * lanes; lane < lanes; lane++, i++) {
            int128 sum = type == LANE_I32
                             ? ((const int64_t *)cells)[i]
                             : (int64_t)strip->carries[query->table * cells_per_table(type) + i] *
                                       CARRY_UNIT +
                                   ((const int32_t *)cells)[i];
            sum -= (int64_t)query->model->counts[v] * (int64_t)terms->shift[lane];
            centred[i] = sum == (int64_t)sum ? (double)(int64_t)sum : (double)sum;
        }
    }
    for (size_t lane = 0; lane < lanes; lane++)
        terms->shift[lane] = 0;
}

/* Gets one strip's table ready for the kernels; false if the query has no use for it. */
static bool prepare(const struct finish *finish, size_t index, const struct class_query *query,
                    unsigned worker, struct class_cells *cells, struct lane_terms *terms)
{
    const struct sums *base = &finish->sums->base;
    const struct strip_sums *strip = &finish->sums->strips[index];
    const enum lane_type type = base->shape.type;
    struct range samples = range_overlap(sums_strip(base, index), query->window);
    if (range_is_empty(samples) || !fill_lane_terms(base, samples, terms))
        return false;

    *cells = (struct class_cells){.lanes = lane_count(type)};
    if (lane_is_float(type)) {
        cells->reals = table_cells(strip, type, query->table);
    } else if (type == LANE_I16 && !strip->carried) {
        cells->integers = table_cells(strip, type, query->table);
    } else {
        double *centred = (double *)finish->wide.data + worker * cells_per_table(type);
        centre_wide_sums(strip, type, query, terms, centred);
        cells->reals = centred;
    }
    return true;
}

/* Tasks go through the tables in the order in which they lie in memory. */
static bool search_table(void *context, size_t task, unsigned worker, struct error *error)
{
    (void)error;
    const struct finish *finish = context;
    const size_t i = task % finish->count;
    struct class_cells cells;
    struct lane_terms terms;
    if (prepare(finish, task / finish->count, &finish->queries[i], worker, &cells, &terms))
        finish->sums->kernels->find_peaks(&cells, &terms, finish->queries[i].model,
                                          &finish->peaks[worker * finish->count + i]);
    return true;
}

static bool trace_table(void *context, size_t task, unsigned worker, struct error *error)
{
    (void)error;
    const struct finish *finish = context;
    const struct class_query *query = &finish->queries[task % finish->count];
    struct class_cells cells;
    struct lane_terms terms;
    if (!prepare(finish, task / finish->count, query, worker, &cells, &terms))
        return true;
    double weighted[MAX_LANES];
    finish->sums->kernels->weigh_classes(&cells, terms.shift, query->model->counts,
                                         query->predictions, weighted);
    for (size_t lane = 0; lane < cells.lanes; lane++) {
        double r = correlation_of(weighted[lane], query->model, query->guess, &terms, lane);
        if (!isnan(r))
            query->curve[terms.first_sample + lane - finish->sums->base.panel.begin] = r;
    }
    return true;
}

static bool run_finish(struct finish *finish, pool_task *task, struct error *error)
{
    const struct cpu_sums *sums = finish->sums;
    size_t wide_cells = pool_size(sums->pool) * cells_per_table(sums->base.shape.type);
    bool ok =
        buffer_reserve(&finish->wide, wide_cells * sizeof(double), error) &&
        pool_run(sums->pool, sums_strip_count(&sums->base) * finish->count, task, finish, error);
    buffer_free(&finish->wide);
    return ok;
}

bool cpu_find_peaks(struct sums *sums, const struct class_query *queries, size_t count,
                    struct error *error)
{
    struct finish finish = {.sums = (struct cpu_sums *)sums, .queries = queries, .count = count};
    const size_t copies = pool_size(finish.sums->pool) * count;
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

bool cpu_trace_guesses(struct sums *sums, const struct class_query *queries, size_t count,
                       struct error *error)
{
    struct finish finish = {.sums = (struct cpu_sums *)sums, .queries = queries, .count = count};
    return run_finish(&finish, trace_table, error);
}
