#include "pass/study.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/machine.h"
#include "base/text.h"
#include "pass/panels.h"
#include "pass/precheck.h"

#define LARGEST_DEFAULT_BUDGET (4 * (uint64_t)GIB)
#define MODEST_BUDGET (512 * (uint64_t)MIB) /* for every eight threads */

struct study {
    const struct study_config *config;
    const struct input *input;
    struct warnings *warnings;
    struct where *where;
    struct backend_choice choice;
    struct roster roster;
    struct roster earlier; /* the job's own analyses after their pass; `roster` then follows up */
    uint64_t budget;
    struct plan plan;
    struct nonfinite nonfinite;
    bool left_grid;
    unsigned restarts;
    uint64_t traces_used, values_read;
    /* Of each pass. A finished pass keeps its plan here, so that it can still be saved. */
    struct checkpoint checkpoints[2];
    struct plan finished_plans[2];
    size_t passes_finished;
    char second_name[NAME_MAX];
};

static bool open_roster(struct study *study, struct error *error)
{
    return roster_open(&study->roster, &study->earlier, study->config, study->input,
                       &study->plan.encoding, study->warnings, error);
}

static bool can_stop(const struct study *study)
{
    const struct state_config *state = &study->config->state;
    const bool in_shards = state->shard.count || (state->shard_folders && !study->passes_finished);
    return roster_all_would_stop(&study->roster) && plan_panel_count(&study->plan) == 1 &&
           !in_shards;
}

static bool warn_of_plan(struct study *study, struct error *error)
{
    const struct array *traces = study->input->set->traces;
    const uint64_t reads = plan_block_reads(&study->plan, traces);
    if (reads > 3 &&
        !warnings_add(study->warnings, error,
                      "%s: its chunks are too large for the plan, and each is read %llu times; "
                      "raise job.memory, or convert the file to a store",
                      traces->name, (unsigned long long)reads))
        return false;
    return !roster_any_would_stop(&study->roster) || can_stop(study) ||
           warnings_add(
               study->warnings, error, "the pass cannot stop when a key verifies, %s",
               !roster_all_would_stop(&study->roster)
                   ? "since another attack of the job needs all the traces"
               : plan_panel_count(&study->plan) > 1
                   ? "since it takes several panels; raise job.memory, or narrow the samples"
                   : "since it is split into shards");
}

static bool make_plans(struct study *study, struct encoding encoding, struct error *error)
{
    const struct study_config *config = study->config;
    const struct input *input = study->input;
    struct plan_request request = {
        .input = input,
        .backend = choice_backend(&study->choice),
        .selections = study->roster.selections,
        .selection_count = study->roster.selection_count,
        .fixed_bytes = nonfinite_bytes(config->input->nonfinite, input),
        .shard = config->state.shard,
        .threads = config->threads,
        .budget = study->budget,
        .modest_budget = study->budget,
    };
    if (!config->memory && !roster_any_would_stop(&study->roster))
        request.modest_budget =
            min_u64(study->budget, MODEST_BUDGET * divide_up(config->threads, 8));
    for (size_t i = 0; i < study->earlier.analysis_count; i++)
        request.fixed_bytes += study->earlier.analyses[i]->fixed_bytes;
    for (size_t i = 0; i < study->roster.analysis_count; i++) {
        request.fixed_bytes +=
            study->roster.analyses[i]->ops->size + study->roster.analyses[i]->fixed_bytes;
        request.bytes_per_sample += study->roster.analyses[i]->arrays.rows * sizeof(double);
    }
    /* The floats' own plan must fit too, should a grid turn out not to hold. */
    return plan_make(&study->plan, &request, encoding_of_type(input->set->traces->type), error) &&
           plan_make(&study->plan, &request, encoding, error) && warn_of_plan(study, error);
}

