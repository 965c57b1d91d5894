#include "pass/sweep.h"

#include <stdlib.h>

struct worker {
    struct index_scratch index;
    struct load_scratch load;
    struct buffer section_tiles;
};

struct sweep {
    struct sweep_setup setup;
    struct worker *workers;
    struct buffer batch_tiles;
    struct tile_block batch; /* with tiles only if the plan has no sections */

    bool reports;
    uint64_t next_trace;
    uint64_t *kept; /* by the input, in each slice of the batch */
    uint64_t input_traces;
    const char *stage;
    uint64_t stage_samples;
    atomic_uint_least64_t values_done;
};

static bool prepare_selections(const struct sweep_setup *setup, struct error *error)
{
    const struct plan *plan = setup->plan;
    for (size_t i = 0; i < setup->roster->selection_count; i++) {
        struct selection *selection = &setup->roster->selections[i];
        struct sums_shape shape = plan_sums_shape(plan, selection);
        selection->sums = setup->backend->ops->create(setup->backend, &shape, error);
        if (!selection->sums ||
            !selection_reserve_slices(selection, plan->batch_rows / plan->slice_rows, error))
            return false;
    }
    return true;
}

struct sweep *sweep_create(const struct sweep_setup *setup, struct error *error)
{
    struct sweep *sweep = allocate(1, sizeof *sweep, error);
    if (!sweep)
        return NULL;
    const struct plan *plan = setup->plan;
    const size_t size = lane_size(plan->encoding.type);
    const unsigned threads = pool_size(setup->backend->pool);
    sweep->setup = *setup;
    sweep->workers = allocate(threads, sizeof *sweep->workers, error);
    sweep->kept = allocate(plan->batch_rows / plan->slice_rows, sizeof *sweep->kept, error);
    bool ok = sweep->workers && sweep->kept && prepare_selections(setup, error);
    for (unsigned i = 0; ok && i < threads; i++) {
        struct worker *worker = &sweep->workers[i];
        worker->load.read = &worker->index.read;
        ok = buffer_reserve(&worker->section_tiles, plan->slice_rows * plan->section_samples * size,
                            error);
    }
    if (ok && !plan->section_samples)
        ok = buffer_reserve(&sweep->batch_tiles, plan->batch_rows * plan->panel_samples * size,
                            error);
    if (ok)
        return sweep;
    sweep_destroy(sweep);
    return NULL;
}

void sweep_destroy(struct sweep *sweep)
{
    if (!sweep)
        return;
    for (unsigned i = 0; sweep->workers && i < pool_size(sweep->setup.backend->pool); i++) {
        struct worker *worker = &sweep->workers[i];
        read_scratch_free(&worker->index.read);
        buffer_free(&worker->index.bytes);
        buffer_free(&worker->load.piece);
        buffer_free(&worker->section_tiles);
    }
    buffer_free(&sweep->batch_tiles);
    free(sweep->kept);
    free(sweep->workers);
    free(sweep);
}

void sweep_announce(struct sweep *sweep, const char *stage, uint64_t samples, uint64_t done)
{
    sweep->stage = stage;
    sweep->stage_samples = samples;
    sweep->values_done = done * range_length(sweep->setup.plan->traces);
}

uint64_t sweep_input_traces(const struct sweep *sweep)
{
    return sweep->input_traces;
}

/* Progress counts in whole traces' worth of samples. Only the calling thread shows it. */
static void advance(struct sweep *sweep, unsigned worker, uint64_t values)
{
    uint64_t done = atomic_fetch_add(&sweep->values_done, values) + values;
    struct progress progress = {sweep->stage, "traces", done / sweep->stage_samples,
                                range_length(sweep->setup.plan->traces)};
    if (worker == 0)
        monitor_show(sweep->setup.monitor, progress);
}

static size_t slice_count(const struct sweep *sweep)
{
    return range_piece_count(sweep->batch.rows, sweep->setup.plan->slice_rows);
}

static struct range slice_rows(const struct sweep *sweep, size_t slice)
{
    return range_piece(sweep->batch.rows, sweep->setup.plan->slice_rows, slice);
}

static bool index_slice(void *context, size_t slice, unsigned worker, struct error *error)
{
    struct sweep *sweep = context;
    const struct sweep_setup *setup = &sweep->setup;
    struct index_scratch *scratch = &sweep->workers[worker].index;
    const struct range rows = slice_rows(sweep, slice);
    bool keep[TILE_MAX_ROWS];
    if (!trace_filter_apply(setup->filter, NULL, rows, keep, &scratch->read, error))
        return false;
    uint64_t kept = 0;
    for (size_t row = 0; row < range_length(rows); row++)
        kept += keep[row];
    sweep->kept[slice] = kept;

    for (size_t i = 0; i < setup->roster->selection_count; i++) {
        if (!selection_index_slice(&setup->roster->selections[i], slice, rows, keep, scratch,
                                   error))
            return false;
    }
    return true;
}

