"""Preprocessing and the analyses beyond CPA are resumed and sharded without changing a bit."""

import shutil

import pytest
from support.capture import capture_job
from support.interruptions import at_save, differences, needs_strace

JOBS = {
    "first-order": "[align]\nwindow = 100:200\nmax_shift = 9\nreject = 0.3\n[filter]\nreject = 3\n"
    "[stats]\nspectrum = yes\n[snr]\ntarget = sbox_hw\nbytes = 0:3\n"
    "[tvla]\norder = 3\nreport_every = 1500\n",
    "pairs": "[cpa2]\nbytes = 0,5\nwindow_a = 20:50\nwindow_b = 40:90\nreport_every = 1500\n"
    "[cpa]\nbytes = 1\n",
}


@pytest.fixture(params=JOBS)
def job(request, tracemill):
    tracemill.run_job(capture_job(traces=5000, samples=400, texts="tvla", jitter=3), name="capture")
    tracemill.write_job("[job]\nthreads = 2\n[input]\npath = c.h5\n" + JOBS[request.param])
    tracemill("run", "job.ini", "--output", "whole")
    return "job.ini"


def assert_as_whole(tracemill):
    assert not differences(tracemill.folder / "results/job", tracemill.folder / "whole")


@needs_strace
def test_a_kill_at_any_save(tracemill, job):
    often = ("--set", "job.checkpoint_seconds=0")
    resumed = 0
    for point in range(1, 100):
        shutil.rmtree(tracemill.folder / "results/job", ignore_errors=True)
        if tracemill("run", job, *often, status=None, **at_save(point, "KILL")).returncode == 0:
            break
        resumed += tracemill.json("run", job)["resumed"]
        assert_as_whole(tracemill)
    assert resumed > 4


def test_shards(tracemill, job):
    for index in range(3):
        tracemill("run", job, "--shard", f"{index}/3")
    tracemill("merge", job)
    assert_as_whole(tracemill)


@needs_strace
@pytest.mark.parametrize("change", ["filter.lowpass=0.3", "align.max_shift=1", "tvla.order=1"])
@pytest.mark.parametrize("job", ["first-order"], indirect=True)
def test_a_checkpoint_of_other_settings_is_not_used(tracemill, job, change):
    tracemill("run", job, "--set", "job.checkpoint_seconds=0", status=143, **at_save(5))
    warnings = tracemill.json("run", job, "--set", change)["warnings"]
    assert any("not used" in warning for warning in warnings)
    tracemill("run", job, "--set", change, "--output", "whole")
    assert_as_whole(tracemill)


def test_kept_sums_of_pairs_serve_no_other_windows(tracemill):
    windows = "".join(f"window_a.{byte} = {byte * 20}:{byte * 20 + 16}\n" for byte in range(16))
    tracemill.run_job(
        capture_job(traces=300, samples=400) + "[job]\nkeep_state = yes\n[cpa2]\n" + windows
    )
    assert tracemill.json("run", "job.ini", "--set", "cpa2.polarity=positive")["resumed"]
    moved = ("--set", "cpa2.window_a.3=330:346")
    assert "other windows" in tracemill.json("run", "job.ini", *moved)["warnings"][0]
    tracemill("run", "job.ini", *moved, "--output", "whole")
    assert_as_whole(tracemill)
