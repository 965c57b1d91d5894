/* Conversions, each against a reference that is timed between its runs. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "bench/data.h"
#include "bench/references.h"

#define OUTPUT_FOLDER "converted"
#define REFERENCE_TRACES 500

struct conversion {
    enum {
        FROM_STORE,
        FROM_CHUNKED,
        FROM_GZIP,
        FROM_NPZ,
        FROM_NPY,
    } source;
    const char *output;
    enum {
        NO_REFERENCE,
        ZLIB_DEFLATE,
        ZLIB_INFLATE,
        SYNCED_WRITE,
    } reference;
    double least_ratio;
    const char *flags[2];
};

static struct path_text make_source(struct bench *bench, const struct conversion *conversion)
{
    const struct store_shape shape = STANDARD_STORE;
    if (conversion->source == FROM_NPY)
        return data_npy(bench, shape, NPY_VALUES);
    if (conversion->source == FROM_CHUNKED || conversion->source == FROM_GZIP)
        return data_foreign_hdf5(bench, shape, conversion->source == FROM_GZIP);
    const struct path_text store = data_store(bench, shape);
    struct path_text npz = store;
    text_append(npz.text, sizeof npz.text, ".npz");
    if (conversion->source == FROM_NPZ && !path_exists(npz.text))
        process_run(bench, WORDS("convert", store.text, npz.text));
    return conversion->source == FROM_NPZ ? npz : store;
}

/* zlib gets the first traces, and its figures are scaled to all. */
static struct zlib_times time_zlib_on(struct bench *bench, const char *path)
{
    struct input input = open_traces(bench, path);
    const double times = (double)input.trace_count / REFERENCE_TRACES;
    float *values = read_values(bench, &input, (struct range){0, REFERENCE_TRACES}, input.samples);
    const struct zlib_times part =
        time_zlib(bench, values, REFERENCE_TRACES * input.stored_columns * sizeof *values);
    free(values);
    input_close(&input);
    malloc_trim(0);
    return (struct zlib_times){part.deflate_seconds * times, part.inflate_seconds * times,
                               part.packed_bytes * times};
}

static void check_last_trace(struct bench *bench, const char *from, const char *to)
{
    const struct input inputs[] = {open_traces(bench, from), open_traces(bench, to)};
    const struct range last = {inputs->trace_count - 1, inputs->trace_count};
    float *known = read_values(bench, &inputs[0], last, inputs->samples);
    float *found = read_values(bench, &inputs[1], last, inputs->samples);
    if (memcmp(found, known, inputs->stored_columns * sizeof *found) != 0)
        bench_fail(bench, "the last trace came out changed");
    free(found);
    free(known);
}

static void convert(struct bench *bench)
{
    const struct conversion *conversion = bench->setup;
    const struct path_text source = make_source(bench, conversion);
    const struct store_shape shape = bench_shape(bench, (struct store_shape)STANDARD_STORE);
    struct timings timings = {0};
    struct readings references = {0};
    struct zlib_times zlib = {0};
    while (bench_wants_more(bench, &timings.seconds)) {
        remove_all(OUTPUT_FOLDER);
        remove_and_settle(OUTPUT_FOLDER);
        if (conversion->reference == SYNCED_WRITE) {
            readings_add(&references,
                         time_synced_write(bench, shape.traces * shape.samples * sizeof(float)));
        } else if (conversion->reference) {
            zlib = time_zlib_on(bench, source.text);
            readings_add(&references, conversion->reference == ZLIB_DEFLATE ? zlib.deflate_seconds
                                                                            : zlib.inflate_seconds);
        }
        time_read_floor(bench, source.text); /* into the page cache */
        timings_add(&timings,
                    process_run(bench, WORDS("convert", source.text, conversion->output, "--json",
                                             conversion->flags[0], conversion->flags[1])));
    }
    const json_t *written = process_document(bench);
    const char *first_file =
        json_string_value(json_array_get(json_object_get(written, "files"), 0));
    check_last_trace(bench, source.text, first_file ? first_file : "");
    remove_all(OUTPUT_FOLDER);
    bench_note_timings(bench, &timings);
    bench_target(bench, METRIC_PEAK_MIB, 128);
    if (conversion->reference) {
        bench_note(bench, METRIC_REFERENCE_SECONDS, readings_median(&references));
        bench_note_inverse(bench, METRIC_TIMES_REFERENCE, &timings.seconds,
                           readings_median(&references));
        bench_target(bench, METRIC_TIMES_REFERENCE, conversion->least_ratio);
    }
    if (conversion->reference == ZLIB_DEFLATE) {
        bench_note(bench, METRIC_SIZE_RATIO, number_of(written, "bytes") / zlib.packed_bytes);
        bench_target(bench, METRIC_SIZE_RATIO, 1);
    }
}

/* clang-format off */
#define CASE(name, title, from, to, ...) \
    {"convert-" name, title, convert, \
     &(const struct conversion){from, OUTPUT_FOLDER "/out." to, .reference = __VA_ARGS__}, \
     "standard", ON_BEST_CPU}

static const struct bench_case cases[] = {
    CASE("store-npz", "Store to deflated .npz, against zlib", FROM_STORE, "npz", ZLIB_DEFLATE, 8),
    CASE("chunked-npz", "Chunked float32 HDF5 to the same", FROM_CHUNKED, "npz", ZLIB_DEFLATE, 8),
    CASE("gzip-npz", "The same with gzip", FROM_GZIP, "npz", ZLIB_DEFLATE, 8),
    CASE("npz-store", "Deflated .npz to store, against zlib", FROM_NPZ, "h5", ZLIB_INFLATE, 1.5),
    CASE("npy-store", ".npy to store, against a synced write", FROM_NPY, "h5", SYNCED_WRITE, 0.5),
    CASE("store-npy", "Store to .npy, against a synced write", FROM_STORE, "npy", SYNCED_WRITE, 0.5),
    CASE("chunked-npy", "Chunked float32 HDF5 to the same", FROM_CHUNKED, "npy", SYNCED_WRITE, 0.5),
    CASE("threads", "Store to deflated store on 64 threads", FROM_STORE, "h5", NO_REFERENCE,
         .flags = {"--threads=64", "--compression=deflate"}),
};
/* clang-format on */

const struct bench_group convert_cases = {"Conversion of 100,000 x 5,000", cases, COUNT_OF(cases)};
