#include "pass/roster.h"

#include <stdlib.h>
#include <string.h>

static struct selection *share_selection(struct roster *roster,
                                         const struct analysis_config *config,
                                         const struct trace_set *set, struct error *error)
{
    for (size_t i = 0; i < roster->selection_count; i++) {
        const char *other = roster->selections[i].condition;
        if (roster->selections[i].grouping)
            continue;
        if (other && config->where ? strcmp(other, config->where) == 0 : other == config->where)
            return &roster->selections[i];
    }
    struct selection *selection = &roster->selections[roster->selection_count++];
    return selection_init(selection, config->where, config->name, set, error) ? selection : NULL;
}

static bool wants_follow_up(const struct analysis *analysis)
{
    return analysis->may_follow_up && analysis->ops->wants_follow_up(analysis);
}

static bool add_parts(struct roster *roster, struct analysis *analysis, struct error *error)
{
    const struct analysis_config *config = analysis->config;
    for (unsigned cell = 0; cell < GROUPING_CELLS; cell++) {
        struct selection *part = &roster->selections[roster->selection_count++];
        if (!selection_init(part, config->where, config->name, analysis->input->set, error))
            return false;
        part->grouping = analysis->grouping;
        part->cell = cell;
        analysis->parts[cell] = part;
        selection_want_moments(part, analysis->arrays.samples);
        if (analysis->wants_powers && !selection_want_powers(part, analysis->arrays.samples, error))
            return false;
    }
    return true;
}

bool roster_open(struct roster *roster, const struct roster_setup *setup, struct error *error)
{
    size_t most_selections = 0;
    for (size_t i = 0; i < setup->config_count; i++)
        most_selections += setup->configs[i].kind == ANALYSIS_TVLA ? 1U + GROUPING_CELLS : 1U;
    *roster = (struct roster){
        .analyses = allocate(setup->config_count, sizeof *roster->analyses, error),
        .selections = allocate(most_selections, sizeof *roster->selections, error),
    };
    if (!roster->analyses || !roster->selections)
        return false;
    for (size_t i = 0; i < setup->config_count; i++) {
        struct analysis base = setup->shared;
        base.config = &setup->configs[i];
        base.followed = setup->earlier ? roster_find(setup->earlier, base.config) : NULL;
        if ((base.config->kind == ANALYSIS_CPA2) != (base.pairs != NULL) ||
            (setup->earlier && !wants_follow_up(base.followed)))
            continue;
        base.selection = share_selection(roster, base.config, base.input->set, error);
        struct analysis *analysis = base.selection ? analysis_open(&base, error) : NULL;
        if (!analysis)
            return false;
        roster->analyses[roster->analysis_count++] = analysis;
        if (analysis->grouping && !add_parts(roster, analysis, error))
            return false;
    }
    return true;
}

struct analysis *roster_find(const struct roster *roster, const struct analysis_config *config)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if (roster->analyses[i]->config == config)
            return roster->analyses[i];
    }
    return NULL;
}

void roster_close(struct roster *roster)
{
    for (size_t i = 0; i < roster->analysis_count; i++)
        analysis_close(roster->analyses[i]);
    for (size_t i = 0; i < roster->selection_count; i++)
        selection_free(&roster->selections[i]);
    free(roster->analyses);
    free(roster->selections);
    *roster = (struct roster){0};
}

bool roster_begin_pass(struct roster *roster, const char *folder, struct pool *pool,
                       struct monitor *monitor, struct error *error)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        struct analysis *analysis = roster->analyses[i];
        analysis->pool = pool;
        analysis->monitor = monitor;
        if (!sample_arrays_open(&analysis->arrays, folder, error) ||
            (analysis->ops->begin_pass && !analysis->ops->begin_pass(analysis, error)))
            return false;
    }
    return true;
}

void roster_end_pass(struct roster *roster)
{
    for (size_t i = 0; i < roster->selection_count; i++)
        selection_end_pass(&roster->selections[i]);
}

bool roster_wants_follow_up(const struct roster *roster)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if (wants_follow_up(roster->analyses[i]))
            return true;
    }
    return false;
}

