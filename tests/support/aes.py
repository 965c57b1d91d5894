"""AES-128 from its definition, in NumPy."""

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


def encrypt(plaintexts, key=KEY_BYTES):
    """The ciphertexts, and the last round key."""
    constant = 1
    state = plaintexts ^ key
    for number in range(1, 11):
        words = key.reshape(4, 4).copy()
        words[0] ^= SBOX[np.roll(words[3], -1)] ^ np.array([constant, 0, 0, 0], np.uint8)
        key, constant = np.bitwise_xor.accumulate(words).ravel(), DOUBLE[constant]
        state = SBOX[state[:, PARTNER]]
        if number < 10:
            a, b, c, d = (np.roll(state.reshape(-1, 4, 4), -i, axis=2) for i in range(4))
            state = (DOUBLE[a] ^ DOUBLE[b] ^ b ^ c ^ d).reshape(-1, 16)
        state = state ^ key
    return state, key
