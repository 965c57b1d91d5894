#include "pass/pass.h"

#include "base/text.h"
#include "pass/panels.h"
#include "pass/precheck.h"

#define MODEST_BUDGET (512 * (uint64_t)MIB) /* for every eight threads */

static bool open_members(struct pass *pass, struct pass_setting *setting,
                         struct roster_setup members, struct error *error)
{
    pass->setting = setting;
    pass->input = pass->pairs ? pair_set_input(pass->pairs) : setting->filter.input;
    pass->members = members;
    pass->members.shared = (struct analysis){.input = pass->input,
                                             .filter = &setting->filter,
                                             .pairs = pass->pairs,
                                             .encoding = &pass->plan.encoding,
                                             .warnings = setting->warnings};
    return roster_open(&pass->roster, &pass->members, error) &&
           (members.earlier || precheck_fields(&setting->filter, &pass->roster, error));
}

bool pass_open_first_order(struct pass *pass, struct pass_setting *setting, struct error *error)
{
    const struct study_config *config = setting->config;
    text_append(pass->name, sizeof pass->name, "analyses");
    return open_members(
        pass, setting,
        (struct roster_setup){.configs = config->analyses, .config_count = config->analysis_count},
        error);
}

bool pass_open_second_order(struct pass *pass, struct pass_setting *setting,
                            const struct analysis_config *config, struct error *error)
{
    text_append(pass->name, sizeof pass->name, "%s", config->name);
    pass->pairs = pair_set_create(&setting->filter, setting->budget, error);
    return pass->pairs &&
           open_members(pass, setting, (struct roster_setup){.configs = config, .config_count = 1},
                        error);
}

bool pass_open_follow_up(struct pass *pass, const struct pass *earlier, struct error *error)
{
    struct roster_setup members = earlier->members;
    members.earlier = &earlier->roster;
    text_append(pass->name, sizeof pass->name, "second-round");
    pass->plan.encoding = earlier->plan.encoding;
    return open_members(pass, earlier->setting, members, error);
}

void pass_close(struct pass *pass)
{
    checkpoint_close(&pass->checkpoint);
    roster_close(&pass->roster);
    pair_set_close(pass->pairs);
    *pass = (struct pass){0};
}

uint64_t pass_fixed_bytes(const struct pass *pass)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < pass->roster.analysis_count; i++)
        bytes += pass->roster.analyses[i]->ops->size + pass->roster.analyses[i]->fixed_bytes;
    return bytes;
}

bool pass_add_workload(struct pass *pass, struct workload *work, struct error *error)
{
    const struct state_config *state = &pass->setting->config->state;
    struct encoding *encoding = &pass->plan.encoding;
    if (!encoding_guess(encoding, pass->input, error))
        return false;
    if (encoding_is_guess(encoding) && !state->fresh && checkpoint_left_grid(state, pass->name))
        *encoding = encoding_of_type(pass->input->set->traces->type);
    const uint64_t shards = max_u64(state->shard.count, 1);
    work->type = encoding->type; /* a second-order pass comes last, and outweighs the others */
    work->sums_count = max_u64(work->sums_count, pass->roster.selection_count);
    for (size_t i = 0; i < pass->roster.selection_count; i++) {
        const struct selection *selection = &pass->roster.selections[i];
        const uint64_t share = shards * (selection->grouping ? GROUPING_CELLS : 1);
        work->samples += range_length(selection->samples) / share;
        for (size_t table = 0; table < selection->table_count; table++)
            work->cells += range_length(selection->table_samples[table]) / share;
    }
    return true;
}

/* A merge does the follow-up itself. */
static bool is_merged(const struct pass *pass)
{
    return pass->setting->config->state.shard_folders && !pass->members.earlier;
}

bool pass_can_stop(const struct pass *pass)
{
    return roster_all_would_stop(&pass->roster) && plan_panel_count(&pass->plan) == 1 &&
           !pass->setting->config->state.shard.count && !is_merged(pass);
}

bool pass_may_revisit(const struct pass *pass)
{
    return roster_may_want_again(&pass->roster) && plan_panel_count(&pass->plan) > 1;
}

static bool warn_of_plan(const struct pass *pass, struct error *error)
{
    struct warnings *warnings = pass->setting->warnings;
    const struct array *traces = pass->input->set->traces;
    const uint64_t reads = pass->pairs ? 1 : plan_block_reads(&pass->plan, traces);
    if (reads > 3 &&
        !warnings_add(warnings, error,
                      "%s: its chunks are too large for the plan, and each is read %llu times; "
                      "raise job.memory, or convert the file to a store",
                      traces->name, (unsigned long long)reads))
        return false;
    const char *cause = !roster_all_would_stop(&pass->roster)
                            ? "another analysis of the job needs all the traces"
                        : plan_panel_count(&pass->plan) > 1
                            ? "it takes several panels; raise job.memory, or narrow the samples"
                            : "it is split into shards";
    return !roster_any_would_stop(&pass->roster) || pass_can_stop(pass) ||
           warnings_add(warnings, error, "the pass cannot stop when a key verifies, since %s",
                        cause);
}

