"""The sums hold whatever the type, the offset, the back end and the thread count."""

import numpy as np
import pytest
from support.aes import KEY_BYTES
from support.cpa import (
    MODELS,
    assert_statistics,
    assert_textbook,
    attack,
    cpu_backends,
    leaky_set,
    pearson,
    spread_over,
)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">i2", "u4", "i4", "f4", ">f8"])
def test_every_type_gives_the_textbook_figures_and_the_same_bits_everywhere(tracemill, dtype):
    traces, fields = leaky_set(count=9000, samples=67)
    traces = spread_over(traces, dtype)
    exact = traces.dtype.kind != "f"
    first = None
    for number, backend in enumerate(cpu_backends(tracemill)):
        threads = (1, 7, 2)[number] if exact else 7
        attack(
            tracemill, traces, fields, "bytes = 0,15", "--backend", backend, "--threads", threads
        )
        arrays = {**tracemill.arrays("cpa"), **tracemill.arrays("stats")}
        first = first or arrays
        assert {name for name in arrays if arrays[name].tobytes() != first[name].tobytes()} == set()
    assert_textbook(first, traces, fields["plaintext"])
    assert_statistics(first, traces)


@pytest.mark.parametrize(
    ("dtype", "offset", "gain"),
    [("i2", 30000, 1), ("f4", 30000, 1), ("u4", 2**32 - 9, 1), ("f8", 1e9, 0.1), ("f8", 0, 1e-60)],
)
def test_a_perfect_leak_has_r_1_at_any_offset(tracemill, dtype, offset, gain):
    plaintext = np.random.default_rng(2).integers(0, 256, (20_000, 1), np.uint8)
    traces = (offset + gain * MODELS["sbox_hw"][plaintext ^ 0x2B]).astype(dtype)
    for threads in (1, 3):
        result = attack(
            tracemill, traces, {"plaintext": plaintext}, "bytes = 0", "--threads", threads
        )
        (byte,) = result["results"]["cpa"]["bytes"]
        assert byte["guess"] == 0x2B
        assert 1 - 1e-9 < byte["r"] <= 1


@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "u4"])
def test_nothing_wraps_with_two_million_traces_of_extremes_mostly_in_one_class(tracemill, dtype):
    count, limits = 2_000_000, np.iinfo(dtype)
    random = np.random.default_rng(3)
    plaintext = random.integers(0, 256, (count, 1), np.uint8)
    plaintext[random.random(count) < 0.9] = 255
    weight = MODELS["sbox_hw"][plaintext[:, 0] ^ KEY_BYTES[0]]
    traces = np.empty((count, 4), dtype)
    traces[:, 0] = limits.max - weight
    traces[:, 1] = limits.min + (weight > 4)
    traces[:, 2] = np.where(random.random(count) < 0.5, limits.min, limits.max)
    traces[:, 3] = 2048 + random.integers(-2048, 2040, count) + weight
    expected = pearson(traces, plaintext[:, 0], guesses=[KEY_BYTES[0]])
    for threads in (1, 5):
        attack(tracemill, traces, {"plaintext": plaintext}, "bytes = 0", "--threads", threads)
        np.testing.assert_allclose(tracemill.arrays("cpa")["best_r"], expected, rtol=0, atol=1e-9)
    assert_statistics(tracemill.arrays("stats"), traces)
