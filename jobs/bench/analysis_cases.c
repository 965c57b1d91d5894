/* Analyses as whole processes, against the read floor. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "bench/data.h"
#include "bench/references.h"
#include "traces/bytes/container.h"
#include "traces/formats/numpy/npy_array.h"

struct analysis_job {
    struct store_shape store;
    const char *sections;
    double most_floors, most_mib; /* 0: there is no target */
    const char *memory;
    enum {
        FROM_STORE,
        FROM_CODES,
        FROM_FLOATS,
    } source;
};

/* The last sample's deviation, by the textbook. */
static void check_statistics(struct bench *bench, const char *path)
{
    struct input input = open_traces(bench, path);
    const struct range last = {input.samples.end - 1, input.samples.end};
    float *values = read_values(bench, &input, input.traces, last);
    double mean = 0;
    double variance = 0;
    for (uint64_t i = 0; i < input.trace_count; i++)
        mean += values[i] / (double)input.trace_count;
    for (uint64_t i = 0; i < input.trace_count; i++)
        variance += (values[i] - mean) * (values[i] - mean) / (double)input.trace_count;
    free(values);
    struct error error;
    double found = 0;
    const struct container *arrays = container_open_zip(RESULTS_FOLDER "/stats.npz", &error);
    struct array *std =
        arrays ? npy_plain_array_open(container_open_file(arrays, "std.npy", &error), &error)
               : NULL;
    bench_require(bench,
                  std && array_read(std, last, (struct range){0, 1}, &found,
                                    &(struct read_scratch){0}, &error),
                  &error);
    if (!(fabs(found / sqrt(variance) - 1) < 1e-6))
        bench_fail(bench, "the statistics are wrong");
}

static void check_answers(struct bench *bench, const json_t *result, const char *path)
{
    const json_t *results = json_object_get(result, "results");
    const json_t *tvla = json_object_get(results, "tvla");
    const json_t *snr =
        json_array_get(json_object_get(json_object_get(results, "snr"), "bytes"), 15);
    const json_t *pairs = json_object_get(results, "cpa2");
    if (json_object_get(results, "stats"))
        check_statistics(bench, path);
    if (json_object_get(results, "cpa"))
        check_key(bench, result, "cpa");
    if ((tvla && !flag_of(tvla, "leak")) || (snr && number_of(snr, "snr") < 0.3) ||
        (pairs && strcmp(text_of(pairs, "verdict"), "confirmed") != 0))
        bench_fail(bench, "the simulator's leak was not found");
}

static struct path_text prepare(struct bench *bench)
{
    const struct analysis_job *job = bench->setup;
    const struct path_text path =
        job->source == FROM_STORE
            ? data_store(bench, job->store)
            : data_npy(bench, job->store, job->source == FROM_CODES ? NPY_CODES : NPY_OFF_GRID);
    write_job(bench, "[job]\nbackend = %s\nmemory = %s\n[input]\npath = %s\n%s\n", bench->backend,
              job->memory ? job->memory : "auto", path.text, job->sections);
    return path;
}

static struct usage run_afresh(struct bench *bench, const char *flag)
{
    remove_all(RESULTS_FOLDER);
    return process_run(bench, WORDS("run", JOB_FILE, flag));
}

static void against_floor(struct bench *bench)
{
    const struct analysis_job *job = bench->setup;
    const struct path_text path = prepare(bench);
    const bool is_device = strcmp(bench->backend, "opencl") == 0;
    struct timings timings = {0};
    struct readings floors = {0};
    if (is_device) /* builds the kernels */
        process_run(bench, WORDS("run", JOB_FILE, "--set=input.traces=:100"));
    readings_add(&floors, time_read_floor(bench, path.text));
    while (bench_wants_more(bench, &timings.seconds)) {
        readings_add(&floors, time_read_floor(bench, path.text));
        timings_add(&timings, run_afresh(bench, NULL));
    }
    const json_t *result = read_result(bench);
    const json_t *plan = json_object_get(result, "plan");
    const struct store_shape shape = bench_shape(bench, job->store);
    check_answers(bench, result, path.text);
    if (job->source == FROM_FLOATS && strcmp(text_of(plan, "arithmetic"), "float64") != 0)
        bench_fail(bench, "the floats were taken for codes");
    if (is_device)
        json_object_set(bench->record, "devices", json_object_get(plan, "devices"));
    bench_note_timings(bench, &timings);
    bench_note_scaled(bench, METRIC_FLOORS, &timings.seconds, 1 / readings_least(&floors));
    bench_note(bench, METRIC_FLOOR_SECONDS, readings_least(&floors));
    if (json_object_size(json_object_get(result, "results")) > 2) {
        bench_note(bench, METRIC_READS,
                   number_of(plan, "values_read") / (double)(shape.traces * shape.samples));
        bench_target(bench, METRIC_READS, 1);
    }
    if (job->most_floors > 0 && text_starts_with(bench->backend, "avx"))
        bench_target(bench, METRIC_FLOORS, job->most_floors);
    if (job->most_mib > 0 && !is_device)
        bench_target(bench, METRIC_PEAK_MIB, job->most_mib);
}

