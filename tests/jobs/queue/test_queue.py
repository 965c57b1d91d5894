"""Submitting, scheduling and steering."""

import configparser
import contextlib
import json
import os
import signal
import sqlite3

import numpy as np
import pytest
from support.capture import KEY
from support.opencl import needs_pocl, pocl
from support.program import ROOT, wait_until
from support.queue import ENDLESS, QUICK, entry, process_of, states, submit, worker


def order_of_runs(tracemill):
    return [run["name"] for run in tracemill.json("history")["runs"]]


def running(tracemill):
    return {name for name, state in states(tracemill).items() if state == "running"}


def test_the_copy_is_run_whatever_becomes_of_the_file(tracemill):
    name = 'it\'s "a"; DROP TABLE jobs; $(x) %s'
    tracemill.write_job(QUICK.format(name="c"))
    done = tracemill("submit", "job.ini", "--set", f"job.name={name}", "--set", "cpa.bytes=:")
    assert done.stdout == "1\n" and "no worker is running" in done.stderr
    tracemill.write_job("spoilt")
    assert tracemill.start("worker", "--drain", cwd="/").wait(120) == 0
    assert name in tracemill("wait", 1).stdout
    result = json.loads((tracemill.folder / "results" / name / "result.json").read_text())
    assert result["results"]["cpa"]["key"] == KEY
    assert KEY in tracemill("log", 1, "--follow").stdout
    assert "1 done" in tracemill("status").stdout


def test_one_bad_job_keeps_all_off_the_queue(tracemill):
    good = tracemill.write_job(QUICK.format(name="c"), "good")
    for text, words in (
        ("[input]\npath = missing.h5\n[cpa]", "missing.h5"),
        ("[job]\nafter = nobody\n" + QUICK, "bad.ini:2: job.after: no earlier job"),
    ):
        assert words in tracemill("submit", good, tracemill.write_job(text, "bad"), status=2).stderr
    assert "The queue is empty" in tracemill("status").stdout
    for command in ("status", "log", "wait", "cancel", "retry"):
        assert "there is no job 7" in tracemill(command, 7, status=2).stderr
    assert "without --slurm" in tracemill("submit", good, "--time", "5", status=2).stderr


def test_a_job_waits_for_the_one_that_makes_its_input(tracemill):
    submit(tracemill, "make", QUICK + "[export]\npath = set.npy\n")
    submit(tracemill, "store", "[input]\npath = make.h5\n[cpa]\n", job="priority = 9")
    files = "[input]\npath = set_waves.npy\nplaintext = make.h5:metadata/plaintext\n[cpa]\n"
    submit(tracemill, "files", files, job="priority = 5")
    assert entry(tracemill, 2)["waiting_for"] == entry(tracemill, 3)["waiting_for"] == [1]
    tracemill("worker", "--drain")
    assert order_of_runs(tracemill) == ["make", "store", "files"]
    tracemill("wait", 1, 2, 3)


def test_priority_after_and_age_decide_the_order(tracemill):
    submit(tracemill, "old", job="priority = -2")
    submit(tracemill, "low", job="priority = -1")
    submit(tracemill, "usual")
    submit(tracemill, "last", job="priority = 50\nafter = low, 3")
    submit(tracemill, "high", job="priority = 1")
    with contextlib.closing(sqlite3.connect(tracemill.home / "queue.db")) as database, database:
        database.execute("UPDATE jobs SET submitted = submitted - 4 * 3600 WHERE name = 'old'")
    assert tracemill.json("worker", "--drain")["jobs_done"] == 5
    assert order_of_runs(tracemill) == ["old", "high", "usual", "low", "last"]


def test_an_unmet_expectation_is_done_and_never_retried(tracemill):
    submit(tracemill, "gate", QUICK + "expect = no-key\n", job="retries = 3")
    submit(tracemill, "next", job="after = gate")
    tracemill("worker", "--drain")
    job = tracemill.json("wait", 1, 2, status=3)["jobs"][0]
    assert (job["state"], job["expect_met"], job["attempts"]) == ("done", False, 1)
    assert "nothing to retry" in tracemill("retry", 1, status=2).stderr


