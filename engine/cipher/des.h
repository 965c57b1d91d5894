/* DES, as FIPS 46-3 gives it. For checking and searching: it is not constant-time.
 *
 * A round key is given as eight parts, the six bits that go to each S-box. The outer round is the
 * first, or the last `from_end`. Eight of the key's 56 bits are missing from its round key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DES_BLOCK 8
#define DES_ROUNDS 16
#define DES_BOXES 8
#define DES_COMPLETIONS 256

void des_encrypt(const uint8_t key[8], const uint8_t plaintext[DES_BLOCK],
                 uint8_t ciphertext[DES_BLOCK]);

/* The six bits that meet the key at each S-box in the round next to this text, from either end. */
void des_sbox_inputs(const uint8_t text[DES_BLOCK], uint8_t inputs[DES_BOXES]);
/* The four output bits of S-box 0 to 7. */
uint8_t des_sbox(size_t box, uint8_t input);

void des_outer_round_key(bool from_end, const uint8_t key[8], uint8_t parts[DES_BOXES]);
/* The key gets odd parity. */
void des_complete_key(bool from_end, const uint8_t parts[DES_BOXES], uint8_t missing,
                      uint8_t key[8]);
/* The first value of the missing bits that fits the texts, or DES_COMPLETIONS if none does. */
size_t des_find_missing(bool from_end, const uint8_t parts[DES_BOXES],
                        const uint8_t plaintext[DES_BLOCK], const uint8_t ciphertext[DES_BLOCK]);
