#include "bench/data.h"

#include <fcntl.h>
#include <ftw.h>
#include <hdf5.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "run/output.h"

#define CHUNK_ROWS 782
#define CHUNK_COLUMNS 40
#define PARTIAL_NAME "partial"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void remove_all(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void write_job(struct bench *bench, const char *format, ...)
{
    FILE *file = fopen(JOB_FILE, "we");
    va_list values;
    va_start(values, format);
    const bool ok = file && vfprintf(file, format, values) >= 0;
    va_end(values);
    if (!file || fclose(file) != 0 || !ok)
        bench_fail(bench, "cannot write a job; is the disk full?");
    remove_all(RESULTS_FOLDER);
}

json_t *read_result(struct bench *bench)
{
    json_t *result = output_read_result(RESULTS_FOLDER);
    if (!result)
        bench_fail(bench, "the job left no result");
    return result;
}

void check_key(struct bench *bench, const json_t *result, const char *section)
{
    const json_t *own = json_object_get(json_object_get(result, "results"), section);
    if (strcmp(text_of(own, "key"), BENCH_KEY) != 0)
        bench_fail(bench, "the key is wrong");
}

struct input open_traces(struct bench *bench, const char *path)
{
    struct input input = {0};
    struct error error;
    const struct job *job = job_for_files(path, NULL, NULL, 0, &error);
    bench_require(bench, job && input_open(&input, &job->input, &(struct warnings){0}, &error),
                  &error);
    return input;
}

float *read_values(struct bench *bench, const struct input *input, struct range rows,
                   struct range columns)
{
    struct array *traces = input->set->traces;
    const size_t count = range_length(rows) * range_length(columns);
    struct read_scratch scratch = {0};
    struct buffer stored = {0};
    struct error error;
    float *values = allocate(count, sizeof *values, &error);
    bench_require(bench,
                  values && buffer_reserve(&stored, count * value_size(traces->type), &error) &&
                      array_read(traces, rows, columns, stored.data, &scratch, &error),
                  &error);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(value_at(stored.data, traces->type, i) * input->set->scale +
                            input->set->offset);
    buffer_free(&stored);
    read_scratch_free(&scratch);
    return values;
}

struct store_shape bench_shape(const struct bench *bench, struct store_shape shape)
{
    if (bench->quick && shape.traces * shape.samples > 10000000)
        *(shape.traces >= shape.samples ? &shape.traces : &shape.samples) /= 10;
    return shape;
}

static struct path_text name_of(const struct bench *bench, struct store_shape shape,
                                const char *ending)
{
    struct path_text path = {""};
    shape = bench_shape(bench, shape);
    text_append(path.text, sizeof path.text, "%" PRIu64 "x%" PRIu64 "%s%s%s", shape.traces,
                shape.samples, shape.name ? "-" : "", shape.name ? shape.name : "", ending);
    return path;
}

struct path_text data_store(struct bench *bench, struct store_shape shape)
{
    const struct path_text path = name_of(bench, shape, ".h5");
    shape = bench_shape(bench, shape);
    write_job(
        bench, "[capture]\npath = %s\ntraces = %" PRIu64 "\nsamples = %" PRIu64 "\nkey = %s\n%s\n",
        path.text, shape.traces, shape.samples, BENCH_KEY, shape.settings ? shape.settings : "");
    process_run(bench, WORDS("run", JOB_FILE));
    return path;
}

/* Scaling the first value alone takes the whole set off its grid. */
static void leave_grid(struct bench *bench, const char *path)
{
    const int file = open(path, O_RDWR | O_CLOEXEC);
    uint16_t header_size = 0;
    float first = 0;
    struct error error;
    const bool ok = read_at(file, &header_size, sizeof header_size, 8, path, &error) &&
                    read_at(file, &first, sizeof first, 10U + header_size, path, &error);
    first = first * 1.001F + 1e-7F;
    bench_require(
        bench, ok && write_at(file, &first, sizeof first, 10U + header_size, path, &error), &error);
    close(file);
}

struct path_text data_npy(struct bench *bench, struct store_shape shape, enum npy_kind kind)
{
    static const char *const endings[] = {"-codes.npy", "-values.npy", "-floats.npy"};
    const struct path_text base = name_of(bench, shape, endings[kind]);
    struct path_text waves = {""};
    text_append(waves.text, sizeof waves.text, "%.*s_waves.npy", (int)strlen(base.text) - 4,
                base.text);
    if (path_exists(waves.text))
        return waves;
    process_run(bench, WORDS("convert", data_store(bench, shape).text, base.text, "--force",
                             kind == NPY_CODES ? "--raw" : NULL));
    if (kind == NPY_OFF_GRID)
        leave_grid(bench, waves.text);
    return waves;
}

static bool write_chunk_column(hid_t dataset, uint64_t rows, uint64_t column, const float *values,
                               bool deflated)
{
    const size_t size = sizeof(float[CHUNK_ROWS][CHUNK_COLUMNS]);
    static Bytef packed[2 * sizeof(float[CHUNK_ROWS][CHUNK_COLUMNS])];
    uLongf packed_size = sizeof packed;
    bool ok = !deflated || compress2(packed, &packed_size, (const Bytef *)values, size, 4) == Z_OK;
    for (hsize_t at[] = {0, column}; ok && at[0] < rows; at[0] += CHUNK_ROWS)
        ok = H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, at, deflated ? packed_size : size,
                            deflated ? (const void *)packed : values) >= 0;
    return ok;
}

struct path_text data_foreign_hdf5(struct bench *bench, struct store_shape shape, bool deflated)
{
    const struct path_text path = name_of(bench, shape, deflated ? "-gzip.h5" : "-chunked.h5");
    if (path_exists(path.text))
        return path;
    struct input source = open_traces(bench, data_store(bench, shape).text);
    const hsize_t size[] = {source.trace_count, source.stored_columns};
    const hid_t file = H5Fcreate(PARTIAL_NAME, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    bool ok = H5Pset_chunk(layout, 2, (hsize_t[]){CHUNK_ROWS, CHUNK_COLUMNS}) >= 0 &&
              (!deflated || H5Pset_deflate(layout, 4) >= 0);
    const hid_t dataset =
        H5Dcreate2(file, "traces", H5T_IEEE_F32LE, H5Screate_simple(2, size, NULL), H5P_DEFAULT,
                   layout, H5P_DEFAULT);
    for (uint64_t column = 0; ok && column < size[1]; column += CHUNK_COLUMNS) {
        float *values = read_values(bench, &source, (struct range){0, CHUNK_ROWS},
                                    (struct range){column, column + CHUNK_COLUMNS});
        ok = write_chunk_column(dataset, size[0], column, values, deflated);
        free(values);
    }
    input_close(&source);
    if (!ok || H5Dclose(dataset) < 0 || H5Fclose(file) < 0 || rename(PARTIAL_NAME, path.text) != 0)
        bench_fail(bench, "cannot write %s; is the disk full?", path.text);
    return path;
}
