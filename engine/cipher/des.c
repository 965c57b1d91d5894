#include "cipher/des.h"

#include <endian.h>
#include <pthread.h>
#include <string.h>

#define ROUND_KEY_BITS 48
#define INTERLEAVED_KEYS 4

/* The standard's tables. They number bits from 1, the most significant. */
/* clang-format off */
static const uint8_t initial_permutation[64] = {
    58, 50, 42, 34, 26, 18, 10, 2, 60, 52, 44, 36, 28, 20, 12, 4,
    62, 54, 46, 38, 30, 22, 14, 6, 64, 56, 48, 40, 32, 24, 16, 8,
    57, 49, 41, 33, 25, 17,  9, 1, 59, 51, 43, 35, 27, 19, 11, 3,
    61, 53, 45, 37, 29, 21, 13, 5, 63, 55, 47, 39, 31, 23, 15, 7,
};
static const uint8_t round_permutation[32] = {
    16, 7, 20, 21, 29, 12, 28, 17,  1, 15, 23, 26,  5, 18, 31, 10,
     2, 8, 24, 14, 32, 27,  3,  9, 19, 13, 30,  6, 22, 11,  4, 25,
};
static const uint8_t permuted_choice_1[2][28] = {
    {57, 49, 41, 33, 25, 17,  9,  1, 58, 50, 42, 34, 26, 18,
     10,  2, 59, 51, 43, 35, 27, 19, 11,  3, 60, 52, 44, 36},
    {63, 55, 47, 39, 31, 23, 15,  7, 62, 54, 46, 38, 30, 22,
     14,  6, 61, 53, 45, 37, 29, 21, 13,  5, 28, 20, 12,  4},
};
static const uint8_t permuted_choice_2[ROUND_KEY_BITS] = {
    14, 17, 11, 24,  1,  5,  3, 28, 15,  6, 21, 10, 23, 19, 12,  4, 26,  8, 16,  7, 27, 20, 13,  2,
    41, 52, 31, 37, 47, 55, 30, 40, 51, 45, 33, 48, 44, 49, 39, 56, 34, 53, 46, 42, 50, 36, 29, 32,
};
/* The running total of the schedule's left shifts. */
static const uint8_t total_shifts[DES_ROUNDS] = {
    1, 2, 4, 6, 8, 10, 12, 14, 15, 17, 19, 21, 23, 25, 27, 28,
};
/* A row is sixteen hexadecimal digits, column 0 first. */
static const uint64_t sbox_rows[DES_BOXES][4] = {
    {0xe4d12fb83a6c5907, 0x0f74e2d1a6cb9538, 0x41e8d62bfc973a50, 0xfc8249175b3ea06d},
    {0xf18e6b34972dc05a, 0x3d47f28ec01a69b5, 0x0e7ba4d158c6932f, 0xd8a13f42b67c05e9},
    {0xa09e63f51dc7b428, 0xd709346a285ecbf1, 0xd6498f30b12c5ae7, 0x1ad069874fe3b52c},
    {0x7de3069a1285bc4f, 0xd8b56f03472c1ae9, 0xa690cb7df13e5284, 0x3f06a1d8945bc72e},
    {0x2c417ab6853fd0e9, 0xeb2c47d150fa3986, 0x421bad78f9c5630e, 0xb8c71e2d6f09a453},
    {0xc1af92680d34e75b, 0xaf427c9561de0b38, 0x9ef528c3704a1db6, 0x432c95fabe17608d},
    {0x4b2ef08d3c975a61, 0xd0b7491ae35c2f86, 0x14bdc37eaf680592, 0x6bd814a7950fe23c},
    {0xd2846fb1a93e50c7, 0x1fd8a374c56b0e92, 0x7b419ce206adf358, 0x21e74a8dfc90356b},
};
/* clang-format on */

/* The round keys, each laid out like the result of expand_half. */
struct schedule {
    uint64_t of_round[DES_ROUNDS];
};

static uint32_t permuted_sboxes[DES_BOXES][64];
/* The schedule is linear in the key, so each value of the missing bits XORs one of these into it.
 */
