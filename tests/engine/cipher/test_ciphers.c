#include <string.h>

#include "base/memory.h"
#include "cipher/cipher.h"
#include "support/unit.h"

static void read_hex(const char *text, uint8_t *bytes, size_t count)
{
    assert_int_equal(strlen(text), 2 * count);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
}

/* FIPS 197, appendix C; FIPS 81, table B1; NIST SP 800-17, table B.1. */
static void published_vectors(void **state)
{
    (void)state;
    static const struct {
        enum cipher cipher;
        const char *key, *plaintext, *ciphertext;
    } vectors[] = {
        {CIPHER_AES128, "000102030405060708090a0b0c0d0e0f", "00112233445566778899aabbccddeeff",
         "69c4e0d86a7b0430d8cdb78070b4c55a"},
        {CIPHER_AES192, "000102030405060708090a0b0c0d0e0f1011121314151617",
         "00112233445566778899aabbccddeeff", "dda97ca4864cdfe06eaf70a0ec0d7191"},
        {CIPHER_AES256, "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
         "00112233445566778899aabbccddeeff", "8ea2b7ca516745bfeafc49904b496089"},
        {CIPHER_DES, "0123456789abcdef", "4e6f772069732074", "3fa40e8a984d4815"},
        {CIPHER_DES, "0101010101010101", "8000000000000000", "95f8a5e5dd31d900"},
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        enum cipher cipher = vectors[i].cipher;
        uint8_t key[MAX_KEY_BYTES];
        uint8_t block[MAX_BLOCK_BYTES];
        uint8_t expected[MAX_BLOCK_BYTES];
        read_hex(vectors[i].key, key, cipher_key_bytes(cipher));
        read_hex(vectors[i].plaintext, block, cipher_block_bytes(cipher));
        read_hex(vectors[i].ciphertext, expected, cipher_block_bytes(cipher));
        cipher_encrypt(cipher, key, block, block);
        assert_memory_equal(block, expected, cipher_block_bytes(cipher));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(published_vectors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
