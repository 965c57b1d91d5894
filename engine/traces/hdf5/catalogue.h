/* What an HDF5 file holds, for finding the traces and for telling the user. */
#pragma once

#include <stdint.h>

#include "traces/hdf5/library.h"

/* Anything but a group. */
struct entry {
    char *name; /* from the root: "/metadata/key" */
    const char *last_part;
    int dimensions; /* -1 if it is a link or a virtual dataset, whose shape is elsewhere */
    uint64_t rows, columns;
    bool numeric;
};

/* Zero-initialise to begin. */
struct catalogue {
    struct entry *entries;
    size_t count;
    bool incomplete; /* the file has too many entries, or is damaged */
};

/* Adds what is in `group`, which is "" for the root, in order of name. A missing group is empty. */
bool catalogue_add(struct catalogue *catalogue, hid_t file, const char *group, bool with_subgroups,
                   struct error *error);
void catalogue_free(struct catalogue *catalogue);

/* Adds " (it holds /a 100 x 16, /b 100)" to the message. */
void append_contents(hid_t file, struct error *error);
