/* The order of one byte's guesses. Scores that differ only by rounding are ties. */
#pragma once

#include "correlation.h"

#define NO_GUESS (-1)

/* The highest score but for `excluded`, the lowest guess winning a tie; NO_GUESS if none scores. */
int best_guess(const struct peaks *peaks, int excluded);
/* Whether `other` scores at least as well as `guess`. */
bool is_rival(const struct peaks *peaks, int other, int guess);
/* How many other guesses do: 0 only for a clear winner. */
int rank_of(const struct peaks *peaks, int guess);
