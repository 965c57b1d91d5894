/* Long workloads, and how far their memory grows once they have warmed up. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "bench/data.h"
#include "bench/http_client.h"
#include "bench/queue_cases.h"
#include "bench/references.h"

#define MOST_LOOKS 65536
#define SCRATCH_STORE "scratch.h5"
#define SCRATCH_NPZ "scratch.npz"
#define VIEWERS 16 /* three rounds of them may overlap until the server sees them gone */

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

static bool holds_traces(struct bench *bench)
{
    if (!path_exists(SCRATCH_STORE))
        return false;
    process_run(bench, WORDS("info", SCRATCH_STORE, "--json"));
    return count_of(process_document(bench), "traces") > 0;
}

/* Leaves a job done, and SCRATCH_STORE growing by 1,000 traces a second. */
static struct process begin_lab(struct bench *bench)
{
    remove_all(SCRATCH_STORE);
    write_job(bench, "[capture]\npath = " SCRATCH_STORE "\ntraces = unlimited\nrate_hz = 1000\n");
    struct process capture =
        process_start(bench, WORDS("run", JOB_FILE, "--output", "results/lab"));
    while (!process_has_ended(&capture) && !holds_traces(bench))
        pause_for(0.1);
    begin_queue(bench);
    submit_jobs(bench, 1);
    struct process worker = start_worker(bench);
    process_read_until(bench, &worker, "is done");
    process_stop(bench, &worker);
    return capture;
}

typedef void service_round(struct bench *bench, struct served *server);

static struct footprint after_rounds(struct bench *bench, struct served *server,
                                     service_round *round, size_t count)
{
    for (size_t i = 0; i < count; i++)
        round(bench, server);
    /* Until viewers are seen to be gone, and the store is closed. */
    pause_for(bench->quick ? 0.1 : 6);
    return process_footprint(&server->process);
}

static void soak_service(struct bench *bench, struct served (*start)(struct bench *),
                         service_round *round, size_t tenth,
                         void (*stop)(struct bench *, struct process *))
{
    struct process capture = begin_lab(bench);
    struct served server = start(bench);
    const struct footprint warm = after_rounds(bench, &server, round, bench->quick ? 1 : tenth);
    note_growth(bench, warm, after_rounds(bench, &server, round, bench->quick ? 1 : 9 * tenth), 1);
    stop(bench, &server.process);
    process_stop(bench, &capture);
    remove_all(SCRATCH_STORE);
}

/* The same questions, as routes and as tools. */
static const struct {
    const char *route, *tool, *arguments;
} questions[] = {
    {"status", "get_status", ""},
    {"settings", "list_options", ""},
    {"jobs/1", "follow_job", "\"id\":1"},
    {"jobs/1/log", "read_log", "\"id\":1"},
    {"result?job=1", "read_result", "\"job\":1"},
    {"history", "list_history", ""},
    {"info?path=" SCRATCH_STORE, "describe_traces", "\"path\":\"" SCRATCH_STORE "\""},
    {"trace?index=0&path=" SCRATCH_STORE, "read_trace",
     "\"index\":0,\"path\":\"" SCRATCH_STORE "\""},
    {"statistics?points=200&wait=0&path=" SCRATCH_STORE, "read_statistics",
     "\"wait\":0,\"path\":\"" SCRATCH_STORE "\""},
};

static void ask_routes(struct bench *bench, struct served *server)
{
    const struct client client = client_connect(bench, server);
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        client_get(&client, "%s", questions[i].route);
    fclose(client.answers);
}

static void api(struct bench *bench)
{
    soak_service(bench, serve_data, ask_routes, 200, process_stop);
}

/* They take two frames of traces, and hang up without a word. */
static void come_and_go(struct bench *bench, struct served *server)
{
    struct client viewers[VIEWERS];
    char *line = NULL;
    size_t room = 0;
    for (size_t i = 0; i < VIEWERS; i++) {
        viewers[i] = client_connect(bench, server);
        client_stream(&viewers[i], "events?path=" SCRATCH_STORE);
    }
    for (size_t i = 0; i < VIEWERS; i++) {
        for (int frames = 0; frames < 2; frames += text_starts_with(line, "event: traces")) {
            if (getline(&line, &room, viewers[i].answers) <= 0)
                bench_fail(bench, "an event stream ended");
        }
        fclose(viewers[i].answers);
    }
    free(line);
}

static void events(struct bench *bench)
{
    soak_service(bench, serve_data, come_and_go, 4, process_stop);
}

static const char *call_method(struct bench *bench, struct process *server, const char *method,
                               const char *parameters)
{
    fprintf(server->input, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":{%s}}\n",
            method, parameters);
    fflush(server->input);
    return process_read_until(bench, server, "jsonrpc");
}

static struct served start_mcp(struct bench *bench)
{
    struct served server = {.process = process_start_talking(bench, WORDS("mcp"))};
    call_method(bench, &server.process, "initialize", "\"protocolVersion\":\"2025-11-25\"");
    return server;
}

static void end_mcp(struct bench *bench, struct process *server)
{
    fclose(server->input);
    process_wait(bench, server);
}

static void call_tools(struct bench *bench, struct served *server)
{
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        char call[256] = "";
        text_append(call, sizeof call, "\"name\":\"%s\",\"arguments\":{%s}", questions[i].tool,
                    questions[i].arguments);
        const char *answer = call_method(bench, &server->process, "tools/call", call);
        if (!strstr(answer, "\"isError\":false"))
            bench_fail(bench, "%s failed: %.200s", questions[i].tool, answer);
    }
}

static void mcp(struct bench *bench)
{
    soak_service(bench, start_mcp, call_tools, 200, end_mcp);
}

static const struct bench_case cases[] = {
    {"soak-capture", "Capturing 2,000,000 x 1,000", capture, NULL, "soak", ON_BEST_CPU},
    {"soak-cpa", "Two CPAs on them, with reports and checkpoints", attack, NULL, "soak",
     ON_BEST_CPU},
    {"soak-convert", "Converting them to .npz", convert, NULL, "soak", ON_BEST_CPU},
    {"soak-queue", "A worker from its 100th job to its 1,000th", queue, NULL, "", ON_BEST_CPU},
    {"soak-api", "18,000 requests of nine kinds, during a capture", api, NULL, "", ON_BEST_CPU},
    {"soak-mcp", "The same as MCP calls", mcp, NULL, "", ON_BEST_CPU},
    {"soak-events", "640 event streams that come and go, during a capture", events, NULL, "",
     ON_BEST_CPU},
};

const struct bench_group soak_cases = {"Long workloads", cases, COUNT_OF(cases)};
