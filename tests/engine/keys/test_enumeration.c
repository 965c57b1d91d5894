#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/memory.h"
#include "keys/order.h"
#include "support/unit.h"

static double scores[MAX_KEY_PARTS][MAX_GUESSES];

static struct likelihoods likelihoods_of(size_t parts, size_t guesses)
{
    return (struct likelihoods){parts, guesses, (const double(*)[MAX_GUESSES])scores};
}

static double uniform(uint64_t *random)
{
    return (double)(next_random(random) >> 11) * 0x1p-53;
}

/* The order alone, on few enough keys to list them all. */

#define SMALL_PARTS 5
#define SMALL_GUESSES 8
#define SMALL_KEYS 32768

struct listing {
    size_t count;
    double losses[SMALL_KEYS];
    bool seen[SMALL_KEYS];
};

static double loss_of(size_t key)
{
    double loss = 0;
    for (size_t part = 0; part < SMALL_PARTS; part++, key /= SMALL_GUESSES) {
        double best = -INFINITY;
        for (size_t guess = 0; guess < SMALL_GUESSES; guess++)
            best = fmax(best, scores[part][guess]);
        loss += best - scores[part][key % SMALL_GUESSES];
    }
    return loss;
}

static bool record(void *context, const candidate *batch, size_t count)
{
    struct listing *listing = context;
    for (size_t i = 0; i < count; i++) {
        size_t key = 0;
        for (size_t part = SMALL_PARTS; part-- > 0;)
            key = key * SMALL_GUESSES + batch[i][part];
        assert_false(listing->seen[key]);
        listing->seen[key] = true;
        listing->losses[listing->count++] = loss_of(key);
    }
    return true;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double small_score(uint64_t seed, size_t part, size_t guess, uint64_t *random)
{
    double value = uniform(random);
    switch (seed % 6) {
    case 0:
        return value;
    case 1: /* many ties */
        return floor(4 * value) / 3;
    case 2: /* parts of very different scales */
        return value * pow(1e3, (double)part);
    case 3: /* clear winners in two parts */
        return part < 2 && guess == 3 ? 1e7 : value;
    case 4:
        return guess && value < 0.3 ? -INFINITY : -100 * value;
    default:
        return seed == 5 ? 0 : ldexp(value, (int)(next_random(random) % 400) - 200);
    }
}

static void the_order_follows_a_full_sort(void **state)
{
    (void)state;
    static struct listing listing;
    static double sorted[SMALL_KEYS];
    for (uint64_t seed = 0; seed < 18; seed++) {
        uint64_t random = seed;
        for (size_t part = 0; part < SMALL_PARTS; part++)
            for (size_t guess = 0; guess < SMALL_GUESSES; guess++)
                scores[part][guess] = small_score(seed, part, guess, &random);
        size_t allowed = 0;
        for (size_t key = 0; key < SMALL_KEYS; key++)
            if (isfinite(loss_of(key)))
                sorted[allowed++] = loss_of(key);
        qsort(sorted, allowed, sizeof *sorted, ascending);

        struct error error;
        struct likelihoods likelihoods = likelihoods_of(SMALL_PARTS, SMALL_GUESSES);
        struct key_order *order = order_create(&likelihoods, SMALL_KEYS, &error);
        assert_ok(order, &error);
        memset(&listing, 0, sizeof listing);
        for (uint64_t places = order_next_band(order); places; places = order_next_band(order))
            for (uint64_t first = 0, count; first < places; first += count) {
                count = 1 + next_random(&random) % (places - first);
                order_list(order, first, count, record, &listing);
            }
        order_destroy(order);

        assert_int_equal(listing.count, allowed);
        assert_true(listing.losses[0] == 0);
        /* The documented granularity: 1/32 of the place, and 1/1024 of the loss for each part. */
        double slack = 1 + SMALL_PARTS / 1024.0;
        for (size_t place = 0; place < allowed; place++) {
            size_t later = place + place / 32 < allowed ? place + place / 32 : allowed - 1;
            assert_true(listing.losses[place] <= sorted[later] * slack);
            assert_true(listing.losses[place] >= sorted[place - place / 32] / slack);
        }
    }
}

/* The whole search. */

struct target {
    struct key_route route;
    uint8_t key[MAX_KEY_BYTES], parts[MAX_KEY_PARTS];
    struct text_pairs pairs;
};

static struct target make_target(enum cipher cipher, bool from_end, uint64_t *random)
{
    struct target target = {.route = {cipher, from_end}, .pairs.count = 3};
    for (size_t i = 0; i < cipher_key_bytes(cipher); i++) {
        target.key[i] = (uint8_t)next_random(random);
        if (cipher == CIPHER_DES)
            target.key[i] ^= !__builtin_parity(target.key[i]);
    }
    parts_of_key(target.route, target.key, target.parts);
    for (size_t pair = 0; pair < target.pairs.count; pair++) {
        for (size_t i = 0; i < MAX_BLOCK_BYTES; i++)
            target.pairs.plaintexts[pair][i] = (uint8_t)next_random(random);
        cipher_encrypt(cipher, target.key, target.pairs.plaintexts[pair],
                       target.pairs.ciphertexts[pair]);
    }
    return target;
}

/* Noise, above which the truth stands out, except that it is second in the last few parts. */
static void score_target(const struct target *target, size_t wrong_parts, uint64_t *random)
{
    size_t count = route_part_count(target->route);
    for (size_t part = 0; part < count; part++) {
        for (size_t guess = 0; guess < MAX_GUESSES; guess++)
            scores[part][guess] = 10 * uniform(random);
        scores[part][target->parts[part]] = 11;
        if (part + wrong_parts >= count)
            scores[part][target->parts[part] ^ 21] = 11.3 + 0.1 * uniform(random);
    }
}

static bool try_search(const struct target *target, uint64_t limit, unsigned threads,
                       struct monitor *monitor, struct enumeration *outcome, struct error *error)
{
    struct likelihoods likelihoods =
        likelihoods_of(route_part_count(target->route), route_guess_count(target->route));
    struct pool *pool = pool_create(threads, error);
    assert_ok(pool, error);
    bool ok = enumerate_keys(target->route, &likelihoods, &target->pairs, limit, pool, monitor,
                             outcome, error);
    pool_destroy(pool);
    return ok;
}

static struct enumeration search(const struct target *target, uint64_t limit, unsigned threads)
{
    struct error error;
    struct enumeration outcome;
    assert_ok(try_search(target, limit, threads, &(struct monitor){0}, &outcome, &error), &error);
    if (outcome.found) {
        assert_memory_equal(outcome.key, target->key, cipher_key_bytes(target->route.cipher));
        assert_memory_equal(outcome.parts, target->parts, route_part_count(target->route));
    }
    return outcome;
}

static void every_route_finds_its_key_at_one_place(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int route = 0; route < 8; route++) {
        struct target target = make_target((enum cipher)(route / 2), route % 2, &random);
        uint64_t each = target.route.cipher == CIPHER_DES ? 256 : 1;
        score_target(&target, 0, &random);
        struct enumeration first = search(&target, 1, 1);
        assert_true(first.found);
        assert_in_range(first.tried, 1, each);

        score_target(&target, each == 1 ? 5 : 3, &random);
        struct enumeration outcome = search(&target, MAX_ENUMERATION, 1);
        assert_true(outcome.found);
        assert_true(outcome.tried > 7 * each);
        uint64_t enough = (outcome.tried + each - 1) / each * each;
        struct enumeration threaded = search(&target, enough, 3);
        assert_true(threaded.found);
        assert_int_equal(threaded.tried, outcome.tried);
        struct enumeration short_of_it = search(&target, enough - 1, 2);
        assert_false(short_of_it.found);
        assert_int_equal(short_of_it.tried, enough - each);
    }
}

