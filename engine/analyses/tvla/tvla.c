/* The t-test's part in the pass: from the four cells' sums to t, at each report and at the end. */
#include "analyses/tvla/tvla.h"

#include <math.h>

#include "analyses/tvla/welch.h"

static bool open_tvla(struct analysis *analysis, struct error *error)
{
    struct tvla *tvla = (struct tvla *)analysis;
    const struct tvla_config *config = &analysis->config->tvla;
    tvla->orders = config->order;
    analysis->arrays.samples = analysis->input->samples;
    analysis->arrays.rows = SUBSETS * tvla->orders;
    analysis->grouping = &tvla->groups.grouping;
    analysis->wants_powers = tvla->orders > 1;
    analysis->fixed_bytes = divide_up(analysis->input->traces.end, 4);
    if (!analysis_resolve_window(analysis, &config->samples, "samples", &analysis->arrays.samples,
                                 error) ||
        !groups_open(&tvla->groups, analysis, error))
        return false;
    analysis->digest = tvla->groups.grouping.digest;
    return report_log_open(&tvla->largest, analysis,
                           config->report_every == REPORT_NEVER ? REPORT_DOUBLING
                                                                : config->report_every,
                           tvla->orders, error);
}

static bool deal_again(struct analysis *analysis, struct error *error)
{
    return !analysis->filter->nonfinite->dropped ||
           groups_deal(&((struct tvla *)analysis)->groups, analysis, error);
}

/* A negative scale turns the odd orders round. */
static void store_sample(struct tvla *tvla, size_t place, const struct power_sums *const *cells,
                         bool with_halves)
{
    struct power_sums whole[2] = {*cells[0], *cells[2]};
    power_sums_add(&whole[0], *cells[1]);
    power_sums_add(&whole[1], *cells[3]);
    const struct power_sums *pairs[SUBSETS][2] = {
        {&whole[0], &whole[1]}, {cells[0], cells[2]}, {cells[1], cells[3]}};
    bool is_finite = true;
    for (enum trace_subset subset = 0; subset < (with_halves ? SUBSETS : FIRST_HALF); subset++) {
        for (unsigned order = 1; order <= tvla->orders; order++) {
            const double t = welch_t(pairs[subset][0], pairs[subset][1], order);
            const bool is_turned = order % 2 && tvla->base.input->set->scale < 0;
            sample_arrays_row(&tvla->base.arrays, tvla_row(tvla, subset, order))[place] =
                (is_turned ? -t : t) + 0.0;
            is_finite &= !isnan(t);
        }
    }
    if (!is_finite)
        sample_arrays_row(&tvla->base.arrays, 0)[place] = NAN;
}

struct testing {
    struct tvla *tvla;
    bool with_halves;
};

static bool test_strip(void *context, size_t strip, unsigned worker, struct error *error)
{
    const struct testing *testing = context;
    struct tvla *tvla = testing->tvla;
    const struct sums *any = tvla->base.selection->sums;
    const struct range samples = range_overlap(sums_strip(any, strip), tvla->base.arrays.samples);
    void *room = (double *)tvla->room.data + CLASSES * MAX_LANES * worker;
    struct power_sums cells[GROUPING_CELLS][MAX_LANES];
    for (size_t i = 0; !range_is_empty(samples) && i < GROUPING_CELLS; i++) {
        const struct selection *part = tvla->base.parts[i];
        if (!power_sums_read(part->sums, strip, part->traces, room, cells[i], error))
            return false;
    }
    for (uint64_t sample = samples.begin; sample < samples.end; sample++) {
        const size_t lane = sample % lane_count(any->shape.type);
        const struct power_sums *const own[] = {&cells[0][lane], &cells[1][lane], &cells[2][lane],
                                                &cells[3][lane]};
        store_sample(tvla, sample - any->panel.begin, own, testing->with_halves);
    }
    return true;
}

/* Leaves t in the panel's rows, and its largest magnitudes in the log. */
static bool test_panel(struct tvla *tvla, bool with_halves, struct error *error)
{
    struct analysis *analysis = &tvla->base;
    const struct sums *sums = analysis->selection->sums;
    struct testing testing = {tvla, with_halves};
    if (!buffer_reserve(&tvla->room, pool_size(analysis->pool) * sizeof(double[CLASSES][MAX_LANES]),
                        error) ||
        !pool_run(analysis->pool, sums_strip_count(sums), test_strip, &testing, error))
        return false;
    double largest[MAX_TVLA_ORDER] = {0};
    for (size_t row = 0; row < tvla->orders; row++) {
        const double *t = sample_arrays_row(&analysis->arrays, row);
        for (size_t i = 0; i < range_length(sums->panel); i++)
            largest[row] = fabs(t[i]) > largest[row] ? fabs(t[i]) : largest[row];
    }
    report_log_record(&tvla->largest, analysis->selection->traces, 0, largest, tvla->orders);
    return true;
}

static uint64_t next_tvla_report(const struct analysis *analysis, uint64_t traces)
{
    return next_report_point(((const struct tvla *)analysis)->largest.every, traces);
}

static bool report_tvla(struct analysis *analysis, struct error *error)
{
    return sample_arrays_clear(&analysis->arrays, range_length(analysis->selection->sums->panel),
                               error) &&
           test_panel((struct tvla *)analysis, false, error);
}

static bool finish_tvla_panel(struct analysis *analysis, struct range samples, bool again,
                              struct error *error)
{
    (void)samples, (void)again;
    return test_panel((struct tvla *)analysis, true, error);
}

static bool save_tvla_reports(const struct analysis *analysis, struct state_writer *writer,
                              struct error *error)
{
    return report_log_save(&((const struct tvla *)analysis)->largest, writer, error);
}

static bool load_tvla_reports(struct analysis *analysis, struct state_reader *reader, bool grown,
                              struct error *error)
{
    return report_log_load(&((struct tvla *)analysis)->largest, reader, grown, error);
}

static void close_tvla(struct analysis *analysis)
{
    struct tvla *tvla = (struct tvla *)analysis;
    groups_close(&tvla->groups);
    report_log_free(&tvla->largest);
    buffer_free(&tvla->room);
}

const struct analysis_ops tvla_analysis = {
    .kind = "tvla",
    .size = sizeof(struct tvla),
    .open = open_tvla,
    .begin_pass = deal_again,
    .next_report = next_tvla_report,
    .report = report_tvla,
    .finish_panel = finish_tvla_panel,
    .save_reports = save_tvla_reports,
    .load_reports = load_tvla_reports,
    .conclude = tvla_conclude,
    .close = close_tvla,
};
