/* The byte arithmetic of AES, as FIPS 197 gives it. */
#pragma once

#include <stdint.h>

#define AES_BLOCK 16

extern const uint8_t aes_sbox[256];
extern const uint8_t aes_inverse_sbox[256];

/* Multiplication by x in GF(2^8). */
static inline uint8_t aes_times_x(uint8_t value)
{
    return (uint8_t)((value << 1) ^ ((value >> 7) * 0x1b));
}

/* For the key schedule's steps 1 to 10. */
static inline uint8_t aes_round_constant(unsigned step)
{
    return (uint8_t)(step <= 8 ? 1 << (step - 1) : 0x1b << (step - 9));
}
