/* The part that a writer and a repair share: a locked store, and the order in which it is changed.
 *
 * Whole bands go straight into unused space of the HDF5 file. A commit then syncs them, saves the
 * library's patches and the unfinished band in a new journal, and only then applies the patches.
 * While no band is finished, a commit only adds rows to the journal. */
#pragma once

#include "traces/store/band.h"
#include "traces/store/snapshot.h"

/* The traces, or a field. */
struct lane {
    char *name; /* of the dataset */
    struct band band;
    hid_t dataset, checksums;
};

/* Zero-initialise to begin. */
struct appender {
    struct staged_file *staged;
    struct pool *pool;
    struct lane *lanes; /* the traces, then the fields in the order of their names */
    size_t lane_count;
    uint64_t count, committed;
    json_t *provenance; /* as it is stored */

    /* What appender_open found, until appender_start. */
    struct snapshot *snapshot;
    struct trace_set *set;

    hid_t file;
    struct commit commit;
    struct stamp stamp;
    struct journal_writer journal;
    uint64_t band_rows, band_start;
    size_t row_bytes;
    bool file_changed;
    bool provenance_changed; /* it is saved with the next commit that changes the file */
    struct buffer journal_rows;
};

/* Locks and reads the store, and writes nothing. */
bool appender_open(struct appender *appender, const char *path, struct pool *pool,
                   struct error *error);
/* Completes an interrupted commit. A `record` is then added to that list of the provenance, and
 * committed; rows may be added only after that. It takes over the record. */
bool appender_start(struct appender *appender, const char *list, json_t *record,
                    struct error *error);

/* How many rows the unfinished band still takes. */
uint64_t appender_room(const struct appender *appender);
/* The row of the band that the next trace goes to. */
uint64_t appender_next_row(const struct appender *appender);
/* Counts rows that were put into every lane's band, and writes the band if that fills it. */
bool appender_advance(struct appender *appender, uint64_t count, struct error *error);

bool appender_commit(struct appender *appender, struct error *error);
/* Folds the unfinished band in, and leaves a plain HDF5 file. */
bool appender_finish(struct appender *appender, struct error *error);
/* Never writes to the store. */
void appender_free(struct appender *appender);
