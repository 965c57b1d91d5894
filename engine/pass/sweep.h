/* One panel's way through all the traces: index each batch, load it, and add it to the sums. */
#pragma once

#include "pass/loader.h"
#include "pass/roster.h"

struct sweep_setup {
    const struct plan *plan;
    struct loader *loader;
    const struct where *where; /* the input's, or NULL */
    struct roster *roster;
    bool may_stop; /* once the roster is satisfied */
    struct backend *backend;
    struct monitor *monitor;
};

struct sweep;

/* Also creates the selections' sums. */
struct sweep *sweep_create(const struct sweep_setup *setup, struct error *error);
void sweep_destroy(struct sweep *sweep);

/* Starts the progress anew, for panels of this many samples in all. */
void sweep_announce(struct sweep *sweep, const char *stage, uint64_t samples);
/* Leaves each selection's sums closed. The analyses see the fields and get their report points,
 * unless the panel is swept `again`. */
bool sweep_panel(struct sweep *sweep, struct range panel, bool again, struct error *error);
/* The traces that the input's own settings keep, once a panel has been swept. */
uint64_t sweep_input_traces(const struct sweep *sweep);