bool pass_plan(struct pass *pass, struct error *error)
{
    struct pass_setting *setting = pass->setting;
    const struct study_config *config = setting->config;
    const struct encoding encoding = pass->plan.encoding;
    struct plan_request request = {
        .input = pass->input,
        .backend = choice_backend(&setting->choice),
        .selections = pass->roster.selections,
        .selection_count = pass->roster.selection_count,
        .fixed_bytes = setting->fixed_bytes,
        .shard = config->state.shard,
        .threads = config->threads,
        .budget = setting->budget,
        .modest_budget = setting->budget,
    };
    if (!config->memory && !roster_any_would_stop(&pass->roster))
        request.modest_budget =
            min_u64(setting->budget, MODEST_BUDGET * divide_up(config->threads, 8));
    for (size_t i = 0; i < pass->roster.analysis_count; i++)
        request.bytes_per_sample += pass->roster.analyses[i]->arrays.rows * sizeof(double);
    /* The floats' own plan must fit too, should a grid turn out not to hold. */
    const bool ok =
        plan_make(&pass->plan, &request, encoding_of_type(pass->input->set->traces->type), error) &&
        plan_make(&pass->plan, &request, encoding, error);
    pass->plan.encoding = encoding;
    return ok && warn_of_plan(pass, error);
}

static bool open_checkpoint(struct pass *pass, struct error *error)
{
    struct pass_setting *setting = pass->setting;
    const struct checkpoint_setup setup = {
        .config = &setting->config->state,
        .name = pass->name,
        .merges = is_merged(pass),
        .input = pass->input,
        .nonfinite = setting->filter.nonfinite,
        .plan = &pass->plan,
        .roster = &pass->roster,
        .backend = choice_name(&setting->choice),
        .warnings = setting->warnings,
    };
    checkpoint_close(&pass->checkpoint);
    return checkpoint_open(&pass->checkpoint, &setup, error);
}

static bool attempt(struct pass *pass, const char *folder, struct monitor *monitor,
                    struct error *error)
{
    struct pass_setting *setting = pass->setting;
    if (!roster_begin_pass(&pass->roster, folder, setting->choice.cpu.pool, monitor, error) ||
        !open_checkpoint(pass, error))
        return false;
    struct loader loader = {
        .traces = pass->input->set->traces,
        .plan = &pass->plan,
        .kernels = setting->config->backend.kernels,
        .nonfinite = setting->filter.nonfinite,
    };
    const struct sweep_setup setup = {
        .plan = &pass->plan,
        .loader = &loader,
        .filter = &setting->filter,
        .roster = &pass->roster,
        .backend = choice_backend(&setting->choice),
        .monitor = monitor,
    };
    const char *stage = pass->members.earlier ? "second round" : pass->pairs ? "pairs" : "analyse";
    const struct panel_walk walk = {&setup, &pass->checkpoint, stage, pass_can_stop(pass)};
    const bool ok = walk_panels(&walk, &pass->traces_used, error);
    pass->left_grid |= loader.left_grid;
    pass->values_read += loader.values_read;
    return ok;
}

/* After a sample off the grid nothing of the pass is kept, and after a failed device that the CPU
 * may stand in for, only its checkpoint. False, with the pass's error, after any other failure. */
static bool prepare_restart(struct pass *pass, struct error *error)
{
    struct backend_choice *choice = &pass->setting->choice;
    const bool to_floats = pass->left_grid && encoding_is_guess(&pass->plan.encoding);
    const bool to_cpu = choice_device_failed(choice);
    if (to_cpu ? !choice_may_fall_back(choice) : !to_floats)
        return false;
    if (to_floats) {
        checkpoint_forget(&pass->checkpoint);
        pass->plan.encoding = encoding_of_type(pass->input->set->traces->type);
    }
    roster_close(&pass->roster);
    pass->restarts++;
    return (!to_cpu || choice_fall_back(choice, error)) &&
           roster_open(&pass->roster, &pass->members, error);
}

bool pass_run(struct pass *pass, const char *folder, struct monitor *monitor, struct error *error)
{
    while (pass_plan(pass, error)) {
        pass->finished = attempt(pass, folder, monitor, error);
        if (pass->finished || !prepare_restart(pass, error))
            break;
    }
    if (!pass->finished)
        return false;
    roster_end_pass(&pass->roster);
    if (pass->pairs)
        pair_set_rest(pass->pairs);
    /* A short pass is saved only if something goes wrong later. */
    const struct state_config *state = &pass->setting->config->state;
    const bool saves = pass->checkpoint.on_disk || pass->checkpoint.resumed || state->keep_bytes ||
                       state->shard.count;
    return !saves || checkpoint_save(&pass->checkpoint, error);
}
