#include "preprocess/preprocess.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "preprocess/align.h"
#include "preprocess/filter.h"
#include "preprocess/outliers.h"
#include "traces/formats/npz_writer.h"

struct preprocess {
    struct preprocess_config config;
    struct input *input;
    struct range valid; /* columns that every trace has */
    uint64_t taps;
    struct alignment alignment;
    survey_note *notes; /* of the latest survey */
};

static bool narrow_samples(struct preprocess *preprocess, const char *section, struct error *error)
{
    struct input *input = preprocess->input;
    const struct range left = input_stored_range(input, preprocess->valid);
    input->samples =
        range_overlap(input_columns_of(input, input->stored_samples), preprocess->valid);
    return !range_is_empty(input->samples) ||
           fail_setting(error, section,
                        "it leaves none of the input's samples, since only %" PRIu64 ":%" PRIu64
                        " are valid in every trace; change input.samples, or this section",
                        left.begin, left.end);
}

unsigned preprocess_passes(const struct preprocess *preprocess)
{
    return (unsigned)(preprocess->config.filter->reject > 0) + preprocess->config.align->given;
}

struct preprocess *preprocess_open(const struct preprocess_config *config, struct input *input,
                                   struct error *error)
{
    struct preprocess *preprocess = allocate(1, sizeof *preprocess, error);
    if (!preprocess)
        return NULL;
    const enum value_type type = input->set->traces->type;
    *preprocess = (struct preprocess){*config, input, .valid = {0, input->set->traces->columns}};
    const bool filters = filter_changes_samples(config->filter) ||
                         (config->widens && (type == VALUE_I32 || type == VALUE_U32));
    bool ok = (!filters || (filter_insert(input, config->filter, &preprocess->valid,
                                          &preprocess->taps, error) &&
                            narrow_samples(preprocess, "filter", error))) &&
              (!config->align->given ||
               align_open(&preprocess->alignment, config->align, input, preprocess->valid, error));
    if (preprocess_passes(preprocess)) /* the notes, and as much again while they are judged */
        input->set->traces->index_bytes += 2 * range_length(input->traces) * sizeof(survey_note);
    if (ok)
        return preprocess;
    free(preprocess);
    return NULL;
}

void preprocess_close(struct preprocess *preprocess)
{
    if (preprocess)
        free(preprocess->notes);
    free(preprocess);
}

static uint64_t count_rejected(const struct input *input)
{
    uint64_t count = 0;
    for (size_t i = 0; input->rejected && i <= input->traces.end / 8; i++)
        count += (uint64_t)__builtin_popcount(input->rejected[i]);
    return count;
}

enum column {
    TRACE,
    REJECTED,
    FIRST_NOTE,
    SECOND_NOTE,
    COLUMNS,
};

/* With `shifts`, the first note is a number of columns. What is not finite is written as 0. */
static bool write_notes(const struct preprocess *preprocess, const char *path, bool shifts,
                        struct error *error)
{
    const char *const names[COLUMNS] = {"trace", "rejected", shifts ? "shift" : "mean",
                                        shifts ? "correlation" : "std"};
    const enum value_type types[COLUMNS] = {VALUE_I64, VALUE_U8, shifts ? VALUE_I64 : VALUE_F64,
                                            VALUE_F64};
    const struct input *input = preprocess->input;
    const uint64_t count = range_length(input->traces);
    struct npz_writer *npz = npz_create(path, error);
    bool ok = npz != NULL;
    for (enum column column = 0; ok && column < COLUMNS; column++) {
        ok = npz_begin_array(npz, names[column], types[column], 1, &count, error);
        for (uint64_t trace = input->traces.begin, i = 0; ok && i < count; trace++, i++) {
            const double *note = preprocess->notes[i];
            const double values[COLUMNS] = {(double)trace, input_rejects(input, trace),
                                            note[0] * (shifts ? (double)input->step : 1), note[1]};
            double stored = 0;
            value_put(&stored, types[column], 0, isfinite(values[column]) ? values[column] : 0);
            ok = npz_write(npz, &stored, 1, error);
        }
    }
    if (ok)
        return npz_publish(npz, error);
    if (npz)
        npz_discard(npz);
    return false;
}

/* Takes over `outcome`, the section's part of the results. */
static bool record(const struct preprocess *preprocess, const struct preprocess_run *run,
                   const char *section, uint64_t rejected, json_t *outcome, json_t *result,
                   struct error *error)
{
    const struct input *input = preprocess->input;
    const bool has_arrays = run->folder && preprocess->notes;
    json_t *shared =
        json_pack("{ss so sI sI so}", "kind", section, "samples",
                  json_range(input_stored_range(input, input->samples)), "step",
                  (json_int_t)input->step, "traces_rejected", (json_int_t)rejected, "arrays",
                  has_arrays ? json_sprintf("%s.npz", section) : json_null());
    json_object_update(shared, outcome);
    json_decref(outcome);
    json_object_set_new(json_object_get(result, "results"), section, shared);
    char *path = has_arrays ? text_format(error, "%s/%s.npz", run->folder, section) : NULL;
    const bool ok =
        (!has_arrays ||
         (path && write_notes(preprocess, path, json_object_get(shared, "shifts"), error))) &&
        (!rejected ||
         warnings_add(run->warnings, error, "%s: %" PRIu64 " of %" PRIu64 " traces were rejected",
                      section, rejected, range_length(input->traces)));
    free(path);
    return ok;
}

