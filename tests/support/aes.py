"""AES from its definition, in NumPy."""

import numpy as np
from support.capture import KEY

WEIGHT = np.array([value.bit_count() for value in range(256)])
PARTNER = [0, 5, 10, 15, 4, 9, 14, 3, 8, 13, 2, 7, 12, 1, 6, 11]
KEY_BYTES = np.frombuffer(bytes.fromhex(KEY), np.uint8)
DOUBLE = np.array([(v << 1) ^ (0x11B if v & 0x80 else 0) for v in range(256)], np.uint8)


def make_sbox():
    powers = [1]
    while len(powers) < 255:
        powers.append(powers[-1] ^ int(DOUBLE[powers[-1]]))
    inverse = np.zeros(256, int)
    inverse[powers] = [powers[-i] for i in range(255)]
    spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4
    return ((spread ^ spread >> 8 ^ 0x63) & 255).astype(np.uint8)


SBOX = make_sbox()
INVERSE_SBOX = np.argsort(SBOX).astype(np.uint8)


def round_keys(key):
    words, length, constant = list(key.reshape(-1, 4)), len(key) // 4, 1
    while len(words) < 4 * (length + 7):
        word = words[-1]
        if len(words) % length == 0:
            word = SBOX[np.roll(word, -1)] ^ np.array([constant, 0, 0, 0], np.uint8)
            constant = DOUBLE[constant]
        elif length == 8 and len(words) % length == 4:
            word = SBOX[word]
        words.append(words[-length] ^ word)
    return np.reshape(words, (-1, 16))


def round_states(plaintexts, key=KEY_BYTES):
    """The state after each AddRoundKey; the last is the ciphertext."""
    keys = round_keys(key)
    states = [plaintexts ^ keys[0]]
    for number in range(1, len(keys)):
        state = SBOX[states[-1][:, PARTNER]]
        if number < len(keys) - 1:
            a, b, c, d = (np.roll(state.reshape(-1, 4, 4), -i, axis=2) for i in range(4))
            state = (DOUBLE[a] ^ DOUBLE[b] ^ b ^ c ^ d).reshape(-1, 16)
        states.append(state ^ keys[number])
    return states


def encrypt(plaintexts, key=KEY_BYTES):
    """The ciphertexts, and the last round key."""
    return round_states(plaintexts, key)[-1], round_keys(key)[-1]
