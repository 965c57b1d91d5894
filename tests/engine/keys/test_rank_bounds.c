#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "keys/search.h"
#include "support/unit.h"

#define MOST_PARTS 256

static double scores[MOST_PARTS][MAX_GUESSES];
static uint8_t truth[MOST_PARTS];

static void find_bounds(size_t parts, size_t guesses, double bits[2])
{
    struct error error;
    struct likelihoods likelihoods = {parts, guesses, (const double(*)[MAX_GUESSES])scores};
    assert_ok(rank_bounds(&likelihoods, truth, bits, &error), &error);
}

static void assert_rank(size_t parts, size_t guesses, double expected, double tolerance)
{
    double bits[2];
    find_bounds(parts, guesses, bits);
    if (!(fabs(bits[0] - expected) <= tolerance && fabs(bits[1] - expected) <= tolerance))
        fail_msg("%.17g to %.17g bits, not %.17g", bits[0], bits[1], expected);
}

static int clear_scores(void **state)
{
    (void)state;
    memset(scores, 0, sizeof scores);
    memset(truth, 0, sizeof truth);
    return 0;
}

/* The scores below have at most 45 significant bits between them, so these sums are exact. */
static double count_every_key(size_t parts, size_t guesses, double gain)
{
    if (!parts)
        return gain >= 0;
    const double *part = scores[parts - 1];
    double count = 0;
    for (size_t guess = 0; guess < guesses; guess++)
        count += count_every_key(parts - 1, guesses, gain + part[guess] - part[truth[parts - 1]]);
    return count;
}

static void the_bounds_hold_the_exhaustive_count(void **state)
{
    (void)state;
    static const size_t shapes[][2] = {{1, 256}, {2, 256}, {3, 40}, {5, 9}, {14, 2}};
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t random = seed;
        size_t parts = shapes[seed % COUNT_OF(shapes)][0];
        size_t guesses = shapes[seed % COUNT_OF(shapes)][1];
        for (size_t part = 0; part < parts; part++) {
            truth[part] = (uint8_t)(next_random(&random) % guesses);
            for (size_t guess = 0; guess < guesses; guess++) {
                double value = (double)(next_random(&random) % (seed % 4 ? 1 << 20 : 5)) * 0x1p-17;
                bool ruled_out = seed % 4 == 1 && guess != truth[part] && value < 2;
                scores[part][guess] = ruled_out ? -INFINITY : value;
            }
            if (seed % 4 == 2)
                scores[part][truth[part]] += 5;
            if (seed % 4 == 3)
                scores[part][next_random(&random) % guesses] +=
                    (double)(next_random(&random) >> 41);
        }
        double exact = log2(count_every_key(parts, guesses, 0));
        double bits[2];
        find_bounds(parts, guesses, bits);
        if (!(bits[0] <= exact + 1e-12 && exact <= bits[1] + 1e-12 && bits[1] - bits[0] <= 1))
            fail_msg("seed %d: %g to %g bits, for %g", (int)seed, bits[0], bits[1], exact);
    }
}

static void ties_count_against_the_key(void **state)
{
    (void)state;
    assert_rank(1, 256, 8, 0);
    assert_rank(8, 64, 48, 0);
    assert_rank(16, 256, 128, 0);
    assert_rank(256, 256, 2048, 0);
    for (size_t part = 0; part < 16; part++)
        scores[part][0] = scores[part][255] = 0.3;
    assert_rank(16, 256, 16, 0);
}

static void a_clear_first_has_rank_zero(void **state)
{
    (void)state;
    const double leads[] = {DBL_TRUE_MIN, 1, 1e7, DBL_MAX, INFINITY};
    for (size_t i = 0; i < COUNT_OF(leads); i++) {
        for (size_t part = 0; part < MOST_PARTS; part++)
            scores[part][0] = leads[i];
        assert_rank(16, 256, 0, 0);
        assert_rank(MOST_PARTS, 256, 0, 0);
    }
}

static void a_perfect_rival_or_a_ruled_out_truth_has_a_rank(void **state)
{
    (void)state;
    scores[3][0] = 1;
    scores[3][7] = INFINITY;
    assert_rank(16, 256, 121, 1e-9);
    scores[5][0] = -INFINITY;
    assert_rank(16, 256, 128, 0);
    assert_rank(0, 256, 0, 0);
}

/* With one good guess a part, and a truth that misses it in m parts, the rank is the sum over
 * k <= m of C(256, k) 255^k. */
static void counts_may_pass_the_range_of_a_double(void **state)
{
    (void)state;
    for (size_t part = 0; part < MOST_PARTS; part++)
        scores[part][1] = 1;
    for (size_t misses = 2; misses <= MOST_PARTS; misses += 127) {
        long double term = 1;
        long double sum = 1;
        for (size_t k = 1; k <= misses; k++) {
            term *= 255.0L * (long double)(MOST_PARTS + 1 - k) / (long double)k;
            sum += term;
        }
        memset(truth, 1, sizeof truth);
        memset(truth, 0, misses);
        assert_rank(MOST_PARTS, 256, (double)log2l(sum), 1e-9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_bounds_hold_the_exhaustive_count, clear_scores),
        cmocka_unit_test_setup(ties_count_against_the_key, clear_scores),
        cmocka_unit_test_setup(a_clear_first_has_rank_zero, clear_scores),
        cmocka_unit_test_setup(a_perfect_rival_or_a_ruled_out_truth_has_a_rank, clear_scores),
        cmocka_unit_test_setup(counts_may_pass_the_range_of_a_double, clear_scores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
