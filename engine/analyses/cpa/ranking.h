/* The order of one byte's guesses, by their scores. Those that differ only by rounding are ties,
 * and minus infinity is no score. */
#pragma once

#include "correlation.h"

#define NO_GUESS (-1)

/* The best `count` guesses, the lowest winning a tie, and NO_GUESS where they run out. */
void top_guesses(const double scores[CLASSES], int *guesses, size_t count);
int best_guess(const double scores[CLASSES]);
/* The best guess, unless it is tied. */
int winner_of(const double scores[CLASSES]);

/* Whether `other` scores at least as well as `guess`. */
bool is_rival(const double scores[CLASSES], int other, int guess);
/* How many other guesses do: 0 only for a clear winner. */
int rank_of(const double scores[CLASSES], size_t guess_count, int guess);
/* How far one guess is ahead of another; 0 for a tie, or if either is missing. */
double lead_of(const double scores[CLASSES], int guess, int other);
