#include <string.h>

#include "cipher/aes.h"
#include "keys/search.h"
#include "support/unit.h"

static void fill_random(uint8_t *bytes, size_t count, uint64_t *random)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)next_random(random);
}

static void a_key_comes_back_from_its_parts(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 80; trial++) {
        struct key_route route = {(enum cipher)(trial / 2 % 4), trial % 2};
        uint8_t key[MAX_KEY_BYTES];
        fill_random(key, sizeof key, &random);
        struct text_pairs pairs = {.count = 3}; /* only the last is sound */
        fill_random(pairs.plaintexts[2], MAX_BLOCK_BYTES, &random);
        cipher_encrypt(route.cipher, key, pairs.plaintexts[2], pairs.ciphertexts[2]);
        uint8_t parts[MAX_KEY_PARTS];
        parts_of_key(route, key, parts);

        uint8_t found[MAX_KEY_BYTES];
        assert_true(parts_fit_pairs(route, parts, &pairs, found));
        for (size_t i = 0; route.cipher == CIPHER_DES && i < 8; i++)
            key[i] ^= !__builtin_parity(key[i]);
        assert_memory_equal(found, key, cipher_key_bytes(route.cipher));
        parts[next_random(&random) % route_part_count(route)] ^= 4;
        assert_false(parts_fit_pairs(route, parts, &pairs, found));
    }
}

/* From the start, an inner part and the peeled text give the state after round 1. From the end
 * they give the S-boxes' outputs in the last round but one, after ShiftRows. */
static void a_peeled_round_leads_to_the_real_states(void **state)
{
    (void)state;
    uint64_t random = 2;
    for (int trial = 0; trial < 40; trial++) {
        struct key_route route = {trial / 2 % 2 ? CIPHER_AES192 : CIPHER_AES256, trial % 2};
        uint8_t key[MAX_KEY_BYTES];
        uint8_t plaintext[AES_BLOCK];
        fill_random(key, sizeof key, &random);
        fill_random(plaintext, sizeof plaintext, &random);
        struct aes aes;
        uint8_t states[AES_MAX_ROUNDS + 1][AES_BLOCK];
        aes_expand(&aes, key, cipher_key_bytes(route.cipher));
        aes_encrypt_states(&aes, plaintext, states);
        assert_int_equal(aes.rounds, cipher_rounds(route.cipher));

        uint8_t parts[MAX_KEY_PARTS];
        uint8_t inner[AES_BLOCK];
        uint8_t before_last[AES_BLOCK];
        parts_of_key(route, key, parts);
        aes_peel_round(route.from_end, parts, route.from_end ? states[aes.rounds] : plaintext,
                       inner, before_last);
        assert_memory_equal(before_last, route.from_end ? states[aes.rounds - 1] : inner, 16);
        for (size_t part = OUTER_AES_PARTS; part < route_part_count(route); part++) {
            size_t byte = route_inner_byte(route, part);
            uint8_t output = aes_sbox[states[aes.rounds - 2][aes_shift_rows[byte]]];
            assert_int_equal(inner[byte] ^ parts[part], route.from_end ? output : states[1][byte]);
        }
    }
}

/* The values of J. Orlin Grabbe's "The DES algorithm illustrated". */
static void des_rounds_match_the_worked_example(void **state)
{
    (void)state;
    const uint8_t key[] = {0x13, 0x34, 0x57, 0x79, 0x9b, 0xbc, 0xdf, 0xf1};
    const uint8_t texts[2][8] = {{0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef},
                                 {0x85, 0xe8, 0x13, 0x54, 0x0f, 0x0a, 0xb4, 0x05}};
    const uint8_t round_keys[2][8] = {{006, 060, 013, 057, 077, 007, 001, 062},
                                      {062, 063, 066, 013, 003, 041, 037, 065}};
    const uint8_t expansions[2][8] = {{036, 041, 025, 025, 036, 041, 025, 025},
                                      {010, 006, 050, 004, 006, 044, 006, 050}};
    const uint8_t first_outputs[] = {5, 12, 8, 2, 11, 5, 9, 7};
    for (int end = 0; end < 2; end++) {
        uint8_t computed[8];
        parts_of_key((struct key_route){CIPHER_DES, end}, key, computed);
        assert_memory_equal(computed, round_keys[end], 8);
        des_sbox_inputs(texts[end], computed);
        assert_memory_equal(computed, expansions[end], 8);
    }
    for (size_t box = 0; box < 8; box++)
        assert_int_equal(des_sbox(box, expansions[0][box] ^ round_keys[0][box]),
                         first_outputs[box]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_comes_back_from_its_parts),
        cmocka_unit_test(a_peeled_round_leads_to_the_real_states),
        cmocka_unit_test(des_rounds_match_the_worked_example),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
