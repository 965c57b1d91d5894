/* Puts a run into the source tree that is the working folder. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Whether the pages are there, with their marks. */
bool publish_check(struct error *error);
/* Adds the run to the history, and rewrites what stands between the pages' marks. */
bool publish_run(const json_t *run, struct error *error);
