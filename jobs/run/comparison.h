/* The table that compares the jobs of a sweep. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* A new {"schema", "name", "key", "folder", "rows"}, with no results yet. */
json_t *comparison_make(const json_t *sweep);
/* The caller knows which result is the job's own: that in its folder may be an earlier sweep's. */
void comparison_fill(json_t *table, size_t member, const json_t *result);
/* Leaves it in the sweep's folder, as sweep.json. */
bool comparison_write(const json_t *table, struct error *error);