static bool choose_and_plan(struct study *study, struct error *error)
{
    struct encoding encoding;
    if (!encoding_guess(&encoding, study->input, error))
        return false;
    if (encoding_is_guess(&encoding) && !study->config->state.fresh &&
        checkpoint_left_grid(&study->config->state, study->config->name))
        encoding = encoding_of_type(study->input->set->traces->type);
    struct workload work = {.type = encoding.type,
                            .traces = range_length(study->input->traces),
                            .sums_count = study->roster.selection_count,
                            .threads = study->config->threads,
                            .budget = study->budget};
    for (size_t i = 0; i < study->roster.selection_count; i++) {
        const struct selection *selection = &study->roster.selections[i];
        work.samples += range_length(selection->samples);
        for (size_t table = 0; table < selection->table_count; table++)
            work.cells += range_length(selection->table_samples[table]);
    }
    const uint64_t shards = max_u64(study->config->state.shard.count, 1);
    work.samples /= shards;
    work.cells /= shards;
    if (!choice_make(&study->choice, &work, error))
        return false;
    return make_plans(study, encoding, error) ||
           (choice_may_fall_back(&study->choice) && choice_fall_back(&study->choice, error) &&
            make_plans(study, encoding, error));
}

uint64_t study_default_budget(void)
{
    return min_u64(machine_memory() / 4, LARGEST_DEFAULT_BUDGET);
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
    study->config = config;
    study->input = input;
    study->warnings = warnings;
    study->budget = config->memory ? config->memory : study_default_budget();
    choice_open(&study->choice, &config->backend, warnings);
    const char *condition = config->input->where;
    if (condition)
        study->where = where_compile(condition, input->set, "input.where", error);
    if ((study->where || !condition) && open_roster(study, error) &&
        precheck_fields(input, study->where, &study->roster, error) &&
        choose_and_plan(study, error))
        return study;
    study_close(study);
    return NULL;
}

void study_close(struct study *study)
{
    if (!study)
        return;
    for (size_t i = 0; i < COUNT_OF(study->checkpoints); i++)
        checkpoint_close(&study->checkpoints[i]);
    roster_close(&study->roster);
    roster_close(&study->earlier);
    if (study->where)
        where_free(study->where);
    nonfinite_free(&study->nonfinite);
    choice_close(&study->choice);
    pool_destroy(study->choice.cpu.pool);
    free(study);
}

const char *study_backend_name(const struct study *study)
{
    return choice_name(&study->choice);
}

static bool may_revisit(const struct study *study)
{
    return roster_may_want_again(&study->roster) && plan_panel_count(&study->plan) > 1;
}

static bool may_follow_up(const struct study *study)
{
    for (size_t i = 0; i < study->roster.analysis_count; i++) {
        if (study->roster.analyses[i]->may_follow_up)
            return true;
    }
    return false;
}

json_t *study_describe_plan(const struct study *study)
{
    const struct plan *plan = &study->plan;
    const bool scans = nonfinite_needs_scan(study->config->input->nonfinite, study->input);
    const struct {
        bool applies;
        const char *text;
    } remarks[] = {
        {encoding_is_guess(&plan->encoding),
         "the floats lie on an ADC grid and are summed exactly as integers; one that does not "
         "would restart the pass in floating point"},
        {study->left_grid, "a sample was off the grid of the first traces, so the pass restarted "
                           "in floating point"},
        {scans, "input.nonfinite takes a pass of its own"},
        {may_follow_up(study), "the cipher's second round takes a pass of its own"},
        {can_stop(study), "the pass stops once the key verifies"},
        {may_revisit(study), "the sums need several panels, so some may be read again for best_r; "
                             "more job.memory avoids that"},
    };
    json_t *notes = json_array();
    for (size_t i = 0; i < COUNT_OF(remarks); i++) {
        if (remarks[i].applies)
            json_array_append_new(notes, json_string(remarks[i].text));
    }
    json_t *description = json_pack(
        "{sn si ss si sI sI sI sI sI so}", "backend", "threads", (int)study->config->threads,
        "arithmetic", lane_is_float(plan->encoding.type) ? "float64" : "integer", "passes",
        (int)study->restarts + scans + (1 + may_revisit(study)) * (1 + may_follow_up(study)),
        "panels", (json_int_t)plan_panel_count(plan), "panel_samples",
        (json_int_t)min_u64(plan->panel_samples, range_length(plan->samples)), "batch_traces",
        (json_int_t)min_u64(plan->batch_rows, range_length(plan->traces)), "memory_bytes",
        (json_int_t)plan->memory, "memory_budget_bytes", (json_int_t)study->budget, "notes", notes);
    choice_describe(&study->choice, description);
    return description;
}