static void a_deep_key_is_found_near_its_rank(void **state)
{
    (void)state;
    uint64_t random = 2;
    struct target target = make_target(CIPHER_AES128, true, &random);
    score_target(&target, 12, &random);
    struct error error;
    double bits[2];
    struct likelihoods likelihoods = likelihoods_of(16, 256);
    assert_ok(rank_bounds(&likelihoods, target.parts, bits, &error), &error);
    assert_true(bits[0] > 17);
    struct enumeration outcome = search(&target, 1 << 24, 4);
    assert_true(outcome.found);
    assert_true(log2((double)outcome.tried) > bits[0] - 0.15);
    assert_true(log2((double)outcome.tried) < bits[1] + 0.15);
    assert_int_equal(search(&target, 1 << 24, 1).tried, outcome.tried);
}

static void flat_likelihoods_are_counted_through(void **state)
{
    (void)state;
    uint64_t random = 3;
    struct target target = make_target(CIPHER_AES256, false, &random);
    memset(scores, 0, sizeof scores);
    struct enumeration outcome = search(&target, 100000, 2);
    assert_false(outcome.found);
    assert_int_equal(outcome.tried, 100000);

    for (size_t part = 0; part < 30; part++)
        for (size_t guess = 0; guess < MAX_GUESSES; guess++)
            scores[part][guess] = guess == target.parts[part] ? 0 : -INFINITY;
    assert_int_equal(search(&target, 100000, 2).tried,
                     256 * target.parts[30] + target.parts[31] + 1);
}

