"""Filters and the spectrum against SciPy."""

import numpy as np
import pytest
from scipy import ndimage, signal
from support.capture import capture, capture_job
from support.cpa import assert_statistics, assert_textbook, leaky_set, save_set, spread_over


def filtered(tracemill, source, settings, *arguments):
    """The result's section, the stored index of each sample left, and those samples."""
    job = f"{source}[filter]\n{settings}\n[stats]\n[export]\npath = out.npz\n"
    (tracemill.folder / "out.npz").unlink(missing_ok=True)
    result = tracemill.run_job(job, *arguments)["results"]["filter"]
    with np.load(tracemill.folder / "out.npz") as out:
        return result, tracemill.arrays("stats")["sample"], out["waves"]


def convolved(traces, weights):
    return ndimage.convolve1d(traces.astype(np.float64), weights, axis=1)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize(
    ("settings", "cutoff", "kind"),
    [
        ("lowpass = 0.1", 0.1, "lowpass"),
        ("highpass = 0.2\ntaps = 51", 0.2, "highpass"),
        ("highpass = 5e6\nlowpass = 15e6\nsample_rate = 1e8", (0.05, 0.15), "bandpass"),
    ],
)
def test_bands_are_scipys(tracemill, settings, cutoff, kind, dtype):
    traces, fields = leaky_set(count=40, samples=3000)
    traces = spread_over(traces, dtype)
    result, samples, waves = filtered(tracemill, save_set(tracemill, traces, fields), settings)
    taps = result["taps"]
    assert result["samples"] == [taps // 2, 3000 - taps // 2] == [samples[0], samples[-1] + 1]
    known = convolved(traces, signal.firwin(taps, cutoff, pass_zero=kind, fs=1))
    np.testing.assert_allclose(waves, known[:, samples], rtol=0, atol=1e-12 * np.abs(known).max())


def test_the_whole_chain_on_a_scaled_store(tracemill):
    stored = capture(tracemill, traces=2100, samples=2500)
    settings = "highpass = 0.1\nabs = yes\nmoving_average = 4\ndecimate = 3"
    source = "[input]\npath = c.h5\nsamples = 100:2400\n[cpa]\nbytes = 2\nsamples = 200:900\n"
    result, samples, waves = filtered(tracemill, source, settings)
    values = stored["traces"] * stored["scale"] + stored["offset"]
    band = convolved(values, signal.firwin(result["taps"], 0.1, pass_zero=False, fs=1))
    known = ndimage.uniform_filter1d(np.abs(band), 4, axis=1)
    assert samples.tolist() == list(range(102, 2400, 3))
    np.testing.assert_allclose(waves, known[:, samples], rtol=0, atol=1e-12)
    assert tracemill.arrays("cpa")["sample"].tolist() == list(range(201, 900, 3))
    assert_textbook(tracemill.arrays("cpa"), known, stored["plaintext"])


def test_outliers_are_rejected_with_their_fields(tracemill):
    traces, fields = leaky_set()
    traces[7] += 9
    traces[100] *= 4
    traces[200] = traces.mean()
    source = save_set(tracemill, traces, fields) + "[cpa]\n"
    result, _, waves = filtered(tracemill, source, "reject = 6")
    notes = tracemill.arrays("filter")
    assert (np.flatnonzero(notes["rejected"]).tolist(), result["traces_rejected"]) == (
        [7, 100, 200],
        3,
    )
    np.testing.assert_allclose(notes["std"], traces.std(axis=1), atol=1e-12)
    kept = notes["rejected"] == 0
    np.testing.assert_array_equal(waves, traces[kept])
    with np.load(tracemill.folder / "out.npz") as out:
        np.testing.assert_array_equal(out["textins"], fields["plaintext"][kept])
    assert_textbook(tracemill.arrays("cpa"), traces[kept], fields["plaintext"][kept])
    assert_statistics(tracemill.arrays("stats"), traces[kept])


@pytest.mark.parametrize(("samples", "segment"), [(700, 512), (9000, 4096)])
def test_the_spectrum_is_welchs(tracemill, samples, segment):
    traces, fields = leaky_set(count=30, samples=samples)
    traces += 1e6 + np.sin(2 * np.pi * 0.125 * np.arange(samples))
    result = tracemill.run_job(save_set(tracemill, traces, fields) + "[stats]\nspectrum = yes\n")
    frequency, power = signal.welch(traces, nperseg=segment)
    arrays = tracemill.arrays("stats")
    np.testing.assert_allclose(arrays["frequency"], frequency)
    np.testing.assert_allclose(arrays["power"], power.mean(axis=0), rtol=1e-4)
    assert result["results"]["stats"]["spectrum"]["peak_frequency"] == 0.125


def test_nothing_is_done_unless_asked_for(tracemill):
    result = tracemill.run_job(capture_job(traces=50) + "[stats]\n")
    assert list(result["results"]) == ["stats"]
    assert "power" not in tracemill.arrays("stats")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("lowpass = 0.5", "filter.lowpass: a cut-off must be below half"),
        ("highpass = 2e6", "give filter.sample_rate"),
        ("lowpass = 0.1\nhighpass = 0.2", "nothing passes"),
        ("lowpass = 0.001", "filter.lowpass: the band cannot be met"),
        ("lowpass = 0.1\ntaps = 5", "filter.taps: the band cannot be met"),
        ("lowpass = 0.1\ntaps = 40", "odd number"),
        ("moving_average = 71", "filter.moving_average"),
        ("taps = 11", "no effect"),
        ("lowpass = 0", "lowpass"),
        ("", "[filter]"),
    ],
)
def test_refusals(tracemill, settings, words):
    job = save_set(tracemill, *leaky_set()) + f"[filter]\n{settings}\n[stats]\n"
    assert words in tracemill.refused(job)


@pytest.mark.parametrize(
    ("policy", "stage", "words"),
    [
        ("error", "[filter]\ndecimate = 4", "trace 5, sample 40 is"),
        ("error", "[filter]\nreject = 9", "trace 5 has"),
        ("error", "[align]\nwindow = 30:50", "trace 5 has"),
        ("clamp", "[filter]\nmoving_average = 5", "spreads an infinity"),
    ],
)
def test_an_infinity_is_not_hidden_from_nonfinite(tracemill, policy, stage, words):
    traces, fields = leaky_set()
    traces[5, 40] = np.inf
    source = save_set(tracemill, traces, fields)
    assert words in tracemill.refused(f"{source}nonfinite = {policy}\n{stage}\n[stats]\n")


def test_an_export_says_how_it_was_filtered(tracemill):
    source = save_set(tracemill, *leaky_set())
    tracemill.run_job(
        source + "[filter]\ndecimate = 3\n[export]\npath = out.h5\n[export.text]\npath = out.csv\n"
    )
    origin = tracemill.json("info", "out.h5")["provenance"]["source"]
    assert origin["preprocessing"] == {"filter": {"decimate": 3}}
    assert "sample_0,sample_3,sample_6," in (tracemill.folder / "out.csv").read_text()
