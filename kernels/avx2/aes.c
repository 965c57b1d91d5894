/* The key search with AES-NI, on several keys at once to hide the instructions' latency.
 *
 * The schedule is a series of groups as long as the key. Each has a head of four words, and a rest
 * of none, two or four. The last group has a head only. */
#include <immintrin.h>

#include "variants.h"

#define KEYS_AT_ONCE 4
#define MAX_SCHEDULE_BYTES 240

typedef uint8_t schedule[MAX_SCHEDULE_BYTES];

ALWAYS_INLINE __m128i load(const uint8_t *bytes, size_t size)
{
    const __m128i *from = (const void *)bytes;
    return size == 16 ? _mm_loadu_si128(from) : size ? _mm_loadl_epi64(from) : _mm_setzero_si128();
}

ALWAYS_INLINE void store(uint8_t *bytes, size_t size, __m128i words)
{
    if (size == 16)
        _mm_storeu_si128((void *)bytes, words);
    else if (size)
        _mm_storel_epi64((void *)bytes, words);
}

/* What the last word of `size` bytes adds to the next head, in all four words. With equal columns
 * ShiftRows does nothing, so AESENCLAST is SubWord, and much quicker than AESKEYGENASSIST. */
ALWAYS_INLINE __m128i head_term(__m128i words, size_t size, size_t group)
{
    __m128i rotated = _mm_shuffle_epi8(words, _mm_set1_epi32(size == 8 ? 0x04070605 : 0x0c0f0e0d));
    return _mm_aesenclast_si128(rotated, _mm_set1_epi32(aes_round_constant((unsigned)group)));
}

/* What a head adds to its rest. */
ALWAYS_INLINE __m128i rest_term(__m128i head, size_t rest_size)
{
    __m128i last = _mm_shuffle_epi32(head, 0xff);
    return rest_size == 16 ? _mm_aesenclast_si128(last, _mm_setzero_si128()) : last;
}

ALWAYS_INLINE __m128i running_xor(__m128i words)
{
    words ^= _mm_slli_si128(words, 4);
    return words ^ _mm_slli_si128(words, 8);
}

ALWAYS_INLINE __m128i undo_running_xor(__m128i words)
{
    return words ^ _mm_slli_si128(words, 4);
}

ALWAYS_INLINE __m128i first_word(__m128i words)
{
    return _mm_blend_epi32(_mm_setzero_si128(), words, 1);
}

ALWAYS_INLINE size_t last_group(size_t key_bytes)
{
    return (key_bytes / 4 + 6) * AES_BLOCK / key_bytes;
}

ALWAYS_INLINE void expand_forwards(size_t key_bytes, const uint8_t *const *keys, schedule *out)
{
    size_t rest_size = key_bytes - 16;
    __m128i heads[KEYS_AT_ONCE];
    __m128i rests[KEYS_AT_ONCE];
    for (size_t k = 0; k < KEYS_AT_ONCE; k++) {
        heads[k] = load(keys[k], 16);
        rests[k] = load(keys[k] + 16, rest_size);
        store(out[k], 16, heads[k]);
    }
#pragma GCC unroll 10
    for (size_t group = 1; group <= last_group(key_bytes); group++)
        for (size_t k = 0; k < KEYS_AT_ONCE; k++) {
            store(out[k] + group * key_bytes - rest_size, rest_size, rests[k]);
            heads[k] = running_xor(heads[k]) ^
                       head_term(rest_size ? rests[k] : heads[k], rest_size, group);
            store(out[k] + group * key_bytes, 16, heads[k]);
            rests[k] = running_xor(rests[k]) ^ rest_term(heads[k], rest_size);
        }
}

ALWAYS_INLINE void expand_backwards(size_t key_bytes, const uint8_t *const *keys, schedule *out)
{
    size_t rest_size = key_bytes - 16;
    __m128i heads[KEYS_AT_ONCE];
    __m128i rests[KEYS_AT_ONCE]; /* of the group before */
    for (size_t k = 0; k < KEYS_AT_ONCE; k++) {
        rests[k] = load(keys[k], rest_size);
        heads[k] = load(keys[k] + rest_size, 16);
    }
#pragma GCC unroll 10
    for (size_t group = last_group(key_bytes); group >= 1; group--)
        for (size_t k = 0; k < KEYS_AT_ONCE; k++) {
            store(out[k] + group * key_bytes, 16, heads[k]);
            store(out[k] + group * key_bytes - rest_size, rest_size, rests[k]);
            heads[k] = undo_running_xor(heads[k]);
            heads[k] ^= first_word(head_term(rest_size ? rests[k] : heads[k], rest_size, group));
            rests[k] = undo_running_xor(rests[k]) ^ first_word(rest_term(heads[k], rest_size));
        }
    for (size_t k = 0; k < KEYS_AT_ONCE; k++)
        store(out[k], 16, heads[k]);
}

/* Bit k is set if key k fits a pair. */
ALWAYS_INLINE unsigned test_schedules(size_t rounds, const struct key_trial *trial, schedule *keys)
{
    __m128i states[KEYS_AT_ONCE][TRIAL_PAIRS];
    for (size_t k = 0; k < KEYS_AT_ONCE; k++)
        for (size_t pair = 0; pair < TRIAL_PAIRS; pair++)
            states[k][pair] = load(trial->plaintexts[pair], 16) ^ load(keys[k], 16);
    for (size_t round = 1; round < rounds; round++)
        for (size_t k = 0; k < KEYS_AT_ONCE; k++)
            for (size_t pair = 0; pair < TRIAL_PAIRS; pair++)
                states[k][pair] = _mm_aesenc_si128(states[k][pair], load(keys[k] + 16 * round, 16));
    unsigned fits = 0;
    for (size_t k = 0; k < KEYS_AT_ONCE; k++)
        for (size_t pair = 0; pair < TRIAL_PAIRS; pair++) {
            __m128i wrong = _mm_aesenclast_si128(states[k][pair], load(keys[k] + 16 * rounds, 16)) ^
                            load(trial->ciphertexts[pair], 16);
            fits |= (unsigned)_mm_testz_si128(wrong, wrong) << k;
        }
    return fits;
}

ALWAYS_INLINE size_t find_key_of(size_t key_bytes, const struct key_trial *trial,
                                 const trial_key *keys, size_t count)
{
    for (size_t first = 0; first < count; first += KEYS_AT_ONCE) {
        const uint8_t *chosen[KEYS_AT_ONCE]; /* a ragged end repeats the last key */
        for (size_t k = 0; k < KEYS_AT_ONCE; k++)
            chosen[k] = keys[first + k < count ? first + k : count - 1];
        _Alignas(16) schedule schedules[KEYS_AT_ONCE];
        if (trial->from_end)
            expand_backwards(key_bytes, chosen, schedules);
        else
            expand_forwards(key_bytes, chosen, schedules);
        unsigned fits = test_schedules(key_bytes / 4 + 6, trial, schedules);
        if (fits)
            return first + (size_t)__builtin_ctz(fits);
    }
    return count;
}

static size_t find_aes_key(const struct key_trial *trial, const trial_key *keys, size_t count)
{
    if (trial->key_bytes == 16)
        return find_key_of(16, trial, keys, count);
    return trial->key_bytes == 24 ? find_key_of(24, trial, keys, count)
                                  : find_key_of(32, trial, keys, count);
}

void install_avx2_aes(struct kernels *kernels)
{
    kernels->find_aes_key = find_aes_key;
}