def test_a_vanished_input_fails_its_job_and_skips_those_after_it_until_retried(tracemill):
    np.save(tracemill.folder / "t.npy", np.ones((5, 5)))
    submit(tracemill, "reads", "[input]\npath = t.npy\n[stats]\n", job="retries = 1")
    submit(tracemill, "second", job="after = reads")
    submit(tracemill, "third", job="after = second")
    submit(tracemill, "other")
    (tracemill.folder / "t.npy").rename(tracemill.folder / "away")
    tracemill("worker", "--drain")
    assert list(states(tracemill).values()) == ["failed", "skipped", "skipped", "done"]
    job = tracemill.json("wait", 1, status=1)["jobs"][0]
    assert job["attempts"] == 2 and "t.npy" in job["error"]
    assert "retry that one" in tracemill("retry", 2, status=2).stderr
    (tracemill.folder / "away").rename(tracemill.folder / "t.npy")
    tracemill("retry", 1)
    tracemill("worker", "--drain")
    tracemill("wait", 1, 2, 3)


def test_cancel_crash_and_a_stopped_or_dead_worker(tracemill):
    submit(tracemill, "endless", ENDLESS)
    submit(tracemill, "unwanted")
    assert tracemill.json("cancel", 2)["jobs"][0]["state"] == "cancelled"
    with worker(tracemill) as first:
        pid = process_of(tracemill, 1)
        wait_until(lambda: (entry(tracemill, 1)["progress"] or {}).get("seconds_left"))
        assert " left" in tracemill("status").stdout
    assert (first.returncode, entry(tracemill, 1)["state"]) == (143, "queued")

    with worker(tracemill) as second:
        pid = process_of(tracemill, 1, pid)
        second.kill()
    with worker(tracemill):
        pid = process_of(tracemill, 1, pid)
        tracemill("cancel", 1)
        assert tracemill.json("wait", 1, status=1)["jobs"][0]["state"] == "cancelled"
        tracemill("retry", 1)
        pid = process_of(tracemill, 1, pid)
        after = submit(tracemill, "after")
        os.kill(pid, signal.SIGKILL)
        assert "killed by signal 9" in tracemill("wait", 1, status=1).stdout
        tracemill("wait", after)
    runs = tracemill.json("history", "--name", "endless")["runs"]
    assert [run["status"] for run in runs] == ["stopped"] * 3 + ["failed"]
    assert [run["resumed"] for run in runs[:3]] == [False, True, True]


def test_jobs_share_the_cores_and_a_large_one_is_not_passed_for_ever(tracemill):
    for name, threads in (("a", 1), ("b", 1), ("large", 3), ("small", 1)):
        submit(tracemill, name, ENDLESS, job=f"threads = {threads}")
    with worker(tracemill, "--threads", 3), worker(tracemill, "--threads", 3):
        process_of(tracemill, 1), process_of(tracemill, 2)
        assert running(tracemill) == {"a", "b"}
        tracemill("cancel", 1)
        tracemill("wait", 1, status=1)
        assert running(tracemill) == {"b"}
        tracemill("cancel", 2)
        process_of(tracemill, 3)
        assert running(tracemill) == {"large"}


def test_jobs_share_the_memory(tracemill):
    for name in "abc":
        submit(tracemill, name, ENDLESS, job="threads = 1")
    with worker(tracemill, "--threads", 8, "--memory", "450M"):
        process_of(tracemill, 1), process_of(tracemill, 2)
        assert running(tracemill) == {"a", "b"}


@needs_pocl
def test_each_gpu_gets_a_job_beside_the_one_on_the_cpu(tracemill, monkeypatch):
    for name, value in pocl(2, home=tracemill.home, gpu=1).items():
        monkeypatch.setenv(name, value)
    submit(tracemill, "cpu", ENDLESS)
    submit(tracemill, "cpu-later", ENDLESS)
    for name in ("gpu", "gpu-too", "gpu-later"):
        submit(tracemill, name, ENDLESS, job="backend = opencl")
    with worker(tracemill):
        for identity in (1, 3, 4):
            wait_until(
                lambda i=identity: (entry(tracemill, i)["progress"] or {}).get("unit") == "keys"
            )
        assert running(tracemill) == {"cpu", "gpu", "gpu-too"}
    runs = tracemill.json("history", "--backend", "opencl")["runs"]
    assert sorted(run["job"]["job"]["device"] for run in runs) == ["0", "1"]


