/* How the guesses stand while the pass goes on, for whoever watches it. */
#pragma once

#include "analyses/cpa/cpa.h"

/* Gives the monitor, if it wants them, the standings by each attack's `peaks_so_far`:
 * {"traces", "samples", "round", "byte", "guess", "score", "lead", "known_rank"}. */
void standings_show(const struct cpa *cpa);
