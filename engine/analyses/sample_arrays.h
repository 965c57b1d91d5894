/* An analysis's results per sample: rows of doubles that wait on disk until the pass is over, so
 * that memory does not grow with the trace. Samples that are not finite are left out of all. */
#pragma once

#include "backend/backend.h"
#include "base/memory.h"
#include "state/state_file.h"
#include "traces/formats/npz_writer.h"

#define SAMPLES_AT_ONCE 4096

struct sample_arrays {
    struct range samples;
    uint64_t step; /* from a column to the stored sample */
    size_t rows;
    /* Optional: which samples of the range are analysed at all. The others stay zero. */
    bool (*covers)(const void *owner, uint64_t sample);
    const void *owner;

    const char *folder; /* NULL until opened */
    int descriptor;
    struct buffer panel; /* rows x panel_width */
    size_t panel_width;
    uint64_t used, dropped, first_dropped;
};

bool sample_arrays_open(struct sample_arrays *arrays, const char *folder, struct error *error);
void sample_arrays_close(struct sample_arrays *arrays);

/* A panel's rows start as zeros, are filled in, and are stored. Storing them `again` replaces them.
 * The sums say which samples to leave out; without them, a NaN in row 0 does.
 */
bool sample_arrays_clear(struct sample_arrays *arrays, size_t panel_width, struct error *error);
double *sample_arrays_row(const struct sample_arrays *arrays, size_t row);
bool sample_arrays_store(struct sample_arrays *arrays, struct range panel, const struct sums *sums,
                         bool again, struct error *error);
/* Stored values, with NaN for a sample that is left out. */
bool sample_arrays_read(const struct sample_arrays *arrays, size_t row, struct range samples,
                        double *values, struct error *error);
bool sample_arrays_replace(const struct sample_arrays *arrays, size_t row, struct range samples,
                           const double *values, struct error *error);

/* `samples` are all that have been stored. Loading adds them, in ascending order. */
bool sample_arrays_save(const struct sample_arrays *arrays, struct range samples,
                        struct state_writer *writer, struct error *error);
bool sample_arrays_load(struct sample_arrays *arrays, struct range samples,
                        struct state_reader *reader, struct error *error);

uint64_t sample_arrays_kept(const struct sample_arrays *arrays);
/* One row as a vector, some as a matrix, and the `sample` axis of both. */
bool sample_arrays_write_row(const struct sample_arrays *arrays, size_t row, const char *name,
                             struct npz_writer *npz, struct error *error);
bool sample_arrays_write_matrix(const struct sample_arrays *arrays, struct range rows,
                                const char *name, struct npz_writer *npz, struct error *error);
bool sample_arrays_write_axis(const struct sample_arrays *arrays, const char *name,
                              struct npz_writer *npz, struct error *error);
