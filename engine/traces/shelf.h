/* The parts of a joined set. Only a few are open at a time, so any number of them needs few
 * descriptors and little memory. */
#pragma once

#include "traces/trace_set.h"

struct parts {
    size_t count; /* at least one */
    void *context;
    /* Called for each part in turn, and again whenever a closed one is read; never by two threads
     * at once. The unwritten rows of its traces are left out. */
    struct trace_set *(*open)(void *context, size_t index, struct warnings *warnings,
                              struct error *error);
    void (*release)(void *context); /* NULL if the context is only borrowed */
};

#define MAX_IDLE_PARTS 8

struct open_part {
    struct open_part *next; /* in order of last use */
    size_t index;
    unsigned readers;
    struct trace_set *set;
};

/* Shared by the joined arrays. Since a part may be an HDF5 file, that library's lock guards it. */
struct shelf {
    struct parts parts;
    uint64_t *first_rows; /* of each part, and then the total */
    struct open_part *open;
    unsigned users;
};

/* With one user. Takes over the parts' context, also on failure. */
struct shelf *shelf_create(struct parts parts, struct error *error);
/* The last user frees it. */
void shelf_leave(struct shelf *shelf);

/* The part stays open until it is returned. Both are thread-safe. */
struct open_part *shelf_take(struct shelf *shelf, size_t index, struct warnings *warnings,
                             struct error *error);
void shelf_return(struct shelf *shelf, struct open_part *part);

struct range shelf_rows_of(const struct shelf *shelf, size_t index);
size_t shelf_part_holding(const struct shelf *shelf, uint64_t row);
