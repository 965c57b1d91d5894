/* Simulated capture: against a synced write of the same bytes, and without a store. */
#include <inttypes.h>

#include "acquisition.h"
#include "base/clock.h"
#include "base/machine.h"
#include "bench/data.h"
#include "bench/references.h"
#include "spec/job.h"

#define STORE_NAME "scratch.h5"
#define FIELD_BYTES 48

static void write_capture(struct bench *bench, uint64_t traces, uint64_t samples)
{
    write_job(bench,
              "[capture]\npath = " STORE_NAME "\ntraces = %" PRIu64 "\nsamples = %" PRIu64 "\n",
              traces, samples);
    remove_and_settle(STORE_NAME);
}

static void against_disk(struct bench *bench)
{
    const uint64_t samples = *(const uint64_t *)bench->setup;
    const uint64_t row_bytes = 2 * samples + FIELD_BYTES;
    const uint64_t traces = (bench->quick ? 200000000 : 2000000000) / row_bytes;
    struct timings timings = {0};
    struct readings writes = {0};
    while (bench_wants_more(bench, &timings.seconds)) {
        write_capture(bench, traces, samples);
        readings_add(&writes, time_synced_write(bench, traces * row_bytes));
        timings_add(&timings, process_run(bench, WORDS("run", JOB_FILE)));
    }
    const json_t *capture = json_object_get(read_result(bench), "capture");
    if (count_of(capture, "attempts") != traces ||
        open_traces(bench, STORE_NAME).trace_count != traces)
        bench_fail(bench, "traces are missing");
    remove_and_settle(STORE_NAME);
    bench_note_timings(bench, &timings);
    bench_note(bench, METRIC_REFERENCE_SECONDS, readings_median(&writes));
    bench_note_inverse(bench, METRIC_TIMES_REFERENCE, &timings.seconds, readings_median(&writes));
    bench_note_inverse(bench, METRIC_TRACES_PER_SECOND, &timings.seconds, (double)traces);
    bench_target(bench, METRIC_TIMES_REFERENCE, 0.5);
    bench_target(bench, METRIC_PEAK_MIB, 200);
}

/* The capture loop with nothing behind its buffer. */
static void unstored(struct bench *bench)
{
    const uint64_t wanted = bench->quick ? 20000 : 200000;
    struct job_list jobs = {0};
    struct readings seconds = {0};
    struct error error;
    write_capture(bench, wanted, 5000);
    bench_require(bench, job_list_load(&jobs, &(struct job_source){.file = JOB_FILE}, &error),
                  &error);
    while (bench_wants_more(bench, &seconds)) {
        struct acquisition acquisition = {0};
        struct capture_batch batch;
        struct tally tally;
        uint64_t traces = 0;
        const double start = clock_seconds();
        bench_require(
            bench,
            acquisition_open(&acquisition, &jobs.items[0]->capture, machine_cores(), &error) &&
                acquisition_start(&acquisition, 0, &error),
            &error);
        while (ring_take(acquisition.ring, &batch, &tally))
            traces += batch.count;
        bench_require(bench, acquisition_close(&acquisition, &error), &error);
        readings_add(&seconds, clock_seconds() - start);
        if (traces != wanted)
            bench_fail(bench, "traces are missing");
    }
    bench_note_inverse(bench, METRIC_TRACES_PER_SECOND, &seconds, (double)wanted);
    bench_target(bench, METRIC_TRACES_PER_SECOND, 50000);
}

/* clang-format off */
static const struct bench_case cases[] = {
    {"capture-short", "2 GB of 5,000 samples, against a synced write", against_disk,
     &(const uint64_t){5000}, "", ON_BEST_CPU},
    {"capture-lite", "The same with 24,400 samples", against_disk,
     &(const uint64_t){24400}, "", ON_BEST_CPU},
    {"capture-long", "The same with 131,070 samples", against_disk,
     &(const uint64_t){131070}, "", ON_BEST_CPU},
    {"capture-unstored", "5,000 samples, not stored", unstored, NULL, "", ON_BEST_CPU},
};
/* clang-format on */

const struct bench_group capture_cases = {"Simulated capture", cases, COUNT_OF(cases)};
