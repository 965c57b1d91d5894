/* One panel's way through all the traces: index each batch, load it, and add it to the sums. */
#pragma once

#include "pass/loader.h"
#include "pass/roster.h"

struct sweep_setup {
    const struct plan *plan;
    struct loader *loader;
    const struct trace_filter *filter;
    struct roster *roster;
    struct backend *backend;
    struct monitor *monitor;
};

struct sweep;

/* Also creates the selections' sums. */
struct sweep *sweep_create(const struct sweep_setup *setup, struct error *error);
void sweep_destroy(struct sweep *sweep);

/* Starts the progress anew, for panels of this many samples in all, of which some are done. */
void sweep_announce(struct sweep *sweep, const char *stage, uint64_t samples, uint64_t done);
/* Empties the sums, and counts the traces before `first_trace` without reading their samples. */
bool sweep_begin_panel(struct sweep *sweep, struct range panel, uint64_t first_trace, bool reports,
                       struct error *error);
/* Adds the next batch, and makes the reports that are then due. No signal interrupts it, so that
 * the sums are fit to be saved afterwards. */
bool sweep_batch(struct sweep *sweep, struct error *error);
uint64_t sweep_next_trace(const struct sweep *sweep);
/* The traces that the input's own settings have kept so far in this panel. */
uint64_t sweep_input_traces(const struct sweep *sweep);
