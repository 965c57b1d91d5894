/* AES by tables that join SubBytes and MixColumns. A word is a column, with row 0 lowest. */
#include <endian.h>
#include <string.h>

#include "variants.h"

#define MAX_WORDS 60

static uint32_t mixed_sbox[4][256];

static inline uint32_t load_word(const uint8_t *bytes, size_t index)
{
    uint32_t word;
    memcpy(&word, bytes + 4 * index, sizeof word);
    return le32toh(word);
}

/* SubBytes on row 0 of the first word, row 1 of the second, and so on. */
static inline uint32_t substitute(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return aes_sbox[a & 255] | (uint32_t)aes_sbox[b >> 8 & 255] << 8 |
           (uint32_t)aes_sbox[c >> 16 & 255] << 16 | (uint32_t)aes_sbox[d >> 24] << 24;
}

/* Word i of the schedule XOR word i - key_words, from word i - 1. */
ALWAYS_INLINE uint32_t schedule_term(uint32_t previous, size_t i, size_t key_words)
{
    if (i % key_words && !(key_words == 8 && i % 4 == 0))
        return previous;
    uint32_t word = substitute(previous, previous, previous, previous);
    if (i % key_words)
        return word;
    return (word >> 8 | word << 24) ^ aes_round_constant((unsigned)(i / key_words));
}

ALWAYS_INLINE void expand(const uint8_t *key, size_t key_words, bool from_end, uint32_t *words)
{
    size_t count = 4 * (key_words + 7);
    for (size_t i = 0; i < key_words; i++)
        words[from_end ? count - key_words + i : i] = load_word(key, i);
    if (from_end) {
#pragma GCC unroll 52
        for (size_t i = count - 1; i >= key_words; i--)
            words[i - key_words] = words[i] ^ schedule_term(words[i - 1], i, key_words);
    } else {
#pragma GCC unroll 52
        for (size_t i = key_words; i < count; i++)
            words[i] = words[i - key_words] ^ schedule_term(words[i - 1], i, key_words);
    }
}

static inline void run_round(uint32_t state[4], const uint32_t key[4])
{
    const uint32_t before[4] = {state[0], state[1], state[2], state[3]};
    for (size_t i = 0; i < 4; i++)
        state[i] = key[i] ^ mixed_sbox[0][before[i] & 255] ^
                   mixed_sbox[1][before[(i + 1) % 4] >> 8 & 255] ^
                   mixed_sbox[2][before[(i + 2) % 4] >> 16 & 255] ^
                   mixed_sbox[3][before[(i + 3) % 4] >> 24];
}

static inline bool last_round_gives(const uint32_t state[4], const uint32_t key[4],
                                    const uint8_t *ciphertext)
{
    for (size_t i = 0; i < 4; i++)
        if ((substitute(state[i], state[(i + 1) % 4], state[(i + 2) % 4], state[(i + 3) % 4]) ^
             key[i]) != load_word(ciphertext, i))
            return false;
    return true;
}

ALWAYS_INLINE size_t find_key_of(size_t key_words, const struct key_trial *trial,
                                 const trial_key *keys, size_t count)
{
    size_t rounds = key_words + 6;
    for (size_t index = 0; index < count; index++) {
        uint32_t words[MAX_WORDS];
        uint32_t states[TRIAL_PAIRS][4];
        expand(keys[index], key_words, trial->from_end, words);
        for (size_t pair = 0; pair < TRIAL_PAIRS; pair++)
            for (size_t i = 0; i < 4; i++)
                states[pair][i] = load_word(trial->plaintexts[pair], i) ^ words[i];
        for (size_t round = 1; round < rounds; round++)
            for (size_t pair = 0; pair < TRIAL_PAIRS; pair++)
                run_round(states[pair], words + 4 * round);
        for (size_t pair = 0; pair < TRIAL_PAIRS; pair++)
            if (last_round_gives(states[pair], words + 4 * rounds, trial->ciphertexts[pair]))
                return index;
    }
    return count;
}

static size_t find_aes_key(const struct key_trial *trial, const trial_key *keys, size_t count)
{
    if (trial->key_bytes == 16)
        return find_key_of(4, trial, keys, count);
    return trial->key_bytes == 24 ? find_key_of(6, trial, keys, count)
                                  : find_key_of(8, trial, keys, count);
}

void install_scalar_aes(struct kernels *kernels)
{
    for (size_t value = 0; value < 256; value++) {
        uint32_t once = aes_sbox[value];
        uint32_t twice = aes_times_x(aes_sbox[value]);
        uint32_t column = twice | once << 8 | once << 16 | (twice ^ once) << 24;
        for (size_t row = 0; row < 4; row++) {
            mixed_sbox[row][value] = column;
            column = column << 8 | column >> 24;
        }
    }
    kernels->find_aes_key = find_aes_key;
}
