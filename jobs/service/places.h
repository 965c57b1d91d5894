/* The paths that callers name, which must lie in the folders that are served. */
#pragma once

#include "service/operations.h"
#include "spec/job.h"
#include "traces/parts/path_list.h"

#define MAX_OVERRIDES 256 /* as in openapi.json */

/* Absolute, to free(). It need not exist, unless `must_exist`. */
char *place_resolve(struct call *call, const char *path, bool must_exist, struct error *error);
bool place_check(struct call *call, const char *path, bool must_exist, struct error *error);
/* Every file that the job names, to read or to write. */
bool place_check_job(struct call *call, const struct job *job, struct error *error);

/* The files and patterns that a field's source names, if any. Each may end in :MEMBER. */
void list_field_items(struct path_list *items, const char *folder, const char *source);

/* From the argument `set`, whose strings they borrow. Returns how many. */
size_t call_overrides(const struct call *call, struct override overrides[MAX_OVERRIDES]);
