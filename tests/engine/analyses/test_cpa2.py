"""Second-order CPA against the textbook on every centred product."""

import itertools

import numpy as np
import pytest
from support.aes import KEY_BYTES, SBOX, WEIGHT, encrypt
from support.capture import KEY, capture_job
from support.cpa import pearson, save_set, spread_over
from support.opencl import needs_pocl, pocl


def masked_set(count=1500, samples=50):
    """Byte b's mask leaks at sample b, and its masked S-box output at 20 + b."""
    random = np.random.default_rng(1)
    plaintext, masks = random.integers(0, 256, (2, count, 16), np.uint8)
    traces = random.normal(0, 0.3, (count, samples))
    traces[:, :16] += WEIGHT[masks]
    traces[:, 20:36] += WEIGHT[SBOX[plaintext ^ KEY_BYTES] ^ masks]
    return traces, {"plaintext": plaintext, "ciphertext": encrypt(plaintext, KEY_BYTES)[0]}


def attack(tracemill, traces, fields, settings, *arguments, **options):
    job = f"{save_set(tracemill, traces, fields)}[cpa2]\n{settings}\n"
    return tracemill.run_job(job, *arguments, **options)


def assert_textbook(arrays, traces, texts, windows):
    """windows(byte) gives the two ranges."""
    centred = traces - traces.mean(axis=0, dtype=np.float64)
    for row, byte in enumerate(arrays["byte"]):
        pairs = list(itertools.product(*windows(byte)))
        a, b = np.array(pairs).T
        r = pearson(centred[:, a] * centred[:, b], texts[:, byte])
        found = zip(arrays["peak_sample_a"][row], arrays["peak_sample_b"][row], strict=True)
        at_peak = r[np.arange(256), [pairs.index(pair) for pair in found]]
        np.testing.assert_allclose(arrays["peak_r"][row], at_peak, rtol=0, atol=1e-9)
        np.testing.assert_allclose(np.abs(at_peak), np.abs(r).max(axis=1), rtol=0, atol=1e-9)


@pytest.mark.parametrize("dtype", ["i1", "u2", "f4", "f8"])
def test_two_windows(tracemill, dtype):
    traces, fields = masked_set()
    traces = spread_over(traces, dtype)
    result = attack(tracemill, traces, fields, "window_a = 0:17\nwindow_b = 15:38")["results"][
        "cpa2"
    ]
    windows = (range(17), range(15, 38))
    assert_textbook(tracemill.arrays("cpa2"), traces, fields["plaintext"], lambda _: windows)
    assert (result["key"], result["verified"], result["pairs_used"]) == (KEY, True, 17 * 23)
    pairs = [(byte["sample_a"], byte["sample_b"]) for byte in result["bytes"]]
    assert pairs == [(byte, 20 + byte) for byte in range(16)]


@pytest.mark.parametrize("memory", ["1G", "40M"])
def test_one_window_with_itself_in_any_memory(tracemill, memory):
    traces, fields = masked_set(count=600, samples=101)
    traces += 1e6
    result = attack(tracemill, traces, fields, "bytes = 3,9", "--memory", memory, "--threads", 2)
    assert (result["plan"]["panels"] > 1) == (memory == "40M")
    assert result["results"]["cpa2"]["pairs_used"] == 101 * 102 // 2
    windows = (range(101), range(101))
    assert_textbook(tracemill.arrays("cpa2"), traces, fields["plaintext"], lambda _: windows)


def test_windows_for_each_byte_and_a_selection(tracemill):
    traces, fields = masked_set(count=5000)
    settings = (
        "bytes = 1,2,3\nwindow_a = 0:5\nwindow_b = 20:30\nwindow_a.2 = 2:3\nwindow_b.3 = 9:40"
    )
    attack(tracemill, traces, fields, settings + "\nwhere = plaintext[9] > 20")
    windows = {1: (0, 5, 20, 30), 2: (2, 3, 20, 30), 3: (0, 5, 9, 40)}
    used = fields["plaintext"][:, 9] > 20
    assert_textbook(
        tracemill.arrays("cpa2"),
        traces[used],
        fields["plaintext"][used],
        lambda byte: (range(*windows[byte][:2]), range(*windows[byte][2:])),
    )


@needs_pocl
def test_opencl_agrees(tracemill):
    traces, fields = masked_set(samples=40)
    result = attack(tracemill, traces, fields, "bytes = 0:2", "--backend", "opencl", env=pocl())
    assert result["backend"] == "opencl"
    windows = (range(40), range(40))
    assert_textbook(tracemill.arrays("cpa2"), traces, fields["plaintext"], lambda _: windows)


def test_convergence_rank_and_enumeration(tracemill):
    traces, fields = masked_set()
    fields["key"] = np.tile(KEY_BYTES, (len(traces), 1))
    settings = "window_a = 0:16\nwindow_b = 20:36\nreport_every = 50"
    whole = attack(tracemill, traces, fields, settings)["results"]["cpa2"]
    assert whole["rank_bits"] == [0, 0]
    enough = whole["convergence"]["first_from"]
    assert 50 < enough < 1000
    few = attack(tracemill, traces, fields, settings, "--set", f"input.traces=:{enough - 50}")
    few = few["results"]["cpa2"]
    assert few["key"] == KEY and few["enumerated"] > 1


def test_only_the_second_order_breaks_the_simulators_masking(tracemill):
    job = capture_job(traces=20000, samples=100, leakage="masked") + "[cpa]\n[cpa2]\n"
    (search,) = tracemill.json("check", tracemill.write_job(job))["plan"]["pair_searches"]
    assert search["pairs"] == 100 * 101 // 2
    assert "5,050 pairs" in tracemill("check", "job.ini").stdout
    results = tracemill.run_job(job)["results"]
    assert (results["cpa"]["verified"], results["cpa2"]["key"]) == (False, KEY)


def test_a_sample_that_is_not_finite_costs_only_its_pairs(tracemill):
    traces, fields = masked_set()
    traces[5, 17] = np.inf
    result = attack(tracemill, traces, fields, "window_a = 0:18\nwindow_b = 20:36")
    assert (result["results"]["cpa2"]["key"], result["results"]["cpa2"]["pairs_used"]) == (
        KEY,
        17 * 16,
    )
    assert result["warnings"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("window_a = 40:60", "cpa2.window_a"),
        ("window_b.3 = 50:51", "cpa2.window_b.3"),
        ("bytes = 0\nwindow_a.3 = 0:5", "window_a.3"),
        ("samples = 0:5", "samples"),
    ],
)
def test_refusals(tracemill, settings, words):
    assert words in tracemill.refused(
        save_set(tracemill, *masked_set(60)) + f"[cpa2]\n{settings}\n"
    )
