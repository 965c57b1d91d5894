"""The simulator's traces against AES and statistics done in NumPy."""

import hashlib
import math

import numpy as np
import pytest
from support.aes import KEY_BYTES, PARTNER, SBOX, WEIGHT, encrypt
from support.capture import capture, capture_job


def sbox_output(stored):
    return SBOX[stored["plaintext"] ^ KEY_BYTES]


def last_round_distance(stored):
    ciphertext, last_key = encrypt(stored["plaintext"])
    return WEIGHT[np.argsort(SBOX)[ciphertext ^ last_key] ^ ciphertext[:, PARTNER]]


def correlate(a, b):
    """Every column of a with every column of b."""
    a, b = ((x - x.mean(0)) / x.std(0) for x in (a.astype(float), b.astype(float)))
    return a.T @ b / len(a)


def assert_only_leaks(stored, samples, weights):
    traces = stored["traces"]
    assert list(np.flatnonzero(np.ptp(traces, axis=0))) == sorted(samples)
    assert np.diag(correlate(weights, traces[:, samples])) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("leakage", ["sbox_hw", "lastround_hd", "masked"])
def test_the_texts_are_real_aes(tracemill, leakage):
    stored = capture(tracemill, traces=300, leakage=leakage)
    assert (stored["key"] == KEY_BYTES).all()
    assert np.array_equal(stored["ciphertext"], encrypt(stored["plaintext"])[0])
    assert ("mask" in stored) == (leakage == "masked")


@pytest.mark.parametrize(
    ("samples", "bits", "first", "stride"),
    [(5000, 10, 416, 13), (48, 8, 4, 1), (16, 4, 0, 1), (12288, 16, 1024, 32)],
)
def test_without_noise_the_sbox_leaks_exactly(tracemill, samples, bits, first, stride):
    stored = capture(tracemill, traces=300, samples=samples, bits=bits, noise=0)
    assert stored["traces"].dtype == (
        np.uint8 if bits <= 8 else np.int16 if bits < 16 else np.uint16
    )
    assert (stored["scale"], stored["offset"]) == (2.0**-bits, -0.5)
    assert stored["traces"].max() < 2**bits
    assert_only_leaks(stored, first + stride * np.arange(16), WEIGHT[sbox_output(stored)])


@pytest.mark.parametrize(("samples", "first", "stride"), [(5000, 4160, 13), (24, 8, 1)])
def test_the_last_round_leaks_the_register_distance(tracemill, samples, first, stride):
    stored = capture(tracemill, traces=200, samples=samples, leakage="lastround_hd", noise=0)
    assert_only_leaks(stored, first + stride * np.arange(16), last_round_distance(stored))


@pytest.mark.parametrize(("gap", "stride"), [(0, 1), (1, 2), (6, 4), (40, 1)])
def test_both_shares_leak(tracemill, gap, stride):
    stored = capture(tracemill, traces=300, samples=120, leakage="masked", share_gap=gap, noise=0)
    shares = WEIGHT[sbox_output(stored) ^ stored["mask"]], WEIGHT[stored["mask"]]
    samples = 10 + stride * np.arange(16)
    if gap:
        assert_only_leaks(stored, [*samples, *samples + gap], np.hstack(shares))
    else:
        assert_only_leaks(stored, samples, sum(shares))


def test_masking_leaks_at_second_order_only(tracemill):
    stored = capture(tracemill, traces=20000, leakage="masked", noise=0.5)
    weights = WEIGHT[sbox_output(stored)]
    centred = stored["traces"] - stored["traces"].mean(0)
    assert np.abs(correlate(weights, centred)).max() < 4.5 / math.sqrt(20000)
    assert np.diag(correlate(weights, centred[:, 4:20] ** 2)).max() < -0.15


@pytest.mark.parametrize(("noise", "bits"), [(0.5, 8), (2, 10), (2, 6), (10, 8), (40, 16)])
def test_noise_is_in_units_of_one_bit_and_nothing_clips(tracemill, noise, bits):
    stored = capture(tracemill, traces=20000, noise=noise, bits=bits)
    r = np.diag(correlate(WEIGHT[sbox_output(stored)], stored["traces"][:, 4:20]))
    assert r.mean() == pytest.approx(math.sqrt(2 / (2 + noise**2)), rel=0.02, abs=0.005)
    assert 0 < stored["traces"].min() < stored["traces"].max() < 2**bits - 1


def test_noise_is_normal_and_independent(tracemill):
    traces = capture(tracemill, traces=2000, samples=2400, bits=16)["traces"][:, 300:]
    noise = traces - traces.mean(0)
    noise /= noise.std()
    for deviations in (0.5, 1, 2, 3, 4):
        expected = noise.size * math.erfc(deviations / math.sqrt(2)) / 2
        for side in (noise, -noise):
            assert abs((side > deviations).sum() - expected) < 5 * math.sqrt(expected)
    # Every lag, along the traces and across them, in the values and in their squares.
    for values in (noise, noise**2 - 1):
        lags = np.fft.irfft2(np.abs(np.fft.rfft2(values)) ** 2)
        assert np.abs(lags.ravel()[1:]).max() / lags[0, 0] < 6.5 / math.sqrt(values.size)


def test_the_waveform_shows_a_clock_and_ten_rounds(tracemill):
    trace = capture(tracemill, traces=1, samples=3840)["traces"][0].astype(float)
    periods = trace.reshape(12, -1).mean(1)
    assert periods[1:11].min() > periods[[0, 11]].max() + 100
    assert np.abs(np.fft.rfft(trace))[200:].argmax() + 200 == 3840 / 8


def test_jitter_shifts_whole_traces_evenly(tracemill):
    steady = capture(tracemill, traces=1400, samples=240, noise=0, path="steady.h5")["traces"]
    shaken = capture(tracemill, traces=1400, samples=240, noise=0, jitter=3)["traces"]
    fits = [(np.roll(steady, shift, 1) == shaken)[:, 3:-3].all(1) for shift in range(-3, 4)]
    assert (np.sum(fits, axis=0) == 1).all()
    assert np.sum(fits, axis=1) == pytest.approx(200, abs=60)


@pytest.mark.parametrize(
    ("settings", "digest"),
    [
        ({}, "68112b6f81efa33f"),
        ({"leakage": "lastround_hd", "bits": 8, "noise": 0.7, "jitter": 9}, "262193c040f1ac66"),
        (
            {"leakage": "masked", "share_gap": 5, "bits": 16, "texts": "tvla", "seed": 7},
            "09a18c5fed55b180",
        ),
    ],
)
def test_a_seed_keeps_its_meaning(tracemill, settings, digest):
    """Stores are continued on the strength of this. To change the traces, raise SIM_VERSION."""
    stored = capture(tracemill, traces=50, samples=1101, **settings)
    content = b"".join(stored[name].astype("<f8").tobytes() for name in sorted(stored))
    assert hashlib.sha256(content).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"samples": 15}, "samples"),
        ({"samples": 10_000_001}, "samples"),
        ({"jitter": 17}, "jitter"),
        ({"leakage": "masked", "share_gap": 33}, "share_gap"),
        ({"share_gap": 20}, "share_gap"),
        ({"bits": 3}, "bits"),
        ({"bits": 17}, "bits"),
        ({"noise": -1}, "noise"),
        ({"noise": 1e9}, "noise"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(tracemill, settings, name):
    assert name in tracemill.refused(capture_job(**settings))
    assert not (tracemill.folder / "c.h5").exists()
