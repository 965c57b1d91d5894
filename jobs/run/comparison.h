/* The table that compares the jobs of a sweep. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* From the results that are there now: a new {"schema", "name", "key", "folder", "rows"}. */
json_t *comparison_make(const json_t *sweep);
/* Makes it and leaves it in the sweep's folder, as sweep.json. */
bool comparison_write(const json_t *sweep, struct error *error);
