#include "pass/study.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/machine.h"
#include "pass/pass.h"

#define LARGEST_DEFAULT_BUDGET (4 * (uint64_t)GIB)

struct study {
    struct pass_setting setting;
    struct where *where;
    struct nonfinite nonfinite;
    /* That of the first-order analyses, one for each of the second order, and in the end perhaps a
     * follow-up to the first. */
    struct pass *passes;
    size_t pass_count;
};

uint64_t study_default_budget(void)
{
    return min_u64(machine_memory() / 4, LARGEST_DEFAULT_BUDGET);
}

static bool open_passes(struct study *study, struct error *error)
{
    struct pass_setting *setting = &study->setting;
    const struct study_config *config = setting->config;
    size_t second_order = 0;
    for (size_t i = 0; i < config->analysis_count; i++)
        second_order += config->analyses[i].kind == ANALYSIS_CPA2;
    study->passes = allocate(second_order + 2, sizeof *study->passes, error);
    bool ok = study->passes &&
              (second_order == config->analysis_count ||
               pass_open_first_order(&study->passes[study->pass_count++], setting, error));
    for (size_t i = 0; ok && i < config->analysis_count; i++)
        ok = config->analyses[i].kind != ANALYSIS_CPA2 ||
             pass_open_second_order(&study->passes[study->pass_count++], setting,
                                    &config->analyses[i], error);
    setting->fixed_bytes = nonfinite_bytes(config->input->nonfinite, setting->filter.input);
    for (size_t i = 0; ok && i < study->pass_count; i++)
        setting->fixed_bytes += pass_fixed_bytes(&study->passes[i]);
    return ok;
}

static bool plan_passes(struct study *study, struct error *error)
{
    for (size_t i = 0; i < study->pass_count; i++) {
        if (!pass_plan(&study->passes[i], error))
            return false;
    }
    return true;
}

static bool choose_and_plan(struct study *study, struct error *error)
{
    struct pass_setting *setting = &study->setting;
    struct workload work = {.traces = range_length(setting->filter.input->traces),
                            .threads = setting->config->threads,
                            .budget = setting->budget};
    for (size_t i = 0; i < study->pass_count; i++) {
        if (!pass_add_workload(&study->passes[i], &work, error))
            return false;
    }
    return choice_make(&setting->choice, &work, error) &&
           (plan_passes(study, error) ||
            (choice_may_fall_back(&setting->choice) && choice_fall_back(&setting->choice, error) &&
             plan_passes(study, error)));
}

struct study *study_open(const struct study_config *config, const struct input *input,
                         struct warnings *warnings, struct error *error)
{
    if (range_is_empty(input->traces) || range_is_empty(input->samples)) {
        error_set(error, ERROR_INPUT, "input.path",
                  "%s: holds no traces to analyse; capture some, or name another file",
                  input->set->path);
        return NULL;
    }
    struct study *study = allocate(1, sizeof *study, error);
    if (!study)
        return NULL;
    const char *condition = config->input->where;
    if (condition)
        study->where = where_compile(condition, input->set, "input.where", error);
    study->setting = (struct pass_setting){
        .config = config,
        .filter = {input, study->where, &study->nonfinite},
        .budget = config->memory ? config->memory : study_default_budget(),
        .warnings = warnings,
    };
    choice_open(&study->setting.choice, &config->backend, warnings);
    if ((study->where || !condition) && open_passes(study, error) && choose_and_plan(study, error))
        return study;
    study_close(study);
    return NULL;
}

void study_close(struct study *study)
{
    if (!study)
        return;
    while (study->pass_count)
        pass_close(&study->passes[--study->pass_count]);
    free(study->passes);
    if (study->where)
        where_free(study->where);
    nonfinite_free(&study->nonfinite);
    choice_close(&study->setting.choice);
    pool_destroy(study->setting.choice.cpu.pool);
    free(study);
}

const char *study_backend_name(const struct study *study)
{
    return choice_name(&study->setting.choice);
}

static bool may_follow_up(const struct pass *pass)
{
    for (size_t i = 0; i < pass->roster.analysis_count; i++) {
        if (pass->roster.analyses[i]->may_follow_up)
            return true;
    }
    return false;
}

static bool scans(const struct study *study)
{
    return nonfinite_needs_scan(study->setting.config->input->nonfinite,
                                study->setting.filter.input);
}

