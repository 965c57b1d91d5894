#include "analyses/cpa/ranking.h"

#include <math.h>

/* Far above the rounding of r, and far below any difference that traces could support. */
#define TIE_MARGIN 1e-10

bool is_rival(const struct peaks *peaks, int other, int guess)
{
    return peaks->score[other] >= peaks->score[guess] - TIE_MARGIN;
}

int best_guess(const struct peaks *peaks, int excluded)
{
    int best = NO_GUESS;
    for (int guess = 0; guess < CLASSES; guess++) {
        if (guess != excluded && isfinite(peaks->score[guess]) &&
            (best == NO_GUESS || !is_rival(peaks, best, guess)))
            best = guess;
    }
    return best;
}

int rank_of(const struct peaks *peaks, int guess)
{
    int rank = 0;
    for (int other = 0; other < CLASSES; other++)
        rank += other != guess && is_rival(peaks, other, guess);
    return rank;
}
