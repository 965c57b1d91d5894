#include "analyses/cpa/ranking.h"

#include <math.h>

/* Far above the rounding of r, and far below any difference that traces could support. */
#define TIE_MARGIN 1e-10

bool is_rival(const double scores[CLASSES], int other, int guess)
{
    return scores[other] >= scores[guess] - TIE_MARGIN;
}

void top_guesses(const double scores[CLASSES], int *guesses, size_t count)
{
    bool taken[CLASSES] = {false};
    for (size_t place = 0; place < count; place++) {
        int best = NO_GUESS;
        for (int guess = 0; guess < CLASSES; guess++) {
            if (!taken[guess] && isfinite(scores[guess]) &&
                (best == NO_GUESS || !is_rival(scores, best, guess)))
                best = guess;
        }
        guesses[place] = best;
        if (best != NO_GUESS)
            taken[best] = true;
    }
}

int best_guess(const double scores[CLASSES])
{
    int best;
    top_guesses(scores, &best, 1);
    return best;
}

int winner_of(const double scores[CLASSES])
{
    int best = best_guess(scores);
    return best != NO_GUESS && rank_of(scores, CLASSES, best) == 0 ? best : NO_GUESS;
}

int rank_of(const double scores[CLASSES], size_t guess_count, int guess)
{
    int rank = 0;
    for (int other = 0; other < (int)guess_count; other++)
        rank += other != guess && is_rival(scores, other, guess);
    return rank;
}

double lead_of(const double scores[CLASSES], int guess, int other)
{
    if (guess == NO_GUESS || other == NO_GUESS || is_rival(scores, other, guess))
        return 0;
    return scores[guess] - scores[other];
}
