/* A job's open analyses, and the selections that they share. */
#pragma once

#include "analyses/analysis.h"

struct roster {
    struct analysis **analyses;
    size_t analysis_count;
    struct selection *selections;
    size_t selection_count;
};

struct roster_setup {
    /* Second-order analyses are taken only with `shared.pairs`, and the others only without. */
    const struct analysis_config *configs;
    size_t config_count;
    const struct roster *earlier; /* if not NULL, opens only what follows up on its analyses */
    struct analysis shared;       /* what analysis_open takes, but for the config and selection */
};

/* Close the roster even if this fails, and before the earlier one. The encoding is not read until
 * the pass. */
bool roster_open(struct roster *roster, const struct roster_setup *setup, struct error *error);
/* NULL if it has no analysis of that section. */
struct analysis *roster_find(const struct roster *roster, const struct analysis_config *config);
void roster_close(struct roster *roster);

bool roster_begin_pass(struct roster *roster, const char *folder, struct pool *pool,
                       struct monitor *monitor, struct error *error);
void roster_end_pass(struct roster *roster);
bool roster_wants_follow_up(const struct roster *roster);

/* Empties the counts and the sums. */
bool roster_open_panel(struct roster *roster, struct range panel, struct error *error);
/* More tiles may follow. */
bool roster_close_sums(struct roster *roster, struct error *error);
/* Shows the analyses a slice's selected rows, before their samples are read. */
bool roster_observe(struct roster *roster, size_t slice, struct range rows, struct error *error);

/* The trace count of the selection's next report, or UINT64_MAX; and those that are due now. */
uint64_t roster_next_report(const struct roster *roster, const struct selection *selection);
bool roster_report(struct roster *roster, struct selection *selection, struct error *error);
/* Closes the sums for the analyses that can show how they stand. */
bool roster_glance(struct roster *roster, struct error *error);

/* Whether some analysis would stop early, and whether all those that take reports would. The
 * others, such as statistics, just see fewer traces. */
bool roster_any_would_stop(const struct roster *roster);
bool roster_all_would_stop(const struct roster *roster);
/* Whether the analyses have what they need. */
bool roster_is_satisfied(const struct roster *roster);
void roster_forget_satisfaction(struct roster *roster);
void roster_mark_stopped(struct roster *roster);
bool roster_may_want_again(const struct roster *roster);
bool roster_wants_again(const struct roster *roster, struct range panel);
/* With `again`, only for the analyses that want that. */
bool roster_finish_panel(struct roster *roster, struct range panel, bool again,
                         struct error *error);
