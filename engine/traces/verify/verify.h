/* Checking a trace set against its checksums and its own fields. */
#pragma once

#include "base/monitor.h"
#include "traces/input.h"

/* Reads every sample and field within the input's ranges, and returns a new report:
 *
 *     {"ok": false,              there are no problems
 *      "traces": 5000,           how many were checked
 *      "checksums": true,        whether the format has any
 *      "needs_repair": false,    a store that plain HDF5 tools cannot open until store_repair;
 *                                that alone is no problem, and leaves "ok" true
 *      "problems": [{"kind": "damaged", "message": "...", "count": 2048, "traces": [[0, 2048]]}],
 *      "notes": [...]}           in the same form: what may be intended, and leaves "ok" true
 *
 * A problem's "message" is complete, fit to print as one line. "count" is the number of traces that
 * it touches, and "traces" the first of them as half-open ranges. docs/verify.md lists the kinds.
 *
 * Bad data is reported there, and is no error: NULL means a stop, or that the check could not run.
 * For --repair, call store_repair (traces/store/store.h) on a store before opening the input. */
json_t *verify_input(const struct input *input, enum direction direction, unsigned threads,
                     struct monitor *monitor, struct error *error);