static json_t *list_notes(const struct study *study)
{
    const struct pass *first = study->passes;
    const struct {
        bool applies;
        const char *text;
    } remarks[] = {
        {encoding_is_guess(&first->plan.encoding),
         "the floats lie on an ADC grid and are summed exactly as integers; one that does not "
         "would restart the pass in floating point"},
        {first->left_grid, "a sample was off the grid of the first traces, so the pass restarted "
                           "in floating point"},
        {scans(study), "input.nonfinite takes a pass of its own"},
        {may_follow_up(first), "the cipher's second round takes a pass of its own"},
        {pass_can_stop(first), "the pass stops once the key verifies"},
        {pass_may_revisit(first), "the sums need several panels, so some may be read again for "
                                  "best_r; more job.memory avoids that"},
    };
    json_t *notes = json_array();
    for (size_t i = 0; i < COUNT_OF(remarks); i++) {
        if (remarks[i].applies)
            json_array_append_new(notes, json_string(remarks[i].text));
    }
    return notes;
}

static json_t *describe_pair_search(const struct pass *pass)
{
    const struct selection *selection = pass->roster.selections;
    double additions = 0;
    for (size_t i = 0; i < selection->table_count; i++)
        additions += (double)range_length(selection->table_samples[i]);
    return json_pack("{ss sI sI sf}", "section", pass->name, "pairs",
                     (json_int_t)pair_set_count(pass->pairs), "panels",
                     (json_int_t)plan_panel_count(&pass->plan), "additions",
                     additions * (double)range_length(pass->plan.traces));
}

json_t *study_describe_plan(const struct study *study)
{
    const struct plan *plan = &study->passes->plan;
    json_t *searches = json_array();
    uint64_t memory = 0;
    uint64_t passes = scans(study);
    for (const struct pass *pass = study->passes; pass < study->passes + study->pass_count;
         pass++) {
        memory = max_u64(memory, pass->plan.memory);
        passes += pass->restarts;
        if (pass->pairs) {
            passes += 1 + plan_panel_count(&pass->plan); /* each of its windows alone */
            json_array_append_new(searches, describe_pair_search(pass));
        } else if (!pass->members.earlier) {
            passes += (uint64_t)(1 + pass_may_revisit(pass)) * (1 + may_follow_up(pass));
        }
    }
    /* clang-format off */
    json_t *description = json_pack("{sn si ss sI sI sI sI sI sI so so}",
        "backend",
        "threads", (int)study->setting.config->threads,
        "arithmetic", lane_is_float(plan->encoding.type) ? "float64" : "integer",
        "passes", (json_int_t)passes,
        "panels", (json_int_t)plan_panel_count(plan),
        "panel_samples", (json_int_t)min_u64(plan->panel_samples, range_length(plan->samples)),
        "batch_traces", (json_int_t)min_u64(plan->batch_rows, range_length(plan->traces)),
        "memory_bytes", (json_int_t)memory,
        "memory_budget_bytes", (json_int_t)study->setting.budget,
        "pair_searches", searches,
        "notes", list_notes(study));
    /* clang-format on */
    choice_describe(&study->setting.choice, description);
    return description;
}

static json_t *describe_input(const struct study *study)
{
    const struct input *input = study->setting.filter.input;
    const struct trace_set *set = input->set;
    uint64_t traces_used = 0;
    uint64_t samples_used = 0;
    for (const struct pass *pass = study->passes; pass < study->passes + study->pass_count;
         pass++) {
        traces_used = max_u64(traces_used, pass->traces_used);
        for (size_t i = 0; i < pass->roster.analysis_count; i++)
            samples_used = max_u64(samples_used, analysis_samples_used(pass->roster.analyses[i]));
    }
    return json_pack("{so ss so so ss sI sI sI sI}", "path", json_text(set->path), "format",
                     set->format, "source", json_text(set->traces->name), "fields",
                     input_describe_fields(input), "dtype", value_type_name(input->stored_type),
                     "traces_stored", (json_int_t)input->trace_count, "samples_stored",
                     (json_int_t)input->stored_columns, "traces_used", (json_int_t)traces_used,
                     "samples_used", (json_int_t)samples_used);
}

