/* Looking for traces that are all zero, repeated or clipped. */
#pragma once

#include "base/pool.h"
#include "traces/input.h"
#include "traces/verify/findings.h"

#define MAX_CHECKED_ROWS 65536

struct sample_checks;

struct sample_checks *sample_checks_create(const struct input *input, struct error *error);
void sample_checks_free(struct sample_checks *checks);

/* Takes rectangles of up to MAX_CHECKED_ROWS, in row order. Rows count once their last sample has
 * come, and may be left out or given up before that. */
bool sample_checks_add(struct sample_checks *checks, struct range rows, struct range columns,
                       const void *values, struct pool *pool, struct error *error);
bool sample_checks_report(const struct sample_checks *checks, struct findings *findings,
                          struct error *error);
