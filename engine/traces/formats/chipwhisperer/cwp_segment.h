/* One segment of a .cwp project: a .cfg file, and the .npy files beside it. */
#pragma once

#include "traces/bytes/container.h"
#include "traces/input.h"

#define SEGMENT_SECTION "[Trace Config]"

struct segment {
    char *prefix; /* of its .npy files, from the project's folder */
    uint64_t traces, samples;
    json_t *provenance;
};

/* `name` is that of the .cfg in the project, whose text is cut up. Free the segment also on
 * failure. */
bool segment_parse(struct segment *segment, const char *name, char *text, struct error *error);
void segment_free(struct segment *segment);

/* The rows that ChipWhisperer reserved beyond the last trace are marked as unwritten. */
struct trace_set *segment_open(const struct segment *segment, const struct container *files,
                               enum direction direction, struct warnings *warnings,
                               struct error *error);