static bool wants_tile(const struct selection *selection, size_t slice, struct range samples)
{
    return selection->slices[slice].list.count > 0 &&
           !range_is_empty(range_overlap(selection->samples, samples));
}

static bool anyone_wants(const struct sweep *sweep, size_t slice, struct range samples)
{
    for (size_t i = 0; i < sweep->setup.roster->selection_count; i++) {
        if (wants_tile(&sweep->setup.roster->selections[i], slice, samples))
            return true;
    }
    return false;
}

static bool add_tile(struct sweep *sweep, size_t slice, struct range samples, const void *tile,
                     struct error *error)
{
    const struct plan *plan = sweep->setup.plan;
    for (size_t i = 0; i < sweep->setup.roster->selection_count; i++) {
        struct selection *selection = &sweep->setup.roster->selections[i];
        struct sums *sums = selection->sums;
        size_t strip = sums_slot(sums, samples.begin) / lane_count(plan->encoding.type);
        if (wants_tile(selection, slice, samples) &&
            !sums->ops->add_tile(sums, strip, (unsigned)(slice % plan->replicas), tile,
                                 &selection->slices[slice], error))
            return false;
    }
    return true;
}

static bool load_and_add_slice(struct sweep *sweep, size_t slice, struct range section,
                               struct worker *worker, struct error *error)
{
    const struct plan *plan = sweep->setup.plan;
    const size_t lanes = lane_count(plan->encoding.type);
    struct tile_block block = {worker->section_tiles.data, slice_rows(sweep, slice), section};
    for (size_t piece = 0; piece < block_piece_count(plan, &block); piece++) {
        if (!load_piece(sweep->setup.loader, &block, piece, &worker->load, error))
            return false;
    }
    for (size_t strip = 0; strip < range_piece_count(section, lanes); strip++) {
        if (!add_tile(sweep, slice, range_piece(section, lanes, strip),
                      block_tile(plan, &block, 0, strip), error))
            return false;
    }
    return true;
}

static uint64_t task_width(const struct plan *plan)
{
    return plan->section_samples ? plan->section_samples : lane_count(plan->encoding.type);
}

/* One replica of a section or, where the batch has been loaded whole, of a strip. */
static bool sum_columns(void *context, size_t task, unsigned worker, struct error *error)
{
    struct sweep *sweep = context;
    const struct plan *plan = sweep->setup.plan;
    const size_t index = task / plan->replicas;
    const struct range samples = range_piece(sweep->batch.samples, task_width(plan), index);
    for (size_t slice = task % plan->replicas; slice < slice_count(sweep);
         slice += plan->replicas) {
        bool ok = true;
        if (anyone_wants(sweep, slice, samples))
            ok = plan->section_samples
                     ? load_and_add_slice(sweep, slice, samples, &sweep->workers[worker], error)
                     : add_tile(sweep, slice, samples,
                                block_tile(plan, &sweep->batch, slice, index), error);
        if (!ok)
            return false;
        advance(sweep, worker, range_length(slice_rows(sweep, slice)) * range_length(samples));
    }
    return true;
}

static bool load_batch_piece(void *context, size_t piece, unsigned worker, struct error *error)
{
    struct sweep *sweep = context;
    return load_piece(sweep->setup.loader, &sweep->batch, piece, &sweep->workers[worker].load,
                      error);
}

/* Floats are summed as distances from a selection's first trace, so that no offset costs digits. */
static bool count_slice(struct sweep *sweep, struct selection *selection, size_t slice,
                        struct error *error)
{
    struct sums *sums = selection->sums;
    bool was_empty = selection->traces == 0;
    selection_count_slice(selection, slice, slice_rows(sweep, slice));
    if (!was_empty || selection->traces == 0 || !lane_is_float(sums->shape.type) ||
        range_is_empty(sums->panel))
        return true;
    struct array *traces = sweep->setup.loader->traces;
    const uint64_t first = selection->first_traces[0];
    return array_prepare(traces, (struct range){first, first + 1}, sweep->setup.backend->pool,
                         error) &&
           load_trace(sweep->setup.loader, first, sums->panel,
                      sums->centres + sums_slot(sums, sums->panel.begin), &sweep->workers[0].load,
                      error);
}

/* How many more traces the selection takes before its next report. */
static uint64_t traces_to_report(const struct sweep *sweep, const struct selection *selection)
{
    uint64_t point =
        sweep->reports ? roster_next_report(sweep->setup.roster, selection) : UINT64_MAX;
    return min_u64(point - selection->traces, MAX_TRACES + 1);
}

/* The end of the batch's rows, or of as many as bring the selection to its report. */
static uint64_t find_report_row(const struct sweep *sweep, const struct selection *selection)
{
    uint64_t wanted = traces_to_report(sweep, selection);
    for (size_t slice = 0; slice < slice_count(sweep); slice++) {
        const struct row_list *list = &selection->slices[slice].list;
        if (wanted <= list->count)
            return slice_rows(sweep, slice).begin + list->rows[wanted - 1] + 1;
        wanted -= list->count;
    }
    return sweep->batch.rows.end;
}

