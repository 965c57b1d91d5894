/* Ranks or enumerates a key, and prints the outcome and the seconds taken as JSON.
 *
 *     key_search FILE
 *     key_search FILE CIPHER start|end LIMIT THREADS
 *
 * FILE holds 256 doubles for each part, and then the true parts, a byte each. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "keys/search.h"

#define MOST_PARTS 256

static double contents[MOST_PARTS + 1][MAX_GUESSES];

static bool read_parts(const char *path, struct likelihoods *likelihoods, const uint8_t **truth,
                       struct error *error)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail_errno(error, ERROR_INPUT, "%s", path);
    size_t parts = fread(contents, 1, sizeof contents, file) / (sizeof contents[0] + 1);
    fclose(file);
    if (parts > MOST_PARTS)
        return fail_input(error, "%s has more than %d parts", path, MOST_PARTS);
    *likelihoods = (struct likelihoods){parts, MAX_GUESSES, (const double(*)[MAX_GUESSES])contents};
    *truth = (const uint8_t *)contents[parts];
    return true;
}

static bool rank(const struct likelihoods *likelihoods, const uint8_t *truth, struct error *error)
{
    double bits[2];
    double start = clock_seconds();
    if (!rank_bounds(likelihoods, truth, bits, error))
        return false;
    printf("{\"bits\": [%.17g, %.17g], \"seconds\": %g}\n", bits[0], bits[1],
           clock_seconds() - start);
    return true;
}

static bool enumerate(struct likelihoods *likelihoods, const uint8_t *truth, char **arguments,
                      struct error *error)
{
    struct key_route route = {.from_end = strcmp(arguments[1], "end") == 0};
    while (strcmp(cipher_names[route.cipher], arguments[0]) != 0)
        if (!cipher_names[++route.cipher])
            return fail_input(error, "no cipher is called %s", arguments[0]);
    if (likelihoods->part_count != route_part_count(route))
        return fail_input(error, "%s has %zu parts", arguments[0], route_part_count(route));
    likelihoods->guess_count = route_guess_count(route);

    uint8_t key[MAX_KEY_BYTES];
    key_of_parts(route, truth, 0xa5, key);
    struct text_pairs pairs = {.count = 2, .plaintexts = {{1}, {2}}};
    for (size_t i = 0; i < pairs.count; i++)
        cipher_encrypt(route.cipher, key, pairs.plaintexts[i], pairs.ciphertexts[i]);

    struct pool *pool = pool_create((unsigned)strtoul(arguments[3], NULL, 10), error);
    if (!pool)
        return false;
    struct enumeration outcome;
    double start = clock_seconds();
    bool ok = enumerate_keys(route, likelihoods, &pairs, strtoull(arguments[2], NULL, 10), pool,
                             &(struct monitor){0}, &outcome, error);
    double seconds = clock_seconds() - start;
    bool right = outcome.found && memcmp(outcome.key, key, cipher_key_bytes(route.cipher)) == 0;
    if (ok)
        printf("{\"found\": %s, \"tried\": %" PRIu64 ", \"seconds\": %g}\n",
               right ? "true" : "false", outcome.tried, seconds);
    pool_destroy(pool);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 6) {
        fputs("usage: key_search FILE [CIPHER start|end LIMIT THREADS]\n", stderr);
        return 2;
    }
    struct error error;
    struct likelihoods likelihoods;
    const uint8_t *truth;
    if (read_parts(argv[1], &likelihoods, &truth, &error) &&
        (argc == 2 ? rank(&likelihoods, truth, &error)
                   : enumerate(&likelihoods, truth, argv + 2, &error)))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
