#include "preprocess/outliers.h"

#include <math.h>
#include <stdlib.h>

#include "base/median.h"
#include "kernels.h"

/* What makes each of these a normal distribution's standard deviation. */
#define PER_MEDIAN_DEVIATION 1.4826
#define PER_MEAN_DEVIATION 1.2533

static void measure(void *context, const void *row, unsigned worker, survey_note note)
{
    (void)worker;
    const struct input *input = context;
    const enum value_type type = input->set->traces->type;
    const double count = (double)range_length(input->samples);
    const double origin = value_at(row, type, 0);
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < range_length(input->samples); i++) {
        const double deviation = value_at(row, type, i) - origin;
        sum += deviation;
        squares += deviation * deviation;
    }
    note[0] = (origin + sum / count) * input->set->scale + input->set->offset;
    note[1] = sqrt(fabs(squares - sum * sum / count) / count) * fabs(input->set->scale);
}

/* The median distance is 0 where most traces agree exactly, and the mean one then stands in. */
static void reject_beyond(const struct input *input, const bool *counts, survey_note *notes,
                          size_t which, double limit, double *room, uint8_t *rejected)
{
    size_t count = 0;
    for (size_t i = 0; i < range_length(input->traces); i++) {
        if (counts[i] && isfinite(notes[i][which]))
            room[count++] = notes[i][which];
    }
    const double median = median_of(room, count);
    double mean_distance = 0;
    for (size_t i = 0; i < count; i++) {
        room[i] = fabs(room[i] - median);
        mean_distance += room[i] / (double)count;
    }
    const double usual = median_of(room, count);
    const double sigma =
        usual > 0 ? usual * PER_MEDIAN_DEVIATION : mean_distance * PER_MEAN_DEVIATION;
    for (uint64_t trace = input->traces.begin, i = 0; trace < input->traces.end; trace++, i++) {
        if (counts[i] && !(fabs(notes[i][which] - median) <= limit * sigma))
            rejected[trace / 8] |= (uint8_t)(1U << trace % 8);
    }
}

bool outliers_find(struct survey_setting *setting, double limit, survey_note *notes,
                   uint8_t *rejected, struct error *error)
{
    const struct input *input = setting->input;
    const struct survey survey = {"filter", input->samples, 0, measure, (void *)input};
    bool *counts = allocate(range_length(input->traces), sizeof *counts, error);
    double *room = allocate(range_length(input->traces), sizeof *room, error);
    bool ok = counts && room && survey_run(&survey, setting, notes, error) &&
              survey_counts(setting, counts, error);
    for (size_t which = 0; ok && which < 2; which++)
        reject_beyond(input, counts, notes, which, limit, room, rejected);
    free(room);
    free(counts);
    return ok;
}
