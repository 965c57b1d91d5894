/* Reading, checking and repairing tracemill's own trace store. docs/store.md has the layout. */
#pragma once

#include "base/monitor.h"
#include "traces/trace_set.h"

/* Whether this HDF5 file is a store, including one whose writer is alive or was killed. */
bool store_recognise(const char *path);

/* The committed traces, those in the journal included. Takes no lock and writes nothing. */
struct trace_set *store_open(const char *path, struct warnings *warnings, struct error *error);

/* Folds the journal in and makes the file plain HDF5 again, unless a writer has it. Sets *changed
 * if there was anything to do. Safe to kill, and to repeat. */
bool store_repair(const char *path, bool *changed, struct monitor *monitor, struct error *error);
