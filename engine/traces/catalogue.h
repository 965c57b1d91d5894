/* What a file of named arrays holds, for finding the traces and for telling the user. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MAX_ENTRIES 4096

struct entry {
    char *name; /* from the root: "/metadata/key" */
    const char *last_part;
    int dimensions; /* -1 if the shape is not known, as for a link to another file */
    uint64_t rows, columns;
    bool numeric;
    bool is_group; /* also an array of records, whose members are then its entries */
};

/* Zero-initialise to begin. */
struct catalogue {
    struct entry *entries;
    size_t count;
    bool incomplete; /* the file has too many entries, or is damaged */
};

/* Adds GROUP/NAME with no shape. The entry stays in place until the next one is added. */
struct entry *catalogue_add(struct catalogue *catalogue, const char *group, const char *name,
                            struct error *error);
void catalogue_free(struct catalogue *catalogue);
void entry_set_shape(struct entry *entry, size_t dimensions, const uint64_t *shape);
