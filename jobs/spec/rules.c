#include "spec/rules.h"

#include <string.h>

#include "base/text.h"
#include "spec/capture_keys.h"
#include "spec/paths.h"
#include "state/config.h"

static bool choose_input(struct job *job, struct error *error)
{
    if (job->analysis_count + job->export_count == 0) {
        if (settings_find(&job->settings, "input"))
            return fail_setting(
                error, "input",
                "no analysis uses it; add a section such as [stats], [cpa] or [export]");
        return job->has_capture ||
               fail_input(error, "the job asks for nothing; add [capture], or [input] and an "
                                 "analysis such as [cpa] (see `tracemill help jobs`)");
    }
    if (!job->input.path && job->has_capture)
        job->input.path = job->capture.path;
    bool has_section = settings_find(&job->settings, "input") != NULL;
    return job->input.path ||
           fail_setting(error,
                        has_section           ? "input"
                        : job->analysis_count ? job->analyses[0].name
                                              : job->exports[0].name,
                        "there are no traces to %s; give path = FILE under [input], or add a "
                        "[capture] section",
                        job->analysis_count ? "analyse" : "export");
}

static bool check_export_path(const struct job *job, size_t index, struct error *error)
{
    const struct export_config *export = &job->exports[index];
    if (!export->path)
        return fail_setting(error, export->name, "it names no file; add path = FILE");
    char setting[sizeof error->setting] = "";
    text_append(setting, sizeof setting, "%s.path", export->name);
    if (job->has_capture && is_same_place(job->capture.path, export->path))
        return fail_setting(error, setting, "%s is the capture; choose another name", export->path);
    return true;
}

bool check_exports(const struct job *job, struct error *error)
{
    const struct setting *nonfinite = settings_find(&job->settings, "input.nonfinite");
    if (job->export_count && !job->analysis_count && nonfinite)
        return fail_setting(error, nonfinite->name,
                            "this has no effect on an export, which keeps every value; remove it");
    for (size_t i = 0; i < job->export_count; i++)
        if (!check_export_path(job, i, error) || !export_check_config(&job->exports[i], error))
            return false;
    return true;
}

static struct setting *find_key(const struct job *job, const struct analysis_config *analysis,
                                const char *key)
{
    return settings_find_key(&job->settings, settings_find(&job->settings, analysis->name), key);
}

static bool check_windows(const struct analysis_config *analysis, struct error *error)
{
    for (unsigned byte = 0; byte < MAX_FIELD_WIDTH; byte++) {
        const char *key = cpa_own_window_key(&analysis->cpa, byte);
        if (byte_list_has(&analysis->cpa.bytes, byte) || !key)
            continue;
        char setting[sizeof error->setting] = "";
        text_append(setting, sizeof setting, "%s.%s.%u", analysis->name, key, byte);
        return fail_setting(error, setting,
                            "this has no effect, since byte %u is not among `bytes`; add it there, "
                            "or remove this",
                            byte);
    }
    return true;
}

static bool check_model_keys(const struct job *job, const struct analysis_config *analysis,
                             struct error *error)
{
    const enum cpa_model model = analysis->cpa.model;
    const struct setting *bit = find_key(job, analysis, "bit");
    if (bit && !model_takes_bit(model))
        return fail_setting(error, bit->name,
                            "this has no effect on the model %s; use one that ends in _bit, or "
                            "remove this",
                            cpa_model_names[model]);
    const char *lacking = model_takes_bit(model) && !bit                 ? "bit = 0 to 7"
                          : model == MODEL_TABLE && !analysis->cpa.table ? "table = FILE"
                                                                         : NULL;
    return !lacking ||
           fail_setting(error, find_key(job, analysis, "model")->name,
                        "%s needs one more key; add %s", cpa_model_names[model], lacking);
}

static bool imply_direction(struct job *job, const struct analysis_config *analysis,
                            struct error *error)
{
    if (!model_implies_decryption(analysis->cpa.model))
        return true;
    if (job->input.direction == DIRECTION_ENCRYPT)
        return fail_setting(error, "input.direction",
                            "encrypt contradicts the model %s of [%s], which is for a "
                            "device that decrypts; remove this, or use a lastround model",
                            cpa_model_names[analysis->cpa.model], analysis->name);
    job->input.direction = DIRECTION_DECRYPT;
    return true;
}

static bool check_backend(const struct job *job, struct error *error)
{
    if (job->device && job->backend != BACKEND_AUTO && job->backend != BACKEND_OPENCL)
        return fail_setting(
            error, "job.device",
            "this has no effect with backend = %s; use opencl or auto, or remove this",
            backend_names[job->backend]);
    if (job->analysis_count == 0 && (job->device || job->backend == BACKEND_OPENCL))
        return fail_setting(error, job->device ? "job.device" : "job.backend",
                            "this has no effect, since only analyses run on a device; add one, or "
                            "remove this");
    return true;
}

