#include "spec/rules.h"

#include <string.h>

#include "base/text.h"
#include "spec/paths.h"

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
    if (job->export_count && !job->analysis_count && nonfinite && nonfinite->origin)
        return fail_setting(error, nonfinite->name,
                            "this has no effect on an export, which keeps every value; remove it");
    for (size_t i = 0; i < job->export_count; i++)
        if (!check_export_path(job, i, error) || !export_check_config(&job->exports[i], error))
            return false;
    return true;
}

static bool check_windows(const struct analysis_config *analysis, struct error *error)
{
    const struct cpa_config *cpa = &analysis->cpa;
    char setting[sizeof error->setting] = "";
    text_append(setting, sizeof setting, "%s.samples", analysis->name);
    bool common_window_used = false;
    for (unsigned byte = 0; byte < AES_BLOCK; byte++) {
        bool attacked = cpa->bytes >> byte & 1;
        common_window_used |= attacked && !cpa->byte_samples[byte].given;
        if (!attacked && cpa->byte_samples[byte].given) {
            text_append(setting, sizeof setting, ".%u", byte);
            return fail_setting(
                error, setting,
                "this has no effect, since byte %u is not among `bytes`; add it there, "
                "or remove this",
                byte);
        }
    }
    return common_window_used || !cpa->samples.given ||
           fail_setting(
               error, setting,
               "this has no effect, since every attacked byte has its own samples.N; remove "
               "it");
}

static bool imply_direction(struct job *job, const struct analysis_config *analysis,
                            struct error *error)
{
    if (analysis->cpa.model != MODEL_INVSBOX_HW)
        return true;
    if (job->input.direction == DIRECTION_ENCRYPT)
        return fail_setting(error, "input.direction",
                            "encrypt contradicts the model invsbox_hw of [%s], which is for a "
                            "device that decrypts; remove this, or use lastround_hw",
                            analysis->name);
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

bool apply_rules(struct job *job, struct error *error)
{
    for (size_t i = 0; i < job->analysis_count; i++) {
        const struct analysis_config *analysis = &job->analyses[i];
        if (analysis->kind == ANALYSIS_CPA &&
            !(check_windows(analysis, error) && imply_direction(job, analysis, error)))
            return false;
    }
    return choose_input(job, error) && check_backend(job, error) && check_memory(job, error) &&
           check_exports(job, error);
}

bool check_shared_capture(const struct job *job, const struct job *earlier, struct error *error)
{
    if (!job->has_capture || !earlier->has_capture ||
        !is_same_place(job->capture.path, earlier->capture.path))
        return true;
    const struct setting *header = settings_find(&job->settings, "capture");
    for (size_t i = 0; i < job->settings.count; i++) {
        const struct setting *own = job->settings.items[i];
        if (own->header != header || strcmp(own->key, "traces") == 0 ||
            strcmp(own->key, "path") == 0)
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
