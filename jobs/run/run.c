#include "run/run.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/machine.h"
#include "base/text.h"
#include "pass/study.h"
#include "run/exports.h"
#include "run/output.h"
#include "run/preview.h"
#include "spec/paths.h"
#include "spec/rules.h"

struct run {
    const struct job *job;
    struct study_config config;
    uint64_t traces_stored; /* in the capture's store, before the run */
    struct input input;
    struct study
        *study;      /* NULL without analyses, or while an earlier job has yet to make a field */
    json_t *exports; /* their plans; NULL while the input is not open */
    struct warnings warnings;
};

static const struct kernels *choose_kernels(const struct job *job, struct error *error)
{
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        if (strcmp(isa_name(isa), backend_names[job->backend]) != 0)
            continue;
        if (isa_obstacle(isa))
            error_set(error, ERROR_INPUT, "job.backend",
                      "%s cannot run here: %s; use auto, or see `tracemill devices`", isa_name(isa),
                      isa_obstacle(isa));
        return kernels_for(isa);
    }
    return kernels_best();
}

static enum device_use device_use_of(const struct job *job)
{
    return job->backend == BACKEND_AUTO     ? DEVICE_IF_FASTER
           : job->backend == BACKEND_OPENCL ? DEVICE_ALWAYS
                                            : DEVICE_NEVER;
}

static void close_study(struct run *run)
{
    if (run->study)
        study_close(run->study);
    run->study = NULL;
    json_decref(run->exports);
    run->exports = NULL;
    input_close(&run->input);
    warnings_free(&run->warnings);
}

/* With `pending`, on the input as that capture will leave it. */
static bool open_study(struct run *run, const struct capture_config *pending, struct error *error)
{
    const struct input_config *config = &run->job->input;
    if (pending ? !preview_input(&run->input, config, pending, &run->warnings, error)
                : !input_open(&run->input, config, &run->warnings, error))
        return false;
    run->exports = exports_plan(run->job, &run->input, &run->warnings, error);
    if (run->exports && run->job->analysis_count)
        run->study = study_open(&run->config, &run->input, &run->warnings, error);
    return run->exports && (run->study || !run->job->analysis_count);
}

static bool has_work_left(const struct capture_config *capture)
{
    uint64_t stored = 0;
    struct error ignored; /* the capture's own job reports it */
    return !capture_check(capture, &stored, &ignored) || stored < capture->traces;
}

static bool prepare_study(struct run *run, struct job *const *earlier, size_t earlier_count,
                          struct error *error)
{
    const struct job *job = run->job;
    const struct capture_config *pending = NULL;
    for (size_t i = 0; i <= earlier_count; i++) {
        const struct job *other = i < earlier_count ? earlier[i] : job;
        const struct capture_config *capture = &other->capture;
        for (size_t j = 0; other != job && j < other->export_count; j++)
            if (job_key_reading(job, other->exports[j].path))
                return true;
        if (!other->has_capture)
            continue;
        if (source_reads_file(".", job->input.path, capture->path) &&
            !source_is_several(job->input.path, capture->path)) {
            if (has_work_left(capture) && (!pending || capture->traces > pending->traces))
                pending = capture;
        } else if (job_key_reading(job, capture->path) && has_work_left(capture)) {
            return true;
        }
    }
    return open_study(run, pending, error);
}

struct run *run_prepare(const struct job *job, struct job *const *earlier, size_t earlier_count,
                        struct error *error)
{
    struct run *run = allocate(1, sizeof *run, error);
    if (!run)
        return NULL;
    run->job = job;
    run->config = (struct study_config){
        .input = &job->input,
        .analyses = job->analyses,
        .analysis_count = job->analysis_count,
        .backend = {choose_kernels(job, error), device_use_of(job), job->device},
        .threads = job->threads ? (unsigned)job->threads : machine_cores(),
        .memory = job->memory,
    };
    bool ok = run->config.backend.kernels && output_check(job, error);
    for (size_t i = 0; ok && i < earlier_count; i++)
        ok = check_shared_capture(job, earlier[i], error);
    if (ok && (!job->has_capture || capture_check(&job->capture, &run->traces_stored, error)) &&
        (!job->input.path || prepare_study(run, earlier, earlier_count, error)))
        return run;
    job_locate_error(job, error);
    run_close(run);
    return NULL;
}

void run_close(struct run *run)
{
    if (run)
        close_study(run);
    free(run);
}

bool run_check_folder_free(const struct run *run, struct error *error)
{
    if (folder_lock_probe(run->job->output, error))
        return true;
    job_locate_error(run->job, error);
    return false;
}

static const char *run_status_name(enum error_kind kind)
{
    return kind == ERROR_NONE ? "done" : kind == ERROR_STOPPED ? "stopped" : "failed";
}

static const char *backend_name(const struct run *run)
{
    if (run->study)
        return study_backend_name(run->study);
    return run->job->backend == BACKEND_OPENCL ? backend_names[BACKEND_OPENCL]
                                               : isa_name(run->config.backend.kernels->isa);
}

/* What a plan and a result share. A key keeps its place when it is set again. */
static json_t *begin_document(const struct run *run, const char *status)
{
    const struct setting *output = settings_find(&run->job->settings, "job.output");
    return json_pack("{s:i, s:s, s:o, s:s, s:o, s:s, s:n, s:n, s:n}", "schema", RESULT_SCHEMA,
                     "status", status, "name", json_text(run->job->name), "version",
                     TRACEMILL_VERSION, "output", json_text(setting_text(output)), "backend",
                     backend_name(run), "capture", "input", "plan");
}

