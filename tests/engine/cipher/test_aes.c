/* The known answers are those of FIPS 197, appendices A to C. */
#include "base/text.h"
#include "cipher/aes.h"
#include "support/unit.h"

static void assert_block(const uint8_t block[AES_BLOCK], const char *expected)
{
    char hex[2 * AES_BLOCK + 1];
    hex_encode(block, AES_BLOCK, hex);
    assert_string_equal(hex, expected);
}

static void read_block(const char *hex, uint8_t block[AES_BLOCK])
{
    assert_int_equal(hex_decode(hex, block, AES_BLOCK), AES_BLOCK);
}

static void the_worked_example_has_the_published_states(void **state)
{
    (void)state;
    uint8_t key[AES_BLOCK];
    uint8_t plaintext[AES_BLOCK];
    read_block("2b7e151628aed2a6abf7158809cf4f3c", key);
    read_block("3243f6a8885a308d313198a2e0370734", plaintext);
    struct aes128 aes;
    aes128_expand(&aes, key);
    assert_block(aes.round_keys[1], "a0fafe1788542cb123a339392a6c7605");
    assert_block(aes.round_keys[10], "d014f9a8c9ee2589e13f0cc8b6630ca6");

    uint8_t states[AES128_ROUNDS + 1][AES_BLOCK];
    aes128_encrypt_states(&aes, plaintext, states);
    assert_block(states[0], "193de3bea0f4e22b9ac68d2ae9f84808");
    assert_block(states[1], "a49c7ff2689f352b6b5bea43026a5049");
    assert_block(states[9], "eb40f21e592e38848ba113e71bc342d2");
    assert_block(states[10], "3925841d02dc09fbdc118597196a0b32");
}

static void a_block_is_encrypted_in_place(void **state)
{
    (void)state;
    uint8_t key[AES_BLOCK];
    uint8_t block[AES_BLOCK];
    read_block("000102030405060708090a0b0c0d0e0f", key);
    read_block("00112233445566778899aabbccddeeff", block);
    struct aes128 aes;
    aes128_expand(&aes, key);
    aes128_encrypt(&aes, block, block);
    assert_block(block, "69c4e0d86a7b0430d8cdb78070b4c55a");
}

static void the_schedule_runs_backwards(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 100; trial++) {
        const uint64_t key[2] = {next_random(&seed), next_random(&seed)};
        struct aes128 forwards;
        struct aes backwards;
        aes128_expand(&forwards, (const uint8_t *)key);
        aes_expand_from_tail(&backwards, forwards.round_keys[AES128_ROUNDS], AES_BLOCK);
        assert_memory_equal(&forwards, backwards.schedule, sizeof forwards);
    }
}

static void the_boxes_undo_each_other(void **state)
{
    (void)state;
    for (int value = 0; value < 256; value++)
        assert_int_equal(aes_inverse_sbox[aes_sbox[value]], value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worked_example_has_the_published_states),
        cmocka_unit_test(a_block_is_encrypted_in_place),
        cmocka_unit_test(the_schedule_runs_backwards),
        cmocka_unit_test(the_boxes_undo_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