static bool open_checkpoint(struct study *study, struct error *error)
{
    const struct study_config *config = study->config;
    struct checkpoint *checkpoint = &study->checkpoints[study->passes_finished];
    if (!study->second_name[0])
        text_append(study->second_name, sizeof study->second_name, "%s+second-round", config->name);
    const struct checkpoint_setup setup = {
        .config = &config->state,
        .name = study->passes_finished ? study->second_name : config->name,
        .merges = config->state.shard_folders && !study->passes_finished,
        .input = study->input,
        .nonfinite = &study->nonfinite,
        .plan = &study->plan,
        .roster = &study->roster,
        .backend = choice_name(&study->choice),
        .warnings = study->warnings,
    };
    checkpoint_close(checkpoint);
    return checkpoint_open(checkpoint, &setup, error);
}

/* A short pass is saved only if something goes wrong later. */
static bool end_pass(struct study *study, struct error *error)
{
    const struct state_config *state = &study->config->state;
    struct checkpoint *checkpoint = &study->checkpoints[study->passes_finished];
    roster_end_pass(&study->roster);
    study->finished_plans[study->passes_finished] = study->plan;
    checkpoint->setup.plan = &study->finished_plans[study->passes_finished++];
    const bool saves =
        checkpoint->on_disk || checkpoint->resumed || state->keep_bytes || state->shard.count;
    return !saves || checkpoint_save(checkpoint, error);
}

static bool run_pass(struct study *study, const char *folder, struct monitor *monitor,
                     struct error *error)
{
    if (!roster_begin_pass(&study->roster, folder, study->choice.cpu.pool, monitor, error) ||
        !open_checkpoint(study, error))
        return false;
    struct loader loader = {
        .traces = study->input->set->traces,
        .plan = &study->plan,
        .kernels = study->config->backend.kernels,
        .nonfinite = &study->nonfinite,
    };
    const struct sweep_setup setup = {
        .plan = &study->plan,
        .loader = &loader,
        .where = study->where,
        .roster = &study->roster,
        .backend = choice_backend(&study->choice),
        .monitor = monitor,
    };
    const struct panel_walk walk = {&setup, &study->checkpoints[study->passes_finished],
                                    study->passes_finished ? "second round" : "analyse",
                                    can_stop(study)};
    uint64_t traces_used = 0;
    bool ok = walk_panels(&walk, &traces_used, error) && end_pass(study, error);
    study->traces_used = max_u64(study->traces_used, traces_used);
    study->left_grid |= loader.left_grid;
    study->values_read += loader.values_read;
    return ok;
}

/* After a sample off the grid, or a failed device that the CPU may stand in for, only the
 * checkpoint is kept of the pass, and not that in the first case. False, with the pass's error,
 * after any other failure. */
static bool prepare_restart(struct study *study, struct error *error)
{
    const bool to_floats = study->left_grid && encoding_is_guess(&study->plan.encoding);
    const bool to_cpu = choice_device_failed(&study->choice);
    if (to_cpu ? !choice_may_fall_back(&study->choice) : !to_floats)
        return false;
    const struct encoding encoding =
        to_floats ? encoding_of_type(study->input->set->traces->type) : study->plan.encoding;
    if (to_floats)
        checkpoint_forget(&study->checkpoints[study->passes_finished]);
    roster_close(&study->roster);
    study->restarts++;
    return (!to_cpu || choice_fall_back(&study->choice, error)) && open_roster(study, error) &&
           make_plans(study, encoding, error);
}

static bool complete_pass(struct study *study, const char *folder, struct monitor *monitor,
                          struct error *error)
{
    while (!run_pass(study, folder, monitor, error)) {
        if (!prepare_restart(study, error))
            return false;
    }
    return true;
}

static bool follow_up(struct study *study, const char *folder, struct monitor *monitor,
                      struct error *error)
{
    study->earlier = study->roster;
    study->roster = (struct roster){0};
    study->checkpoints[0].setup.roster = &study->earlier;
    if (!roster_wants_follow_up(&study->earlier))
        return true;
    return open_roster(study, error) && make_plans(study, study->plan.encoding, error) &&
           complete_pass(study, folder, monitor, error);
}

