/* Counting keys by cost. A guess's cost is its lost likelihood in whole steps, and a key's is the
 * sum over its parts. */
#pragma once

#include "keys/search.h"

/* A part's guesses that are not ruled out, the likeliest first and ties in order of value. */
struct sorted_part {
    size_t count;
    uint8_t guesses[MAX_GUESSES];
    double scores[MAX_GUESSES]; /* clamped, so that no sum of their differences overflows */
};

void sort_part(const struct likelihoods *likelihoods, size_t part, struct sorted_part *sorted);

/* The difference in steps of 2^exponent, rounded up. */
double steps_in(double difference, int exponent);

/* Given how many keys cost at most 0, 1, ... bins - 1, writes the same for keys with one more part,
 * whose ascending costs are given. Returns the number of additions. */
uint64_t add_part(const double *before, const uint32_t *costs, size_t cost_count, size_t bins,
                  double *after);
