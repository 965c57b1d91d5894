#include "run/prepared.h"

#include <stdlib.h>
#include <string.h>

#include "base/machine.h"
#include "base/text.h"
#include "run/exports.h"
#include "run/output.h"
#include "run/preview.h"
#include "run/shards.h"
#include "spec/paths.h"
#include "spec/rules.h"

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

void run_close_study(struct run *run)
{
    if (run->study)
        study_close(run->study);
    run->study = NULL;
    json_decref(run->exports);
    run->exports = NULL;
    input_close(&run->input);
    preprocess_close(run->preprocess);
    run->preprocess = NULL;
    warnings_free(&run->warnings);
}

/* Their higher powers do not fit the exact sums. */
static bool needs_floats_for_wide_integers(const struct job *job)
{
    for (size_t i = 0; i < job->analysis_count; i++) {
        if (job->analyses[i].kind == ANALYSIS_TVLA && job->analyses[i].tvla.order > 1)
            return true;
    }
    return false;
}

bool run_plan_again(struct run *run, struct error *error)
{
    study_close(run->study);
    run->study = NULL;
    json_decref(run->exports);
    run->exports = exports_plan(run->job, &run->input, &run->warnings, error);
    if (run->exports && run->job->analysis_count)
        run->study = study_open(&run->config, &run->input, &run->warnings, error);
    return run->exports && (run->study || !run->job->analysis_count);
}

static json_t *describe_preprocessing(const struct job *job)
{
    if (!job->filter.given && !job->align.given)
        return NULL;
    json_t *all = job_to_json(job);
    json_t *stages = json_pack("{sO* sO*}", "filter", json_object_get(all, "filter"), "align",
                               json_object_get(all, "align"));
    json_decref(all);
    return stages;
}

bool run_open_study(struct run *run, const struct capture_config *pending, struct error *error)
{
    const struct input_config *config = &run->job->input;
    if (pending ? !preview_input(&run->input, config, pending, &run->warnings, error)
                : !input_open(&run->input, config, &run->warnings, error))
        return false;
    const struct job *job = run->job;
    const struct preprocess_config stages = {config, &job->filter, &job->align,
                                             needs_floats_for_wide_integers(job)};
    run->input.preprocessing = describe_preprocessing(job);
    run->preprocess = preprocess_open(&stages, &run->input, error);
    return run->preprocess && run_plan_again(run, error);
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
        for (size_t j = 0; other != job && j < other->exported.count; j++)
            if (job_key_reading(job, other->exported.items[j]))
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
    return run_open_study(run, pending, error);
}

static bool check_splits(const struct run *run, struct error *error)
{
    const struct job *job = run->job;
    if (!run->options.shard.count && !run->options.merge)
        return true;
    if (!job->analysis_count)
        return fail_input(error, "only analyses can be split into shards; run the job whole");
    return !job->has_capture || run->traces_stored >= job->capture.traces ||
           fail_setting(error, "capture",
                        "shards cannot share a capture that has yet to run; capture first, in a "
                        "job of its own");
}

static bool configure(struct run *run, struct error *error)
{
    const struct job *job = run->job;
    const struct run_options *options = &run->options;
    run->state_folder = options->shard.count
                            ? shard_folder(job, options->shard, error)
                            : text_format(error, "%s/" CHECKPOINT_NAME, job->output);
    run->config = (struct study_config){
        .input = &job->input,
        .analyses = job->analyses,
        .analysis_count = job->analysis_count,
        .backend = {kernels_best(), DEVICE_NEVER, NULL},
        .state = {.folder = run->state_folder,
                  .seconds = job->checkpoint_seconds,
                  .keep_bytes = job->keep_bytes,
                  .settings = job_identity(job),
                  .shard = options->shard,
                  .shard_folders = options->merge ? &run->shard_folders : NULL,
                  .fresh = options->fresh},
        .threads = job->threads ? (unsigned)job->threads : machine_cores(),
        .memory = job->memory,
    };
    if (!options->elsewhere)
        run->config.backend =
            (struct backend_config){choose_kernels(job, error), device_use_of(job), job->device};
    return run->state_folder && run->config.backend.kernels;
}

struct run *run_prepare(const struct job *job, const struct run_options *options,
                        struct job *const *earlier, size_t earlier_count, struct error *error)
{
    struct run *run = allocate(1, sizeof *run, error);
    if (!run)
        return NULL;
    run->job = job;
    run->options = *options;
    bool ok = configure(run, error) && output_check(job, error);
    for (size_t i = 0; ok && i < earlier_count; i++)
        ok = check_shared_capture(job, earlier[i], error);
    if (ok && (!job->has_capture || capture_check(&job->capture, &run->traces_stored, error)) &&
        check_splits(run, error) &&
        (!job->input.path || prepare_study(run, earlier, earlier_count, error)))
        return run;
    job_locate_error(job, error);
    run_close(run);
    return NULL;
}

