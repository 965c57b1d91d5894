/* What the AES key search tests its candidates on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "aes_sbox.h"

#define TRIAL_PAIRS 2
#define TRIAL_KEY_BYTES 32

struct key_trial {
    size_t key_bytes; /* 16, 24 or 32 */
    bool from_end;    /* a candidate is the key schedule's last bytes, not its first */
    uint8_t plaintexts[TRIAL_PAIRS][AES_BLOCK];
    uint8_t ciphertexts[TRIAL_PAIRS][AES_BLOCK];
};

/* A candidate, in the first key_bytes. */
typedef uint8_t trial_key[TRIAL_KEY_BYTES];
