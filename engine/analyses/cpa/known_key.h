/* What the stored fields say about the key: the key itself, and text pairs to try one on. */
#pragma once

#include "analyses/analysis.h"

struct known_key {
    const struct field *field; /* NULL if there is none of the right width */
    bool seen, varies;
    uint8_t key[AES_BLOCK];
    uint64_t first_trace, other_trace; /* two whose keys differ */
    struct read_scratch scratch;
};

bool known_key_open(struct known_key *known, const struct analysis *analysis, struct error *error);
bool known_key_observe(struct known_key *known, struct range rows, const struct row_list *selected,
                       struct error *error);
void known_key_close(struct known_key *known);

enum key_check {
    KEY_UNCHECKED, /* there are no text pairs */
    KEY_VERIFIED,
    KEY_WRONG,
};

/* Tries the key on the first traces used. One match is proof, and bad rows cannot undo it. */
bool check_key_on_texts(const struct analysis *analysis, const struct aes128 *aes,
                        enum key_check *check, struct error *error);