void run_close(struct run *run)
{
    if (!run)
        return;
    run_close_study(run);
    json_decref(run->config.state.settings);
    names_free(&run->shard_folders);
    free(run->state_folder);
    free(run);
}

bool run_check_folder_free(const struct run *run, struct error *error)
{
    if (folder_lock_probe(run->options.shard.count ? run->state_folder : run->job->output, error))
        return true;
    job_locate_error(run->job, error);
    return false;
}

const char *run_status_name(enum error_kind kind)
{
    return kind == ERROR_NONE ? "done" : kind == ERROR_STOPPED ? "stopped" : "failed";
}

const char *run_backend_name(const struct run *run)
{
    if (run->study)
        return study_backend_name(run->study);
    return run->job->backend == BACKEND_OPENCL ? backend_names[BACKEND_OPENCL]
                                               : isa_name(run->config.backend.kernels->isa);
}

json_t *run_begin_document(const struct run *run, const char *status)
{
    const struct setting *output = settings_find(&run->job->settings, "job.output");
    return json_pack("{s:i, s:s, s:o, s:s, s:o, s:s, s:n, s:n, s:n}", "schema", RESULT_SCHEMA,
                     "status", status, "name", json_text(run->job->name), "version",
                     TRACEMILL_VERSION, "output", json_text(setting_text(output)), "backend",
                     run_backend_name(run), "capture", "input", "plan");
}

void run_end_document(const struct run *run, json_t *document)
{
    const struct job *job = run->job;
    json_t *warnings = json_warnings(&run->warnings);
    if (!run->options.is_queued && (job->priority || job->after || job->retries))
        json_array_append_new(warnings, json_string("job.priority, job.after and job.retries have "
                                                    "an effect only with `tracemill submit`"));
    json_object_set_new(document, "warnings", warnings);
    json_object_set_new(document, "job", job_to_json(run->job));
}

static json_t *describe_capture(const struct run *run)
{
    const struct capture_config *capture = &run->job->capture;
    uint64_t missing = capture->traces - min_u64(capture->traces, run->traces_stored);
    return json_pack("{s:s, s:o, s:I, s:I, s:o}", "driver", driver_names[capture->driver], "path",
                     json_text(capture->path), "samples", (json_int_t)capture->samples,
                     "traces_stored", (json_int_t)run->traces_stored, "traces_to_capture",
                     capture->traces == TRACES_UNLIMITED ? json_null()
                                                         : json_integer((json_int_t)missing));
}

json_t *run_describe_input(const struct input *input)
{
    const struct trace_set *set = input->set;
    return json_pack(
        "{s:o, s:s, s:o, s:o, s:s, s:I, s:I, s:[I,I], s:[I,I]}", "path", json_text(set->path),
        "format", set->format, "source", json_text(set->traces->name), "fields",
        input_describe_fields(input), "dtype", value_type_name(input->stored_type), "traces_stored",
        (json_int_t)input->trace_count, "samples_stored", (json_int_t)input->stored_columns,
        "traces", (json_int_t)input->traces.begin, (json_int_t)input->traces.end, "samples",
        (json_int_t)input->stored_samples.begin, (json_int_t)input->stored_samples.end);
}

void run_count_other_passes(const struct run *run, json_t *document)
{
    if (!run->study)
        json_object_set_new(document, "plan", json_object());
    json_t *plan = json_object_get(document, "plan");
    json_int_t passes = json_integer_value(json_object_get(plan, "passes"));
    json_object_set_new(plan, "passes",
                        json_integer(passes + (json_int_t)(run->job->export_count +
                                                           preprocess_passes(run->preprocess))));
}

json_t *run_describe(const struct run *run)
{
    json_t *document = run_begin_document(run, "ok");
    if (run->job->has_capture)
        json_object_set_new(document, "capture", describe_capture(run));
    if (run->exports)
        json_object_set_new(document, "input", run_describe_input(&run->input));
    if (run->study)
        json_object_set_new(document, "plan", study_describe_plan(run->study));
    if (json_object_size(run->exports))
        json_object_set(document, "exports", run->exports);
    if (run->exports)
        run_count_other_passes(run, document);
    run_end_document(run, document);
    return document;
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