/* Indexes the batch, and cuts it at the first report point. Under a condition, where that lies is
 * known only afterwards. */
static bool index_batch(struct sweep *sweep, struct error *error)
{
    const struct roster *roster = sweep->setup.roster;
    struct range *rows = &sweep->batch.rows;
    for (size_t i = 0; i < roster->selection_count; i++) {
        uint64_t wanted = traces_to_report(sweep, &roster->selections[i]);
        bool conditional = sweep->setup.filter->where || roster->selections[i].where;
        rows->end =
            min_u64(rows->end, rows->begin + (conditional ? 4 * wanted + TILE_MAX_ROWS : wanted));
    }
    if (!pool_run(sweep->setup.backend->pool, slice_count(sweep), index_slice, sweep, error))
        return false;
    uint64_t end = rows->end;
    for (size_t i = 0; i < roster->selection_count; i++)
        end = min_u64(end, find_report_row(sweep, &roster->selections[i]));
    if (end == rows->end)
        return true;
    rows->end = end;
    return index_slice(sweep, slice_count(sweep) - 1, 0, error);
}

/* Takes the next rows before `end`, and does all that needs only their fields. */
static bool count_batch(struct sweep *sweep, uint64_t end, struct error *error)
{
    const struct sweep_setup *setup = &sweep->setup;
    sweep->batch.rows =
        range_piece((struct range){sweep->next_trace, end}, setup->plan->batch_rows, 0);
    if (!index_batch(sweep, error))
        return false;
    for (size_t slice = 0; slice < slice_count(sweep); slice++) {
        for (size_t i = 0; i < setup->roster->selection_count; i++) {
            if (!count_slice(sweep, &setup->roster->selections[i], slice, error))
                return false;
        }
        sweep->input_traces += sweep->kept[slice];
        if (!roster_observe(setup->roster, slice, slice_rows(sweep, slice), error))
            return false;
    }
    sweep->next_trace = sweep->batch.rows.end;
    return true;
}

static bool sum_batch(struct sweep *sweep, struct error *error)
{
    const struct plan *plan = sweep->setup.plan;
    struct pool *pool = sweep->setup.backend->pool;
    bool wanted = false;
    for (size_t slice = 0; slice < slice_count(sweep); slice++)
        wanted |= anyone_wants(sweep, slice, sweep->batch.samples);
    if (wanted && !array_prepare(sweep->setup.loader->traces, sweep->batch.rows, pool, error))
        return false;
    if (wanted && !plan->section_samples &&
        !pool_run(pool, block_piece_count(plan, &sweep->batch), load_batch_piece, sweep, error))
        return false;
    size_t tasks = range_piece_count(sweep->batch.samples, task_width(plan)) * plan->replicas;
    return pool_run(pool, tasks, sum_columns, sweep, error);
}

static bool took_traces(const struct sweep *sweep, const struct selection *selection)
{
    for (size_t slice = 0; slice < slice_count(sweep); slice++) {
        if (selection->slices[slice].list.count > 0)
            return true;
    }
    return false;
}

/* The end of the input needs none: the panel's finish is its report. */
static bool make_reports(struct sweep *sweep, struct error *error)
{
    struct roster *roster = sweep->setup.roster;
    if (!sweep->reports || sweep->batch.rows.end == sweep->setup.plan->traces.end)
        return true;
    for (size_t i = 0; i < roster->selection_count; i++) {
        struct selection *selection = &roster->selections[i];
        if (took_traces(sweep, selection) && !roster_report(roster, selection, error))
            return false;
    }
    return true;
}

bool sweep_begin_panel(struct sweep *sweep, struct range panel, uint64_t first_trace, bool reports,
                       struct error *error)
{
    const uint64_t begin = sweep->setup.plan->traces.begin;
    sweep->batch = (struct tile_block){.tiles = sweep->batch_tiles.data, .samples = panel};
    sweep->reports = false;
    sweep->input_traces = 0;
    sweep->next_trace = begin;
    bool ok = roster_open_panel(sweep->setup.roster, panel, error);
    while (ok && sweep->next_trace < first_trace)
        ok = monitor_check(sweep->setup.monitor, error) && count_batch(sweep, first_trace, error);
    sweep->values_done += (first_trace - begin) * range_length(panel);
    sweep->reports = reports;
    return ok;
}

uint64_t sweep_next_trace(const struct sweep *sweep)
{
    return sweep->next_trace;
}

bool sweep_batch(struct sweep *sweep, struct error *error)
{
    return count_batch(sweep, sweep->setup.plan->traces.end, error) && sum_batch(sweep, error) &&
           make_reports(sweep, error);
}