static void from_cold_cache(struct bench *bench)
{
    const struct path_text path = prepare(bench);
    struct timings timings = {0};
    struct readings reads = {0};
    while (bench_wants_more(bench, &timings.seconds)) {
        readings_add(&reads, time_cold_read(bench, path.text));
        drop_from_cache(bench, path.text);
        timings_add(&timings, run_afresh(bench, NULL));
    }
    check_answers(bench, read_result(bench), path.text);
    bench_note_timings(bench, &timings);
    bench_note(bench, METRIC_REFERENCE_SECONDS, readings_median(&reads));
    bench_note_inverse(bench, METRIC_TIMES_REFERENCE, &timings.seconds, readings_median(&reads));
    bench_target(bench, METRIC_TIMES_REFERENCE, 0.8);
    bench_target(bench, METRIC_PEAK_MIB, 256);
}

/* On one thread, what is outside the parallel loops is Amdahl's serial share. */
static void serial_share(struct bench *bench)
{
    const struct path_text path = prepare(bench);
    struct timings timings = {0};
    struct readings shares = {0};
    while (bench_wants_more(bench, &timings.seconds)) {
        const struct usage usage = run_afresh(bench, "--threads=1");
        timings_add(&timings, usage);
        readings_add(&shares,
                     1 - number_of(read_result(bench), "parallel_seconds") / usage.seconds);
    }
    check_answers(bench, read_result(bench), path.text);
    bench_note_timings(bench, &timings);
    bench_note_scaled(bench, METRIC_SERIAL_PERCENT, &shares, 100);
}

/* What drawing it again takes beyond a process's start. */
static void report_cost(struct bench *bench)
{
    const struct path_text path = prepare(bench);
    struct readings runs = {0};
    struct readings reports = {0};
    while (bench_wants_more(bench, &runs)) {
        readings_add(&runs, run_afresh(bench, NULL).seconds);
        const double start_up = process_run(bench, WORDS("version")).seconds;
        readings_add(&reports,
                     process_run(bench, WORDS("report", RESULTS_FOLDER)).seconds - start_up);
    }
    check_answers(bench, read_result(bench), path.text);
    bench_note_scaled(bench, METRIC_SECONDS, &reports, 1);
    bench_note_scaled(bench, METRIC_COST_PERCENT, &reports, 100 / readings_median(&runs));
    bench_target(bench, METRIC_COST_PERCENT, 5);
}

/* With a save after each of ten reports, against none. */
static void checkpoint_cost(struct bench *bench)
{
    const struct path_text path = prepare(bench);
    const char *every =
        bench->quick ? "--set=cpa.report_every=1000" : "--set=cpa.report_every=10000";
    struct readings saves = {0};
    while (bench_wants_more(bench, &saves)) {
        const double without = run_afresh(bench, every).seconds;
        const double with =
            process_run(bench, WORDS("run", JOB_FILE, every, "--set=job.checkpoint_seconds=0"))
                .seconds;
        readings_add(&saves, (with - without) / 10);
    }
    check_answers(bench, read_result(bench), path.text);
    bench_note_scaled(bench, METRIC_SECONDS, &saves, 1);
    bench_note_scaled(bench, METRIC_COST_PERCENT, &saves, 100.0 / 60);
    bench_target(bench, METRIC_COST_PERCENT, 2);
}

/* clang-format off */
#define JOB(...) &(const struct analysis_job){.store = __VA_ARGS__}
#define PLAIN(traces, samples) {traces, samples, NULL, NULL}
#define FIXED_AND_RANDOM {100000, 5000, "tvla", "texts = tvla"}

