/* What follows from a log that has every guess's score, for one byte after another. */
#pragma once

#include "analyses/cpa/ranking.h"
#include "analyses/report_log.h"
#include "traces/formats/npz_writer.h"

/* The trace count from which the guess stays alone in first place, or 0 if it does not end there.
 */
uint64_t convergence_first_from(const struct report_log *convergence, size_t byte, int guess);

/* `known` has each byte's true guess, or is NULL. Each array's name starts with `prefix`. */
bool convergence_write(const struct report_log *convergence, const int *known, size_t guess_count,
                       const char *prefix, struct npz_writer *npz, struct error *error);
