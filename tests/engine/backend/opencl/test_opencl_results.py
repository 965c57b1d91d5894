"""A device gives the CPU's results, whatever it lacks and however the job is cut up."""

import numpy as np
import pytest
from support.cpa import (
    MODELS,
    assert_statistics,
    assert_textbook,
    leaky_set,
    save_set,
    spread_over,
)
from support.opencl import all_arrays, differing, needs_plain_build, needs_pocl, pocl

pytestmark = needs_pocl
MIB = 1 << 20
ANALYSES = "[stats]\n[cpa]\nbytes = 0,7,15\n"
POOR_GPU = {"gpu": 1, "no_fp64": 1, "buffer": MIB, "memory": 16 * MIB, "group": 32}


def run_on(tracemill, job, env=None, *arguments, sections=("stats", "cpa")):
    backend = "opencl" if env else "scalar"
    result = tracemill.run_job(job, "--backend", backend, *arguments, env=env)
    assert result["backend"] == result["plan"]["backend"] == backend
    return result, all_arrays(tracemill, sections)


@pytest.mark.parametrize("dtype", ["u2", "i4", "f4", "f8"])
def test_every_lane_type_with_and_without_fp64(tracemill, dtype):
    traces, fields = leaky_set(count=9000, samples=131)
    traces = spread_over(traces, dtype)
    job = save_set(tracemill, traces, fields) + ANALYSES
    _, full = run_on(tracemill, job, pocl(), "--threads", 5)
    assert_textbook(tracemill.arrays("cpa"), traces, fields["plaintext"])
    assert_statistics(tracemill.arrays("stats"), traces)

    result, poor = run_on(tracemill, job, pocl(**POOR_GPU))
    assert result["plan"]["devices"][0]["fp64"] is False
    assert not differing(poor, full)
    if traces.dtype.kind != "f":
        assert not differing(full, run_on(tracemill, job)[1])


@pytest.mark.parametrize(
    ("devices", "shim"),
    [
        (1, {"buffer": MIB, "memory": 12 * MIB}),
        (1, {"local": 16384}),
        (2, {}),
        (3, {"buffer": MIB, "memory": 12 * MIB, "gpu": 1}),
    ],
    ids=["small", "no room for the finish", "two", "three small GPUs"],
)
def test_panels_windows_and_conditions_on_small_and_several_devices(tracemill, devices, shim):
    traces, fields = leaky_set(count=5000, samples=1100)
    traces = spread_over(traces, "i2")
    traces[:, 640:1000] = traces[:, 3:363]  # ties between strips, devices and panels
    traces[:, 70] = 5
    job = save_set(tracemill, traces, fields) + (
        "samples = 3:1090\ntraces = 11:\n[stats]\nwhere = plaintext[0] < 100\n"
        "[cpa]\nsamples.1 = 66:70\nsamples.2 = 129:900\nbytes = 0:6\n"
        "[cpa.last]\nmodel = lastround_hw\npolarity = negative\nbytes = 3\nsamples = 500:\n"
    )
    sections = ("stats", "cpa", "cpa.last")
    wanted = "job.device=" + ",".join(map(str, range(devices)))
    result, found = run_on(
        tracemill, job, pocl(devices, **shim), "--set", wanted, sections=sections
    )
    assert [device["index"] for device in result["plan"]["devices"]] == list(range(devices))
    assert (result["plan"]["panels"] > 1) == ("memory" in shim)
    assert not differing(found, run_on(tracemill, job, sections=sections)[1])


def test_a_store_is_summed_section_by_section(tracemill):
    job = "[capture]\ntraces = 9000\nsamples = 700\n[stats]\n[cpa]\n"
    result, found = run_on(tracemill, job, pocl(2), "--set", "job.device=pthread", "--threads", 3)
    assert len(result["plan"]["devices"]) == 2
    assert result["results"]["cpa"]["verified"] is True
    assert not differing(found, run_on(tracemill, job)[1])


