"""No kill and no full disk, at any point, loses a committed trace."""

import json

import h5py
import numpy as np
import pytest
from support.stores import FAULTS, assert_plain_store, drive

# Creation, a journal commit, a band, a close, and a continuation that overwrites the last band.
# The record changes with the band, and again without one.
LIFE = "! 9 c 250 n c 9 n c x 250 x"
NOTED = {0: None, 9: None, 259: 259, 268: 268, 518: 268}


def noted(path):
    with h5py.File(path) as store:
        records = json.loads(store["tracemill"].attrs["provenance"]).get("captures")
    return records[0].get("noted") if records else None


@pytest.mark.parametrize(
    ("fault", "compression"),
    [("torn", "none"), ("kill", "deflate"), ("full", "shuffle")],
)
def test_every_point_of_failure(tmp_path, fault, compression):
    """The driver reads, continues and repairs each store; h5py then reads what is left."""
    lines = drive(tmp_path, "sweep", LIFE, fault, compression=compression)
    counts = [int(line.split()[1]) for line in lines]
    assert counts == sorted(counts)
    assert set(NOTED) <= set(counts)
    for line, count in zip(lines, counts, strict=True):
        assert_plain_store(tmp_path / line.split()[0], count)
        assert noted(tmp_path / line.split()[0]) == NOTED[count]
    assert not list(tmp_path.glob("*journal*"))


def test_a_reader_follows_a_live_writer(tmp_path):
    lines = drive(tmp_path, "watch", "100 c 100 c 70 c 30 x " * 60)
    assert int(lines[-1]) == 18000
    assert_plain_store(tmp_path / "s.h5", 18000)


PRELOAD = {"LD_PRELOAD": str(FAULTS), "ASAN_OPTIONS": "verify_asan_link_order=0"}
JOB = """
    [capture]
    driver = sim
    path = {}.h5
    traces = 700
    samples = 600
    seed = 5
    """


@pytest.mark.parametrize(("fault", "status"), [("torn", -9), ("full", 1)])
def test_a_broken_capture_is_repaired_and_continued(tracemill, tmp_path, fault, status):
    tracemill.run_job(JOB.format("whole"), name="whole")
    job = tracemill.write_job(JOB.format("broken"))
    tracemill("run", job, "--set", "capture.traces=300")

    # By this call the capture has started and is far from finished.
    broken = tracemill("run", job, env={**PRELOAD, "TRACEMILL_FAULT": f"{fault} 45"}, status=status)
    assert fault != "full" or "No space left" in broken.stderr
    report = tracemill.json("verify", "broken.h5")
    assert report["ok"] and report["needs_repair"] and report["traces"] >= 300

    tracemill("verify", "broken.h5", "--repair")
    with h5py.File(tmp_path / "broken.h5") as store:
        assert len(store["traces"]) == report["traces"]
    tracemill("run", job)
    with h5py.File(tmp_path / "broken.h5") as store, h5py.File(tmp_path / "whole.h5") as whole:
        for name in ["traces", "metadata/plaintext", "metadata/ciphertext", "metadata/key"]:
            assert np.array_equal(store[name], whole[name])


def test_a_slow_capture_commits_as_it_goes(tracemill):
    """The kill comes within the first few bands, which are not committed for being full."""
    job = tracemill.write_job(JOB.format("slow"))
    slow = {**PRELOAD, "TRACEMILL_RACING_CLOCK": "1", "TRACEMILL_FAULT": "kill 150"}
    tracemill("run", job, "--set", "capture.traces=100000", env=slow, status=-9)
    report = tracemill.json("verify", "slow.h5")
    assert report["ok"] and 0 < report["traces"] < 100000
