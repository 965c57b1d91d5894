"""Rows that were reserved and never written do not pass for traces unannounced."""

import h5py
import numpy as np
import pytest
from support.trace_files import assert_reads, stats_job

TRACES = np.random.default_rng(1).integers(1, 100, (400, 40))
FILLS = [("f4", 0), ("f4", -1), (">i2", -1), ("f8", np.nan), ("f2", 0.1)]


def reserve(path, dtype, fill, rows, **options):
    with h5py.File(path, "w") as file:
        traces = file.create_dataset("traces", (rows, 40), dtype, fillvalue=fill, **options)
        traces[:400] = TRACES


@pytest.mark.parametrize(("dtype", "fill"), FILLS)
def test_fill_rows_before_missing_chunks_do_not_count(tracemill, tmp_path, dtype, fill):
    reserve(tmp_path / "t.h5", dtype, fill, 1000, chunks=(64, 16))
    info = tracemill.json("info", "t.h5")
    assert info["traces"] == 400
    assert "400:1000 were reserved" in info["warnings"][0]


@pytest.mark.parametrize("chunks", [None, (150, 16)])
@pytest.mark.parametrize(("dtype", "fill"), FILLS)
def test_other_fill_rows_are_located(tracemill, tmp_path, dtype, fill, chunks):
    reserve(tmp_path / "t.h5", dtype, fill, 450, chunks=chunks)
    info = tracemill.json("info", "t.h5")
    assert info["traces"] == 450
    assert "from row 400 on" in info["warnings"][0]
    assert info["warnings"][0].endswith("set input.traces = 0:400")


def test_the_remedy_works_and_fits_a_part(tracemill, tmp_path):
    reserve(tmp_path / "t.h5", "i2", 0, 450)
    reserve(tmp_path / "u.h5", "i2", 0, 400)
    assert not assert_reads(tracemill, TRACES, "path = t.h5", "traces = 0:400")["warnings"]
    warnings = tracemill.run_job(stats_job("path = u.h5, t.h5"))["warnings"]
    assert "convert --traces 0:400" in warnings[0]


def test_a_set_of_zeros_opens(tracemill, tmp_path):
    np.save(tmp_path / "t.npy", np.zeros((50, 40), np.int16))
    info = tracemill.json("info", "t.npy")
    assert (info["traces"], info["warnings"]) == (50, [])
