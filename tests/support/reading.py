"""Every value that the program reads from an input, by way of its conversion to .npz."""

import numpy as np

MEMBERS = {"waves": "traces", "textins": "plaintext", "textouts": "ciphertext", "keys": "key"}


def settings(keys):
    pairs = (f"input.{key.replace('field_', 'field.')}={value}" for key, value in keys.items())
    return [word for pair in pairs for word in ("--set", pair)]


def assert_values(tracemill, path, expected, **keys):
    """Compares the traces, or a dict of them and fields, and returns the warnings."""
    done = tracemill("convert", path, "read-back.npz", "--force", *settings(keys))
    with np.load(tracemill.folder / "read-back.npz") as arrays:
        read = {MEMBERS.get(name, name): arrays[name] for name in arrays}
    for name, values in (expected if isinstance(expected, dict) else {"traces": expected}).items():
        assert len(read[name]) == len(values)
        np.testing.assert_array_equal(read[name].ravel(), np.ravel(values), name)
    return done.stderr


def refusal(tracemill, path, **keys):
    return tracemill("info", path, *settings(keys), status=2).stderr


def random_blocks(count, seed=2):
    return np.random.default_rng(seed).integers(0, 256, (count, 16), dtype="u1")
