/* The traces or one field of a store: checked chunks from the file, then rows from the journal. */
#pragma once

#include "traces/store/snapshot.h"

/* *journal_offset says where in the journal's rows this array starts, and is moved past it. */
struct array *stored_array_open(struct snapshot *snapshot, const char *dataset,
                                size_t *journal_offset, struct error *error);

#define fail_other_journal_rows(snapshot, error)                                                   \
    fail_input(error,                                                                              \
               "%s: its rows do not fit %s, whose datasets were changed; restore that file "       \
               "from a copy",                                                                      \
               (snapshot)->journal.path, (snapshot)->staged->path)
