"""Static alignment against a direct search, and on measured traces."""

import json

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.capture import KEY, capture_job
from support.cpa import assert_textbook, leaky_set, save_set, spread_over, standardise
from support.opencl import needs_pocl, pocl


def jittered(count=200, samples=400, reach=20):
    """With the traces as they were, and how far each has been moved."""
    random = np.random.default_rng(2)
    steady, fields = leaky_set(count, samples)
    steady += random.normal(0, 4, samples)
    shifts = random.integers(-reach, reach + 1, count)
    shifts[0] = 0
    traces = np.array([np.roll(row, shift) for row, shift in zip(steady, shifts, strict=True)])
    return traces, fields, shifts


def search(traces, window, reach, method):
    pattern = traces[0, slice(*window)].astype(np.float64)
    first = max(window[0] - reach, 0)
    for trace in traces.astype(np.float64):
        places = sliding_window_view(trace[first : window[1] + reach], len(pattern))
        if method == "sad":
            scores = -np.abs(places - pattern).sum(axis=1)
        else:
            scores = standardise(places.T).T @ standardise(pattern[:, None])
        yield first + scores.argmax() - window[0]


def align(tracemill, traces, fields, settings, *arguments, **options):
    job = f"{save_set(tracemill, traces, fields)}[align]\n{settings}\n[cpa]\nbytes = 3:6\n"
    return tracemill.run_job(job, *arguments, **options)["results"]["align"]


def moved_back(traces, shifts):
    return np.array([np.roll(row, -shift) for row, shift in zip(traces, shifts, strict=True)])


@pytest.mark.parametrize("method", ["sad", "xcorr"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "f4"])
def test_shifts_are_undone(tracemill, method, dtype):
    traces, fields, shifts = jittered()
    traces = spread_over(traces, dtype)
    result = align(
        tracemill, traces, fields, f"window = 150:250\nmax_shift = 30\nmethod = {method}"
    )
    assert tracemill.arrays("align")["shift"].tolist() == shifts.tolist()
    assert (result["samples"], result["shifts"]) == ([20, 380], [-20, 20])
    assert tracemill.arrays("cpa")["sample"].tolist() == list(range(20, 380))
    assert_textbook(tracemill.arrays("cpa"), moved_back(traces, shifts), fields["plaintext"])


@pytest.mark.parametrize("method", ["sad", "xcorr"])
@pytest.mark.parametrize(("window", "reach"), [((5, 42), 17), ((2000, 4000), 1900)])
def test_pure_noise_gets_the_shifts_of_a_direct_search(tracemill, method, window, reach):
    """The long search goes by FFT, and near ties would show its rounding."""
    random = np.random.default_rng(1)
    traces = random.integers(-500, 500, (8, 6000)).astype("i2")
    settings = f"window = {window[0]}:{window[1]}\nmax_shift = {reach}\nmethod = {method}"
    tracemill.run_job(f"{save_set(tracemill, traces, {})}[align]\n{settings}\n[stats]\n")
    assert tracemill.arrays("align")["shift"].tolist() == list(
        search(traces, window, reach, method)
    )


def test_rejected_traces_take_their_fields_along_and_cost_no_samples(tracemill):
    traces, fields, shifts = jittered(reach=5)
    traces[[9, 50]] = np.random.default_rng(3).normal(0, 4, (2, 400))
    traces[70, 200] = np.nan
    settings = "window = 150:250\nreject = 0.8\n[export]\npath = out.npz"
    result = align(tracemill, traces, fields, settings)
    kept = tracemill.arrays("align")["rejected"] == 0
    assert np.flatnonzero(~kept).tolist() == [9, 50, 70]
    assert (result["samples"], result["traces_rejected"]) == ([5, 395], 3)
    known = moved_back(traces, shifts)[kept]
    assert_textbook(tracemill.arrays("cpa"), known, fields["plaintext"][kept])
    with np.load(tracemill.folder / "out.npz") as out:
        np.testing.assert_array_equal(out["waves"], known[:, 5:395])
        np.testing.assert_array_equal(out["textins"], fields["plaintext"][kept])


def test_samples_count_from_the_start_of_the_reference(tracemill):
    traces, fields, shifts = jittered()
    align(tracemill, traces, fields, "window = 150:250\nreference = 4", "--set", "input.traces=10:")
    assert tracemill.arrays("align")["shift"].tolist() == (shifts - shifts[4])[10:].tolist()
    known = moved_back(traces, shifts - shifts[4])[10:]
    assert_textbook(tracemill.arrays("cpa"), known, fields["plaintext"][10:])


@needs_pocl
def test_opencl_analyses_what_is_aligned(tracemill):
    traces, fields, shifts = jittered()
    align(tracemill, traces, fields, "window = 150:250", "--backend", "opencl", env=pocl())
    assert_textbook(tracemill.arrays("cpa"), moved_back(traces, shifts), fields["plaintext"])


def test_a_filtered_store_is_aligned(tracemill):
    job = capture_job(traces=2500, samples=3000, jitter=40) + "[cpa]\nenumerate = 0\n"
    assert tracemill.run_job(job)["results"]["cpa"]["verified"] is False
    job += "[filter]\nmoving_average = 3\n[align]\nwindow = 200:900\n"
    assert tracemill.run_job(job)["results"]["cpa"]["key"] == KEY


def test_measured_jitter_goes_from_no_byte_to_all(tracemill, shared_data):
    folder = shared_data / "cw-jitter"
    known = json.loads((folder / "expected.json").read_text())["cpa"]
    job = f"[input]\npath = {folder}/jittertime.cwp\n[cpa]\nenumerate = 0\n"
    assert all(byte["known_rank"] for byte in tracemill.run_job(job)["results"]["cpa"]["bytes"])
    cpa = tracemill.run_job(job + "[align]\nwindow = 700:1500\nmax_shift = 700\n")["results"]["cpa"]
    assert tracemill.arrays("align")["shift"].tolist() == known["shifts"]
    for found, byte in zip(cpa["bytes"], known["per_byte"], strict=True):
        assert (found["guess"], found["sample"]) == (byte["true"], byte["sample"])
        assert found["r"] == pytest.approx(byte["r"], abs=1e-9)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "window"),
        ("window = 350:450", "align.window"),
        ("window = 0:400", "no shift to try"),
        ("window = 100:200\nreference = 200", "no trace 200"),
        ("window = 100:200\n[snr]\nsamples = 0:5", "snr.samples"),
    ],
)
def test_refusals(tracemill, settings, words):
    traces, fields, _ = jittered()
    assert words in tracemill.refused(
        f"{save_set(tracemill, traces, fields)}[stats]\n[align]\n{settings}\n"
    )