def test_a_detached_worker_outlives_its_terminal(tracemill):
    pid = tracemill.json("worker", "--detach", env={"TRACEMILL_HOME": "home"})["pid"]
    try:
        assert wait_until(lambda: os.getsid(pid) == pid)
        tracemill.write_job(QUICK)
        assert tracemill("submit", "job.ini", env={"TRACEMILL_HOME": "home"}).stderr == ""
        tracemill("wait", 1, env={"TRACEMILL_HOME": "home"})
    finally:
        os.kill(pid, signal.SIGTERM)
    log = tracemill.folder / "home/worker.log"
    wait_until(lambda: "the worker was stopped" in log.read_text())


def test_a_sweep_is_a_job_for_each_value_and_one_table(tracemill):
    sweep = "[sweep]\nkey = cpa.model\nvalues = sbox_hw, lastround_hw\n"
    assert tracemill("submit", tracemill.write_job(QUICK + sweep, "models")).stdout == "1\n2\n"
    assert entry(tracemill, submit(tracemill, "end", job="after = models"))["waiting_for"] == [1, 2]
    tracemill("worker", "--drain")
    (table,) = tracemill.json("wait", 1, 2)["sweeps"]
    assert table == json.loads((tracemill.folder / "results/models/sweep.json").read_text())
    assert [row["results"]["cpa"]["verdict"] for row in table["rows"]] == ["verified", "no-key"]


@pytest.mark.parametrize(("damage", "status"), [("newer", 2), ("garbage", 1)])
def test_a_queue_that_cannot_be_read_is_left_alone(tracemill, damage, status):
    submit(tracemill, "job")
    path = tracemill.home / "queue.db"
    data = path.read_bytes()
    data = data[:63] + b"\x09" + data[64:] if damage == "newer" else b"x" * 200 + data[200:]
    path.write_bytes(data)
    assert "queue.db" in tracemill("submit", "job.ini", status=status).stderr
    assert path.read_bytes() == data


def test_the_systemd_unit_starts_a_worker():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "configs/tracemill-worker.service")
    assert unit["Service"]["ExecStart"].endswith("tracemill worker")
    assert unit["Service"]["KillMode"] == "mixed"


def test_a_job_that_only_exports_is_queued_like_any_other(tracemill):
    submit(tracemill, "first")
    submit(tracemill, "copy", "[input]\npath = first.h5\n[export]\npath = copy.npz\n")
    submit(tracemill, "last", "[input]\npath = copy.npz\n[stats]\n")
    tracemill("worker", "--drain")
    assert set(states(tracemill).values()) == {"done"}


def test_a_copy_that_no_longer_loads_fails_only_its_own_job(tracemill):
    submit(tracemill, "old")
    with contextlib.closing(sqlite3.connect(tracemill.home / "queue.db")) as database, database:
        database.execute("UPDATE texts SET ini = ini || 'bygone = 1'")
    submit(tracemill, "new")
    tracemill("worker", "--drain", status=None)
    assert states(tracemill) == {"old": "failed", "new": "done"}


def test_a_job_waits_for_the_files_of_an_npy_set(tracemill):
    first = submit(tracemill, "first", QUICK + "[export]\npath = set.npy\n")
    reader = "[input]\npath = set_waves.npy\nplaintext = set_textins.npy\n[cpa]\n"
    assert entry(tracemill, submit(tracemill, "reader", reader))["waiting_for"] == [first]
    tracemill("worker", "--drain")
    assert set(states(tracemill).values()) == {"done"}


def test_a_sweep_that_fails_does_not_show_the_last_ones_numbers(tracemill):
    np.save(tracemill.folder / "t.npy", np.eye(9))
    sweep = "[input]\npath = t.npy\n[stats]\n[sweep]\nkey = input.samples\nvalues = 0:5, 0:9\n"
    tracemill("run", tracemill.write_job(sweep))
    tracemill("submit", "job.ini")
    (tracemill.folder / "t.npy").unlink()
    tracemill("worker", "--drain", status=None)
    table = json.loads((tracemill.folder / "results/job/sweep.json").read_text())
    assert [(row["status"], row["results"]) for row in table["rows"]] == [("failed", {})] * 2
    assert tracemill.json("status", 1)["sweeps"] == [table]
