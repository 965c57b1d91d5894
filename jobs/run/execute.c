/* Doing a prepared run's work, and leaving its results and its record. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/machine.h"
#include "commit.h"
#include "run/exports.h"
#include "run/history.h"
#include "run/output.h"
#include "run/prepared.h"
#include "run/shards.h"
#include "state/checkpoint.h"
#include "tally.h"

static bool capture_traces(struct run *run, json_t *result, struct monitor *monitor,
                           struct error *error)
{
    const struct capture_config *capture = &run->job->capture;
    run_close_study(run); /* what it has open is about to change */
    json_t *summary = NULL;
    const double start = clock_seconds();
    const bool ok = capture_run(capture, run->config.threads, &summary, monitor, error);
    clock_note_stage(result, "capture", start);
    run->capture_never_began = !summary && error->kind == ERROR_FAILED;
    if (summary)
        json_object_set_new(result, "capture", summary);
    if (!ok)
        return false;
    if (run->traces_stored > 0 && run->traces_stored < capture->traces)
        json_object_set_new(result, "resumed", json_true());
    return run->traces_stored <= capture->traces ||
           warnings_add(&run->warnings, error,
                        "%s holds %ju traces, more than capture.traces, and keeps them all; set "
                        "input.traces = 0:%ju to analyse only that many",
                        capture->path, (uintmax_t)run->traces_stored, (uintmax_t)capture->traces);
}

static bool export_traces(struct run *run, json_t *result, struct monitor *monitor,
                          struct error *error)
{
    const double start = clock_seconds();
    json_t *written = exports_run(run->job, &run->input, &run->warnings, monitor, error);
    clock_note_stage(result, "export", start);
    if (!written)
        return false;
    json_object_update(json_object_get(result, "results"), written);
    json_decref(written);
    return true;
}

/* The same for as long as the files, their shape and their first trace are. */
static json_t *identify_input(const struct input *input)
{
    struct error ignored; /* the work meets it again */
    struct fingerprint fingerprint;
    fingerprint_begin(&fingerprint, input);
    json_t *taken = fingerprint_take(&fingerprint, input->traces.begin + 1, &ignored);
    char *text = json_dumps(taken, JSON_SORT_KEYS);
    json_t *identity = text
                           ? json_sprintf("%08x-%ju", kernels_best()->crc32c(0, text, strlen(text)),
                                          (uintmax_t)input->trace_count)
                           : json_null();
    free(text);
    json_decref(taken);
    return identity;
}

/* The job that analyses a store is often not the one that captured it. */
static void describe_earlier_capture(const struct trace_set *set, json_t *input)
{
    struct tally tally;
    if (tally_of_store(set->provenance, set->traces->rows, &tally))
        json_object_set_new(input, "capture", tally_to_json(&tally));
}

static bool preprocess(struct run *run, const char *folder, json_t *result, struct monitor *monitor,
                       struct error *error)
{
    const struct preprocess_run request = {&run->config.state, run->config.threads, folder, monitor,
                                           &run->warnings};
    return preprocess_run(run->preprocess, &request, result, error) &&
           (!preprocess_passes(run->preprocess) || run_plan_again(run, error));
}

static bool do_work(struct run *run, const char *folder, json_t *result, struct monitor *monitor,
                    struct error *error)
{
    const bool is_shard = run->options.shard.count > 0;
    if (run->options.fresh)
        checkpoint_remove_all(run->state_folder);
    if (run->options.merge &&
        !shards_find(&run->shard_folders, run->job, run->options.merge, error))
        return false;
    if (run->job->has_capture && !is_shard && !capture_traces(run, result, monitor, error))
        return false;
    if (!run->job->input.path)
        return true;
    if (!run->exports && !run_open_study(run, NULL, error))
        return false;
    json_t *identity = identify_input(&run->input);
    json_object_set_new(result, "input", run_describe_input(&run->input));
    const bool ok =
        preprocess(run, is_shard ? NULL : folder, result, monitor, error) &&
        (!run->study || study_run(run->study, folder, result, monitor, error)) &&
        (!run->job->export_count || is_shard || export_traces(run, result, monitor, error));
    json_object_set_new(json_object_get(result, "input"), "identity", identity);
    describe_earlier_capture(run->input.set, json_object_get(result, "input"));
    if (ok)
        run_count_other_passes(run, result);
    return ok;
}