static void add_other_backend(json_t *names, const struct study *study, const char *name)
{
    if (strcmp(name, study_backend_name(study)) != 0)
        json_add_once(names, name);
}

static void describe_run(const struct study *study, json_t *result)
{
    json_t *plan = study_describe_plan(study);
    json_t *others = json_array();
    uint64_t values_read = 0;
    for (const struct pass *pass = study->passes; pass < study->passes + study->pass_count;
         pass++) {
        const struct checkpoint *checkpoint = &pass->checkpoint;
        if (checkpoint->resumed)
            json_object_set_new(result, "resumed", json_true());
        add_other_backend(others, study, checkpoint->setup.backend);
        for (size_t i = 0; i < json_array_size(checkpoint->backends); i++)
            add_other_backend(others, study,
                              json_string_value(json_array_get(checkpoint->backends, i)));
        values_read += pass->values_read;
    }
    json_object_set_new(plan, "earlier_backends", others);
    json_object_set_new(plan, "values_read", json_integer((json_int_t)values_read));
    json_object_set_new(plan, "columns", json_range(study->passes->plan.samples));
    json_object_set_new(result, "plan", plan);
    json_object_set_new(result, "input", describe_input(study));
}

static bool conclude(struct study *study, const char *folder, json_t *result, struct error *error)
{
    const struct study_config *config = study->setting.config;
    for (size_t i = 0; i < config->analysis_count; i++) {
        struct analysis *analysis = NULL;
        for (const struct pass *pass = study->passes; !analysis; pass++)
            analysis = roster_find(&pass->roster, &config->analyses[i]);
        json_t *outcome = analysis_conclude(analysis, folder, error);
        if (!outcome)
            return false;
        json_object_set_new(json_object_get(result, "results"), analysis->config->name, outcome);
        json_t *met = json_object_get(outcome, "expect_met");
        if (json_is_boolean(met) && !json_is_false(json_object_get(result, "expect_met")))
            json_object_set(result, "expect_met", met);
    }
    return true;
}

static bool scan(struct study *study, json_t *result, struct monitor *monitor, struct error *error)
{
    const struct pass_setting *setting = &study->setting;
    const struct nonfinite_scan request = {
        .policy = setting->config->input->nonfinite,
        .input = setting->filter.input,
        .where = study->where,
        .pool = setting->choice.cpu.pool,
        .monitor = monitor,
        .warnings = setting->warnings,
    };
    const double start = clock_seconds();
    const bool ok = nonfinite_find(&study->nonfinite, &request, error);
    if (scans(study))
        clock_note_stage(result, "scan", start);
    return ok;
}

static bool run_timed(struct pass *pass, const char *folder, json_t *result,
                      struct monitor *monitor, struct error *error)
{
    const double start = clock_seconds();
    const bool ok = pass_run(pass, folder, monitor, error);
    clock_note_stage(result,
                     pass->members.earlier ? "second_round"
                     : pass->pairs         ? "pairs"
                                           : "analyse",
                     start);
    return ok;
}

bool study_run(struct study *study, const char *folder, json_t *result, struct monitor *monitor,
               struct error *error)
{
    struct pass_setting *setting = &study->setting;
    const bool is_shard = setting->config->state.shard.count > 0;
    setting->choice.cpu.pool = pool_create(setting->config->threads, error);
    bool ok = setting->choice.cpu.pool && scan(study, result, monitor, error);
    for (size_t i = 0; ok && i < study->pass_count; i++)
        ok = run_timed(&study->passes[i], folder, result, monitor, error);
    if (ok && !is_shard && roster_wants_follow_up(&study->passes->roster)) {
        struct pass *pass = &study->passes[study->pass_count++];
        ok = pass_open_follow_up(pass, study->passes, error) &&
             run_timed(pass, folder, result, monitor, error);
    }
    if (!ok)
        return false;
    describe_run(study, result);
    const double start = clock_seconds();
    ok = is_shard || conclude(study, folder, result, error);
    clock_note_stage(result, "conclude", start);
    return ok;
}

void study_save(struct study *study)
{
    struct error ignored; /* it is in the warnings */
    for (struct pass *pass = study->passes; pass < study->passes + study->pass_count; pass++) {
        if (pass->finished && !pass->checkpoint.on_disk)
            checkpoint_save(&pass->checkpoint, &ignored);
    }
}
