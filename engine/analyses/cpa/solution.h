/* From the bytes' scores to a key: the best guesses, their check, enumeration, and the known key's
 * rank. */
#pragma once

#include "analyses/cpa/cpa.h"

enum key_check {
    KEY_UNCHECKED, /* there is no whole key, or there are no text pairs */
    KEY_VERIFIED,
    KEY_WRONG,
};

struct solution {
    bool has_round_key, has_all_parts, has_key;
    uint8_t parts[MAX_FIELD_WIDTH], key[MAX_KEY_BYTES];
    enum key_check check;
    uint64_t enumerated;    /* 0 if there was no enumeration */
    bool known_key_refuted; /* by the text pairs, so one or the other is wrong */
    bool has_rank, ranks_both_rounds;
    double rank_bits[2], ranked_bits;
};

/* Of the outer round's attack, and the inner one's that followed it. */
bool solve(struct solution *solution, const struct cpa *cpa, struct error *error);
