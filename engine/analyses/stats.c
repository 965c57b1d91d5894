/* Each sample's mean, standard deviation, minimum and maximum, in the input's own units. */
#include <math.h>

#include "analyses/analysis.h"
#include "base/text.h"

enum {
    MEAN,
    STD,
    MIN,
    MAX,
    ROWS
};

struct stats {
    struct analysis base;
    double sum_of_means, min, max;
};

static bool open_stats(struct analysis *analysis, struct error *error)
{
    (void)error;
    struct stats *stats = (struct stats *)analysis;
    stats->min = INFINITY;
    stats->max = -INFINITY;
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

static bool finish_stats_panel(struct analysis *analysis, size_t panel, struct range samples,
                               struct error *error)
{
    (void)panel, (void)error;
    struct stats *stats = (struct stats *)analysis;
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
        stats->sum_of_means += values[MEAN];
        stats->min = fmin(stats->min, values[MIN]);
        stats->max = fmax(stats->max, values[MAX]);
    }
    return true;
}

static bool conclude_stats(struct analysis *analysis, json_t *result, struct npz_writer *npz,
                           struct error *error)
{
    static const char *const names[ROWS] = {"mean", "std", "min", "max"};
    const struct stats *stats = (struct stats *)analysis;
    double mean = stats->sum_of_means / (double)sample_arrays_kept(&analysis->arrays);
    json_object_set_new(result, "mean", json_finite(mean));
    json_object_set_new(result, "min", json_finite(stats->min));
    json_object_set_new(result, "max", json_finite(stats->max));
    for (size_t row = 0; row < ROWS; row++) {
        if (!sample_arrays_write_row(&analysis->arrays, row, names[row], npz, error))
            return false;
    }
    return sample_arrays_write_axis(&analysis->arrays, "sample", npz, error);
}

const struct analysis_ops stats_analysis = {
    .kind = "stats",
    .size = sizeof(struct stats),
    .open = open_stats,
    .finish_panel = finish_stats_panel,
    .conclude = conclude_stats,
};
