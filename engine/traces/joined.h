/* Several parts read as one, row after row. Only a few parts are open at a time, so any number of
 * them needs few descriptors and little memory. */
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

/* The parts must agree in length, type, scale and fields. The set has the format and provenance of
 * the first. `part_field`, unless NULL, names a field that holds each trace's part number and
 * replaces any of that name. Takes over the context, also on failure. */
struct trace_set *join_sets(const char *path, struct parts parts, const char *part_field,
                            struct warnings *warnings, struct error *error);

/* The same for bare arrays, which each part has as its traces. */
struct array *join_arrays(const char *name, struct parts parts, struct error *error);
