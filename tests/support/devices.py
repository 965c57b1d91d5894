"""Traces of whole ciphers that leak in their outer two rounds, with their fields and key."""

import numpy as np
from support.aes import PARTNER, SBOX, WEIGHT, round_states
from support.des import SBOXES, run_des

DES_KEY = "133457799bbcdff1"


def with_noise(leaks, random, noise):
    return np.round((leaks + random.normal(0, noise, leaks.shape)) * 20).astype(np.int16)


def aes_device(key_bytes, model="sbox_hw", count=300, noise=0.7):
    """Samples 0 to 15 are the outer round's bytes, and 16 to 31 the next one's."""
    random = np.random.default_rng(key_bytes)
    key = random.integers(0, 256, key_bytes, np.uint8)
    states = round_states(random.integers(0, 256, (count, 16), np.uint8), key)
    plaintext = states[0] ^ key[:16]
    # What a decrypting register holds before its last two rounds.
    shifted = [SBOX[state[:, PARTNER]] for state in states[:2]]
    values = {
        "sbox_hw": (SBOX[states[0]], SBOX[states[1]]),
        "invsbox_hw": (states[-2], states[-3]),
        "lastround_hw": (states[-2], states[-3]),
        "lastround_hd": (states[-2] ^ states[-1], states[-3] ^ states[-2]),
        "decrypt_lastround_hd": (shifted[0] ^ plaintext, shifted[1] ^ shifted[0]),
    }[model]
    fields = {"plaintext": plaintext, "ciphertext": states[-1]}
    return with_noise(WEIGHT[np.hstack(values)], random, noise), fields, key.tobytes().hex()


def des_device(leaking_round=0, count=400):
    random = np.random.default_rng(8)
    plaintext = random.integers(0, 256, (count, 8), np.uint8)
    ciphertext, rounds = run_des(plaintext, np.frombuffer(bytes.fromhex(DES_KEY), np.uint8))
    inputs, round_key = rounds[leaking_round]
    leaks = WEIGHT[SBOXES[range(8), inputs ^ round_key]]
    return (
        with_noise(leaks, random, 0.5),
        {"plaintext": plaintext, "ciphertext": ciphertext},
        DES_KEY,
    )
