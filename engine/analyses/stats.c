/* Each sample's mean, standard deviation, minimum and maximum, in the input's own units. */
#include <math.h>

#include "analyses/analysis.h"
#include "analyses/spectrum.h"
#include "base/text.h"

enum {
    MEAN,
    STD,
    MIN,
    MAX,
    ROWS
};

static bool open_stats(struct analysis *analysis, struct error *error)
{
    if (analysis->config->spectrum == FLAG_TRUE &&
        range_length(analysis->input->samples) < FEWEST_SPECTRUM_SAMPLES)
        return fail_key(analysis, "spectrum", error,
                        "a spectrum takes at least %d samples; remove this",
                        FEWEST_SPECTRUM_SAMPLES);
    analysis->arrays.samples = analysis->input->samples;
    analysis->arrays.rows = ROWS;
    selection_want_moments(analysis->selection, analysis->input->samples);
    return true;
}

/* The fraction joins in only after the origin, which may cancel most of the lane. */
static double to_units(const struct analysis *analysis, double lane, double fraction)
{
    const struct grid *grid = &analysis->encoding->grid;
    double stored = (lane * grid->step + grid->origin) + fraction * grid->step;
    return stored * analysis->input->set->scale + analysis->input->set->offset;
}

static bool finish_stats_panel(struct analysis *analysis, struct range samples, bool again,
                               struct error *error)
{
    (void)again, (void)error;
    const struct sums *sums = analysis->selection->sums;
    const double n = (double)analysis->selection->traces;
    const double unit = analysis->encoding->grid.step * fabs(analysis->input->set->scale);
    for (uint64_t sample = samples.begin; sample < samples.end; sample++) {
        const struct column_summary *column = sums_summary(sums, sample);
        if (column->state == COLUMN_NONFINITE)
            continue;
        /* A negative scale turns the ends round. */
        double ends[] = {to_units(analysis, column->min, 0), to_units(analysis, column->max, 0)};
        const double values[ROWS] = {
            [MEAN] = to_units(analysis, column->centre + column->shift, column->residual / n),
            [STD] = sqrt(column->spread) / n * unit,
            [MIN] = fmin(ends[0], ends[1]),
            [MAX] = fmax(ends[0], ends[1]),
        };
        for (size_t row = 0; row < ROWS; row++)
            sample_arrays_row(&analysis->arrays, row)[sample - sums->panel.begin] = values[row];
    }
    return true;
}

/* The sum of the means, the least minimum or the greatest maximum. */
static bool fold_row(const struct sample_arrays *arrays, size_t row, double *total,
                     struct error *error)
{
    double values[SAMPLES_AT_ONCE];
    *total = row == MEAN ? 0 : NAN;
    for (size_t i = 0; i < range_piece_count(arrays->samples, SAMPLES_AT_ONCE); i++) {
        const struct range part = range_piece(arrays->samples, SAMPLES_AT_ONCE, i);
        if (!sample_arrays_read(arrays, row, part, values, error))
            return false;
        for (size_t j = 0; j < range_length(part); j++) {
            if (!isnan(values[j]))
                *total = row == MEAN  ? *total + values[j]
                         : row == MIN ? fmin(*total, values[j])
                                      : fmax(*total, values[j]);
        }
    }
    return true;
}

static bool conclude_stats(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                           struct error *error)
{
    static const char *const names[ROWS] = {"mean", "std", "min", "max"};
    const struct sample_arrays *arrays = &analysis->arrays;
    for (size_t row = 0; row < ROWS; row++) {
        double total = 0;
        if (!sample_arrays_write_row(arrays, row, names[row], npz, error) ||
            (row != STD && !fold_row(arrays, row, &total, error)))
            return false;
        if (row != STD)
            json_object_set_new(
                result, names[row],
                json_finite(row == MEAN ? total / (double)sample_arrays_kept(arrays) : total));
    }
    return sample_arrays_write_axis(arrays, "sample", npz, error) &&
           (analysis->config->spectrum != FLAG_TRUE ||
            spectrum_conclude(analysis, result, npz, error));
}

const struct analysis_ops stats_analysis = {
    .kind = "stats",
    .size = sizeof(struct analysis),
    .open = open_stats,
    .finish_panel = finish_stats_panel,
    .conclude = conclude_stats,
};
