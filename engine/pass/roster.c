#include "pass/roster.h"

#include <stdlib.h>
#include <string.h>

static struct selection *share_selection(struct roster *roster,
                                         const struct analysis_config *config,
                                         const struct trace_set *set, struct error *error)
{
    for (size_t i = 0; i < roster->selection_count; i++) {
        const char *other = roster->selections[i].condition;
        if (other && config->where ? strcmp(other, config->where) == 0 : other == config->where)
            return &roster->selections[i];
    }
    struct selection *selection = &roster->selections[roster->selection_count++];
    return selection_init(selection, config->where, config->name, set, error) ? selection : NULL;
}

bool roster_open(struct roster *roster, const struct study_config *config,
                 const struct input *input, const struct encoding *encoding,
                 struct warnings *warnings, struct error *error)
{
    *roster = (struct roster){
        .analyses = allocate(config->analysis_count, sizeof *roster->analyses, error),
        .selections = allocate(config->analysis_count, sizeof *roster->selections, error),
    };
    if (!roster->analyses || !roster->selections)
        return false;
    for (size_t i = 0; i < config->analysis_count; i++) {
        struct analysis base = {
            .config = &config->analyses[i],
            .input = input,
            .encoding = encoding,
            .selection = share_selection(roster, &config->analyses[i], input->set, error),
            .warnings = warnings,
        };
        roster->analyses[i] = base.selection ? analysis_open(&base, error) : NULL;
        if (!roster->analyses[i])
            return false;
        roster->analysis_count++;
    }
    return true;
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

bool roster_observe(void *roster, size_t slice, struct range rows, struct error *error)
{
    const struct roster *open = roster;
    for (size_t i = 0; i < open->analysis_count; i++) {
        struct analysis *analysis = open->analyses[i];
        const struct row_list *selected = &analysis->selection->slices[slice].list;
        if (analysis->ops->observe && selected->count > 0 &&
            !analysis->ops->observe(analysis, rows, selected, error))
            return false;
    }
    return true;
}

static bool wants_again(const struct analysis *analysis, size_t panel)
{
    return analysis->ops->wants_again && analysis->ops->wants_again(analysis, panel);
}

bool roster_wants_again(const struct roster *roster, size_t panel)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if (wants_again(roster->analyses[i], panel))
            return true;
    }
    return false;
}

bool roster_finish_panel(struct roster *roster, size_t panel, bool again, struct error *error)
{
    for (size_t i = 0; i < roster->analysis_count; i++) {
        if ((!again || wants_again(roster->analyses[i], panel)) &&
            !analysis_finish_panel(roster->analyses[i], panel, error))
            return false;
    }
    return true;
}
