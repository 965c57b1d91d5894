/* Each guess's likelihood is taken relative to the true guess's and rounded to whole steps: down
 * for a lower bound on the keys that reach the truth, up for an upper bound. The truth and its ties
 * are at 0, so they count in both. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "keys/histogram.h"

#define FIRST_BINS_LOG2 10
#define LAST_BINS_LOG2 18
#define NARROWING_PASSES 4
#define SUM_ERROR 1e-12

/* The step is halved until the gap is small enough for the work that the last count took. */
static const struct {
    uint64_t additions;
    double gap_bits;
} good_enough[] = {{0, 0.25}, {20000000, 0.9}, {400000000, INFINITY}};

/* One key is counted as the least normal double, which leaves room for 255 parts' 2^2040 keys. The
 * last part's sum is scaled down once more. */
#define UNIT_LOG2 (-1022)
#define LAST_PART_LOG2 (-8)

struct ranking {
    size_t part_count;
    struct sorted_part *parts; /* scored against the truth, which is 0 */
    struct buffer counts;
    uint64_t additions;
};

enum bound {
    LOWER,
    UPPER
};

/* How many steps likelier than the truth the part's ith guess is. */
static double gain(const struct sorted_part *part, size_t i, int exponent, enum bound bound)
{
    double difference = part->scores[i];
    return bound == UPPER ? steps_in(difference, exponent) : -steps_in(-difference, exponent);
}

/* The costs, against the part's best guess, that are below `bins`. Returns how many. */
static size_t list_costs(const struct sorted_part *part, int exponent, enum bound bound,
                         size_t bins, uint32_t *costs)
{
    double best = gain(part, 0, exponent, bound);
    size_t count = 0;
    for (; count < part->count; count++) {
        double cost = best - gain(part, count, exponent, bound);
        if (cost >= (double)bins)
            break;
        costs[count] = (uint32_t)cost;
    }
    return count;
}

static bool count_bits(struct ranking *ranking, int exponent, enum bound bound, double *bits,
                       struct error *error)
{
    size_t truth_cost = 0;
    for (size_t part = 0; part < ranking->part_count; part++)
        truth_cost += (size_t)gain(&ranking->parts[part], 0, exponent, bound);
    size_t bins = truth_cost + 1;
    if (!buffer_reserve(&ranking->counts, 2 * bins * sizeof(double), error))
        return false;
    double *counts[2] = {ranking->counts.data, (double *)ranking->counts.data + bins};
    for (size_t bin = 0; bin < bins; bin++)
        counts[0][bin] = ldexp(1, UNIT_LOG2);

    uint32_t costs[MAX_GUESSES];
    size_t last = ranking->part_count - 1;
    for (size_t part = 0; part < last; part++) {
        size_t count = list_costs(&ranking->parts[part], exponent, bound, bins, costs);
        ranking->additions += add_part(counts[part % 2], costs, count, bins, counts[1 - part % 2]);
    }
    double total = 0;
    size_t count = list_costs(&ranking->parts[last], exponent, bound, bins, costs);
    for (size_t i = 0; i < count; i++)
        total += ldexp(counts[last % 2][truth_cost - costs[i]], LAST_PART_LOG2);
    int power = ilogb(total);
    *bits = log2(ldexp(total, -power)) + (power - UNIT_LOG2 - LAST_PART_LOG2);
    return true;
}

/* Drops the guesses that no other parts can make up for, and lowers those that none can drag
 * down. The rank stays the same, but one huge lead no longer sets the step. */
static void narrow_part(struct ranking *ranking, struct sorted_part *part)
{
    double most = 0;
    double least = 0;
    for (size_t i = 0; i < ranking->part_count; i++) {
        const struct sorted_part *other = &ranking->parts[i];
        if (other != part) {
            most += other->scores[0];
            least += other->scores[other->count - 1];
        }
    }
    while (part->scores[part->count - 1] < -most * (1 + SUM_ERROR))
        part->count--;
    /* Twice what is needed, so that rounding leaves them clear winners. */
    for (size_t i = 0; part->scores[i] > -2 * least; i++)
        part->scores[i] = -2 * least;
}

static bool is_good_enough(double gap_bits, uint64_t additions)
{
    for (size_t i = 0; i < COUNT_OF(good_enough); i++)
        if (additions >= good_enough[i].additions && gap_bits <= good_enough[i].gap_bits)
            return true;
    return false;
}

static bool refine_bounds(struct ranking *ranking, double bits[2], struct error *error)
{
    for (int pass = 0; pass < NARROWING_PASSES; pass++)
        for (size_t part = 0; part < ranking->part_count; part++)
            narrow_part(ranking, &ranking->parts[part]);
    double distance = 0;
    for (size_t part = 0; part < ranking->part_count; part++)
        distance += ranking->parts[part].scores[0];
    int distance_log2;
    (void)frexp(distance, &distance_log2);

    for (int bins_log2 = FIRST_BINS_LOG2; bins_log2 <= LAST_BINS_LOG2; bins_log2++) {
        ranking->additions = 0;
        for (enum bound bound = LOWER; bound <= UPPER; bound++)
            if (!count_bits(ranking, distance_log2 - bins_log2, bound, &bits[bound], error))
                return false;
        if (is_good_enough(bits[UPPER] - bits[LOWER], ranking->additions))
            break;
    }
    /* Counts past 2^53 are rounded, which could cross two bounds that are equal. */
    bits[LOWER] = fmin(bits[LOWER], bits[UPPER]);
    return true;
}

/* False if the truth is ruled out. */
static bool score_against_truth(struct sorted_part *part, uint8_t truth)
{
    for (size_t i = 0; i < part->count; i++)
        if (part->guesses[i] == truth) {
            double own = part->scores[i];
            for (size_t other = 0; other < part->count; other++)
                part->scores[other] -= own;
            return true;
        }
    return false;
}

bool rank_bounds(const struct likelihoods *likelihoods, const uint8_t *truth, double bits[2],
                 struct error *error)
{
    struct ranking ranking = {.part_count = likelihoods->part_count};
    ranking.parts = allocate(ranking.part_count, sizeof *ranking.parts, error);
    if (!ranking.parts)
        return false;
    bool ranks_last = ranking.part_count == 0;
    for (size_t part = 0; part < ranking.part_count; part++) {
        sort_part(likelihoods, part, &ranking.parts[part]);
        ranks_last |= !score_against_truth(&ranking.parts[part], truth[part]);
    }
    bits[LOWER] = bits[UPPER] = (double)ranking.part_count * log2((double)likelihoods->guess_count);
    bool ok = ranks_last || refine_bounds(&ranking, bits, error);
    buffer_free(&ranking.counts);
    free(ranking.parts);
    return ok;
}
