#include "keys/parts.h"

#include <string.h>

#include "cipher/aes.h"

size_t route_part_count(struct key_route route)
{
    return route.cipher == CIPHER_DES ? DES_BOXES : cipher_key_bytes(route.cipher);
}

size_t route_guess_count(struct key_route route)
{
    return route.cipher == CIPHER_DES ? 64 : 256;
}

size_t route_inner_byte(struct key_route route, size_t part)
{
    return route.from_end ? part + AES_BLOCK - route_part_count(route) : part - OUTER_AES_PARTS;
}

/* Applies a column mixing to the last `count` bytes of a round key, which are whole columns. */
static void mix_inner_bytes(void (*mix)(uint8_t *state), const uint8_t *from, size_t count,
                            uint8_t *to)
{
    uint8_t state[AES_BLOCK] = {0};
    memcpy(state, from, count);
    mix(state);
    memcpy(to, state, count);
}

void parts_of_key(struct key_route route, const uint8_t *key, uint8_t *parts)
{
    size_t key_bytes = cipher_key_bytes(route.cipher);
    if (route.cipher == CIPHER_DES) {
        des_outer_round_key(route.from_end, key, parts);
    } else if (route.from_end) {
        struct aes aes;
        aes_expand(&aes, key, key_bytes);
        const uint8_t *last = aes.schedule + aes.rounds * AES_BLOCK;
        size_t inner = key_bytes - AES_BLOCK;
        memcpy(parts, last, AES_BLOCK);
        mix_inner_bytes(aes_inverse_mix_columns, last - inner, inner, parts + OUTER_AES_PARTS);
    } else {
        memcpy(parts, key, key_bytes);
    }
}

void aes_schedule_of_parts(struct key_route route, const uint8_t *parts, uint8_t *bytes)
{
    size_t key_bytes = cipher_key_bytes(route.cipher);
    if (route.from_end) {
        size_t inner = key_bytes - AES_BLOCK;
        mix_inner_bytes(aes_mix_columns, parts + OUTER_AES_PARTS, inner, bytes);
        memcpy(bytes + inner, parts, AES_BLOCK);
    } else {
        memcpy(bytes, parts, key_bytes);
    }
}

void key_of_parts(struct key_route route, const uint8_t *parts, uint8_t missing, uint8_t *key)
{
    if (route.cipher == CIPHER_DES) {
        des_complete_key(route.from_end, parts, missing, key);
        return;
    }
    aes_schedule_of_parts(route, parts, key);
    if (route.from_end) {
        struct aes aes;
        aes_expand_from_tail(&aes, key, cipher_key_bytes(route.cipher));
        memcpy(key, aes.schedule, cipher_key_bytes(route.cipher));
    }
}

void aes_peel_round(bool from_end, const uint8_t outer_key[16], const uint8_t text[16],
                    uint8_t inner[16], uint8_t before_last[16])
{
    uint8_t state[AES_BLOCK];
    if (from_end) {
        for (size_t i = 0; i < AES_BLOCK; i++)
            state[aes_shift_rows[i]] = aes_inverse_sbox[text[i] ^ outer_key[i]];
        memcpy(before_last, state, AES_BLOCK);
        aes_inverse_mix_columns(state);
    } else {
        for (size_t i = 0; i < AES_BLOCK; i++)
            state[i] = aes_sbox[text[aes_shift_rows[i]] ^ outer_key[aes_shift_rows[i]]];
        aes_mix_columns(state);
        memcpy(before_last, state, AES_BLOCK);
    }
    memcpy(inner, state, AES_BLOCK);
}
