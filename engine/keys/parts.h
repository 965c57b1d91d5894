/* A key as the parts that an attack guesses one by one.
 *
 * AES: parts 0 to 15 are the round key at the attacked end. AES-192 and -256 go on into the next
 * round inwards, with 8 and 16 more parts. From the start, those are bytes of round key 1. From the
 * end they are bytes of InvMixColumns of the last round key but one; AES-192 needs bytes 8 to 15.
 * DES: parts 0 to 7 are the six key bits of each S-box in the first round (from the end, the last
 * round). Eight key bits are in no part. */
#pragma once

#include <stdbool.h>

#include "cipher/cipher.h"
#include "cipher/des.h"

#define MAX_KEY_PARTS 32
#define OUTER_AES_PARTS 16
#define MAX_GUESSES 256

struct key_route {
    enum cipher cipher;
    bool from_end; /* the attack starts from the ciphertext */
};

size_t route_part_count(struct key_route route);
size_t route_guess_count(struct key_route route); /* 256, or 64 for DES */
/* Which byte of the inner round's state an AES part from 16 on belongs to. */
size_t route_inner_byte(struct key_route route, size_t part);

void parts_of_key(struct key_route route, const uint8_t *key, uint8_t *parts);
/* `missing` is DES's eight other bits, and its key gets odd parity. AES ignores it. */
void key_of_parts(struct key_route route, const uint8_t *parts, uint8_t missing, uint8_t *key);
/* The AES key schedule's first bytes, or its last ones from the end, as many as a key has. They
 * are linear in the parts: XORing two sets of parts XORs these. */
void aes_schedule_of_parts(struct key_route route, const uint8_t *parts, uint8_t *bytes);

/* What the inner AES round's guesses are XORed with, given the outer round key. From the start it
 * is MixColumns(ShiftRows(SubBytes(text ^ key))). From the end it is InvMixColumns(before_last),
 * where before_last = InvSubBytes(InvShiftRows(text ^ key)) is the last round's input; that is
 * written too, and is `inner` itself from the start. */
void aes_peel_round(bool from_end, const uint8_t outer_key[16], const uint8_t text[16],
                    uint8_t inner[16], uint8_t before_last[16]);
