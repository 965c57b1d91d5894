/* Long workloads, and how far their memory grows once they have warmed up. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "bench/data.h"
#include "bench/queue_cases.h"
#include "bench/references.h"

#define MOST_LOOKS 65536
#define SCRATCH_STORE "scratch.h5"
#define SCRATCH_NPZ "scratch.npz"

static void note_growth(struct bench *bench, struct footprint warm, struct footprint last,
                        double most_mib)
{
    bench_note(bench, METRIC_RESIDENT_MIB, last.resident_mib);
    bench_note(bench, METRIC_GROWTH_MIB, last.resident_mib - warm.resident_mib);
    bench_note(bench, METRIC_MORE_DESCRIPTORS, last.descriptors - warm.descriptors);
    bench_target(bench, METRIC_GROWTH_MIB, most_mib);
    bench_target(bench, METRIC_MORE_DESCRIPTORS, 0);
}

/* The second quarter of its life against the last, by their medians. */
static void watch_to_its_end(struct bench *bench, const char *const *arguments, double most_mib)
{
    static double mib[MOST_LOOKS];
    static double descriptors[MOST_LOOKS];
    size_t count = 0;
    struct process process = process_start(bench, arguments);
    for (; count < MOST_LOOKS && !process_has_ended(&process); count++) {
        const struct footprint now = process_footprint(&process);
        mib[count] = now.resident_mib;
        descriptors[count] = now.descriptors;
        pause_for(bench->quick ? 0.005 : 0.02);
    }
    const struct usage usage = process_wait(bench, &process);
    const size_t quarter = count / 4;
    struct footprint parts[2];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = (struct footprint){median_of(mib + (2 * i + 1) * quarter, quarter),
                                      median_of(descriptors + (2 * i + 1) * quarter, quarter), 0};
    note_growth(bench, parts[0], parts[1], 4);
    bench_note(bench, METRIC_PEAK_MIB, usage.peak_mib);
    bench_target(bench, METRIC_PEAK_MIB, most_mib);
}

static const struct store_shape long_run = {2000000, 1000, NULL, NULL};

static void capture(struct bench *bench)
{
    const struct store_shape shape = bench_shape(bench, long_run);
    write_job(bench,
              "[capture]\npath = " SCRATCH_STORE "\ntraces = %" PRIu64 "\nsamples = %" PRIu64 "\n",
              shape.traces, shape.samples);
    remove_and_settle(SCRATCH_STORE);
    watch_to_its_end(bench, WORDS("run", JOB_FILE), 200);
    if (open_traces(bench, SCRATCH_STORE).trace_count != shape.traces)
        bench_fail(bench, "traces are missing");
    remove_and_settle(SCRATCH_STORE);
}

static void attack(struct bench *bench)
{
    const struct path_text path = data_store(bench, long_run);
    write_job(bench,
              "[job]\nbackend = %s\ncheckpoint_seconds = 1\n[input]\npath = %s\n[stats]\n[cpa]\n"
              "model = lastround_hd\nenumerate = 0\n[cpa.first]\nreport_every = 100000\n",
              bench->backend, path.text);
    watch_to_its_end(bench, WORDS("run", JOB_FILE), 512);
    check_key(bench, read_result(bench), "cpa.first");
}

static void convert(struct bench *bench)
{
    const struct path_text path = data_store(bench, long_run);
    watch_to_its_end(bench, WORDS("convert", path.text, SCRATCH_NPZ, "--force"), 128);
    if (open_traces(bench, SCRATCH_NPZ).trace_count != bench_shape(bench, long_run).traces)
        bench_fail(bench, "traces are missing");
    remove_and_settle(SCRATCH_NPZ);
}

static struct footprint after_jobs(struct bench *bench, struct process *worker, size_t count)
{
    submit_jobs(bench, count);
    for (size_t i = 0; i < count; i++) {
        process_read_until(bench, worker, "starts as process");
        if (!strstr(process_read_until(bench, worker, "job "), "is done"))
            bench_fail(bench, "a job failed");
    }
    pause_for(0.2);
    return process_footprint(worker);
}

static void queue(struct bench *bench)
{
    const size_t tenth = bench->quick ? 10 : 100;
    begin_queue(bench);
    struct process worker = start_worker(bench);
    const struct footprint warm = after_jobs(bench, &worker, tenth);
    note_growth(bench, warm, after_jobs(bench, &worker, 9 * tenth), 1);
    process_stop(bench, &worker);
    check_key(bench, read_result(bench), "cpa");
}

static const struct bench_case cases[] = {
    {"soak-capture", "Capturing 2,000,000 x 1,000", capture, NULL, "soak", ON_BEST_CPU},
    {"soak-cpa", "Two CPAs on them, with reports and checkpoints", attack, NULL, "soak",
     ON_BEST_CPU},
    {"soak-convert", "Converting them to .npz", convert, NULL, "soak", ON_BEST_CPU},
    {"soak-queue", "A worker from its 100th job to its 1,000th", queue, NULL, "", ON_BEST_CPU},
};

const struct bench_group soak_cases = {"Long workloads", cases, COUNT_OF(cases)};
