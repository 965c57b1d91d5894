"""Results appear whole, earlier ones are kept, and nothing that a job reads is touched."""

import fcntl
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from support.program import PROGRAM, strict_json

SMALL = "[capture]\ntraces = 200\nsamples = 64\n"
STATS = "[input]\npath = t.npy\n[stats]\n"
RUN = ["job-as-run.ini", "report.html", "result.json", "stats.npz"]


@pytest.fixture
def out(tracemill):
    """The default output folder, with traces for STATS in place."""
    np.save(tracemill.folder / "t.npy", np.arange(600, dtype=np.int16).reshape(6, 100))
    return tracemill.folder / "results/job"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def earlier_runs(folder):
    return [contents(run) for run in sorted((folder / "runs").iterdir())]


def result_in(folder):
    return strict_json((folder / "result.json").read_text())


def test_the_result_describes_the_run(tracemill):
    printed = tracemill.json("run", tracemill.write_job(SMALL + "[stats]\n[cpa.a]"), "--fresh")
    out = tracemill.folder / "results/job"
    assert printed == result_in(out)
    assert names(out) == sorted([*printed["files"], "result.json"]) == ["cpa.a.npz", *RUN]
    assert (printed["schema"], printed["status"], printed["resumed"]) == (1, "done", False)
    assert printed["version"] == tracemill.json("--version")["version"]
    assert printed["seconds"] > 0
    assert printed["capture"]["traces_captured"] == printed["input"]["traces_used"] == 200
    assert list(printed["results"]) == ["stats", "cpa.a"]
    assert tracemill.json("run", "job.ini", "--fresh")["capture"]["reused"]


def test_the_job_as_run_runs_again_from_anywhere(tracemill, out):
    np.save(tracemill.folder / "g #1.npy", np.arange(6) % 2)
    first = tracemill.run_job(STATS + "where = group == 1", "--set", "input.group=g #1.npy")
    assert first["results"]["stats"]["traces_used"] == 3
    again = tracemill.json("run", out / "job-as-run.ini")
    assert (again["job"], again["results"]) == (first["job"], first["results"])


def test_earlier_results_move_to_runs(tracemill, out):
    kept = []
    for label in "abc":
        tracemill.run_job(STATS.replace("stats", f"stats.{label}"))
        kept.append(contents(out))
        assert sorted(kept[-1]) == [*RUN[:3], f"stats.{label}.npz"]
    assert earlier_runs(out) == kept[:2]


def test_a_refused_job_moves_nothing(tracemill, out):
    tracemill.run_job(STATS)
    before = contents(out)
    tracemill.refused(STATS, "--set", "input.samples=0:101")
    assert contents(out) == before
    assert names(out) == RUN


def test_the_jobs_own_folder_can_be_the_output(tracemill):
    here = tracemill.folder
    (here / "notes.txt").write_text("mine")
    (here / "stats.npz").write_text("also mine")
    job = tracemill.write_job("[job]\noutput = .\n" + SMALL + "[stats]")
    tracemill("run", job)
    tracemill("run", job)
    assert names(here) == sorted([*RUN, "capture.h5", "job.ini", "notes.txt", "runs"])
    assert sorted(earlier_runs(here), key=len)[0] == {"stats.npz": b"also mine"}


@pytest.mark.parametrize("key", ["path", "group"])
def test_an_input_with_a_results_name_is_refused(tracemill, out, key):
    out.mkdir(parents=True)
    shutil.copy(tracemill.folder / "t.npy", out / "stats.npz")
    (tracemill.folder / "link").symlink_to(out / "stats.npz")
    assert f"input.{key}" in tracemill.refused(STATS, "--set", f"input.{key}=link")
    assert contents(out) == {"stats.npz": (tracemill.folder / "t.npy").read_bytes()}
    assert names(out) == ["stats.npz"]


def test_an_input_stays_even_if_an_old_result_lists_it(tracemill, out):
    tracemill.run_job(STATS)
    shutil.copy(tracemill.folder / "t.npy", out / "in.npy")
    (out / "result.json").write_text('{"files": ["in.npy", "../../t.npy", 7], "started": "../x"}')
    tracemill.run_job(STATS, "--set", f"input.path={out}/in.npy")
    assert (out / "in.npy").read_bytes() == (tracemill.folder / "t.npy").read_bytes()
    assert [sorted(run) for run in earlier_runs(out)] == [RUN]


@pytest.mark.parametrize("path", ["results/job", "results/job/runs", "results/job/result.json"])
def test_a_capture_cannot_take_the_place_of_results(tracemill, path):
    assert "capture.path" in tracemill.refused(SMALL + f"path = {path}")
    assert names(tracemill.folder) == ["job.ini"]


@pytest.mark.parametrize("entry", ["staging/x.h5", "leaving/a/x.h5", "staging", "lock"])
def test_nothing_of_the_job_may_lie_in_the_hidden_entries(tracemill, out, entry):
    path = out / f".tracemill-{entry}"
    assert "outside it for capture.path" in tracemill.refused(SMALL + f"path = {path}")
    assert not out.exists()
    path.parent.mkdir(parents=True)
    shutil.copy(tracemill.folder / "t.npy", path)
    assert "outside it for input.path" in tracemill.refused(STATS, "--set", f"input.path={path}")
    assert path.exists()


@pytest.mark.parametrize("output", ["t.npy", "t.npy/below"])
def test_an_output_that_is_a_file_is_refused(tracemill, out, output):
    assert "t.npy is not a folder" in tracemill.refused(STATS, "--output", output)