static bool check_memory(const struct job *job, struct error *error)
{
    return !job->memory || job->analysis_count + job->export_count > 0 ||
           fail_setting(error, "job.memory",
                        "this has no effect on a capture, whose memory follows from the length of "
                        "its traces; remove it");
}

static bool check_state_keys(const struct job *job, struct error *error)
{
    const bool saves = job->checkpoint_seconds != CHECKPOINT_SECONDS_UNSET;
    return job->analysis_count > 0 || (!saves && !job->keep_bytes) ||
           fail_setting(error, saves ? "job.checkpoint_seconds" : "job.keep_state",
                        "this has no effect, since only analyses have checkpoints; remove it");
}

static bool check_preprocessing(const struct job *job, struct error *error)
{
    static const char *const amounts[] = {"filter.lowpass", "filter.highpass", "filter.sample_rate",
                                          "align.reject"};
    const struct filter_config *filter = &job->filter;
    const bool has_band = filter->lowpass > 0 || filter->highpass > 0;
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        const struct setting *setting = settings_find(&job->settings, amounts[i]);
        if (setting && strcmp(setting_text(setting), "0") == 0)
            return fail_setting(error, amounts[i], "0 has no effect; give more, or remove this");
    }
    if ((filter->given || job->align.given) && job->analysis_count + job->export_count == 0)
        return fail_setting(error, filter->given ? "filter" : "align",
                            "nothing uses its traces; add an analysis such as [cpa], or [export]");
    if (!has_band && (filter->taps || filter->sample_rate > 0))
        return fail_setting(
            error, filter->taps ? "filter.taps" : "filter.sample_rate",
            "this has no effect without lowpass or highpass; add one, or remove this");
    if (filter->given && !has_band && !filter->absolute && !filter->moving_average &&
        !filter->decimate && !(filter->reject > 0))
        return fail_setting(error, "filter",
                            "it asks for nothing; add a key such as lowpass, or remove it");
    return !job->align.given || settings_find(&job->settings, "align.window") ||
           fail_setting(error, "align", "it names no samples to match; add window = A:B");
}

/* Otherwise the t-test would find that out only once the traces are there. */
static bool check_captured_groups(const struct job *job, struct error *error)
{
    const bool lacks_groups = job->has_capture && job->input.path == job->capture.path &&
                              job->input.field_count == 0 && job->capture.texts != TEXTS_TVLA;
    for (size_t i = 0; lacks_groups && i < job->analysis_count; i++) {
        if (job->analyses[i].kind == ANALYSIS_TVLA && !job->analyses[i].tvla.groups)
            return fail_setting(error, job->analyses[i].name,
                                "the capture makes no two groups; set capture.texts = tvla, or "
                                "groups = sbox_bit with `byte` and `bit`");
    }
    return true;
}

bool apply_rules(struct job *job, struct error *error)
{
    if (!apply_capture_rules(job, error))
        return false;
    for (size_t i = 0; i < job->analysis_count; i++) {
        const struct analysis_config *analysis = &job->analyses[i];
        if ((analysis->kind == ANALYSIS_CPA || analysis->kind == ANALYSIS_CPA2) &&
            !(check_windows(analysis, error) && check_model_keys(job, analysis, error) &&
              imply_direction(job, analysis, error)))
            return false;
    }
    return check_preprocessing(job, error) && choose_input(job, error) &&
           check_captured_groups(job, error) && check_backend(job, error) &&
           check_memory(job, error) && check_state_keys(job, error) && check_exports(job, error);
}

bool check_shared_capture(const struct job *job, const struct job *earlier, struct error *error)
{
    if (!job->has_capture || !earlier->has_capture ||
        !is_same_place(job->capture.path, earlier->capture.path))
        return true;
    const struct setting *header = settings_find(&job->settings, "capture");
    for (size_t i = 0; i < job->settings.count; i++) {
        const struct setting *own = job->settings.items[i];
        if (own->header != header || own->option->may_differ)
            continue;
        const struct setting *other = settings_find(&earlier->settings, own->name);
        if (other && strcmp(setting_text(own), setting_text(other)) != 0)
            return fail_setting(error, own->name,
                                "%s captures into %s first, with %s = %s; use that value, or "
                                "choose another capture.path",
                                earlier->file, job->capture.path, own->key, setting_text(other));
    }
    return true;
}