/* A survey rejects the traces that it cannot measure, so the later scan would not see them. */
static bool check_finite(const struct preprocess *preprocess, struct error *error)
{
    const struct input *input = preprocess->input;
    const bool refuses = preprocess->config.input->nonfinite == NONFINITE_ERROR;
    for (uint64_t trace = input->traces.begin; refuses && trace < input->traces.end; trace++) {
        if (input_rejects(input, trace) &&
            !isfinite(preprocess->notes[trace - input->traces.begin][1]))
            return fail_setting(error, "input.nonfinite",
                                "%s: trace %" PRIu64 " has a sample that is NaN or infinite; to go "
                                "on, set input.nonfinite to drop-trace",
                                input->set->traces->name, trace);
    }
    return true;
}

static bool run_filter(struct preprocess *preprocess, const struct preprocess_run *run,
                       struct survey_setting *setting, json_t *result, struct error *error)
{
    struct input *input = preprocess->input;
    const double limit = preprocess->config.filter->reject;
    const double start = clock_seconds();
    if (limit > 0) {
        preprocess->notes = allocate(range_length(input->traces), sizeof *preprocess->notes, error);
        if (!preprocess->notes ||
            !outliers_find(setting, limit, preprocess->notes, input->rejected, error) ||
            !check_finite(preprocess, error))
            return false;
        clock_note_stage(result, "filter", start);
    }
    if (count_rejected(input) == range_length(input->traces))
        return fail_setting(error, "filter.reject",
                            "no trace is left; raise this, or look for NaN with [stats]");
    return record(preprocess, run, "filter", count_rejected(input),
                  json_pack("{sI}", "taps", (json_int_t)preprocess->taps), result, error);
}

/* A trace that fits best at the end of its search may well fit better beyond. */
static uint64_t count_at_limit(const struct preprocess *preprocess)
{
    const struct alignment *alignment = &preprocess->alignment;
    const struct input *input = preprocess->input;
    const double reach = floor((double)preprocess->config.align->max_shift / (double)input->step);
    uint64_t count = 0;
    for (uint64_t i = 0; i < range_length(input->traces); i++) {
        const double shift = preprocess->notes[i][0];
        count += fabs(shift) == reach && shift >= (double)alignment->least &&
                 shift <= (double)alignment->most && !input_rejects(input, input->traces.begin + i);
    }
    return count;
}

static bool run_align(struct preprocess *preprocess, const struct preprocess_run *run,
                      struct survey_setting *setting, json_t *result, struct error *error)
{
    const struct align_config *config = preprocess->config.align;
    struct input *input = preprocess->input;
    struct alignment *alignment = &preprocess->alignment;
    const uint64_t rejected_before = count_rejected(input);
    const double start = clock_seconds();
    if (!preprocess->notes)
        preprocess->notes = allocate(range_length(input->traces), sizeof *preprocess->notes, error);
    if (!preprocess->notes ||
        !align_run(alignment, config, input, setting, preprocess->notes, &preprocess->valid,
                   error) ||
        !check_finite(preprocess, error) || !narrow_samples(preprocess, "align", error))
        return false;
    const json_int_t step = (json_int_t)input->step;
    json_t *outcome = json_pack("{ss sI so s[II] sI}", "method", align_method_names[config->method],
                                "reference", (json_int_t)alignment->reference, "window",
                                json_range(input_stored_range(input, alignment->window)), "shifts",
                                alignment->least * step, alignment->most * step,
                                "traces_at_max_shift", (json_int_t)count_at_limit(preprocess));
    const bool ok = record(preprocess, run, "align", count_rejected(input) - rejected_before,
                           outcome, result, error);
    clock_note_stage(result, "align", start);
    return ok;
}

bool preprocess_run(struct preprocess *preprocess, const struct preprocess_run *run, json_t *result,
                    struct error *error)
{
    const struct preprocess_config *config = &preprocess->config;
    struct input *input = preprocess->input;
    struct survey_setting setting = {
        .input = input, .state = run->state, .monitor = run->monitor, .warnings = run->warnings};
    struct where *where = NULL;
    bool ok = true;
    if (preprocess_passes(preprocess)) {
        const char *condition = config->input->where;
        setting.where = where =
            condition ? where_compile(condition, input->set, "input.where", error) : NULL;
        setting.pool = pool_create(run->threads, error);
        input->rejected = allocate(input->traces.end / 8 + 1, 1, error);
        ok = (where || !condition) && setting.pool && input->rejected;
    }
    ok = ok && (!config->filter->given || run_filter(preprocess, run, &setting, result, error)) &&
         (!config->align->given || run_align(preprocess, run, &setting, result, error));
    if (setting.resumed)
        json_object_set_new(result, "resumed", json_true());
    pool_destroy(setting.pool);
    where_free(where);
    return ok;
}
