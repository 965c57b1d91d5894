#include "cipher/cipher.h"

#include "cipher/aes.h"
#include "cipher/des.h"

const char *const cipher_names[] = {"aes128", "aes192", "aes256", "des", NULL};

static const struct {
    size_t key_bytes, block_bytes;
    unsigned rounds;
} shapes[] = {
    [CIPHER_AES128] = {16, AES_BLOCK, 10},
    [CIPHER_AES192] = {24, AES_BLOCK, 12},
    [CIPHER_AES256] = {32, AES_BLOCK, 14},
    [CIPHER_DES] = {8, DES_BLOCK, DES_ROUNDS},
};

size_t cipher_key_bytes(enum cipher cipher)
{
    return shapes[cipher].key_bytes;
}

size_t cipher_block_bytes(enum cipher cipher)
{
    return shapes[cipher].block_bytes;
}

unsigned cipher_rounds(enum cipher cipher)
{
    return shapes[cipher].rounds;
}

void cipher_encrypt(enum cipher cipher, const uint8_t *key, const uint8_t *plaintext,
                    uint8_t *ciphertext)
{
    if (cipher == CIPHER_DES) {
        des_encrypt(key, plaintext, ciphertext);
        return;
    }
    struct aes aes;
    aes_expand(&aes, key, cipher_key_bytes(cipher));
    aes_encrypt(&aes, plaintext, ciphertext);
}