bool roster_open_panel(struct roster *roster, struct range panel, struct error *error)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if (roster->analyses[i]->ops->begin_panel)
            roster->analyses[i]->ops->begin_panel(roster->analyses[i]);
    }
    for (size_t i = 0; i < roster->selection_count; i++) {
        struct sums *sums = roster->selections[i].sums;
        selection_reset_counts(&roster->selections[i]);
        sums->panel = panel;
        if (!sums->ops->open_panel(sums, error))
            return false;
    }
    return true;
}

bool roster_close_sums(struct roster *roster, struct error *error)
{
    for (size_t i = 0; i < roster->selection_count; i++) {
        struct selection *selection = &roster->selections[i];
        if (selection->traces > 0 &&
            !selection->sums->ops->close_panel(selection->sums, selection->traces, error))
            return false;
    }
    return true;
}

static bool is_in_panel(const struct analysis *analysis)
{
    return !range_is_empty(
        range_overlap(analysis->selection->sums->panel, analysis->arrays.samples));
}

bool roster_observe(struct roster *roster, size_t slice, struct range rows, struct error *error)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        struct analysis *analysis = roster->analyses[i];
        const struct row_list *selected = &analysis->selection->slices[slice].list;
        if (analysis->ops->observe && selected->count > 0 &&
            !analysis->ops->observe(analysis, rows, selected, error))
            return false;
    }
    return true;
}

static uint64_t report_after(const struct analysis *analysis, const struct selection *selection,
                             uint64_t traces)
{
    bool reports =
        analysis->selection == selection && analysis->ops->report && is_in_panel(analysis);
    return reports ? analysis->ops->next_report(analysis, traces) : UINT64_MAX;
}

uint64_t roster_next_report(const struct roster *roster, const struct selection *selection)
{
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < roster->analysis_count; i++)
        next = min_u64(next, report_after(roster->analyses[i], selection, selection->traces));
    return next;
}

bool roster_report(struct roster *roster, struct selection *selection, struct error *error)
{
    bool closed = false;
    for (size_t i = 0; i < roster->analysis_count; i++) {
        struct analysis *analysis = roster->analyses[i];
        if (report_after(analysis, selection, selection->traces - 1) != selection->traces)
            continue;
        closed = closed || roster_close_sums(roster, error);
        if (!closed || !analysis->ops->report(analysis, error))
            return false;
    }
    return true;
}

bool roster_glance(struct roster *roster, struct error *error)
{
    bool closed = false;
    for (size_t i = 0; i < roster->analysis_count; i++) {
        struct analysis *analysis = roster->analyses[i];
        if (!analysis->ops->glance || !analysis->selection->traces || !is_in_panel(analysis))
            continue;
        closed = closed || roster_close_sums(roster, error);
        if (!closed || !analysis->ops->glance(analysis, error))
            return false;
    }
    return true;
}

bool roster_any_would_stop(const struct roster *roster)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if (roster->analyses[i]->may_stop)
            return true;
    }
    return false;
}

bool roster_all_would_stop(const struct roster *roster)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if (roster->analyses[i]->ops->report && !roster->analyses[i]->may_stop)
            return false;
    }
    return roster_any_would_stop(roster);
}

bool roster_is_satisfied(const struct roster *roster)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        const struct analysis *analysis = roster->analyses[i];
        if (analysis->selection->traces == 0 || (analysis->may_stop && !analysis->satisfied))
            return false;
    }
    return true;
}

void roster_forget_satisfaction(struct roster *roster)
{
    for (size_t i = 0; i < roster->analysis_count; i++)
        roster->analyses[i]->satisfied = false;
}

void roster_mark_stopped(struct roster *roster)
{
    for (size_t i = 0; i < roster->analysis_count; i++)
        roster->analyses[i]->stopped_early = true;
}

static bool wants_again(const struct analysis *analysis, struct range panel)
{
    return analysis->ops->wants_again && analysis->ops->wants_again(analysis, panel);
}

bool roster_may_want_again(const struct roster *roster)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if (roster->analyses[i]->ops->wants_again)
            return true;
    }
    return false;
}

bool roster_wants_again(const struct roster *roster, struct range panel)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if (wants_again(roster->analyses[i], panel))
            return true;
    }
    return false;
}

bool roster_finish_panel(struct roster *roster, struct range panel, bool again, struct error *error)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if ((!again || wants_again(roster->analyses[i], panel)) &&
            !analysis_finish_panel(roster->analyses[i], again, error))
            return false;
    }
    return true;
}