def test_a_folder_in_use_is_refused(tracemill, out):
    tracemill.run_job(STATS)
    with (out / ".tracemill-lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "another job is using" in tracemill.refused(STATS)
        assert names(out) == [".tracemill-lock", *RUN]
    tracemill.run_job(STATS)
    assert names(out) == sorted([*RUN, "runs"])


NAN_JOB = "[input]\npath = nan.npy\nnonfinite = error\n[stats]\n"


@pytest.fixture
def nan_traces(tracemill):
    traces = np.ones((5000, 9))
    traces[4321, 5] = np.nan
    np.save(tracemill.folder / "nan.npy", traces)


def test_input_found_bad_in_the_pass_leaves_the_folder_as_it_was(tracemill, out, nan_traces):
    assert "nan.npy" in tracemill.refused(NAN_JOB)
    assert not out.parent.exists()
    tracemill.run_job(SMALL + "[stats]")
    good = contents(out)
    refusal = tracemill.json("run", tracemill.write_job(SMALL + NAN_JOB), status=2)
    assert (refusal["status"], refusal["results"]) == ("refused", {})
    assert (names(out), contents(out)) == (RUN, good)


def test_a_run_that_fails_after_capturing_is_recorded(tracemill, out, nan_traces):
    tracemill.run_job(STATS)
    good = contents(out)
    failed = tracemill.json("run", tracemill.write_job(SMALL + NAN_JOB), status=2)
    assert failed == result_in(out)
    assert (failed["status"], failed["results"]) == ("failed", {})
    assert "nan.npy" in failed["error"]
    assert names(out) == [*RUN[:3], "runs"]
    assert earlier_runs(out) == [good]


@pytest.mark.parametrize(("limit", "left"), [(3000, [RUN[0], RUN[2]]), (100, [])])
def test_a_full_disk_leaves_no_partial_result(tracemill, out, limit, left):
    done = subprocess.run(
        [PROGRAM, "run", tracemill.write_job(STATS)],
        cwd=tracemill.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        check=False,
    )
    assert done.returncode == 1
    assert "make room" in done.stderr
    assert names(out) == left
    assert not left or result_in(out)["status"] == "failed"


def test_a_kill_at_any_rename_loses_nothing(tracemill, out):
    if subprocess.run("strace true", shell=True, capture_output=True, check=False).returncode:
        pytest.skip("strace, which places the kills, is missing or may not trace here")
    tracemill.run_job(STATS.replace("stats", "stats.old"))
    old = contents(out)
    shutil.copytree(out, tracemill.folder / "saved")
    tracemill.write_job(STATS)
    for point in range(1, 30):
        shutil.rmtree(out)
        shutil.copytree(tracemill.folder / "saved", out)
        kill = f"inject=renameat2:signal=KILL:when={point}"
        status = subprocess.run(
            ["strace", "-e", "trace=renameat2", "-e", kill, PROGRAM, "run", "job.ini"],
            cwd=tracemill.folder,
            capture_output=True,
            check=False,
        ).returncode
        if status != -signal.SIGKILL:
            break
        if (out / "result.json").exists():
            assert point == 1  # the kill came before the run had changed anything
            assert all((out / name).exists() for name in result_in(out)["files"])

        tracemill("run", "job.ini")
        assert names(out) == sorted([*RUN, "runs"])
        runs = earlier_runs(out)
        runs.remove(old)
        assert [sorted(run) for run in runs] in ([], [RUN])
    assert 8 < point < 29


def test_every_job_is_checked_before_the_first_runs(tracemill):
    first = tracemill.write_job(SMALL, "first")
    second = tracemill.write_job("[input]\npath = ./capture.h5\nsamples = 0:65\n[stats]", "second")
    assert "second.ini:3: " in tracemill("run", first, second, status=2).stderr
    assert names(tracemill.folder) == [first, second]

    tracemill.write_job(SMALL + "noise = 3", "second")
    refusal = tracemill.json("run", first, second, status=2)
    assert refusal["error"].startswith("second.ini:4: capture.noise: first.ini captures into")
    assert names(tracemill.folder) == [first, second]

    tracemill.write_job("[input]\npath = capture.h5\nsamples = 0:64\n[stats]", "second")
    both = tracemill.json("run", first, second)
    assert [job["status"] for job in [both, *both["jobs"]]] == ["done"] * 3
    assert both["jobs"][1]["input"]["traces_used"] == 200


def test_a_job_is_checked_against_a_capture_as_it_will_be(tracemill):
    tracemill.run_job(SMALL)
    result = tracemill.run_job(
        SMALL.replace("200", "300")
        + "[input]\ntraces = 250:300\nfield.c = metadata/ciphertext\n[stats]\nwhere = c[15] >= 0"
    )
    assert (result["capture"]["traces_captured"], result["input"]["traces_used"]) == (100, 50)
    assert "holds 300 traces" in tracemill.run_job(SMALL + "[stats]")["warnings"][0]


def test_a_field_may_come_from_an_earlier_capture(tracemill):
    np.save(tracemill.folder / "t.npy", np.ones((200, 9), np.int8))
    job = tracemill.write_job(STATS.replace("[stats]", "key = capture.h5:metadata/key\n[stats]"))
    second = tracemill.json("run", tracemill.write_job(SMALL, "first"), job)["jobs"][1]
    assert second["job"]["input"]["key"] == f"{tracemill.folder}/capture.h5:metadata/key"


def test_the_first_failure_ends_the_command(tracemill):
    np.save(tracemill.folder / "t.npy", np.full((4, 9), np.inf))
    bad = tracemill.write_job(STATS.replace("[stats]", "nonfinite = error\n[stats]"))
    done = tracemill("run", bad, tracemill.write_job(SMALL, "later"), "--json", status=2)
    assert [job["status"] for job in strict_json(done.stdout)["jobs"]] == ["refused"]
    assert "1 later job was not run" in done.stderr
    assert not (tracemill.folder / "capture.h5").exists()
