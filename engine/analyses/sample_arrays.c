#include "analyses/sample_arrays.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

bool sample_arrays_open(struct sample_arrays *arrays, const char *folder, struct error *error)
{
    arrays->descriptor = open_scratch_file(folder, error);
    arrays->folder = arrays->descriptor < 0 ? NULL : folder;
    return arrays->folder != NULL;
}

void sample_arrays_close(struct sample_arrays *arrays)
{
    if (arrays->folder)
        close(arrays->descriptor);
    buffer_free(&arrays->panel);
}

bool sample_arrays_clear(struct sample_arrays *arrays, size_t panel_width, struct error *error)
{
    size_t size = arrays->rows * panel_width * sizeof(double);
    if (!buffer_reserve(&arrays->panel, size, error))
        return false;
    memset(arrays->panel.data, 0, size);
    arrays->panel_width = panel_width;
    return true;
}

double *sample_arrays_row(const struct sample_arrays *arrays, size_t row)
{
    return (double *)arrays->panel.data + row * arrays->panel_width;
}

static uint64_t file_offset(const struct sample_arrays *arrays, size_t row, uint64_t sample)
{
    return (row * range_length(arrays->samples) + sample - arrays->samples.begin) * sizeof(double);
}

bool sample_arrays_replace(const struct sample_arrays *arrays, size_t row, struct range samples,
                           const double *values, struct error *error)
{
    return write_at(arrays->descriptor, values, range_length(samples) * sizeof *values,
                    file_offset(arrays, row, samples.begin), arrays->folder, error);
}

/* On disk, a NaN marks a sample that is left out. */
bool sample_arrays_store(struct sample_arrays *arrays, struct range panel, const struct sums *sums,
                         bool again, struct error *error)
{
    const struct range samples = range_overlap(panel, arrays->samples);
    for (uint64_t sample = samples.begin; sample < samples.end; sample++) {
        if (arrays->covers && !arrays->covers(arrays->owner, sample))
            continue;
        if (sums ? sums_summary(sums, sample)->state != COLUMN_NONFINITE
                 : !isnan(sample_arrays_row(arrays, 0)[sample - panel.begin])) {
            arrays->used += !again;
            continue;
        }
        for (size_t row = 0; row < arrays->rows; row++)
            sample_arrays_row(arrays, row)[sample - panel.begin] = NAN;
        if (!again && arrays->dropped++ == 0)
            arrays->first_dropped = sample;
    }
    for (size_t row = 0; row < arrays->rows; row++) {
        const double *values = sample_arrays_row(arrays, row) + (samples.begin - panel.begin);
        if (!sample_arrays_replace(arrays, row, samples, values, error))
            return false;
    }
    return true;
}

bool sample_arrays_read(const struct sample_arrays *arrays, size_t row, struct range samples,
                        double *values, struct error *error)
{
    return read_at(arrays->descriptor, values, range_length(samples) * sizeof *values,
                   file_offset(arrays, row, samples.begin), arrays->folder, error);
}

bool sample_arrays_save(const struct sample_arrays *arrays, struct range samples,
                        struct state_writer *writer, struct error *error)
{
    const uint64_t counts[] = {arrays->used, arrays->dropped, arrays->first_dropped};
    double values[SAMPLES_AT_ONCE];
    bool ok = state_put(writer, counts, sizeof counts, error);
    for (size_t row = 0; row < arrays->rows; row++) {
        for (size_t i = 0; ok && i < range_piece_count(samples, SAMPLES_AT_ONCE); i++) {
            const struct range part = range_piece(samples, SAMPLES_AT_ONCE, i);
            ok = sample_arrays_read(arrays, row, part, values, error) &&
                 state_put(writer, values, range_length(part) * sizeof *values, error);
        }
    }
    return ok;
}

bool sample_arrays_load(struct sample_arrays *arrays, struct range samples,
                        struct state_reader *reader, struct error *error)
{
    uint64_t counts[3] = {0};
    double values[SAMPLES_AT_ONCE];
    bool ok = state_get(reader, counts, sizeof counts, error);
    if (!arrays->dropped)
        arrays->first_dropped = counts[2];
    arrays->used += counts[0];
    arrays->dropped += counts[1];
    for (size_t row = 0; row < arrays->rows; row++) {
        for (size_t i = 0; ok && i < range_piece_count(samples, SAMPLES_AT_ONCE); i++) {
            const struct range part = range_piece(samples, SAMPLES_AT_ONCE, i);
            const size_t size = range_length(part) * sizeof *values;
            ok = state_get(reader, values, size, error) &&
                 sample_arrays_replace(arrays, row, part, values, error);
        }
    }
    return ok;
}

uint64_t sample_arrays_kept(const struct sample_arrays *arrays)
{
    return range_length(arrays->samples) - arrays->dropped;
}

static bool copy_row(const struct sample_arrays *arrays, size_t row, bool as_indices,
                     struct npz_writer *npz, struct error *error)
{
    union {
        double value;
        uint64_t index;
    } items[SAMPLES_AT_ONCE];
    for (size_t i = 0; i < range_piece_count(arrays->samples, SAMPLES_AT_ONCE); i++) {
        struct range part = range_piece(arrays->samples, SAMPLES_AT_ONCE, i);
        if (!sample_arrays_read(arrays, row, part, &items->value, error))
            return false;
        size_t kept = 0;
        for (size_t j = 0; j < range_length(part); j++) {
            if (!isnan(items[j].value))
                items[kept++].index = as_indices ? (part.begin + j) * arrays->step : items[j].index;
        }
        if (!npz_write(npz, items, kept, error))
            return false;
    }
    return true;
}

bool sample_arrays_write_row(const struct sample_arrays *arrays, size_t row, const char *name,
                             struct npz_writer *npz, struct error *error)
{
    const uint64_t length = sample_arrays_kept(arrays);
    return npz_begin_array(npz, name, VALUE_F64, 1, &length, error) &&
           copy_row(arrays, row, false, npz, error);
}

bool sample_arrays_write_matrix(const struct sample_arrays *arrays, struct range rows,
                                const char *name, struct npz_writer *npz, struct error *error)
{
    const uint64_t shape[] = {range_length(rows), sample_arrays_kept(arrays)};
    bool ok = npz_begin_array(npz, name, VALUE_F64, 2, shape, error);
    for (size_t row = rows.begin; ok && row < rows.end; row++)
        ok = copy_row(arrays, row, false, npz, error);
    return ok;
}

bool sample_arrays_write_axis(const struct sample_arrays *arrays, const char *name,
                              struct npz_writer *npz, struct error *error)
{
    const uint64_t length = sample_arrays_kept(arrays);
    return npz_begin_array(npz, name, VALUE_I64, 1, &length, error) &&
           copy_row(arrays, 0, true, npz, error);
}
