#include <string.h>

#include "keys/search.h"

bool parts_fit_pairs(struct key_route route, const uint8_t *parts, const struct text_pairs *pairs,
                     uint8_t *key)
{
    for (size_t i = 0; i < pairs->count; i++) {
        const uint8_t *plaintext = pairs->plaintexts[i];
        const uint8_t *ciphertext = pairs->ciphertexts[i];
        size_t missing = 0;
        if (route.cipher == CIPHER_DES)
            missing = des_find_missing(route.from_end, parts, plaintext, ciphertext);
        if (missing == DES_COMPLETIONS)
            continue;
        uint8_t whole[MAX_KEY_BYTES];
        uint8_t computed[MAX_BLOCK_BYTES];
        key_of_parts(route, parts, (uint8_t)missing, whole);
        cipher_encrypt(route.cipher, whole, plaintext, computed);
        if (memcmp(computed, ciphertext, cipher_block_bytes(route.cipher)) == 0) {
            memcpy(key, whole, cipher_key_bytes(route.cipher));
            return true;
        }
    }
    return false;
}
