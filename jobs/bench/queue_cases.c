/* The queue's responsiveness and thrift. */
#include "bench/queue_cases.h"

#include <stdlib.h>

#include "base/clock.h"
#include "bench/data.h"

#define QUEUE_HOME "queue-home"
#define MOST_SUBMITTED 1000

void begin_queue(struct bench *bench)
{
    const struct path_text path = data_store(bench, (struct store_shape){400, 32, NULL, NULL});
    write_job(bench, "[input]\npath = %s\n[cpa]\n", path.text);
    remove_all(QUEUE_HOME);
    setenv("TRACEMILL_HOME", QUEUE_HOME, 1);
}

struct process start_worker(struct bench *bench)
{
    struct process worker = process_start_talking(bench, WORDS("worker"));
    process_read_until(bench, &worker, "serves");
    return worker;
}

void submit_jobs(struct bench *bench, size_t count)
{
    const char *words[MOST_SUBMITTED + 2] = {"submit"};
    for (size_t i = 1; i <= count; i++)
        words[i] = JOB_FILE;
    process_run(bench, words);
}

static void idle(struct bench *bench)
{
    const double seconds = bench->quick ? 1 : 10;
    begin_queue(bench);
    struct process worker = start_worker(bench);
    pause_for(seconds / 10);
    const struct footprint before = process_footprint(&worker);
    pause_for(seconds);
    const struct footprint after = process_footprint(&worker);
    process_stop(bench, &worker);
    bench_note(bench, METRIC_RESIDENT_MIB, after.resident_mib);
    bench_note(bench, METRIC_CPU_PERCENT, 100 * (after.cpu_seconds - before.cpu_seconds) / seconds);
    bench_target(bench, METRIC_RESIDENT_MIB, 15);
    bench_target(bench, METRIC_CPU_PERCENT, 0.1);
}

static void start(struct bench *bench)
{
    struct readings seconds = {0};
    begin_queue(bench);
    struct process worker = start_worker(bench);
    for (size_t i = 0; i < 3 * bench->repeats; i++) {
        const double begun = clock_seconds();
        submit_jobs(bench, 1);
        process_read_until(bench, &worker, "starts as process");
        readings_add(&seconds, clock_seconds() - begun);
        process_read_until(bench, &worker, "is done");
    }
    process_stop(bench, &worker);
    check_key(bench, read_result(bench), "cpa");
    bench_note_scaled(bench, METRIC_SECONDS, &seconds, 1);
    bench_target(bench, METRIC_SECONDS, 0.1);
}

static void status(struct bench *bench)
{
    const size_t rounds = bench->quick ? 1 : 10;
    struct timings timings = {0};
    begin_queue(bench);
    for (size_t i = 0; i < rounds; i++)
        submit_jobs(bench, MOST_SUBMITTED);
    for (size_t i = 0; i < 3 * bench->repeats; i++)
        timings_add(&timings, process_run(bench, WORDS("status")));
    process_run(bench, WORDS("status", "--json"));
    if (count_of(json_object_get(process_document(bench), "counts"), "queued") !=
        rounds * MOST_SUBMITTED)
        bench_fail(bench, "status lost count");
    bench_note_timings(bench, &timings);
    bench_target(bench, METRIC_SECONDS, 0.05);
}

static const struct bench_case cases[] = {
    {"queue-idle", "An idle worker", idle, NULL, "", ON_BEST_CPU},
    {"queue-start", "From starting submit until the job's process exists", start, NULL, "",
     ON_BEST_CPU},
    {"queue-status", "status with 10,000 jobs", status, NULL, "", ON_BEST_CPU},
};

const struct bench_group queue_cases = {"Queue", cases, COUNT_OF(cases)};