static struct schedule completions[2][DES_COMPLETIONS];
static pthread_once_t tables_filled = PTHREAD_ONCE_INIT;

static uint64_t load_block(const uint8_t bytes[DES_BLOCK])
{
    uint64_t block;
    memcpy(&block, bytes, sizeof block);
    return be64toh(block);
}

static void store_block(uint8_t bytes[DES_BLOCK], uint64_t block)
{
    block = htobe64(block);
    memcpy(bytes, &block, sizeof block);
}

static uint64_t permute(uint64_t bits, const uint8_t *table, size_t width)
{
    uint64_t result = 0;
    for (size_t i = 0; i < width; i++)
        result = result << 1 | (bits >> (width - table[i]) & 1);
    return result;
}

static uint64_t enter_block(const uint8_t text[DES_BLOCK])
{
    return permute(load_block(text), initial_permutation, 64);
}

/* The expansion E. Two rotations bring each S-box's six bits to the bottom of a byte... */
static uint64_t expand_half(uint32_t half)
{
    return (uint64_t)(half << 9 | half >> 23) << 32 | (half << 5 | half >> 27);
}

/* ...which starts at this bit. */
static size_t box_shift(size_t box)
{
    return box % 2 * 32 + (8 - (box & 6)) % 8 * 4;
}

static void split_boxes(uint64_t expanded, uint8_t boxes[DES_BOXES])
{
    for (size_t box = 0; box < DES_BOXES; box++)
        boxes[box] = expanded >> box_shift(box) & 63;
}

static inline uint32_t feistel(uint32_t half, uint64_t round_key)
{
    uint64_t inputs = expand_half(half) ^ round_key;
    uint32_t output = 0;
#pragma GCC unroll 8
    for (size_t box = 0; box < DES_BOXES; box++)
        output ^= permuted_sboxes[box][inputs >> box_shift(box) & 63];
    return output;
}

/* Where in the key, counted from its least significant bit, a round key's bit comes from. */
static unsigned source_of_bit(size_t round, size_t bit)
{
    unsigned chosen = permuted_choice_2[bit] - 1U;
    return 64U - permuted_choice_1[chosen / 28][(chosen + total_shifts[round]) % 28];
}

static size_t outer_round(bool from_end)
{
    return from_end ? DES_ROUNDS - 1 : 0;
}

static uint64_t round_key_of(uint64_t key, size_t round)
{
    uint64_t round_key = 0;
#pragma GCC unroll 48
    for (size_t bit = 0; bit < ROUND_KEY_BITS; bit++)
        round_key |= (key >> source_of_bit(round, bit) & 1) << (box_shift(bit / 6) + 5 - bit % 6);
    return round_key;
}

static struct schedule schedule_of(uint64_t key)
{
    struct schedule schedule;
    for (size_t round = 0; round < DES_ROUNDS; round++)
        schedule.of_round[round] = round_key_of(key, round);
    return schedule;
}

/* With parity bits of zero. */
static uint64_t join_key(bool from_end, const uint8_t parts[DES_BOXES], size_t missing)
{
    uint64_t key = 0;
    uint64_t unset = 0xfefefefefefefefe;
    for (size_t bit = 0; bit < ROUND_KEY_BITS; bit++) {
        unsigned source = source_of_bit(outer_round(from_end), bit);
        key |= (uint64_t)(parts[bit / 6] >> (5 - bit % 6) & 1) << source;
        unset &= ~((uint64_t)1 << source);
    }
    for (; unset; unset &= unset - 1, missing >>= 1)
        key |= (uint64_t)(missing & 1) << __builtin_ctzll(unset);
    return key;
}

static void fill_tables(void)
{
    for (size_t box = 0; box < DES_BOXES; box++)
        for (uint8_t input = 0; input < 64; input++)
            permuted_sboxes[box][input] = (uint32_t)permute(
                (uint64_t)des_sbox(box, input) << (28 - 4 * box), round_permutation, 32);
    const uint8_t no_parts[DES_BOXES] = {0};
    for (int from_end = 0; from_end < 2; from_end++)
        for (size_t missing = 0; missing < DES_COMPLETIONS; missing++)
            completions[from_end][missing] = schedule_of(join_key(from_end, no_parts, missing));
}

