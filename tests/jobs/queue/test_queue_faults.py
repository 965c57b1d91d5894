"""Whatever happens overnight, no job is lost, none is finished twice, and no number changes."""

import collections
import json
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.capture import capture_job
from support.interruptions import differences, injected, needs_strace, succeeds
from support.opencl import needs_plain_build
from support.program import PROGRAM, ROOT
from support.queue import children_of, kill, states, submit

ANALYSES = "[stats]\n[cpa]\nbytes = 0:4\nreport_every = 500\n"


def count_finished(tracemill):
    runs = tracemill.json("history", "--all", "--status", "done")["runs"]
    return collections.Counter(run["name"] for run in runs)


def assert_finished_once(tracemill, names):
    assert states(tracemill) == dict.fromkeys(names, "done")
    finished = count_finished(tracemill)
    for name in names:
        folder = tracemill.folder / "results" / name
        assert not differences(folder, tracemill.folder / "results/whole")
        results = [json.loads(path.read_text()) for path in folder.rglob("result.json")]
        assert [result["status"] for result in results].count("done") == finished[name] == 1


@needs_plain_build
def test_two_hundred_kills_of_workers_and_jobs(tracemill):
    tracemill.run_job(capture_job(traces=3000, samples=200) + ANALYSES, name="whole")
    chance = random.Random(6)
    names, kills = [], collections.Counter()

    def add_job():
        name = f"job{len(names)}"
        own = capture_job(path=f"{name}.h5", traces=3000, samples=200)
        source = own if len(names) % 3 == 0 else "[input]\npath = c.h5\n"
        submit(
            tracemill,
            name,
            source + ANALYSES,
            job="retries = 999\ncheckpoint_seconds = 0\nthreads = 1",
        )
        names.append(name)

    workers = [tracemill.start("worker", "--threads", 3) for _ in range(2)]
    try:
        while kills.total() < 200:
            counts = tracemill.json("status")["counts"]
            if counts["queued"] + counts["running"] < 4:
                add_job()
            time.sleep(chance.uniform(0, 0.04))
            index = chance.randrange(len(workers))
            jobs = children_of(workers[index].pid)
            if jobs and chance.random() < 0.7:
                kills["job"] += kill(chance.choice(jobs))
            if chance.random() < 0.25:
                workers[index].kill()
                workers[index].wait()
                workers[index] = tracemill.start("worker", "--threads", 3)
                kills["worker"] += 1
    finally:
        for process in workers:
            process.kill()
            process.wait()
    tracemill("worker", "--drain")
    assert min(kills["job"], kills["worker"]) > 20
    assert_finished_once(tracemill, names)


def test_simultaneous_submitters_and_workers(tracemill):
    text = "[input]\npath = c.h5\n" + ANALYSES
    elsewhere = {"TRACEMILL_HOME": "other"}  # so that the submitters race to create the queue
    tracemill.run_job(capture_job(traces=600) + ANALYSES, name="whole", env=elsewhere)
    names = [f"job{number}" for number in range(24)]
    with ThreadPoolExecutor(12) as pool:
        ids = list(pool.map(lambda name: submit(tracemill, name, text, job="threads = 1"), names))
        drained = list(
            pool.map(lambda _: tracemill.json("worker", "--drain", "--threads", 6), range(4))
        )
    assert sorted(ids) == list(range(1, 25))
    assert sum(worker["jobs_done"] for worker in drained) == 24
    assert_finished_once(tracemill, names)


def fill_and_free_the_disk(tracemill):
    """Runs inside a mount namespace, where the folder is a small disk that holds the home too."""
    tracemill.run_job(capture_job(traces=3000, samples=200, min_free=0) + ANALYSES, name="whole")
    names = []
    for room in (0, 8, 16, 40, 100, 400, 1500):
        names.append(f"job{room}")
        submit(
            tracemill, names[-1], "[input]\npath = c.h5\n" + ANALYSES, job="checkpoint_seconds = 0"
        )
        late = tracemill.write_job("[input]\npath = c.h5\n[stats]\n", "late")
        disk = os.statvfs(tracemill.folder)
        ballast = tracemill.folder / "ballast"
        ballast.write_bytes(bytes(disk.f_bavail * disk.f_frsize - room * 1024))
        process = tracemill.start("worker", "--drain")
        time.sleep(0.3)
        if room == 0:
            big = ("--set", "input.where=" + " and ".join(["key[0] < 256"] * 60))
            refused = tracemill("submit", *[late] * 50, *big, status=1)
            assert "make room" in refused.stderr
        ballast.unlink()
        assert process.wait(120) == 0
        job = tracemill.json("status", len(names))["jobs"][0]
        if job["state"] == "failed":
            assert "make room" in job["error"] or "disk is full" in job["error"]
            tracemill("retry", job["id"])
            tracemill("worker", "--drain")
    assert states(tracemill) == dict.fromkeys(names, "done")
    assert max(count_finished(tracemill).values()) == 1
    for name in names:
        assert not differences(
            tracemill.folder / "results" / name, tracemill.folder / "results/whole"
        )


def test_a_full_disk(tmp_path):
    private = "unshare --mount" + ("" if os.geteuid() == 0 else " --map-root-user")
    if not succeeds(f"{private} mount -t tmpfs none /tmp"):
        pytest.skip("needs a mount namespace, for a small disk")
    code = (
        "import pathlib, test_queue_faults as t; from support.program import Program; "
        "t.fill_and_free_the_disk(Program(pathlib.Path.cwd()))"
    )
    script = 'mount -t tmpfs -o size=24m none "$0" && cd "$0" && exec "$1" -B -c "$2"'
    env = {
        **os.environ,
        "PYTHONPATH": f"{ROOT / 'tests'}:{os.path.dirname(__file__)}",
        "TRACEMILL_HOME": str(tmp_path / "home"),
        "TRACEMILL_BUILD": str(PROGRAM.parent),
    }
    command = [*private.split(), "sh", "-c", script, tmp_path, sys.executable, code]
    done = subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=280, check=False
    )
    assert done.returncode == 0, done.stderr


@needs_strace
@pytest.mark.parametrize("point", range(1, 7))
def test_a_capture_killed_before_its_first_trace_goes_on(tracemill, point):
    job = tracemill.write_job(capture_job(traces=100))
    tracemill("run", job, status=-9, **injected("fsync,fdatasync", f"signal=KILL:when={point}"))
    assert tracemill.json("run", job)["status"] == "done"
