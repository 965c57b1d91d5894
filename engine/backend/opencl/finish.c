/* Answers to queries, on the devices where they all have fp64. Only peaks and curves come back. */
#include <math.h>
#include <string.h>

#include "backend/host_finish.h"
#include "backend/opencl/sums.h"

/* One query as one device sees it. */
struct search {
    struct share *share;
    const struct class_query *query;
    struct range samples; /* of the panel */
    struct range strips;  /* the share's own */
    struct pending pending;
};

bool finish_send_terms(struct share *share, struct error *error)
{
    const struct sums *sums = &share->sums->base;
    const size_t row = lane_count(sums->shape.type) * sizeof(double);
    char *out = share->sums->scratch.data;
    for (size_t i = 0; i < share_strip_count(share); i++, out += TERM_COUNT * row) {
        struct lane_terms terms;
        fill_lane_terms(sums, sums_strip(sums, panel_strip(share, i)), &terms);
        memcpy(out + TERM_SHIFT * row, terms.shift, row);
        memcpy(out + TERM_RESIDUAL * row, terms.residual, row);
        memcpy(out + TERM_SCALE * row, terms.scale, row);
    }
    return device_write(share->device, share->terms, 0, share_strip_count(share) * TERM_COUNT * row,
                        share->sums->scratch.data, error);
}

static size_t lanes_of(const struct share *share)
{
    return lane_count(share->sums->base.shape.type);
}

/* How many of the share's slots come before a sample. */
static size_t slots_before(const struct share *share, uint64_t sample)
{
    const size_t slot = sums_slot(&share->sums->base, sample);
    const size_t strips = strips_before(share, slot / lanes_of(share));
    const bool is_own = panel_strip(share, strips) == slot / lanes_of(share);
    return strips * lanes_of(share) + (is_own ? slot % lanes_of(share) : 0);
}

static uint64_t sample_at(const struct share *share, size_t slot)
{
    const size_t lanes = lanes_of(share);
    return round_down(share->sums->base.panel.begin, lanes) +
           panel_strip(share, slot / lanes) * lanes + slot % lanes;
}

/* With no `predictions`, for a search through all the guesses. */
static bool send_query(const struct search *search, const double *predictions, struct error *error)
{
    const struct share *share = search->share;
    const struct model_terms *model = search->query->model;
    double rows[TABLES_QUERY_ROWS][CLASSES];
    memcpy(rows[QUERY_SUM], model->sum, sizeof *rows);
    memcpy(rows[QUERY_SCALE], model->scale, sizeof *rows);
    for (size_t i = 0; i < model->table_count; i++) {
        memcpy(rows[QUERY_COUNTS + i * QUERY_TABLE_ROWS], model->tables[i].counts, sizeof *rows);
        memcpy(rows[QUERY_WEIGHTS + i * QUERY_TABLE_ROWS],
               predictions ? predictions + i * CLASSES : model->tables[i].spectrum, sizeof *rows);
    }
    const size_t size = (QUERY_COUNTS + model->table_count * QUERY_TABLE_ROWS) * sizeof *rows;
    return device_write(share->device, share->query, 0, size, rows, error) &&
           (predictions || !model->matrix ||
            device_write(share->device, share->query, size, CLASSES * sizeof *rows, model->matrix,
                         error));
}

/* Starts a launch with the parameters that finish.cl calls RUN but the last, and returns how many
 * strips from `first` on it can take: those whose table lies in the same bank. */
static size_t begin_run(const struct search *search, size_t first, struct launch *launch)
{
    const struct share *share = search->share;
    const size_t stride = share->sums->base.shape.table_count;
    const size_t number = first * stride + search->query->table;
    const size_t place = number % share->bank_tables;
    *launch = (struct launch){ARGUMENTS({.buffer = share->banks[number / share->bank_tables]},
                                        {.number = place}, {.number = stride}, {.number = first},
                                        {.buffer = share->terms}, {.buffer = share->query},
                                        {.number = share->sums->traces})};
    return min_u64(min_u64(search->strips.end - first, RUN_STRIPS),
                   divide_up(share->bank_tables - place, stride));
}

static void add_argument(struct launch *launch, cl_mem buffer, uint64_t number)
{
    launch->arguments[launch->argument_count++] = (struct argument){buffer, number};
}

static bool launch_peaks(struct search *search, struct error *error)
{
    const struct share *share = search->share;
    const struct model_terms *model = search->query->model;
    const bool either_sign = model->either_sign;
    bool ok = send_query(search, NULL, error);
    for (size_t first = search->strips.begin, count; ok && first < search->strips.end;
         first += count) {
        struct launch find;
        count = begin_run(search, first, &find);
        find.kernel = KERNEL_STRIP_PEAKS;
        find.items = count * (size_t)FINISH_GROUP;
        add_argument(&find, NULL, model->matrix ? 0 : model->table_count);
        add_argument(&find, NULL, slots_before(share, search->samples.begin));
        add_argument(&find, NULL, slots_before(share, search->samples.end));
        add_argument(&find, NULL, either_sign);
        add_argument(&find, NULL, search->query->curve != NULL);
        add_argument(&find, share->peaks, 0);
        add_argument(&find, share->curve, 0);
        const struct launch fold = {
            KERNEL_FOLD_PEAKS, CLASSES,
            ARGUMENTS({.buffer = share->peaks}, {.number = count}, {.number = either_sign},
                      {.number = first == search->strips.begin}, {.buffer = share->best})};
        ok = launch_kernel(&share->launcher, &find, &search->pending, error) &&
             launch_kernel(&share->launcher, &fold, &search->pending, error);
    }
    return ok;
}

