#include "pass/panels.h"

#include <math.h>

#include "base/clock.h"

#define GLANCE_SECONDS 0.5
#define GLANCE_SHARE 0.02 /* of the time, at most */

static bool is_stop_asked(const struct panel_walk *walk)
{
    return atomic_load(&walk->setup->monitor->stop_signal) != 0;
}

/* With no `panel`, between two. Fails if a signal has come. */
static bool save_if_due(const struct panel_walk *walk, const struct range *panel,
                        uint64_t next_trace, struct error *error)
{
    const bool stops = is_stop_asked(walk);
    if (!stops && !checkpoint_is_due(walk->checkpoint))
        return true;
    bool saved = panel ? roster_close_sums(walk->setup->roster, error) &&
                             checkpoint_save_panel(walk->checkpoint, *panel, next_trace, error)
                       : checkpoint_save(walk->checkpoint, error);
    return saved && (!stops || monitor_check(walk->setup->monitor, error));
}

/* Not where closing would join replicas of floats, whose rounding would then depend on the clock.
 */
static bool glance_if_due(const struct panel_walk *walk, struct error *error)
{
    struct monitor *monitor = walk->setup->monitor;
    const struct plan *plan = walk->setup->plan;
    const double start = clock_seconds();
    if (!monitor->show_standings || start < monitor->next_standings ||
        (plan->replicas > 1 && lane_is_float(plan->encoding.type)))
        return true;
    const bool ok = monitor->next_standings == 0 || roster_glance(walk->setup->roster, error);
    monitor->next_standings =
        start + fmax(GLANCE_SECONDS, (clock_seconds() - start) / GLANCE_SHARE);
    return ok;
}

static bool wants_more(const struct panel_walk *walk, const struct sweep *sweep, struct range panel)
{
    const struct plan *plan = walk->setup->plan;
    return sweep_next_trace(sweep) < plan->traces.end &&
           !(walk->may_stop && range_covers(panel, plan->samples) &&
             roster_is_satisfied(walk->setup->roster));
}

/* Conditions that no trace meets were refused before the pass. */
static bool check_not_empty(const struct sweep_setup *setup, struct error *error)
{
    for (size_t i = 0; i < setup->roster->selection_count; i++) {
        if (setup->roster->selections[i].traces == 0 && !setup->roster->selections[i].grouping)
            return fail_setting(error, "input.nonfinite",
                                "%s: every trace that an analysis selects holds NaN or an "
                                "infinity; use drop-column or clamp",
                                setup->loader->traces->name);
    }
    return true;
}

static bool do_panel(const struct panel_walk *walk, struct sweep *sweep, struct range panel,
                     bool again, struct error *error)
{
    struct roster *roster = walk->setup->roster;
    struct checkpoint *checkpoint = walk->checkpoint;
    const struct segment *saved = checkpoint_cut_panel(checkpoint, &panel);
    const uint64_t first = saved ? saved->next_trace : walk->setup->plan->traces.begin;
    if (!saved)
        roster_forget_satisfaction(roster);
    if (!sweep_begin_panel(sweep, panel, first, !again, error) ||
        (saved && !sums_file_load(saved->path, roster, checkpoint->layout, error)))
        return false;
    while (wants_more(walk, sweep, panel)) {
        if (!sweep_batch(sweep, error) ||
            (wants_more(walk, sweep, panel) &&
             !(save_if_due(walk, &panel, sweep_next_trace(sweep), error) &&
               (again || glance_if_due(walk, error)))))
            return false;
    }
    return check_not_empty(walk->setup, error) && roster_close_sums(roster, error) &&
           roster_finish_panel(roster, panel, again, error) &&
           checkpoint_end_panel(checkpoint, panel, sweep_next_trace(sweep), error) &&
           save_if_due(walk, NULL, 0, error);
}

static struct range panel_from(const struct panel_walk *walk, uint64_t sample)
{
    struct range panel = plan_panel_from(walk->setup->plan, sample);
    checkpoint_cut_panel(walk->checkpoint, &panel);
    return panel;
}

static bool revisit(const struct panel_walk *walk, struct sweep *sweep, struct error *error)
{
    const struct range samples = walk->setup->plan->samples;
    const struct roster *roster = walk->setup->roster;
    uint64_t wanted = 0;
    struct range panel;
    for (uint64_t next = samples.begin; next < samples.end; next = panel.end) {
        panel = panel_from(walk, next);
        wanted += roster_wants_again(roster, panel) ? range_length(panel) : 0;
    }
    sweep_announce(sweep, "revisit", wanted, 0);
    for (uint64_t next = samples.begin; next < samples.end; next = panel.end) {
        panel = panel_from(walk, next);
        if (roster_wants_again(roster, panel) && !do_panel(walk, sweep, panel, true, error))
            return false;
    }
    return true;
}

static bool sweep_all(const struct panel_walk *walk, struct sweep *sweep, struct error *error)
{
    const struct plan *plan = walk->setup->plan;
    struct checkpoint *checkpoint = walk->checkpoint;
    sweep_announce(sweep, walk->stage, range_length(plan->samples), range_length(checkpoint->done));
    while (checkpoint->done.end < plan->samples.end) {
        if (!do_panel(walk, sweep, panel_from(walk, checkpoint->done.end), false, error))
            return false;
    }
    /* A shard cannot know which guesses will lead. */
    if (!checkpoint->setup.config->shard.count && !revisit(walk, sweep, error))
        return false;
    if (checkpoint->end_trace < plan->traces.end)
        roster_mark_stopped(walk->setup->roster);
    /* Where all was done before, the counts are still needed. */
    return sweep_next_trace(sweep) == checkpoint->end_trace ||
           sweep_begin_panel(sweep, (struct range){0}, checkpoint->end_trace, false, error);
}

bool walk_panels(const struct panel_walk *walk, uint64_t *traces_used, struct error *error)
{
    struct sweep *sweep = sweep_create(walk->setup, error);
    bool ok = sweep && sweep_all(walk, sweep, error);
    if (ok)
        *traces_used = sweep_input_traces(sweep);
    sweep_destroy(sweep);
    return ok;
}