static void what_is_ruled_out_is_never_tried(void **state)
{
    (void)state;
    uint64_t random = 4;
    struct target target = make_target(CIPHER_AES128, false, &random);
    for (size_t part = 0; part < 16; part++)
        for (size_t guess = 0; guess < MAX_GUESSES; guess++)
            scores[part][guess] =
                (guess ^ target.parts[part]) < (part < 4 ? 5 : 1) ? uniform(&random) : -INFINITY;
    scores[0][target.parts[0]] = -INFINITY;
    struct enumeration outcome = search(&target, MAX_ENUMERATION, 2);
    assert_false(outcome.found);
    assert_int_equal(outcome.tried, 4 * 5 * 5 * 5);
    scores[9][target.parts[9]] = -INFINITY;
    assert_int_equal(search(&target, MAX_ENUMERATION, 2).tried, 0);
}

static void one_damaged_pair_does_not_hide_the_key(void **state)
{
    (void)state;
    uint64_t random = 5;
    for (size_t trial = 0; trial < 6; trial++) {
        struct target target = make_target(trial < 3 ? CIPHER_AES128 : CIPHER_DES, true, &random);
        score_target(&target, 2, &random);
        target.pairs.ciphertexts[trial % 3][7] ^= 1;
        assert_true(search(&target, 1 << 16, 1).found);
        target.pairs.count = 1;
        assert_int_equal(search(&target, 1 << 16, 1).found, trial % 3 != 0);
        target.pairs.count = 0;
        assert_int_equal(search(&target, 1 << 16, 1).tried, 0);
    }
}

static void stop_after_a_thousand(void *context, const struct progress *progress)
{
    assert_int_equal(progress->total, MAX_ENUMERATION);
    if (progress->done > 1000)
        atomic_store(&((struct monitor *)context)->stop_signal, SIGINT);
}

static void the_search_is_bounded_and_can_be_stopped(void **state)
{
    (void)state;
    uint64_t random = 6;
    struct target target = make_target(CIPHER_AES128, false, &random);
    score_target(&target, 16, &random);
    assert_int_equal(search(&target, 0, 1).tried, 0);
    assert_in_range(enumeration_bytes(1 << 20, 2), 1, 4 * MIB);
    assert_in_range(enumeration_bytes(MAX_ENUMERATION, 2), 1, 12 * MIB);

    struct monitor monitor = {.show = stop_after_a_thousand, .context = &monitor};
    struct error error;
    struct enumeration outcome;
    assert_false(try_search(&target, MAX_ENUMERATION + 1, 2, &monitor, &outcome, &error));
    assert_error(&error, ERROR_INPUT, "2^48");
    assert_false(try_search(&target, MAX_ENUMERATION, 2, &monitor, &outcome, &error));
    assert_error(&error, ERROR_STOPPED, "signal");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_follows_a_full_sort),
        cmocka_unit_test(every_route_finds_its_key_at_one_place),
        cmocka_unit_test(a_deep_key_is_found_near_its_rank),
        cmocka_unit_test(flat_likelihoods_are_counted_through),
        cmocka_unit_test(what_is_ruled_out_is_never_tried),
        cmocka_unit_test(one_damaged_pair_does_not_hide_the_key),
        cmocka_unit_test(the_search_is_bounded_and_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
