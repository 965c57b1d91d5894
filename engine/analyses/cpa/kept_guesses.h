/* A panel's curves are those of the guesses that led then, and a later panel may bring another
 * winner. Summing a register distance again costs much more than keeping every guess's r on disk
 * until the last panel, from which the curves are then mended. What was not kept is revisited. */
#pragma once

#include "backend/backend.h"

struct cpa;

/* Zero-initialise to begin. */
struct kept_guesses {
    int descriptor;
    bool *has; /* for each strip, and then each attack; NULL until it is opened */
};

/* Makes the queries keep the panel's, where that pays. */
void kept_guesses_ask(struct cpa *cpa, struct range panel);
bool kept_guesses_mend_curves(struct cpa *cpa, struct error *error);
void kept_guesses_close(struct kept_guesses *kept);
