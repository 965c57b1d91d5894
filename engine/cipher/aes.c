#include "cipher/aes.h"

#include <stdbool.h>
#include <string.h>

#define WORD 4

const uint8_t aes_shift_rows[AES_BLOCK] = {0, 5, 10, 15, 4, 9, 14, 3, 8, 13, 2, 7, 12, 1, 6, 11};

void aes_mix_columns(uint8_t state[AES_BLOCK])
{
    for (uint8_t *column = state; column < state + AES_BLOCK; column += WORD) {
        const uint8_t before[WORD] = {column[0], column[1], column[2], column[3]};
        uint8_t all = before[0] ^ before[1] ^ before[2] ^ before[3];
        for (int i = 0; i < WORD; i++)
            column[i] ^= (uint8_t)(all ^ aes_times_x(before[i] ^ before[(i + 1) % WORD]));
    }
}

/* The inverse of MixColumns' polynomial is that polynomial times 4 x^2 + 5. */
void aes_inverse_mix_columns(uint8_t state[AES_BLOCK])
{
    for (uint8_t *column = state; column < state + AES_BLOCK; column += WORD)
        for (int i = 0; i < 2; i++) {
            uint8_t term = aes_times_x(aes_times_x(column[i] ^ column[i + 2]));
            column[i] ^= term;
            column[i + 2] ^= term;
        }
    aes_mix_columns(state);
}

/* The schedule's word at `offset`, and the one a key's length before it, differ by a function of
 * the word just before `offset`. This sets either from the other. */
static void derive_word(uint8_t *schedule, size_t key_bytes, size_t offset, bool backwards)
{
    const uint8_t *previous = schedule + offset - WORD;
    const uint8_t *source = schedule + (backwards ? offset : offset - key_bytes);
    uint8_t *target = schedule + (backwards ? offset - key_bytes : offset);
    size_t phase = offset % key_bytes;
    for (int i = 0; i < WORD; i++) {
        if (phase == 0)
            target[i] = source[i] ^ aes_sbox[previous[(i + 1) % WORD]];
        else if (key_bytes == 32 && phase == AES_BLOCK)
            target[i] = source[i] ^ aes_sbox[previous[i]];
        else
            target[i] = source[i] ^ previous[i];
    }
    if (phase == 0)
        target[0] ^= aes_round_constant((unsigned)(offset / key_bytes));
}

static void expand(struct aes *aes, const uint8_t *known, size_t key_bytes, bool backwards)
{
    aes->rounds = (unsigned)key_bytes / WORD + 6;
    size_t size = (aes->rounds + 1) * AES_BLOCK;
    memmove(aes->schedule + (backwards ? size - key_bytes : 0), known, key_bytes);
    for (size_t done = 0; done < size - key_bytes; done += WORD)
        derive_word(aes->schedule, key_bytes, backwards ? size - WORD - done : key_bytes + done,
                    backwards);
}

void aes_expand(struct aes *aes, const uint8_t *key, size_t key_bytes)
{
    expand(aes, key, key_bytes, false);
}

void aes_expand_from_tail(struct aes *aes, const uint8_t *tail, size_t key_bytes)
{
    expand(aes, tail, key_bytes, true);
}

static void run_rounds(const uint8_t *schedule, unsigned rounds, const uint8_t plaintext[AES_BLOCK],
                       uint8_t states[][AES_BLOCK])
{
    for (int i = 0; i < AES_BLOCK; i++)
        states[0][i] = plaintext[i] ^ schedule[i];
    for (size_t round = 1; round <= rounds; round++) {
        uint8_t *state = states[round];
        for (int i = 0; i < AES_BLOCK; i++)
            state[i] = aes_sbox[states[round - 1][aes_shift_rows[i]]];
        if (round < rounds)
            aes_mix_columns(state);
        for (size_t i = 0; i < AES_BLOCK; i++)
            state[i] ^= schedule[round * AES_BLOCK + i];
    }
}

void aes_encrypt_states(const struct aes *aes, const uint8_t plaintext[AES_BLOCK],
                        uint8_t states[][AES_BLOCK])
{
    run_rounds(aes->schedule, aes->rounds, plaintext, states);
}

void aes_encrypt(const struct aes *aes, const uint8_t plaintext[AES_BLOCK],
                 uint8_t ciphertext[AES_BLOCK])
{
    uint8_t states[AES_MAX_ROUNDS + 1][AES_BLOCK];
    aes_encrypt_states(aes, plaintext, states);
    memcpy(ciphertext, states[aes->rounds], AES_BLOCK);
}

void aes128_expand(struct aes128 *aes, const uint8_t key[AES_BLOCK])
{
    struct aes general;
    aes_expand(&general, key, AES_BLOCK);
    memcpy(aes->round_keys, general.schedule, sizeof aes->round_keys);
}

void aes128_encrypt_states(const struct aes128 *aes, const uint8_t plaintext[AES_BLOCK],
                           uint8_t states[AES128_ROUNDS + 1][AES_BLOCK])
{
    run_rounds((const uint8_t *)aes->round_keys, AES128_ROUNDS, plaintext, states);
}

void aes128_encrypt(const struct aes128 *aes, const uint8_t plaintext[AES_BLOCK],
                    uint8_t ciphertext[AES_BLOCK])
{
    uint8_t states[AES128_ROUNDS + 1][AES_BLOCK];
    aes128_encrypt_states(aes, plaintext, states);
    memcpy(ciphertext, states[AES128_ROUNDS], AES_BLOCK);
}
