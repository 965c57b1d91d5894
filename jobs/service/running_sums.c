#include "service/running_sums.h"

#include <math.h>
#include <stdlib.h>

/* Sums are of distances from the first trace, so that no offset costs digits. Those of 16-bit
 * samples stay exact for at least two million traces. */
enum row {
    ROW_CENTRE,
    ROW_SUM,
    ROW_SQUARES,
    ROW_MIN,
    ROW_MAX,
    ROW_COUNT,
};

static double *row_of(const struct running_sums *sums, enum row row)
{
    return sums->rows + row * sums->samples;
}

static void add_values(size_t count, const double *restrict values, const double *restrict centre,
                       double *restrict sum, double *restrict squares, double *restrict least,
                       double *restrict most)
{
    for (size_t i = 0; i < count; i++) {
        const double distance = values[i] - centre[i];
        sum[i] += distance;
        squares[i] += distance * distance;
        least[i] = least[i] < values[i] ? least[i] : values[i];
        most[i] = most[i] > values[i] ? most[i] : values[i];
    }
}

static void add_piece(struct running_sums *sums, const char *stored, enum value_type type,
                      uint64_t rows, struct range columns, double *values)
{
    const size_t count = range_length(columns);
    double *at[ROW_COUNT];
    for (enum row row = 0; row < ROW_COUNT; row++)
        at[row] = row_of(sums, row) + columns.begin;
    if (sums->traces == 0) {
        values_widen(stored, type, count, at[ROW_CENTRE]);
        values_widen(stored, type, count, at[ROW_MIN]);
        values_widen(stored, type, count, at[ROW_MAX]);
    }
    for (uint64_t row = 0; row < rows; row++) {
        values_widen(stored + row * count * value_size(type), type, count, values);
        add_values(count, values, at[ROW_CENTRE], at[ROW_SUM], at[ROW_SQUARES], at[ROW_MIN],
                   at[ROW_MAX]);
    }
}

bool running_sums_add(struct running_sums *sums, const struct input *input,
                      struct read_scratch *scratch, struct error *error)
{
    struct array *traces = input->set->traces;
    const struct array_piece piece = array_piece_of(traces);
    const struct range left = {input->traces.begin + sums->traces, input->traces.end};
    const struct range rows = range_piece(left, piece.rows, 0);
    const uint64_t first = input->samples.begin;
    if (!sums->rows) {
        sums->samples = range_length(input->samples);
        sums->rows = allocate(ROW_COUNT * sums->samples, sizeof *sums->rows, error);
    }
    char *stored = reallocate(NULL, piece.rows * piece.columns, value_size(traces->type), error);
    double *values = allocate(piece.columns, sizeof *values, error);
    bool ok = sums->rows && stored && values;
    for (uint64_t i = 0; ok && i < range_piece_count(input->samples, piece.columns); i++) {
        const struct range columns = range_piece(input->samples, piece.columns, i);
        ok = array_read(traces, rows, columns, stored, scratch, error);
        if (ok)
            add_piece(sums, stored, traces->type, range_length(rows),
                      (struct range){columns.begin - first, columns.end - first}, values);
    }
    sums->traces += range_length(rows);
    free(values);
    free(stored);
    return ok;
}

double *running_sums_finish(const struct running_sums *sums, const struct trace_set *set,
                            struct error *error)
{
    double *table = allocate(STATISTIC_COUNT * sums->samples, sizeof *table, error);
    const double count = (double)sums->traces;
    for (uint64_t i = 0; table && i < sums->samples; i++) {
        const double distance = row_of(sums, ROW_SUM)[i] / count;
        const double variance = row_of(sums, ROW_SQUARES)[i] / count - distance * distance;
        const double one_end = row_of(sums, ROW_MIN)[i] * set->scale + set->offset;
        const double other_end = row_of(sums, ROW_MAX)[i] * set->scale + set->offset;
        const double found[STATISTIC_COUNT] = {
            [STATISTIC_MEAN] = (row_of(sums, ROW_CENTRE)[i] + distance) * set->scale + set->offset,
            [STATISTIC_STD] = sqrt(fmax(variance, 0)) * fabs(set->scale),
            [STATISTIC_MIN] = fmin(one_end, other_end),
            [STATISTIC_MAX] = fmax(one_end, other_end),
        };
        for (size_t statistic = 0; statistic < STATISTIC_COUNT; statistic++)
            table[statistic * sums->samples + i] = isfinite(distance) ? found[statistic] : NAN;
    }
    return table;
}

void running_sums_free(struct running_sums *sums)
{
    free(sums->rows);
    *sums = (struct running_sums){0};
}
