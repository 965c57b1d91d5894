/* The block ciphers whose keys can be recovered. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAX_KEY_BYTES 32
#define MAX_BLOCK_BYTES 16

enum cipher {
    CIPHER_AES128,
    CIPHER_AES192,
    CIPHER_AES256,
    CIPHER_DES,
};

/* The names that jobs and results use, in the enum's order and ended by NULL. */
extern const char *const cipher_names[];

size_t cipher_key_bytes(enum cipher cipher);
size_t cipher_block_bytes(enum cipher cipher);
unsigned cipher_rounds(enum cipher cipher);

void cipher_encrypt(enum cipher cipher, const uint8_t *key, const uint8_t *plaintext,
                    uint8_t *ciphertext);