static json_t *describe_input(const struct study *study)
{
    const struct trace_set *set = study->input->set;
    uint64_t samples_used = 0;
    for (size_t i = 0; i < study->earlier.analysis_count; i++)
        samples_used = max_u64(samples_used, study->earlier.analyses[i]->arrays.used);
    return json_pack(
        "{so ss so so ss sI sI sI sI}", "path", json_text(set->path), "format", set->format,
        "source", json_text(set->traces->name), "fields", input_describe_fields(study->input),
        "dtype", value_type_name(set->traces->type), "traces_stored",
        (json_int_t)study->input->trace_count, "samples_stored", (json_int_t)set->traces->columns,
        "traces_used", (json_int_t)study->traces_used, "samples_used", (json_int_t)samples_used);
}

static bool conclude(struct study *study, const char *folder, json_t *result, struct error *error)
{
    json_t *results = json_object();
    json_object_set_new(result, "input", describe_input(study));
    json_object_set_new(result, "results", results);
    for (size_t i = 0; i < study->earlier.analysis_count; i++) {
        struct analysis *analysis = study->earlier.analyses[i];
        json_t *outcome = analysis_conclude(analysis, folder, error);
        if (!outcome)
            return false;
        json_object_set_new(results, analysis->config->name, outcome);
        json_t *met = json_object_get(outcome, "expect_met");
        if (json_is_boolean(met) && !json_is_false(json_object_get(result, "expect_met")))
            json_object_set(result, "expect_met", met);
    }
    return true;
}

static void describe_resuming(const struct study *study, json_t *result, json_t *plan)
{
    json_t *others = json_object(); /* as a set */
    json_t *names = json_array();
    for (size_t i = 0; i < study->passes_finished; i++) {
        const struct checkpoint *checkpoint = &study->checkpoints[i];
        if (checkpoint->resumed)
            json_object_set_new(result, "resumed", json_true());
        json_object_set_new(others, checkpoint->setup.backend, json_true());
        for (size_t j = 0; j < json_array_size(checkpoint->backends); j++)
            json_object_set_new(others, json_string_value(json_array_get(checkpoint->backends, j)),
                                json_true());
    }
    for (void *at = json_object_iter(others); at; at = json_object_iter_next(others, at)) {
        if (strcmp(json_object_iter_key(at), choice_name(&study->choice)) != 0)
            json_array_append_new(names, json_string(json_object_iter_key(at)));
    }
    json_decref(others);
    json_object_set_new(plan, "earlier_backends", names);
    json_object_set_new(plan, "values_read", json_integer((json_int_t)study->values_read));
}

bool study_run(struct study *study, const char *folder, json_t *result, struct monitor *monitor,
               struct error *error)
{
    study->choice.cpu.pool = pool_create(study->config->threads, error);
    const struct nonfinite_scan scan = {
        .policy = study->config->input->nonfinite,
        .input = study->input,
        .where = study->where,
        .plan = &study->plan,
        .pool = study->choice.cpu.pool,
        .monitor = monitor,
        .warnings = study->warnings,
    };
    double start = clock_seconds();
    if (!scan.pool || !nonfinite_find(&study->nonfinite, &scan, error))
        return false;
    if (nonfinite_needs_scan(scan.policy, study->input))
        clock_note_stage(result, "scan", start);
    start = clock_seconds();
    bool ok = complete_pass(study, folder, monitor, error);
    clock_note_stage(result, "analyse", start);
    if (!ok)
        return false;
    json_t *plan = study_describe_plan(study);
    json_object_set_new(result, "plan", plan);
    if (study->config->state.shard.count) {
        json_object_set_new(plan, "samples", json_range(study->plan.samples));
        json_object_set_new(result, "input", describe_input(study));
        describe_resuming(study, result, plan);
        return true;
    }
    start = clock_seconds();
    if (!follow_up(study, folder, monitor, error))
        return false;
    if (study->passes_finished > 1)
        clock_note_stage(result, "second_round", start);
    choice_describe(&study->choice, plan); /* the second pass may have left the device */
    describe_resuming(study, result, plan);
    start = clock_seconds();
    ok = conclude(study, folder, result, error);
    clock_note_stage(result, "conclude", start);
    return ok;
}

void study_save(struct study *study)
{
    struct error ignored; /* it is in the warnings */
    for (size_t i = 0; i < study->passes_finished; i++) {
        if (!study->checkpoints[i].on_disk)
            checkpoint_save(&study->checkpoints[i], &ignored);
    }
}
