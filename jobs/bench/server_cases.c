/* What the server costs its clients, a capture and the machine. bench/page.py measures its page. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "bench/data.h"
#include "bench/http_client.h"
#include "bench/queue_cases.h"
#include "bench/references.h"

#define CLIENTS 8
#define VIEWERS 20
#define POLL_SECONDS 0.05 /* on average, for each client */
#define MOST_TIMES 4096
#define BLOCK_TRACES 200
#define LIVE_STORE "live.h5"
#define FRAME_START "data: {\"traces\":"

enum question {
    ASK_STATUS,
    ASK_SETTINGS,
    ASK_TRACE,
    ASK_STATISTICS,
    ASK_BLOCK,
    ASK_JSON_TRACE,
    QUESTION_COUNT,
};

/* What the threads of a case share. */
struct crowd {
    struct bench *bench;
    struct served server;
    struct path_text store;
    uint64_t traces;
    pthread_t threads[VIEWERS];
    size_t thread_count;
    atomic_bool is_done;
    atomic_size_t count; /* of times, frames or visits */
    size_t wanted;
    double times[MOST_TIMES];
};

static void begin_crowd(struct crowd *crowd, size_t count, void *(*work)(void *))
{
    for (crowd->thread_count = 0; crowd->thread_count < count; crowd->thread_count++) {
        if (pthread_create(&crowd->threads[crowd->thread_count], NULL, work, crowd) != 0)
            bench_fail(crowd->bench, "cannot start a thread");
    }
}

static void await_crowd(const struct crowd *crowd)
{
    for (size_t i = 0; i < crowd->thread_count; i++)
        pthread_join(crowd->threads[i], NULL);
}

/* With 20 jobs on its queue, and the statistics cached. */
static void serve_stored(struct crowd *crowd, struct bench *bench)
{
    const struct store_shape shape = {50000, 5000, NULL, NULL};
    *crowd = (struct crowd){.bench = bench, .store = data_store(bench, shape)};
    crowd->traces = bench_shape(bench, shape).traces;
    begin_queue(bench);
    submit_jobs(bench, 20);
    crowd->server = serve_data(bench);
    const struct client client = client_connect(bench, &crowd->server);
    client_get(&client, "statistics?path=%s&points=2&wait=50", crowd->store.text);
    fclose(client.answers);
}

/* Each time for other traces. */
static void ask_about(const struct crowd *crowd, const struct client *client,
                      enum question question)
{
    const char *path = crowd->store.text;
    const uint64_t first = (uint64_t)random() % (crowd->traces - BLOCK_TRACES);
    if (question == ASK_STATUS || question == ASK_SETTINGS)
        client_get(client, "%s", question == ASK_STATUS ? "status" : "settings");
    else if (question == ASK_STATISTICS)
        client_get(client, "statistics?path=%s&format=npy", path);
    else if (question == ASK_BLOCK)
        client_get(client, "traces?path=%s&traces=%" PRIu64 ":%" PRIu64 "&format=npy", path, first,
                   first + BLOCK_TRACES);
    else
        client_get(client, "trace?path=%s&index=%" PRIu64 "&format=%s", path, first,
                   question == ASK_TRACE ? "npy" : "json");
}

/* Asks every question in turn, and times the case's own. */
static void *poll_server(void *context)
{
    struct crowd *crowd = context;
    const struct client client = client_connect(crowd->bench, &crowd->server);
    for (unsigned turn = (unsigned)random(); !crowd->is_done; turn++) {
        const enum question question = turn % QUESTION_COUNT;
        pause_for(2 * POLL_SECONDS * (double)random() / RAND_MAX);
        const double start = clock_seconds();
        ask_about(crowd, &client, question);
        if (question == *(const enum question *)crowd->bench->setup)
            crowd->times[crowd->count++ % MOST_TIMES] = clock_seconds() - start;
    }
    fclose(client.answers);
    return NULL;
}

static void write_live_capture(struct bench *bench, uint64_t traces, const char *threads)
{
    remove_and_settle(LIVE_STORE);
    write_job(bench,
              "[job]\nthreads = %s\n[capture]\npath = " LIVE_STORE "\ntraces = %" PRIu64 "\n",
              threads, traces);
}

static void latency(struct bench *bench)
{
    const enum question question = *(const enum question *)bench->setup;
    struct crowd crowd;
    serve_stored(&crowd, bench);
    write_live_capture(bench, bench->quick ? 200000 : 1000000, "1");
    struct process capture = process_start(bench, WORDS("run", JOB_FILE));
    begin_crowd(&crowd, CLIENTS, poll_server);
    while (crowd.count < (bench->quick ? 8 : 100))
        pause_for(POLL_SECONDS);
    crowd.is_done = true;
    await_crowd(&crowd);
    if (!bench->quick && process_has_ended(&capture))
        bench_fail(bench, "the capture ended before the clients did");
    process_stop(bench, &capture);
    process_stop(bench, &crowd.server.process);
    remove_all(LIVE_STORE);
    bench_note(bench, METRIC_MILLISECONDS,
               1000 * median_of(crowd.times, min_u64(crowd.count, MOST_TIMES)));
    if (question != ASK_JSON_TRACE)
        bench_target(bench, METRIC_MILLISECONDS, question == ASK_BLOCK ? 15 : 1);
}

