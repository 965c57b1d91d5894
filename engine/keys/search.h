/* From each part's likelihoods to the whole key: how far down the list it is, and finding it. */
#pragma once

#include "base/monitor.h"
#include "base/pool.h"
#include "keys/parts.h"

/* Natural logarithms, up to a constant per part. Finite, or minus infinity for "ruled out", which
 * ranks last and is never tried. */
struct likelihoods {
    size_t part_count, guess_count;
    const double (*of)[MAX_GUESSES];
};

/* Bounds on log2 of the number of keys at least as likely as `truth`, itself included: 0 for a
 * clear first, and a tie is never a success. Any number of parts up to 256, in under 8 MiB. */
bool rank_bounds(const struct likelihoods *likelihoods, const uint8_t *truth, double bits[2],
                 struct error *error);

#define MAX_TEXT_PAIRS 16

struct text_pairs {
    size_t count;
    uint8_t plaintexts[MAX_TEXT_PAIRS][MAX_BLOCK_BYTES];
    uint8_t ciphertexts[MAX_TEXT_PAIRS][MAX_BLOCK_BYTES];
};

/* Whether the parts make a key that fits any of the pairs; it is then in `key`. DES's missing bits
 * are searched. */
bool parts_fit_pairs(struct key_route route, const uint8_t *parts, const struct text_pairs *pairs,
                     uint8_t *key);

struct enumeration {
    bool found;
    uint8_t parts[MAX_KEY_PARTS], key[MAX_KEY_BYTES];
    uint64_t tried; /* the same for any number of threads; with `found`, the key's place */
};

#define MAX_ENUMERATION ((uint64_t)1 << 48)

/* Tries up to `limit` keys, the likeliest first, on two of the pairs; fitting either is enough. For
 * DES each combination of parts is 256 keys, and any limit above 0 allows the first. */
bool enumerate_keys(struct key_route route, const struct likelihoods *likelihoods,
                    const struct text_pairs *pairs, uint64_t limit, struct pool *pool,
                    struct monitor *monitor, struct enumeration *outcome, struct error *error);
/* The most that it allocates. */
uint64_t enumeration_bytes(uint64_t limit, unsigned threads);
