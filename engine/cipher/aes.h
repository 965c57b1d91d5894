/* AES, as FIPS 197 gives it. For checking and simulating: it is not constant-time. */
#pragma once

#include <stddef.h>

#include "aes_sbox.h"

#define AES128_ROUNDS 10
#define AES_MAX_ROUNDS 14

/* ShiftRows brings byte aes_shift_rows[i] of the state to place i. */
extern const uint8_t aes_shift_rows[AES_BLOCK];

void aes_mix_columns(uint8_t state[AES_BLOCK]);
void aes_inverse_mix_columns(uint8_t state[AES_BLOCK]);

/* For a key of 16, 24 or 32 bytes. */
struct aes {
    unsigned rounds;
    uint8_t schedule[(AES_MAX_ROUNDS + 1) * AES_BLOCK]; /* the round keys; the cipher key leads */
};

void aes_expand(struct aes *aes, const uint8_t *key, size_t key_bytes);
/* Runs the key schedule backwards from its last `key_bytes` bytes. */
void aes_expand_from_tail(struct aes *aes, const uint8_t *tail, size_t key_bytes);

void aes_encrypt(const struct aes *aes, const uint8_t plaintext[AES_BLOCK],
                 uint8_t ciphertext[AES_BLOCK]);
/* The state after each round's AddRoundKey: states[0] is plaintext ^ key, and states[rounds] the
 * output. */
void aes_encrypt_states(const struct aes *aes, const uint8_t plaintext[AES_BLOCK],
                        uint8_t states[][AES_BLOCK]);

/* The same for AES-128 alone. */
struct aes128 {
    uint8_t round_keys[AES128_ROUNDS + 1][AES_BLOCK];
};

void aes128_expand(struct aes128 *aes, const uint8_t key[AES_BLOCK]);
void aes128_encrypt(const struct aes128 *aes, const uint8_t plaintext[AES_BLOCK],
                    uint8_t ciphertext[AES_BLOCK]);
void aes128_encrypt_states(const struct aes128 *aes, const uint8_t plaintext[AES_BLOCK],
                           uint8_t states[AES128_ROUNDS + 1][AES_BLOCK]);
