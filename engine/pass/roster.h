/* A job's open analyses, and the selections that they share. */
#pragma once

#include "analyses/analysis.h"
#include "pass/study.h"

struct roster {
    struct analysis **analyses;
    size_t analysis_count;
    struct selection *selections;
    size_t selection_count;
};

/* Close the roster even if this fails. `encoding` is not read until the pass. */
bool roster_open(struct roster *roster, const struct study_config *config,
                 const struct input *input, const struct encoding *encoding,
                 struct warnings *warnings, struct error *error);
void roster_close(struct roster *roster);

/* A slice_observer over a roster. */
bool roster_observe(void *roster, size_t slice, struct range rows, struct error *error);
bool roster_wants_again(const struct roster *roster, size_t panel);
/* With `again`, only for the analyses that want that. */
bool roster_finish_panel(struct roster *roster, size_t panel, bool again, struct error *error);
