/* From the paths in [input] to one set with all its fields. */
#pragma once

#include "traces/input.h"
#include "traces/parts/path_list.h"

/* The files of the traces and the fields, which must outlive the set. None is opened yet. */
struct input_parts *input_parts_find(const struct input_config *config, struct warnings *warnings,
                                     struct error *error);
struct trace_set *input_parts_open(struct input_parts *parts, struct warnings *warnings,
                                   struct error *error);
/* Both steps for a store that is open already. */
struct input_parts *input_parts_adopt(struct trace_set *set, const struct input_config *config,
                                      struct warnings *warnings, struct error *error);
/* Of the traces. Each may end in :MEMBER. */
const struct path_list *input_parts_paths(const struct input_parts *parts);
void input_parts_free(struct input_parts *parts);