static const struct bench_case cases[] = {
    {"cpa-standard", "CPA, 100,000 x 5,000", against_floor,
     JOB(STANDARD_STORE, "[cpa]", 8, 300), "standard", ALWAYS_ON_EACH_BACKEND},
    {"cpa-reports", "CPA, 100,000 x 5,000, a report every 5,000", against_floor,
     JOB(STANDARD_STORE, "[cpa]\nreport_every = 5000", 25, 300), "standard", ON_EACH_BACKEND},
    {"cpa-npy", "CPA, 100,000 x 5,000, from a row-major int16 .npy", against_floor,
     JOB(STANDARD_STORE, "[cpa]", 14, 300, .source = FROM_CODES), "standard", ON_BEST_CPU},
    {"cpa-float32", "CPA, 100,000 x 5,000, from a float32 .npy on no grid", against_floor,
     JOB(STANDARD_STORE, "[cpa]", 20, 300, .source = FROM_FLOATS), "standard", ON_BEST_CPU},
    {"cpa-serial", "CPA, 100,000 x 5,000, on one thread", serial_share,
     JOB(STANDARD_STORE, "[cpa]"), "standard", ON_BEST_CPU},
    {"cpa-html", "Drawing its report.html", report_cost,
     JOB(STANDARD_STORE, "[cpa]"), "standard", ON_BEST_CPU},
    {"cpa-checkpoint", "Saving its checkpoint once a minute", checkpoint_cost,
     JOB(STANDARD_STORE, "[cpa]"), "standard", ON_BEST_CPU},
    {"snr", "SNR of 16 bytes, 100,000 x 5,000", against_floor,
     JOB(STANDARD_STORE, "[snr]"), "standard", ON_BEST_CPU},
    {"stats-standard", "Statistics, 100,000 x 5,000", against_floor,
     JOB(STANDARD_STORE, "[stats]", 3, 64), "standard", ON_EACH_BACKEND},
    {"stats-twice", "Statistics, 200,000 x 5,000", against_floor,
     JOB(PLAIN(200000, 5000), "[stats]"), "twice", ON_EACH_BACKEND},
    {"stats-wide", "Statistics, 10,000 x 100,000", against_floor,
     JOB(PLAIN(10000, 100000), "[stats]"), "wide", ON_EACH_BACKEND},
    {"stats-long", "Statistics, 1,000 x 1,000,000", against_floor,
     JOB(PLAIN(1000, 1000000), "[stats]"), "long", ON_EACH_BACKEND},
    {"cpa-long", "CPA, 1,000 x 1,000,000, memory = 256M", against_floor,
     JOB(PLAIN(1000, 1000000), "[cpa]", 0, 256, "256M"), "long", ON_BEST_CPU},
    {"cpa-tight", "CPA, 500 x 1,000,000, memory = 128M", against_floor,
     JOB(PLAIN(500, 1000000), "[cpa]", 0, 128, "128M"), "tight", ON_BEST_CPU},
    {"cpa-frequent", "CPA, 5,000 x 5,000, a report every 50", against_floor,
     JOB(PLAIN(5000, 5000), "[cpa]\nreport_every = 50"), "frequent", ON_EACH_BACKEND},
    {"cpa-wide", "CPA, 20,000 x 50,000", against_floor,
     JOB(PLAIN(20000, 50000), "[cpa]"), "cpa-wide", ON_EACH_BACKEND},
    {"cpa-tall", "CPA, 1,000,000 x 1,000", against_floor,
     JOB(PLAIN(1000000, 1000), "[cpa]"), "tall", ON_BEST_CPU},
    {"cpa-ten-times", "CPA, 1,000,000 x 5,000", against_floor,
     JOB(PLAIN(1000000, 5000), "[cpa]", 10, 300), "ten-times", ON_BEST_CPU},
    {"cpa-cold", "The same from the disk with memory = 256M, against a sequential read",
     from_cold_cache, JOB(PLAIN(1000000, 5000), "[cpa]", .memory = "256M"), "ten-times", ON_BEST_CPU},
    {"cpa-lastround", "CPA with lastround_hd, 100,000 x 5,000", against_floor,
     JOB({100000, 5000, "hardware", "leakage = lastround_hd"}, "[cpa]\nmodel = lastround_hd", 35, 512),
     "hardware", ON_BEST_CPU},
    {"cpa-aligned", "Alignment on 500 samples with shifts of 100, and CPA, 100,000 x 5,000", against_floor,
     JOB({100000, 5000, "jitter", "jitter = 50"}, "[align]\nwindow = 1000:1500\n[cpa]", 30),
     "jitter", ON_BEST_CPU},
    {"cpa2", "Second-order CPA on one byte, 10,000 traces, all pairs of 700 samples", against_floor,
     JOB({10000, 700, "masked", "leakage = masked\nshare_gap = 100"}, "[cpa2]\nbytes = 2", 0, 512),
     "masked", ON_BEST_CPU},
    {"tvla-first", "First-order t-test, 100,000 x 5,000", against_floor,
     JOB(FIXED_AND_RANDOM, "[tvla]", 4), "tvla", ON_BEST_CPU},
    {"tvla-third", "t-test at orders 1 to 3, 100,000 x 5,000", against_floor,
     JOB(FIXED_AND_RANDOM, "[tvla]\norder = 3"), "tvla", ON_BEST_CPU},
    {"together", "Statistics, CPA, SNR and t-test in one job, 100,000 x 5,000", against_floor,
     JOB(FIXED_AND_RANDOM, "[stats]\n[cpa]\n[snr]\n[tvla]"), "tvla", ON_BEST_CPU},
};
/* clang-format on */

const struct bench_group analysis_cases = {"Analyses", cases, COUNT_OF(cases)};
