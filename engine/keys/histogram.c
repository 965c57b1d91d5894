#include "keys/histogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SCORE 1e300
#define BLOCK_BINS 1024 /* stay in the first-level cache */

struct scored_guess {
    double score;
    uint8_t guess;
};

static int likelier_first(const void *left, const void *right)
{
    const struct scored_guess *a = left;
    const struct scored_guess *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->guess - b->guess;
}

void sort_part(const struct likelihoods *likelihoods, size_t part, struct sorted_part *sorted)
{
    struct scored_guess list[MAX_GUESSES];
    sorted->count = 0;
    for (size_t guess = 0; guess < likelihoods->guess_count; guess++) {
        double score = likelihoods->of[part][guess];
        if (score > -INFINITY)
            list[sorted->count++] =
                (struct scored_guess){fmax(-MAX_SCORE, fmin(score, MAX_SCORE)), (uint8_t)guess};
    }
    qsort(list, sorted->count, sizeof *list, likelier_first);
    for (size_t i = 0; i < sorted->count; i++) {
        sorted->guesses[i] = list[i].guess;
        sorted->scores[i] = list[i].score;
    }
}

double steps_in(double difference, int exponent)
{
    double steps = ceil(ldexp(difference, -exponent));
    return steps == 0 && difference > 0 ? 1 : steps; /* the quotient underflowed */
}

static void add_multiple(const double *restrict from, double weight, size_t count,
                         double *restrict to)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        to[i] += weight * from[i];
}

uint64_t add_part(const double *before, const uint32_t *costs, size_t cost_count, size_t bins,
                  double *after)
{
    uint64_t additions = 0;
    memset(after, 0, bins * sizeof *after);
    for (size_t block = 0; block < bins; block += BLOCK_BINS) {
        size_t end = block + BLOCK_BINS < bins ? block + BLOCK_BINS : bins;
        for (size_t i = 0; i < cost_count && costs[i] < end;) {
            size_t cost = costs[i];
            double equals = 0;
            for (; i < cost_count && costs[i] == cost; i++)
                equals++;
            size_t first = cost > block ? cost : block;
            add_multiple(before + (first - cost), equals, end - first, after + first);
            additions += end - first;
        }
    }
    return additions;
}
