#include "analyses/analysis.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"

static const struct analysis_ops *const kinds[] = {
    [ANALYSIS_STATS] = &stats_analysis, [ANALYSIS_CPA] = &cpa_analysis,
    [ANALYSIS_CPA2] = &cpa2_analysis,   [ANALYSIS_SNR] = &snr_analysis,
    [ANALYSIS_TVLA] = &tvla_analysis,
};

struct analysis *analysis_open(const struct analysis *base, struct error *error)
{
    const struct analysis_ops *ops = kinds[base->config->kind];
    struct analysis *analysis = allocate(1, ops->size, error);
    if (!analysis)
        return NULL;
    *analysis = *base;
    analysis->ops = ops;
    analysis->arrays.step = base->input->step;
    if (analysis->followed)
        analysis->followed->follower = analysis;
    if (ops->open(analysis, error))
        return analysis;
    analysis_close(analysis);
    return NULL;
}

void analysis_close(struct analysis *analysis)
{
    if (analysis->followed)
        analysis->followed->follower = NULL;
    if (analysis->ops->close)
        analysis->ops->close(analysis);
    sample_arrays_close(&analysis->arrays);
    free(analysis);
}

void analysis_blame(const struct analysis *analysis, const char *key, struct error *error)
{
    error->setting[0] = '\0';
    text_append(error->setting, sizeof error->setting, "%s%s%s", analysis->config->name,
                key ? "." : "", key ? key : "");
}

bool analysis_resolve_window(const struct analysis *analysis, const struct window *window,
                             const char *key, struct range *samples, struct error *error)
{
    const struct input *input = analysis->filter->input;
    if (!window->given)
        return true;
    *samples = window->range;
    if (!window->has_begin)
        samples->begin = input->stored_samples.begin;
    if (input_fit_samples(input, samples, key, error))
        return true;
    analysis_blame(analysis, key, error);
    return false;
}

uint64_t analysis_samples_used(const struct analysis *analysis)
{
    return analysis->pairs ? pair_set_samples(analysis->pairs) : analysis->arrays.used;
}

bool analysis_finish_panel(struct analysis *analysis, bool again, struct error *error)
{
    const struct sums *sums = analysis->selection->sums;
    struct range samples = range_overlap(sums->panel, analysis->arrays.samples);
    return range_is_empty(samples) ||
           (sample_arrays_clear(&analysis->arrays, range_length(sums->panel), error) &&
            analysis->ops->finish_panel(analysis, samples, again, error) &&
            sample_arrays_store(&analysis->arrays, sums->panel, analysis->grouping ? NULL : sums,
                                again, error));
}

bool analysis_has_reports(const struct analysis *analysis)
{
    return analysis->ops->next_report && analysis->ops->next_report(analysis, 0) != UINT64_MAX;
}

bool analysis_save(const struct analysis *analysis, struct range done, struct state_writer *writer,
                   struct error *error)
{
    const struct analysis_ops *ops = analysis->ops;
    const struct range samples = range_overlap(done, analysis->arrays.samples);
    const uint64_t satisfied = analysis->satisfied;
    return state_put(writer, &satisfied, sizeof satisfied, error) &&
           (!ops->save_reports || ops->save_reports(analysis, writer, error)) &&
           (range_is_empty(samples) ||
            (sample_arrays_save(&analysis->arrays, samples, writer, error) &&
             (!ops->save_finished || ops->save_finished(analysis, samples, writer, error))));
}

bool analysis_load(struct analysis *analysis, const struct range *done, struct state_reader *reader,
                   struct error *error)
{
    const struct analysis_ops *ops = analysis->ops;
    uint64_t satisfied = 0;
    if (!state_get(reader, &satisfied, sizeof satisfied, error) ||
        (ops->load_reports && !ops->load_reports(analysis, reader, !done, error)))
        return false;
    analysis->satisfied = satisfied;
    const struct range samples =
        range_overlap(done ? *done : (struct range){0}, analysis->arrays.samples);
    return range_is_empty(samples) ||
           (sample_arrays_load(&analysis->arrays, samples, reader, error) &&
            (!ops->load_finished || ops->load_finished(analysis, samples, reader, error)));
}

static bool warn_of_dropped_samples(const struct analysis *analysis, struct error *error)
{
    const struct sample_arrays *arrays = &analysis->arrays;
    if (arrays->used == 0)
        return fail_setting(error, "input.nonfinite",
                            "%s: no sample of [%s] is usable: each is NaN or infinite in some "
                            "trace, which input.nonfinite = drop-trace gets round, or has a "
                            "variance beyond float64, which rescaling does",
                            analysis->input->set->traces->name, analysis->config->name);
    if (arrays->dropped && analysis->pairs)
        return warnings_add(analysis->warnings, error,
                            "%s: %" PRIu64 " pairs were left out for NaN, infinite or out-of-range "
                            "values; input.nonfinite has other ways",
                            analysis->config->name, arrays->dropped);
    return arrays->dropped == 0 ||
           warnings_add(analysis->warnings, error,
                        "%s: %" PRIu64 " of %" PRIu64 " samples were left out for NaN, infinite "
                        "or out-of-range values, the first at %" PRIu64
                        "; input.nonfinite has other ways",
                        analysis->config->name, arrays->dropped, arrays->used + arrays->dropped,
                        arrays->first_dropped * arrays->step);
}

static bool write_outputs(struct analysis *analysis, const char *path, json_t *result,
                          struct error *error)
{
    struct npz_writer *npz = npz_create(path, error);
    if (!npz)
        return false;
    if (analysis->ops->conclude(analysis, result, npz, error))
        return npz_publish(npz, error);
    npz_discard(npz);
    return false;
}

json_t *analysis_conclude(struct analysis *analysis, const char *folder, struct error *error)
{
    if (!warn_of_dropped_samples(analysis, error) ||
        (analysis->follower && !warn_of_dropped_samples(analysis->follower, error)))
        return NULL;
    const char *name = analysis->config->name;
    if (analysis->stopped_early && !analysis->may_stop &&
        !warnings_add(analysis->warnings, error,
                      "%s: saw only the %" PRIu64 " traces before a key verified", name,
                      analysis->selection->traces))
        return NULL;
    json_t *result = json_pack("{ss sI sI so}", "kind", analysis->ops->kind, "traces_used",
                               (json_int_t)analysis->selection->traces, "samples_used",
                               (json_int_t)analysis_samples_used(analysis), "arrays",
                               json_sprintf("%s.npz", name));
    char *path = text_format(error, "%s/%s.npz", folder, name);
    bool ok = (result || fail_run(error, "out of memory")) && path &&
              write_outputs(analysis, path, result, error);
    free(path);
    if (ok)
        return result;
    json_decref(result);
    return NULL;
}
