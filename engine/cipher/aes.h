/* AES-128, as FIPS 197 gives it. For checking and simulating: it is not constant-time. */
#pragma once

#include <stdint.h>

#define AES_BLOCK 16
#define AES128_ROUNDS 10

extern const uint8_t aes_sbox[256];
extern const uint8_t aes_inverse_sbox[256];
/* ShiftRows brings byte aes_shift_rows[i] of the state to place i. */
extern const uint8_t aes_shift_rows[AES_BLOCK];

struct aes128 {
    uint8_t round_keys[AES128_ROUNDS + 1][AES_BLOCK];
};

void aes128_expand(struct aes128 *aes, const uint8_t key[AES_BLOCK]);
/* Runs the key schedule backwards; round_keys[0] is then the cipher key. */
void aes128_expand_from_last(struct aes128 *aes, const uint8_t last_round_key[AES_BLOCK]);

void aes128_encrypt(const struct aes128 *aes, const uint8_t plaintext[AES_BLOCK],
                    uint8_t ciphertext[AES_BLOCK]);
/* The state after each round's AddRoundKey: states[0] is plaintext ^ key, the last the output. */
void aes128_encrypt_states(const struct aes128 *aes, const uint8_t plaintext[AES_BLOCK],
                           uint8_t states[AES128_ROUNDS + 1][AES_BLOCK]);
