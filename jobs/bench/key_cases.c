/* Key enumeration and rank bounds on one core, on likelihoods like those of a CPA. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "bench/case.h"
#include "keys/search.h"

#define SAMPLES 1000

static double scores[MAX_KEY_PARTS][MAX_GUESSES];

/* Each guess peaks at the best of some samples of noise, which is nearly Gumbel's distribution.
 * Guess 0 gets `signal` sigmas if that is more. */
static struct likelihoods draw_likelihoods(size_t parts, size_t guesses, double signal)
{
    const double spread = sqrt(2 * log(2 * SAMPLES));
    uint64_t state = parts;
    for (size_t i = 0; i < parts * MAX_GUESSES; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const double uniform = ((double)(state >> 12) + 0.5) * 0x1p-52;
        const double sigma = fmax(3.3 - log(-log(uniform)) / spread, i % MAX_GUESSES ? 0 : signal);
        scores[i / MAX_GUESSES][i % MAX_GUESSES] = sigma * sigma / 2;
    }
    return (struct likelihoods){parts, guesses, (const double(*)[MAX_GUESSES])scores};
}

static struct enumeration search_for(struct bench *bench, struct key_route route, uint8_t part,
                                     const struct likelihoods *likelihoods, uint64_t limit)
{
    uint8_t parts[MAX_KEY_PARTS];
    uint8_t key[MAX_KEY_BYTES];
    key_of_parts(route, memset(parts, part, sizeof parts), 0xa5, key);
    struct text_pairs pairs = {.count = 2, .plaintexts = {{1}, {2}}};
    for (size_t i = 0; i < pairs.count; i++)
        cipher_encrypt(route.cipher, key, pairs.plaintexts[i], pairs.ciphertexts[i]);
    struct error error;
    struct enumeration outcome = {0};
    struct pool *pool = pool_create(1, &error);
    bench_require(bench,
                  pool && enumerate_keys(route, likelihoods, &pairs, limit, pool,
                                         &(struct monitor){0}, &outcome, &error),
                  &error);
    pool_destroy(pool);
    outcome.found &= memcmp(outcome.key, key, cipher_key_bytes(route.cipher)) == 0;
    return outcome;
}

static void enumeration(struct bench *bench)
{
    const struct key_route route = *(const struct key_route *)bench->setup;
    const uint64_t limit = (uint64_t)1 << (route.cipher == CIPHER_DES ? 21
                                           : bench->quick             ? 22
                                                                      : 25);
    struct likelihoods likelihoods =
        draw_likelihoods(route_part_count(route), route_guess_count(route), 8);
    scores[0][1] = scores[0][0] + 1; /* so that the key is not the first */
    if (!search_for(bench, route, 0, &likelihoods, limit).found)
        bench_fail(bench, "the key was not found");
    likelihoods = draw_likelihoods(likelihoods.part_count, likelihoods.guess_count, 4);
    struct readings seconds = {0};
    while (bench_wants_more(bench, &seconds)) {
        const double start = clock_seconds();
        if (search_for(bench, route, 1, &likelihoods, limit).tried != limit)
            bench_fail(bench, "the search ended early");
        readings_add(&seconds, clock_seconds() - start);
    }
    bench_note_inverse(bench, METRIC_MILLION_KEYS, &seconds, (double)limit / 1e6);
    if (route.cipher == CIPHER_AES128)
        bench_target(bench, METRIC_MILLION_KEYS, 10);
}

/* The slowest of a weak attack, pure noise, and a strong attack on another key. */
static void rank(struct bench *bench)
{
    static const double signals[] = {4, 0, 200};
    const size_t parts = *(const size_t *)bench->setup;
    struct readings seconds = {0};
    double gap = 0;
    while (bench_wants_more(bench, &seconds)) {
        double slowest = 0;
        for (size_t i = 0; i < COUNT_OF(signals); i++) {
            const struct likelihoods likelihoods = draw_likelihoods(parts, MAX_GUESSES, signals[i]);
            uint8_t truth[MAX_KEY_PARTS];
            double bits[2] = {0};
            struct error error;
            const double start = clock_seconds();
            bench_require(bench,
                          rank_bounds(&likelihoods, memset(truth, i > 0, parts), bits, &error),
                          &error);
            slowest = fmax(slowest, clock_seconds() - start);
            gap = fmax(gap, bits[1] - bits[0]);
            if (bits[0] > bits[1] || (i > 0 && bits[0] < 6 * (double)parts))
                bench_fail(bench, "the rank is wrong");
        }
        readings_add(&seconds, slowest);
    }
    bench_note_scaled(bench, METRIC_SECONDS, &seconds, 1);
    bench_note(bench, METRIC_GAP_BITS, gap);
    bench_target(bench, METRIC_SECONDS, 1);
    bench_target(bench, METRIC_GAP_BITS, 1);
}

/* clang-format off */
static const struct bench_case cases[] = {
    {"keys-aes128-first", "Enumerating AES-128 from the first round key", enumeration,
     &(const struct key_route){CIPHER_AES128, false}, "", ON_BEST_CPU},
    {"keys-aes128-last", "Enumerating AES-128 from the last round key", enumeration,
     &(const struct key_route){CIPHER_AES128, true}, "", ON_BEST_CPU},
    {"keys-aes256-last", "Enumerating AES-256 from the last round keys", enumeration,
     &(const struct key_route){CIPHER_AES256, true}, "", ON_BEST_CPU},
    {"keys-des", "Enumerating DES", enumeration,
     &(const struct key_route){CIPHER_DES, false}, "", ON_BEST_CPU},
    {"keys-rank-16", "Rank bounds for 16 bytes", rank, &(const size_t){16}, "", ON_BEST_CPU},
    {"keys-rank-32", "Rank bounds for 32 bytes", rank, &(const size_t){32}, "", ON_BEST_CPU},
};
/* clang-format on */

const struct bench_group key_cases = {"Keys, on one core", cases, COUNT_OF(cases)};
