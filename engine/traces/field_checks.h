/* Checking each trace's fields against one another. */
#pragma once

#include "base/monitor.h"
#include "base/pool.h"
#include "traces/trace_set.h"

/* Adds a problem to the list for each check that some of the rows fail, in the form that verify.h
 * gives. Rows that cannot be read are passed over. */
bool check_fields(const struct trace_set *set, struct range rows, json_t *problems,
                  struct pool *pool, struct monitor *monitor, struct error *error);
