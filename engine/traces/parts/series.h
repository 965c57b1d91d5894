/* The parts that a list stands for: patterns and folders become numbered series of files. */
#pragma once

#include "traces/input.h"
#include "traces/parts/path_list.h"

/* Items keep their order, and the files of each are in natural order: 2 before 10. */
bool list_parts(struct path_list *parts, const struct path_list *items, enum gap_policy gaps,
                struct warnings *warnings, struct error *error);
