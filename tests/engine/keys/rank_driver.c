/* Prints the bounds on a key's rank, as JSON. Its input is 256 doubles for each part, and then the
 * true parts, a byte each. */
#include <stdio.h>

#include "keys/search.h"

#define MOST_PARTS 256

int main(void)
{
    static double contents[MOST_PARTS + 1][MAX_GUESSES];
    const size_t parts = fread(contents, 1, sizeof contents, stdin) / (sizeof contents[0] + 1);
    const struct likelihoods likelihoods = {parts, MAX_GUESSES,
                                            (const double(*)[MAX_GUESSES])contents};
    double bits[2];
    struct error error;
    if (parts > MOST_PARTS ||
        !rank_bounds(&likelihoods, (const uint8_t *)contents[parts], bits, &error))
        return 1;
    printf("[%.17g, %.17g]\n", bits[0], bits[1]);
    return 0;
}
