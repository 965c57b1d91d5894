/* The files that cases work on. One that exists is reused. */
#pragma once

#include "bench/process.h"
#include "traces/input.h"

#define JOB_FILE "bench.ini"
#define RESULTS_FOLDER "results/bench"

struct path_text {
    char text[128];
};

struct store_shape {
    uint64_t traces, samples;
    const char *name, *settings; /* both NULL for the simulator's defaults */
};

#define STANDARD_STORE                                                                             \
    {                                                                                              \
        100000, 5000, NULL, NULL                                                                   \
    }

/* In a quick run, a large one is a tenth as long on its longer side. */
struct store_shape bench_shape(const struct bench *bench, struct store_shape shape);
/* A simulated 10-bit capture with independent noise, under BENCH_KEY. */
struct path_text data_store(struct bench *bench, struct store_shape shape);
/* The same traces as a row-major .npy set: of codes, of their values, or of floats on no grid. */
enum npy_kind {
    NPY_CODES,
    NPY_VALUES,
    NPY_OFF_GRID,
};
struct path_text data_npy(struct bench *bench, struct store_shape shape, enum npy_kind kind);
/* float32 in the chunks that h5py would choose. The traces repeat after one band of chunks, far
 * beyond deflate's window, which makes the file in seconds. */
struct path_text data_foreign_hdf5(struct bench *bench, struct store_shape shape, bool deflated);

/* Writes JOB_FILE, and removes its earlier results. */
void write_job(struct bench *bench, const char *format, ...) PRINTF_LIKE(2);
json_t *read_result(struct bench *bench);
/* Fails the case unless that section recovered BENCH_KEY. */
void check_key(struct bench *bench, const json_t *result, const char *section);

struct input open_traces(struct bench *bench, const char *path);
/* In the input's units, to free(). */
float *read_values(struct bench *bench, const struct input *input, struct range rows,
                   struct range columns);
/* Of a file, or a folder with all that it holds. Links are not followed. */
void remove_all(const char *path);