static bool collect_tops(const struct search *search, struct error *error)
{
    const struct share *share = search->share;
    const size_t first = slots_before(share, search->samples.begin);
    const size_t count = slots_before(share, search->samples.end) - first;
    double(*tops)[2] = share->sums->scratch.data;
    if (!device_read(share->device, share->curve, first * sizeof *tops, count * sizeof *tops, tops,
                     error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const size_t place = sample_at(share, first + i) - share->sums->base.panel.begin;
        search->query->curve[place] = tops[i][0];
        search->query->others[place] = tops[i][1];
    }
    return true;
}

static bool collect_peaks(struct search *search, struct error *error)
{
    const struct share *share = search->share;
    struct {
        double r, slot;
    } best[CLASSES];
    if (!device_read(share->device, share->best, 0, sizeof best, best, error))
        return false;
    for (size_t guess = 0; guess < CLASSES; guess++) {
        const double r = best[guess].r;
        if (!isnan(r))
            offer_peak(search->query->peaks, guess, search->query->model->either_sign ? fabs(r) : r,
                       r, sample_at(share, (size_t)best[guess].slot));
    }
    return !search->query->curve || collect_tops(search, error);
}

static bool launch_curve(struct search *search, struct error *error)
{
    const struct share *share = search->share;
    bool ok = send_query(search, search->query->predictions, error);
    for (size_t first = search->strips.begin, count; ok && first < search->strips.end;
         first += count) {
        struct launch launch;
        count = begin_run(search, first, &launch);
        launch.kernel = KERNEL_TRACE_GUESS;
        launch.items = count * lanes_of(share);
        add_argument(&launch, NULL, search->query->model->table_count);
        add_argument(&launch, NULL, search->query->guess);
        add_argument(&launch, share->curve, 0);
        ok = launch_kernel(&share->launcher, &launch, &search->pending, error);
    }
    return ok;
}

static bool collect_curve(struct search *search, struct error *error)
{
    const struct share *share = search->share;
    const size_t first = slots_before(share, search->samples.begin);
    const size_t count = slots_before(share, search->samples.end) - first;
    double *curve = share->sums->scratch.data;
    if (!device_read(share->device, share->curve, first * sizeof *curve, count * sizeof *curve,
                     curve, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(curve[i]))
            query_set_curve(search->query,
                            sample_at(share, first + i) - share->sums->base.panel.begin, curve[i]);
    }
    return true;
}

typedef bool search_step(struct search *search, struct error *error);

/* All the devices work on a query at once. */
static bool answer(struct opencl_sums *sums, const struct class_query *query, search_step *launch,
                   search_step *collect, struct error *error)
{
    const struct range samples = range_overlap(query->window, sums->base.panel);
    struct search searches[MAX_DEVICES];
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; ok && !range_is_empty(samples) && i < sums->share_count; i++) {
        struct share *share = &sums->shares[i];
        const struct range slots = {slots_before(share, samples.begin),
                                    slots_before(share, samples.end)};
        if (range_is_empty(slots))
            continue;
        const struct range strips = {slots.begin / lanes_of(share),
                                     divide_up(slots.end, lanes_of(share))};
        searches[count] = (struct search){share, query, samples, strips, {0}};
        ok = (launch(&searches[count++], error) &&
              opencl_call(error, clFlush, share->device->compute)) ||
             blame_share(share, error);
    }
    for (size_t i = 0; i < count; i++) {
        struct search *search = &searches[i];
        struct error later;
        bool done = pending_wait(&search->pending, search->share->device, ok ? error : &later);
        ok = ok && ((done && collect(search, error)) || blame_share(search->share, error));
    }
    return ok;
}

/* A model's tables must lie in one buffer, and its matrix fit one. */
static bool fit_the_devices(const struct opencl_sums *sums, const struct class_query *queries,
                            size_t count)
{
    bool fit = sums->finishes_on_device;
    for (size_t i = 0; fit && i < sums->share_count * count; i++) {
        const struct share *share = &sums->shares[i / count];
        const struct model_terms *model = queries[i % count].model;
        fit = (model->table_count == 1 || share->bank_tables >= sums->base.shape.table_count) &&
              (!model->matrix || share->device->info.buffer_bytes >= MATRIX_QUERY_BYTES);
    }
    return fit;
}

bool opencl_find_peaks(struct sums *sums, const struct class_query *queries, size_t count,
                       struct error *error)
{
    struct opencl_sums *own = (struct opencl_sums *)sums;
    const bool on_device = fit_the_devices(own, queries, count);
    bool ok = on_device || host_find_peaks(sums, queries, count, error);
    for (size_t i = 0; ok && on_device && i < count; i++)
        ok = answer(own, &queries[i], launch_peaks, collect_peaks, error);
    return ok;
}

bool opencl_trace_guesses(struct sums *sums, const struct class_query *queries, size_t count,
                          struct error *error)
{
    struct opencl_sums *own = (struct opencl_sums *)sums;
    const bool on_device = fit_the_devices(own, queries, count);
    bool ok = on_device || host_trace_guesses(sums, queries, count, error);
    for (size_t i = 0; ok && on_device && i < count; i++)
        ok = answer(own, &queries[i], launch_curve, collect_curve, error);
    return ok;
}