/* Asks on each frame what the page does, until one shows all the traces. */
static void *watch_capture(void *context)
{
    struct crowd *crowd = context;
    const struct client events = client_connect(crowd->bench, &crowd->server);
    const struct client client = client_connect(crowd->bench, &crowd->server);
    char *line = NULL;
    size_t room = 0;
    client_stream(&events, "events?path=" LIVE_STORE);
    for (uint64_t count = 0; count < crowd->traces && getline(&line, &room, events.answers) > 0;) {
        count = text_starts_with(line, FRAME_START) ? strtoull(line + strlen(FRAME_START), NULL, 10)
                                                    : 0;
        if (count < 10)
            continue;
        client_get(&client, "info?path=" LIVE_STORE);
        client_get(&client, "traces?path=" LIVE_STORE "&traces=%" PRIu64 ":%" PRIu64 "&format=npy",
                   count - 10, count);
        client_get(&client, "trace?path=" LIVE_STORE "&index=%" PRIu64 "&points=2", count - 10);
        client_get(&client, "statistics?path=" LIVE_STORE "&wait=0.5&format=npy");
        crowd->count++;
    }
    free(line);
    fclose(client.answers);
    fclose(events.answers);
    return NULL;
}

/* On all cores, as fast as the disk takes it. */
static double time_capture(struct bench *bench, uint64_t traces, size_t viewer_count)
{
    write_live_capture(bench, traces, "auto");
    struct crowd crowd = {.bench = bench, .server = serve_data(bench), .traces = traces};
    begin_crowd(&crowd, viewer_count, watch_capture);
    const double seconds = process_run(bench, WORDS("run", JOB_FILE)).seconds;
    await_crowd(&crowd);
    process_stop(bench, &crowd.server.process);
    if (crowd.count < viewer_count)
        bench_fail(bench, "the viewers saw nothing of the capture");
    return seconds;
}

static void viewers(struct bench *bench)
{
    const uint64_t traces = bench->quick ? 5000 : 300000;
    struct readings watched = {0};
    struct readings shares = {0};
    while (shares.count < bench->repeats) {
        const double alone = time_capture(bench, traces, 0);
        const double seconds = time_capture(bench, traces, VIEWERS);
        readings_add(&watched, seconds);
        readings_add(&shares, alone / seconds);
    }
    remove_all(LIVE_STORE);
    bench_note_scaled(bench, METRIC_TIMES_REFERENCE, &shares, 1);
    bench_note_inverse(bench, METRIC_TRACES_PER_SECOND, &watched, (double)traces);
    bench_target(bench, METRIC_TIMES_REFERENCE, 0.95);
}

/* Each visit is a connection with 15 requests. */
static void *pay_visits(void *context)
{
    struct crowd *crowd = context;
    while (crowd->count++ < crowd->wanted) {
        const struct client client = client_connect(crowd->bench, &crowd->server);
        for (unsigned i = 0; i < 15; i++)
            ask_about(crowd, &client, i % ASK_JSON_TRACE);
        fclose(client.answers);
    }
    return NULL;
}

static struct footprint rest_after_visits(struct crowd *crowd, size_t visits)
{
    crowd->count = 0;
    crowd->wanted = visits;
    begin_crowd(crowd, CLIENTS, pay_visits);
    await_crowd(crowd);
    pause_for(crowd->bench->quick ? 0.5 : 4); /* until the store is closed */
    return process_footprint(&crowd->server.process);
}

static void idle(struct bench *bench)
{
    struct crowd crowd;
    serve_stored(&crowd, bench);
    const struct footprint before = rest_after_visits(&crowd, bench->quick ? 10 : 100);
    const struct footprint after = rest_after_visits(&crowd, bench->quick ? 20 : 2000);
    process_stop(bench, &crowd.server.process);
    bench_note(bench, METRIC_RESIDENT_MIB, after.resident_mib);
    bench_note(bench, METRIC_GROWTH_MIB, after.resident_mib - before.resident_mib);
    bench_note(bench, METRIC_MORE_DESCRIPTORS, after.descriptors - before.descriptors);
    bench_target(bench, METRIC_RESIDENT_MIB, 20);
    bench_target(bench, METRIC_GROWTH_MIB, 0.5);
    bench_target(bench, METRIC_MORE_DESCRIPTORS, 0);
}

/* clang-format off */
static const struct bench_case cases[] = {
    {"server-status", "Status, with 8 clients asking 20 times a second and a capture storing",
     latency, &(const enum question){ASK_STATUS}, "server", ON_BEST_CPU},
    {"server-settings", "The same for the settings",
     latency, &(const enum question){ASK_SETTINGS}, "server", ON_BEST_CPU},
    {"server-trace", "The same for any one of 50,000 x 5,000 traces, as .npy",
     latency, &(const enum question){ASK_TRACE}, "server", ON_BEST_CPU},
    {"server-json", "The same as JSON",
     latency, &(const enum question){ASK_JSON_TRACE}, "server", ON_BEST_CPU},
    {"server-statistics", "The same for their cached statistics, as .npy",
     latency, &(const enum question){ASK_STATISTICS}, "server", ON_BEST_CPU},
    {"server-block", "The same for a block of 200, as .npy",
     latency, &(const enum question){ASK_BLOCK}, "server", ON_BEST_CPU},
    {"server-idle", "At rest after 30,000 requests on 2,000 connections", idle, NULL, "server", ON_BEST_CPU},
    {"server-viewers", "A capture with 20 live viewers, against one with none", viewers, NULL, "server", ON_BEST_CPU},
};
/* clang-format on */

const struct bench_group server_cases = {"The server", cases, COUNT_OF(cases)};
