/* A store as of one commit: its HDF5 file and its journal, seen together. */
#pragma once

#include <inttypes.h>

#include "traces/store/journal.h"
#include "traces/store/schema.h"
#include "traces/trace_set.h"

/* With the store, the journal, snapshot_journal_loss() and the number of traces. */
#define JOURNAL_LOSS_MESSAGE                                                                       \
    "%s: its capture is unfinished and the journal %s is %s, so there may be more than these "     \
    "%" PRIu64                                                                                     \
    " traces; put the right journal there, or give the rest up with 'tracemill verify --repair'"
/* With the store, foreign_rows and the number of traces. */
#define FOREIGN_ROWS_MESSAGE                                                                       \
    "%s: another program added %" PRIu64 " rows, which do not count; resize it back to %" PRIu64   \
    " rows, or " PLAIN_HDF5_REMEDY

struct snapshot {
    struct staged_file *staged;
    hid_t file;
    struct journal journal;
    struct commit commit;
    struct stamp stamp;
    uint64_t traces;
    uint64_t traces_from_file; /* the rest come from the journal */
    uint64_t foreign_rows;     /* that another program added after the committed ones */
    bool unfinished;           /* plain HDF5 tools cannot read it, or not all of it */
    atomic_uint references;
};

/* Keeps its own reference to `staged`. */
struct snapshot *snapshot_open(struct staged_file *staged, struct error *error);
void snapshot_release(struct snapshot *snapshot);

/* "missing" or "damaged" if committed traces may be gone with the journal, or else NULL. */
const char *snapshot_journal_loss(const struct snapshot *snapshot);

/* Its arrays keep the snapshot alive. Fields come in the order of their names. */
struct trace_set *snapshot_trace_set(struct snapshot *snapshot, struct warnings *warnings,
                                     struct error *error);
