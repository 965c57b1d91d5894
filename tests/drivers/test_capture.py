"""The capture loop: texts, reuse, continuation and refusals."""

import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from support.capture import capture, capture_job, read_capture
from support.program import PROGRAM

FIXED_TEXT = np.frombuffer(bytes.fromhex("da39a3ee5e6b4b0d3255bfef95601890"), np.uint8)
BUSY = {"leakage": "masked", "texts": "tvla", "jitter": 2, "share_gap": 16}


def assert_begins_with(longer, shorter):
    assert longer.keys() == shorter.keys()
    for name, values in shorter.items():
        assert np.array_equal(longer[name][: len(values)] if values.ndim else longer[name], values)


def test_random_texts_are_uniform_and_follow_the_seed(tracemill):
    one = capture(tracemill, traces=4096, seed=1, path="one.h5")
    two = capture(tracemill, traces=4096, seed=2, path="two.h5")
    assert "group" not in one
    assert len(np.unique(np.vstack([one["plaintext"], two["plaintext"]]), axis=0)) == 8192
    assert np.bincount(one["plaintext"].ravel()) == pytest.approx(256, abs=80)
    assert np.mean(one["traces"] == two["traces"]) < 0.05


def test_fixed_and_counter_texts(tracemill):
    fixed = capture(tracemill, traces=300, texts="fixed", path="fixed.h5")
    assert (fixed["plaintext"] == FIXED_TEXT).all()
    counted = capture(tracemill, traces=300, texts="counter")["plaintext"]
    assert [int.from_bytes(bytes(text), "big") for text in counted] == list(range(300))


def test_tvla_interleaves_the_groups_at_random(tracemill):
    stored = capture(tracemill, traces=4000, texts="tvla")
    group = stored["group"].ravel()
    assert np.array_equal(group, (stored["plaintext"] != FIXED_TEXT).any(1))
    assert group.mean() == pytest.approx(0.5, abs=0.04)
    assert np.mean(group[1:] != group[:-1]) == pytest.approx(0.5, abs=0.04)


def test_traces_depend_on_neither_total_nor_threads_nor_back_end(tracemill):
    few = ["--threads", 1, "--backend", "scalar"]
    short = capture(tracemill, *few, traces=900, samples=5000, path="short.h5", **BUSY)
    long = capture(tracemill, "--threads", 3, traces=1000, samples=5000, **BUSY)
    assert_begins_with(long, short)


@pytest.mark.parametrize("compression", ["none", "shuffle-deflate"])
def test_a_shorter_store_is_continued(tracemill, compression):
    whole = capture(tracemill, traces=200, path="whole.h5", **BUSY)
    capture(tracemill, traces=100, compression=compression, **BUSY)
    summary = tracemill.run_job(capture_job(traces=200, compression=compression, **BUSY))["capture"]
    assert (summary["traces"], summary["traces_captured"], summary["reused"]) == (200, 100, False)
    assert_begins_with(read_capture(tracemill.folder / "c.h5"), whole)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_capture_is_continued(tracemill, stop):
    settings = {"samples": 1000, **BUSY}
    job = tracemill.write_job(capture_job(traces=500_000, **settings))
    store = tracemill.folder / "c.h5"
    with subprocess.Popen([PROGRAM, "run", job], cwd=tracemill.folder) as process:
        while process.poll() is None and not (store.exists() and store.stat().st_size > 2**20):
            time.sleep(0.002)
        process.send_signal(stop)
    assert process.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)

    traces = tracemill.json("info", store)["traces"] + 100
    continued = capture(tracemill, traces=traces, **settings)
    assert_begins_with(continued, capture(tracemill, traces=traces, path="whole.h5", **settings))


@pytest.mark.parametrize("traces", [100, 40])
def test_a_complete_store_is_reused_untouched(tracemill, traces):
    capture(tracemill, traces=100, noise=0.1)
    store = tracemill.folder / "c.h5"
    before = store.read_bytes(), store.stat().st_mtime_ns
    summary = tracemill.run_job(capture_job(traces=traces, noise=0.1), "--fresh")["capture"]
    assert (summary["reused"], summary["traces_captured"]) == (True, 0)
    assert (summary["traces"], summary["traces_requested"]) == (100, traces)
    assert (store.read_bytes(), store.stat().st_mtime_ns) == before


def test_a_store_with_other_settings_is_refused_untouched(tracemill):
    capture(tracemill, traces=10, **BUSY)
    before = (tracemill.folder / "c.h5").read_bytes()
    changes = {
        "samples": 49,
        "key": "ab" * 16,
        "seed": 2,
        "texts": "random",
        "compression": "deflate",
        "noise": 2.5,
        "jitter": 1,
        "bits": 12,
        "share_gap": 17,
    }
    for name, value in changes.items():
        message = tracemill.refused(capture_job(traces=20, **{**BUSY, name: value}))
        assert f"c.h5: the store was captured with {name} = " in message
        assert f"the job has {value};" in message
    assert "leakage = masked" in tracemill.refused(capture_job(traces=10, texts="tvla"))
    assert (tracemill.folder / "c.h5").read_bytes() == before


def test_any_other_file_is_refused_untouched(tracemill):
    (tracemill.folder / "notes.h5").write_text("not traces")
    (tracemill.folder / "empty.h5").touch()
    with h5py.File(tracemill.folder / "foreign.h5", "w") as file:
        file["traces"] = np.ones((3, 48), np.uint16)
    for name in ("notes.h5", "empty.h5", "foreign.h5"):
        before = (tracemill.folder / name).read_bytes()
        assert "not a tracemill store" in tracemill.refused(capture_job(path=name))
        assert (tracemill.folder / name).read_bytes() == before
    assert "notes.h5 is not a folder" in tracemill.refused(capture_job(path="notes.h5/a/c.h5"))


def test_missing_folders_are_made_by_run_but_not_by_check(tracemill):
    tracemill("check", tracemill.write_job(capture_job(traces=5, path="a/b/c.h5") + "[cpa]\n"))
    assert not (tracemill.folder / "a").exists()
    assert len(capture(tracemill, traces=5, path="a/b/c.h5")["traces"]) == 5


def test_a_capture_larger_than_the_disk_is_refused(tracemill):
    message = tracemill.refused(capture_job(traces=10**9, samples=10**7, path="a/c.h5"))
    assert "the disk has" in message
    assert not (tracemill.folder / "a").exists()


def test_a_memory_budget_is_refused_where_there_is_only_a_capture(tracemill):
    job = "[capture]\ntraces = 1\nsamples = 64\n"
    assert "no effect on a capture" in tracemill.refused(job, "--set", "job.memory=32M")
    tracemill.run_job(job, "--memory", "auto")
    tracemill.run_job(job + "[stats]", "--memory", "1G")
