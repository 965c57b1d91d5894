/* The outer loop of a pass: each panel from where the checkpoint left it, and then once more those
 * that an analysis wants again. */
#pragma once

#include "pass/sweep.h"
#include "state/checkpoint.h"

struct panel_walk {
    const struct sweep_setup *setup;
    struct checkpoint *checkpoint;
    const char *stage;
    bool may_stop; /* once the roster is satisfied */
};

/* Leaves the selections' counts complete. Gives the number of traces that the input kept. */
bool walk_panels(const struct panel_walk *walk, uint64_t *traces_used, struct error *error);
