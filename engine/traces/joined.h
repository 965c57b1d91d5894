/* Several parts read as one, row after row. */
#pragma once

#include "traces/shelf.h"

/* The parts must agree in length, type, scale and fields. The set has the format and provenance of
 * the first. `part_field`, unless NULL, names a field that holds each trace's part number and
 * replaces any of that name. Takes over the context, also on failure. */
struct trace_set *join_sets(const char *path, struct parts parts, const char *part_field,
                            struct warnings *warnings, struct error *error);

/* The same for bare arrays, which each part has as its traces. */
struct array *join_arrays(const char *name, struct parts parts, struct error *error);
