"""Floats that become integers in the store, and come back bit for bit."""

import h5py
import numpy as np
import pytest
from support.exports import adc_floats, assert_same_bits, read_npz, read_store
from support.stores import DAMAGED, damage_chunk


def stored_type(tracemill, traces, *arguments):
    """Checks the way into a store and out again."""
    folder = tracemill.folder
    np.save(folder / "in.npy", traces)
    result = tracemill.json("convert", "in.npy", "s.h5", *arguments)
    assert_same_bits(read_store(folder / "s.h5")[0], traces)
    tracemill("convert", "s.h5", "out.npz", "--compression=none")
    assert_same_bits(read_npz(folder / "out.npz")[0], traces)
    with h5py.File(folder / "s.h5") as store:
        assert store["traces"].dtype == result["dtype"]
    return result["dtype"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("compression", ["none", "shuffle-deflate"])
def test_negative_zeros_come_back(tracemill, tmp_path, dtype, compression):
    traces = adc_floats(9000, 77, dtype)
    traces[4200, 76] = traces[8999, 0] = traces[5000, 8:24] = -0.0
    assert stored_type(tracemill, traces, "--compression", compression) == "int16"
    for name in ["part.h5", "part.npz"]:
        source = "s.h5" if name == "part.h5" else "part.h5"
        tracemill("convert", source, name, "--traces=3:", "--samples=5:")
    assert_same_bits(read_npz(tmp_path / "part.npz")[0], traces[6:, 10:])


def test_damage_to_the_negative_zeros_is_found(tracemill, tmp_path):
    traces = adc_floats(50, 20)
    traces[7, 7] = -0.0
    stored_type(tracemill, traces)
    damage_chunk(tmp_path / "s.h5", "tracemill/negative_zeros", (0, 0))
    assert "negative_zeros" in tracemill("convert", "s.h5", "x.npz", status=2).stderr
    assert "negative_zeros" in tracemill("verify", "s.h5", status=DAMAGED).stdout


@pytest.mark.parametrize(
    ("stray", "dtype"),
    [
        (0.1, "float32"),
        (np.nan, "float32"),
        (-np.inf, "float32"),
        (1e-42, "float32"),
        (1000.0, "float32"),
        (2.0**-12, "int16"),
        (40.0, "int16"),
    ],
)
def test_a_late_stray_value_loses_nothing(tracemill, stray, dtype):
    traces = adc_floats(9000, 70)
    traces[1, 1] = -0.0
    traces[-1, -1] = stray
    assert stored_type(tracemill, traces) == dtype


def test_a_start_that_shows_no_grid(tracemill):
    traces = adc_floats(2000, 100)
    traces[:1500] = 0
    assert stored_type(tracemill, traces) == "int16"


@pytest.mark.parametrize(("low", "high"), [(0, 65535), (-32768, 32767), (10**6, 10**6 + 900)])
def test_sixteen_bits_anywhere(tracemill, low, high):
    traces = np.random.default_rng(3).integers(low, high, (300, 200)).astype("float32")
    traces[0, :2] = low, high
    assert stored_type(tracemill, traces) == "int16"


@pytest.mark.parametrize(
    ("scale", "offset"), [(1 / 1023, -0.5), (0.00037, 1.65), (0.2 / 32512, 0), (-0.003, 0.001)]
)
def test_a_step_that_is_no_power_of_two(tracemill, scale, offset):
    codes = np.random.default_rng(4).normal(100, 80, (3000, 100)).round()
    codes[-1, -2:] = -2000, 2047
    assert stored_type(tracemill, (codes * scale + offset).astype("float32")) == "int16"


@pytest.mark.parametrize("code", [100, 3000])
def test_one_value_off_such_a_grid_by_a_few_bits(tracemill, code):
    codes = np.random.default_rng(4).normal(100, 80, (3000, 100)).round()
    codes[-1, -1] = code + 0.1
    assert stored_type(tracemill, (codes * 0.00037 + 1.65).astype("float32")) == "float32"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_other_floats_stay_floats(tracemill, dtype):
    traces = np.random.default_rng(5).normal(size=(100, 90)).astype(dtype)
    assert stored_type(tracemill, traces) == dtype


def test_joined_stores_keep_their_floats(tracemill, tmp_path):
    traces = adc_floats(60, 20, "float64")
    traces[25, 3] = -0.0
    np.save(tmp_path / "in.npy", traces)
    for i in range(3):
        tracemill("convert", "in.npy", f"part{i}.h5", f"--traces={20 * i}:{20 * i + 20}")
    tracemill("convert", "part*.h5", "out.npz")
    assert_same_bits(read_npz(tmp_path / "out.npz")[0], traces)


def test_few_traces_are_not_padded_to_a_tall_band(tracemill, tmp_path):
    stored_type(tracemill, adc_floats(3, 60000))
    assert (tmp_path / "s.h5").stat().st_size < 10**6