static bool do_and_describe_work(struct run *run, const char *folder, json_t *result,
                                 struct monitor *monitor, struct error *error)
{
    const double start = clock_seconds();
    const double parallel_before = pool_parallel_seconds();
    /* clang-format off */
    json_t *record = json_pack("{ss so ss? so ss sn s{} sn sb sn s{}}",
        "run", make_unique_name().text,
        "ticket", json_text(run->options.ticket),
        "commit", *TRACEMILL_COMMIT ? TRACEMILL_COMMIT : NULL,
        "machine", machine_describe(),
        "started", clock_timestamp().text,
        "seconds", "stages", "peak_memory_bytes", "resumed", false, "expect_met", "results");
    /* clang-format on */
    json_object_update(result, record);
    json_decref(record);
    const bool ok = do_work(run, folder, result, monitor, error);
    if (!ok && run->study && error->kind != ERROR_INPUT)
        study_save(run->study);
    json_object_set_new(result, "seconds", json_real(clock_seconds() - start));
    json_object_set_new(result, "parallel_seconds",
                        json_real(pool_parallel_seconds() - parallel_before));
    json_object_set_new(result, "peak_memory_bytes",
                        json_integer((json_int_t)machine_peak_memory()));
    json_object_set_new(result, "backend", json_string(run_backend_name(run)));
    run_end_document(run, result);
    return ok;
}

static void mark_failed(json_t *result, const struct error *error)
{
    json_object_set_new(result, "status", json_string(run_status_name(error->kind)));
    json_object_set_new(result, "error", json_text(error->message));
    json_object_set_new(result, "results", json_object());
    json_object_set_new(result, "expect_met", json_null());
    json_object_del(result, "files");
}

/* Input that turns out bad during the work is refused like any other, unless traces were added. */
static bool is_refusal(const json_t *result, const struct error *error)
{
    const json_t *capture = json_object_get(result, "capture");
    return error->kind == ERROR_INPUT &&
           json_integer_value(json_object_get(capture, "traces_captured")) == 0;
}

static bool work_and_publish(struct run *run, struct output *output, json_t *result,
                             struct monitor *monitor, struct error *error)
{
    const bool ok = do_and_describe_work(run, output->staging, result, monitor, error);
    if (ok && output_publish(output, result, error))
        return true;

    job_locate_error(run->job, error);
    mark_failed(result, error);
    /* The record may fail for the reason that the run did, which is the one to report. */
    struct error later;
    if (!ok && is_refusal(result, error) && output_withdraw(output, &later)) {
        json_object_set_new(result, "status", json_string("refused"));
        return false;
    }
    if (run->capture_never_began && output_withdraw(output, &later))
        return false;
    if (output_discard(output, &later) && !output_publish(output, result, &later))
        output_discard(output, &later);
    return false;
}

static void add_to_history(json_t *result, bool unless_there)
{
    struct error error;
    if (!history_append(result, unless_there, &error)) {
        error_prefix(&error, "the run is not in the history");
        json_array_append_new(json_object_get(result, "warnings"), json_text(error.message));
    }
}

/* A process that was killed just after publishing has left its caller in doubt. */
static json_t *find_done_under_ticket(const struct run *run)
{
    json_t *result = run->options.ticket ? output_read_result(run->job->output) : NULL;
    if (result && strcmp(text_of(result, "ticket"), run->options.ticket) == 0 &&
        strcmp(text_of(result, "status"), run_status_name(ERROR_NONE)) == 0)
        return result;
    json_decref(result);
    return NULL;
}

static bool execute_whole(struct run *run, struct output *output, json_t **result,
                          struct monitor *monitor, struct error *error)
{
    if (!output_open(output, run->job, error))
        return false;
    *result = find_done_under_ticket(run);
    const bool was_done = *result != NULL;
    if (!was_done && !output_set_aside(output, error))
        return false;
    if (!was_done)
        *result = run_begin_document(run, run_status_name(ERROR_NONE));
    const bool ok = was_done || work_and_publish(run, output, *result, monitor, error);
    add_to_history(*result, was_done);
    if (ok && !run->job->keep_bytes) {
        checkpoint_remove_all(run->state_folder);
        if (run->options.merge)
            shards_remove(run->job);
    }
    return ok;
}

static bool execute_shard(struct run *run, struct folder_lock *lock, json_t **result,
                          struct monitor *monitor, struct error *error)
{
    const struct shard shard = run->options.shard;
    if (!make_folders(run->state_folder, error) ||
        !folder_lock_take(lock, run->state_folder, error))
        return false;
    *result = run_begin_document(run, run_status_name(ERROR_NONE));
    json_object_set_new(*result, "shard",
                        json_pack("{sI sI so}", "index", (json_int_t)shard.index, "count",
                                  (json_int_t)shard.count, "folder", json_text(run->state_folder)));
    const bool ok = do_and_describe_work(run, run->state_folder, *result, monitor, error);
    if (!ok) {
        job_locate_error(run->job, error);
        mark_failed(*result, error);
    }
    add_to_history(*result, false);
    return ok;
}

bool run_execute(struct run *run, json_t **result, struct monitor *monitor, struct error *error)
{
    *result = NULL;
    struct output output = {0};
    const bool ok =
        monitor_check(monitor, error) &&
        (run->options.shard.count ? execute_shard(run, &output.lock, result, monitor, error)
                                  : execute_whole(run, &output, result, monitor, error));
    if (!*result)
        job_locate_error(run->job, error);
    output_close(&output);
    return ok;
}