@pytest.mark.parametrize("dtype", ["i2", "i4"])
def test_nothing_wraps_with_extremes_mostly_in_one_class(tracemill, dtype):
    random, limits = np.random.default_rng(3), np.iinfo(dtype)
    plaintext = random.integers(0, 256, (300_000, 1), np.uint8)
    plaintext[random.random(len(plaintext)) < 0.9] = 255
    weight = MODELS["sbox_hw"][plaintext ^ 0x2B].astype(np.int64)
    traces = np.hstack([limits.max - weight, limits.min + weight]).astype(dtype)
    job = save_set(tracemill, traces, {"plaintext": plaintext}) + "[stats]\n[cpa]\nbytes = 0\n"
    result, found = run_on(tracemill, job, pocl(), "--threads", 4)
    assert abs(result["results"]["cpa"]["bytes"][0]["r"]) > 1 - 1e-9
    assert not differing(found, run_on(tracemill, job)[1])


@pytest.mark.parametrize("shim", [{}, POOR_GPU], ids=["fp64", "no fp64"])
def test_floats_far_from_one_and_columns_that_are_not_finite(tracemill, shim):
    traces, fields = leaky_set(count=600, samples=48)
    traces[:, :12] *= 1e-120
    traces[:, 12:24] *= 1e120
    traces[:, 24:36] += 1e9
    traces[0, 40], traces[99, 41], traces[599, 43], traces[:, 44] = np.nan, np.nan, -np.inf, 0.1
    job = save_set(tracemill, traces, fields) + "[stats]\n[cpa]\n"
    result, found = run_on(tracemill, job, pocl(**shim))
    known_result, known = run_on(tracemill, job)
    assert result["input"]["samples_used"] == 45
    assert result["warnings"] == known_result["warnings"]
    for name, values in known.items():
        atol = 1e-12 if name.startswith("cpa") else 0
        np.testing.assert_allclose(found[name], values, rtol=1e-9, atol=atol, err_msg=name)


def test_a_late_sample_off_the_grid_restarts_on_the_device(tracemill):
    traces, fields = leaky_set(count=5000, samples=40)
    traces = (np.round(traces * 16) / 1024).astype("f4")
    traces[4500, 3] = 0.0123
    result, _ = run_on(tracemill, save_set(tracemill, traces, fields) + ANALYSES, pocl())
    assert result["plan"]["arithmetic"] == "float64"
    assert_textbook(tracemill.arrays("cpa"), traces, fields["plaintext"])


@needs_plain_build
def test_no_index_wraps_past_2_to_the_31_samples(tracemill):
    shape = (66_000, 32_768)
    traces = np.lib.format.open_memmap(tracemill.folder / "sparse.npy", "w+", np.uint8, shape)
    traces[-1] = np.arange(shape[1]) % 251
    traces.flush()
    run_on(tracemill, "[input]\npath = sparse.npy\n[stats]\n", pocl(), sections=())
    np.testing.assert_array_equal(tracemill.arrays("stats")["max"], traces[-1])
    np.testing.assert_allclose(tracemill.arrays("stats")["mean"], traces[-1] / shape[0], rtol=1e-12)


def test_register_distances_full_tables_and_reports(tracemill):
    traces, fields = leaky_set(count=1500, samples=100)
    np.save(tracemill.folder / "m.npy", np.random.default_rng(3).integers(0, 9, (256, 256)))
    job = save_set(tracemill, spread_over(traces, "i2"), fields) + (
        "[cpa]\nmodel = lastround_hd\ncipher = aes256\nreport_every = 700\nenumerate = 0\n"
        "[cpa.own]\nmodel = table\ntable = m.npy\nbytes = 3\n"
    )
    sections = ("cpa", "cpa.own")
    _, on_device = run_on(tracemill, job, pocl(), sections=sections)
    assert "cpa.second_round_report_score" in on_device
    assert not differing(on_device, run_on(tracemill, job, sections=sections)[1])