/* From the initial permutation's output to the final one's input. */
static uint64_t run_rounds(uint64_t key, uint64_t block)
{
    uint32_t left = (uint32_t)(block >> 32);
    uint32_t right = (uint32_t)block;
    for (size_t round = 0; round < DES_ROUNDS; round += 2) {
        left ^= feistel(right, round_key_of(key, round));
        right ^= feistel(left, round_key_of(key, round + 1));
    }
    return (uint64_t)right << 32 | left;
}

void des_encrypt(const uint8_t key[8], const uint8_t plaintext[DES_BLOCK],
                 uint8_t ciphertext[DES_BLOCK])
{
    pthread_once(&tables_filled, fill_tables);
    uint64_t block = run_rounds(load_block(key), enter_block(plaintext));
    uint64_t output = 0;
    for (size_t i = 0; i < 64; i++)
        output |= (block >> (63 - i) & 1) << (64 - initial_permutation[i]);
    store_block(ciphertext, output);
}

void des_sbox_inputs(const uint8_t text[DES_BLOCK], uint8_t inputs[DES_BOXES])
{
    split_boxes(expand_half((uint32_t)enter_block(text)), inputs);
}

uint8_t des_sbox(size_t box, uint8_t input)
{
    int row = (input >> 4 & 2) | (input & 1);
    int column = input >> 1 & 15;
    return sbox_rows[box][row] >> (60 - 4 * column) & 15;
}

void des_outer_round_key(bool from_end, const uint8_t key[8], uint8_t parts[DES_BOXES])
{
    split_boxes(round_key_of(load_block(key), outer_round(from_end)), parts);
}

void des_complete_key(bool from_end, const uint8_t parts[DES_BOXES], uint8_t missing,
                      uint8_t key[8])
{
    store_block(key, join_key(from_end, parts, missing));
    for (size_t i = 0; i < 8; i++)
        key[i] |= !__builtin_parity(key[i]);
}

/* The right half after round 15, which the ciphertext shows, for several completions at once: one
 * key's rounds would wait on each other. */
static void run_to_last_round(const struct schedule *base, const struct schedule *added,
                              uint64_t block, uint32_t halves[INTERLEAVED_KEYS])
{
    uint32_t others[INTERLEAVED_KEYS];
    for (size_t i = 0; i < INTERLEAVED_KEYS; i++) {
        others[i] = (uint32_t)(block >> 32);
        halves[i] = (uint32_t)block;
    }
    for (size_t round = 0; round < DES_ROUNDS - 1; round++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < INTERLEAVED_KEYS; i++) {
            uint64_t round_key = base->of_round[round] ^ added[i].of_round[round];
            uint32_t next = others[i] ^ feistel(halves[i], round_key);
            others[i] = halves[i];
            halves[i] = next;
        }
    }
}

size_t des_find_missing(bool from_end, const uint8_t parts[DES_BOXES],
                        const uint8_t plaintext[DES_BLOCK], const uint8_t ciphertext[DES_BLOCK])
{
    pthread_once(&tables_filled, fill_tables);
    const struct schedule base = schedule_of(join_key(from_end, parts, 0));
    uint64_t input = enter_block(plaintext);
    uint64_t output = enter_block(ciphertext);
    for (size_t first = 0; first < DES_COMPLETIONS; first += INTERLEAVED_KEYS) {
        uint32_t halves[INTERLEAVED_KEYS];
        run_to_last_round(&base, completions[from_end] + first, input, halves);
        for (size_t i = 0; i < INTERLEAVED_KEYS; i++)
            if (halves[i] == (uint32_t)output &&
                run_rounds(join_key(from_end, parts, first + i), input) == output)
                return first + i;
    }
    return DES_COMPLETIONS;
}
