/* What the stored fields say about the key: the key itself, and text pairs to try one on. */
#pragma once

#include "analyses/cpa/target.h"
#include "keys/search.h"

struct known_key {
    const struct field *field; /* NULL if there is none of the right width */
    bool seen, varies;
    uint8_t key[MAX_FIELD_WIDTH];
    uint64_t first_trace, other_trace; /* two whose keys differ */
    uint64_t observed_to;
    struct read_scratch scratch;
    struct buffer keys;
};

bool known_key_open(struct known_key *known, const struct analysis *analysis,
                    const struct target *target, struct error *error);
/* Passes over rows that it has seen already. */
bool known_key_observe(struct known_key *known, struct range rows, const struct row_list *selected,
                       struct error *error);
void known_key_close(struct known_key *known);

static inline bool known_key_holds(const struct known_key *known)
{
    return known->seen && !known->varies;
}

/* The true guess for a part of the key that was seen first. */
int known_key_part(const struct known_key *known, const struct target *target, size_t part);

bool has_text_pairs(const struct analysis *analysis, const struct target *target);
/* From the first traces used. There may be none: capture scripts leave zeros for a text that they
 * never read, so pairs with a zero ciphertext are left out. */
bool read_text_pairs(const struct analysis *analysis, const struct target *target,
                     struct text_pairs *pairs, struct error *error);
/* A zero plaintext is also a common choice. Such a pair can verify a key, but not refute one. */
bool pairs_can_refute(const struct text_pairs *pairs);
bool known_key_is_refuted(const struct known_key *known, const struct target *target,
                          const struct text_pairs *pairs);