static void end_document(const struct run *run, json_t *document)
{
    json_object_set_new(document, "warnings", json_warnings(&run->warnings));
    json_object_set_new(document, "job", job_to_json(run->job));
}

static json_t *describe_capture(const struct run *run)
{
    const struct capture_config *capture = &run->job->capture;
    uint64_t missing = capture->traces - min_u64(capture->traces, run->traces_stored);
    return json_pack("{s:s, s:o, s:I, s:I, s:I}", "driver", driver_names[capture->driver], "path",
                     json_text(capture->path), "samples", (json_int_t)capture->samples,
                     "traces_stored", (json_int_t)run->traces_stored, "traces_to_capture",
                     (json_int_t)missing);
}

static json_t *describe_input(const struct input *input)
{
    const struct trace_set *set = input->set;
    return json_pack(
        "{s:o, s:s, s:o, s:o, s:s, s:I, s:I, s:[I,I], s:[I,I]}", "path", json_text(set->path),
        "format", set->format, "source", json_text(set->traces->name), "fields",
        input_describe_fields(input), "dtype", value_type_name(set->traces->type), "traces_stored",
        (json_int_t)input->trace_count, "samples_stored", (json_int_t)set->traces->columns,
        "traces", (json_int_t)input->traces.begin, (json_int_t)input->traces.end, "samples",
        (json_int_t)input->samples.begin, (json_int_t)input->samples.end);
}

/* Each export is a pass of its own. */
static void count_export_passes(const struct run *run, json_t *document)
{
    if (!run->study)
        json_object_set_new(document, "plan", json_object());
    json_t *plan = json_object_get(document, "plan");
    json_int_t passes = json_integer_value(json_object_get(plan, "passes"));
    json_object_set_new(plan, "passes", json_integer(passes + (json_int_t)run->job->export_count));
}

json_t *run_describe(const struct run *run)
{
    json_t *document = begin_document(run, "ok");
    if (run->job->has_capture)
        json_object_set_new(document, "capture", describe_capture(run));
    if (run->exports)
        json_object_set_new(document, "input", describe_input(&run->input));
    if (run->study)
        json_object_set_new(document, "plan", study_describe_plan(run->study));
    if (json_object_size(run->exports)) {
        json_object_set(document, "exports", run->exports);
        count_export_passes(run, document);
    }
    end_document(run, document);
    return document;
}

static bool capture_traces(struct run *run, json_t *result, struct monitor *monitor,
                           struct error *error)
{
    const struct capture_config *capture = &run->job->capture;
    close_study(run); /* what it has open is about to change */
    json_t *summary = NULL;
    if (!capture_run(capture, run->config.threads, &summary, monitor, error))
        return false;
    json_object_set_new(result, "capture", summary);
    return run->traces_stored <= capture->traces ||
           warnings_add(&run->warnings, error,
                        "%s holds %ju traces, more than capture.traces, and keeps them all; set "
                        "input.traces = 0:%ju to analyse only that many",
                        capture->path, (uintmax_t)run->traces_stored, (uintmax_t)capture->traces);
}

static bool export_traces(struct run *run, json_t *result, struct monitor *monitor,
                          struct error *error)
{
    json_t *written = exports_run(run->job, &run->input, &run->warnings, monitor, error);
    if (!written)
        return false;
    if (!run->study)
        json_object_set_new(result, "input", describe_input(&run->input));
    json_object_update(json_object_get(result, "results"), written);
    json_decref(written);
    count_export_passes(run, result);
    return true;
}

static bool do_work(struct run *run, const char *folder, json_t *result, struct monitor *monitor,
                    struct error *error)
{
    if (run->job->has_capture && !capture_traces(run, result, monitor, error))
        return false;
    if (!run->job->input.path)
        return true;
    return (run->exports || open_study(run, NULL, error)) &&
           (!run->study || study_run(run->study, folder, result, monitor, error)) &&
           (!run->job->export_count || export_traces(run, result, monitor, error));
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
    double start = clock_seconds();
    json_object_set_new(result, "started", json_string(clock_timestamp().text));
    json_object_set_new(result, "seconds", json_null());
    json_object_set_new(result, "resumed", json_false());
    json_object_set_new(result, "expect_met", json_null());
    json_object_set_new(result, "results", json_object());
    bool ok = do_work(run, output->staging, result, monitor, error);
    json_object_set_new(result, "seconds", json_real(clock_seconds() - start));
    json_object_set_new(result, "backend", json_string(backend_name(run)));
    end_document(run, result);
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
    if (output_discard(output, &later) && !output_publish(output, result, &later))
        output_discard(output, &later);
    return false;
}

bool run_execute(struct run *run, json_t **result, struct monitor *monitor, struct error *error)
{
    *result = NULL;
    struct output output = {0};
    if (monitor_check(monitor, error) && output_open(&output, run->job, error)) {
        *result = begin_document(run, run_status_name(ERROR_NONE));
        if (!*result)
            error_set(error, ERROR_FAILED, NULL, "out of memory");
    }
    bool ok = *result && work_and_publish(run, &output, *result, monitor, error);
    if (!*result)
        job_locate_error(run->job, error);
    output_close(&output);
    return ok;
}

json_t *json_warnings(const struct warnings *warnings)
{
    json_t *messages = json_array();
    for (size_t i = 0; i < warnings->count; i++)
        json_array_append_new(messages, json_text(warnings->messages[i]));
    return messages;
}

json_t *error_document(const struct error *error)
{
    return json_pack("{s:i, s:s, s:o}", "schema", RESULT_SCHEMA, "status",
                     error->kind == ERROR_INPUT ? "refused" : run_status_name(error->kind), "error",
                     json_text(error->message));
}
