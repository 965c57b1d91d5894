"""Stored data keeps opening: what the first release wrote is read, continued and finished."""

import contextlib
import json
import shutil
import sqlite3

import numpy as np
import pytest
from support.capture import read_capture
from support.program import ROOT

FILES = ROOT / "tests/format-1"


@pytest.fixture
def lab(tracemill):
    shutil.copytree(FILES, tracemill.folder, dirs_exist_ok=True)
    shutil.copytree(FILES / "home", tracemill.home, dirs_exist_ok=True)
    return tracemill.folder


def assert_within(old, new):
    """Fields may have been added."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_within(value, new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_within(*pair)
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old)


def assert_as_then(folder):
    then, now = (
        json.loads((path / "result.json").read_text()) for path in (FILES / "done", folder)
    )
    assert then.keys() <= now.keys()
    assert_within(then["results"], now["results"])
    for path in (FILES / "done").glob("*.npz"):
        with np.load(path) as old, np.load(folder / path.name) as new:
            for name in old:
                np.testing.assert_allclose(new[name], old[name], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("store", "compression"), [("store.h5", "shuffle-deflate"), ("killed.h5", "none")]
)
def test_a_store_is_sound_and_is_continued(tracemill, lab, store, compression):
    assert 0 < tracemill.json("info", store)["traces"] <= 300
    settings = (f"capture.path={store}", f"capture.compression={compression}", "capture.traces=310")
    assert tracemill.json("run", "capture.ini", *(f"--set={one}" for one in settings))["resumed"]
    assert tracemill.json("verify", store)["ok"]
    old, new = read_capture(FILES / "store.h5"), read_capture(lab / store)
    for name in ("traces", "plaintext", "ciphertext", "key", "group"):
        np.testing.assert_array_equal(new[name][:300], old[name])


def test_the_checkpoint_is_resumed(tracemill, lab):
    result = tracemill.json("run", "job.ini", "--output", "stopped")
    assert result["resumed"] and not any("checkpoint" in text for text in result["warnings"])
    assert 0 < result["plan"]["values_read"] < 300 * result["input"]["samples_used"]
    assert_as_then(lab / "stopped")


def test_the_queue_is_served_and_the_history_goes_on(tracemill, lab):
    with contextlib.closing(sqlite3.connect(tracemill.home / "queue.db")) as database, database:
        for table, column in (("texts", "ini"), ("jobs", "output")):
            database.execute(
                f"UPDATE {table} SET {column} = replace({column}, '/srv/lab', ?)", [str(lab)]
            )
    assert [job["state"] for job in tracemill.json("status", 1, 2)["jobs"]] == ["done", "queued"]
    tracemill("worker", "--drain")
    assert_as_then(lab / "queued")
    assert [run["status"] for run in tracemill.json("history")["runs"]] == [
        "done",
        "stopped",
        "done",
    ]


def test_the_result_is_drawn_and_kept(tracemill, lab):
    tracemill("report", "done")
    assert "Leakage was found" in (lab / "done/report.html").read_text()
    tracemill("run", "job.ini", "--output", "done")
    (kept,) = (lab / "done/runs").iterdir()
    assert (kept / "result.json").read_bytes() == (FILES / "done/result.json").read_bytes()
    assert_as_then(lab / "done")
