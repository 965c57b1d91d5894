/* Checking each trace's fields against one another, and against those of the other traces. */
#pragma once

#include "base/monitor.h"
#include "base/pool.h"
#include "traces/trace_set.h"
#include "traces/verify/findings.h"

/* Both pass over rows that cannot be read. */
bool check_fields(const struct trace_set *set, struct range rows, struct findings *findings,
                  struct pool *pool, struct monitor *monitor, struct error *error);
/* Mixed keys and constant inputs. */
bool check_variety(const struct trace_set *set, struct range rows, const char *input_name,
                   struct findings *findings, struct monitor *monitor, struct error *error);
