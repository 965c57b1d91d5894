"""`convert` and [export]: their settings, and the files that they may and may not touch."""

import fcntl
import os
import resource
import signal
import subprocess

import numpy as np
import pytest
from support.capture import capture, capture_job
from support.exports import adc_floats, assert_same_bits, read_back, some_fields, write_source
from support.program import PROGRAM
from support.stores import drive

TRACES = adc_floats(200, 50)
FIELDS = some_fields(200)
INPUT = "[input]\npath = in.h5\n"


@pytest.fixture(autouse=True)
def source(tmp_path):
    write_source(tmp_path / "in.h5", TRACES, FIELDS)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("out.mat", "use one of .h5"),
        ("out.csv --compression deflate", "no such compression"),
        ("out.npz --compression shuffle-deflate", "none or deflate"),
        ("out.h5 --raw", "no effect"),
        ("out.npz --raw", "stored as float32"),
        ("out.npz --set input.nonfinite=clamp", "no effect"),
        ("out.npz --set export.path=x.npz", "no effect"),
        ("out.npz --set export.b.raw=no", "no effect"),
        ("out.npz --traces 0:201", "within 0:200"),
        ("out.npz --samples 10: --set export.samples=5:20", "within 10:50"),
        ("out.npz --set export.where=group==2", "no trace"),
        ("in.h5 --force", "the input"),
        ("in.h5/x.npz", "Not a directory"),
    ],
)
def test_refusals_leave_nothing(tracemill, tmp_path, arguments, cause):
    before = contents(tmp_path)
    assert cause in tracemill("convert", "in.h5", *arguments.split(), status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("name", "taken"), [("o.h5", "o.h5"), ("o.npy", "o_keys.npy")])
def test_only_force_overwrites(tracemill, tmp_path, name, taken):
    (tmp_path / taken).write_text("precious")
    before = contents(tmp_path)
    assert "--force" in tracemill("convert", "in.h5", name, status=2).stderr
    assert contents(tmp_path) == before
    tracemill("convert", "in.h5", name, "--force")
    assert_same_bits(read_back(tmp_path / name)[0], TRACES)
    assert not list(tmp_path.glob(".*"))


def test_no_part_of_the_input_is_replaced(tracemill, tmp_path):
    np.save(tmp_path / "set_keys.npy", FIELDS["key"])
    os.link(tmp_path / "in.h5", tmp_path / "hard.h5")
    (tmp_path / "soft.h5").symlink_to("in.h5")
    before = contents(tmp_path)
    for name in ["set.npy", "hard.h5", "soft.h5"]:
        arguments = ["in.h5", name, "--force", "--set", "input.key=set_keys.npy"]
        assert "the input" in tracemill("convert", *arguments, status=2).stderr
    assert contents(tmp_path) == before


def test_a_store_with_a_writer_is_not_replaced(tracemill, tmp_path):
    capture(tracemill, traces=10)
    with open(tmp_path / "c.h5", "r+b") as store:
        fcntl.lockf(store, fcntl.LOCK_EX)
        assert "is writing" in tracemill("convert", "in.h5", "c.h5", "--force", status=2).stderr


def test_an_unfinished_store_is_read_whole_and_replaced_with_its_journal(tracemill, tmp_path):
    drive(tmp_path, "write", "300 c")
    assert (tmp_path / "s.h5.journal").exists()
    assert tracemill.json("convert", "s.h5", "out.npz")["traces_written"] == 300
    tracemill("convert", "in.h5", "s.h5", "--force")
    assert tracemill.json("info", "s.h5")["warnings"] == []


def test_a_converted_store_is_not_continued(tracemill, tmp_path):
    tracemill("convert", "in.h5", "c.h5")
    before = (tmp_path / "c.h5").read_bytes()
    assert "c.h5" in tracemill.refused(capture_job(traces=300, samples=50))
    assert (tmp_path / "c.h5").read_bytes() == before


@pytest.mark.parametrize("name", ["o.h5", "o.npz", "o.npy", "o.trs", "o.csv"])
def test_a_full_disk_leaves_the_old_file(tracemill, tmp_path, name):
    tracemill("convert", "in.h5", name, "--traces=0:2")
    before = contents(tmp_path)

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (15000, 15000))

    command = [PROGRAM, "convert", "in.h5", name, "--force"]
    done = subprocess.run(
        command, cwd=tmp_path, preexec_fn=limit, capture_output=True, text=True, check=False
    )
    assert (done.returncode, "make room" in done.stderr) == (1, True), done.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_leaves_nothing(tmp_path, number):
    np.lib.format.open_memmap(tmp_path / "big.npy", "w+", "int8", (10**6, 10**4))
    before = set(tmp_path.iterdir())
    with subprocess.Popen([PROGRAM, "convert", "big.npy", "o.npz"], cwd=tmp_path) as process:
        while process.poll() is None and bytes_written(process) < 10000:
            pass
        process.send_signal(number)
    assert process.returncode in (-number, 128 + number)
    assert set(tmp_path.iterdir()) == before


def bytes_written(process):
    with open(f"/proc/{process.pid}/io") as counts:
        return int(dict(line.split(":") for line in counts)["wchar"])


def test_exports_beside_an_analysis(tracemill, tmp_path):
    job = (
        INPUT + "traces = 10:\nwhere = group == 1\n[stats]\n[export]\npath = out/all.npz\n"
        "[export.few]\npath = few.h5\ntraces = 50:150\nsamples = 5:9\nwhere = key[0] < 128\n"
    )
    plan = tracemill.json("check", tracemill.write_job(job))
    assert (plan["exports"]["export.few"]["samples"], plan["plan"]["passes"]) == ([5, 9], 3)
    assert not (tmp_path / "out").exists()
    results = tracemill.run_job(job)["results"]
    keep = (FIELDS["group"] == 1) & (np.arange(200) >= 10)
    assert results["export"]["traces_written"] == results["stats"]["traces_used"] == keep.sum()
    assert_same_bits(read_back(tmp_path / "out/all.npz")[0], TRACES[keep])
    keep &= FIELDS["key"][:, 0] < 128
    assert_same_bits(read_back(tmp_path / "few.h5")[0], TRACES[50:150][keep[50:150], 5:9])


@pytest.mark.parametrize("extension", ["npz", "npy"])
def test_running_again_destroys_nothing(tracemill, tmp_path, extension):
    for count in [1, 2, 3]:
        tracemill.run_job(INPUT + f"[export]\npath = o.{extension}\ntraces = 0:{count}\n")
    tracemill.run_job(INPUT + f"[export]\npath = o.{extension}\noverwrite = yes\n")
    for name, count in [("o.earlier-1", 1), ("o.earlier-2", 2), ("o", 200)]:
        assert_same_bits(read_back(tmp_path / f"{name}.{extension}")[0], TRACES[:count])
    assert not list(tmp_path.glob("o.earlier-3*"))


def test_a_capture_is_exported_and_a_later_job_reads_that(tracemill):
    first = tracemill.write_job(capture_job(traces=40) + "[export]\npath = o.h5\n", "first")
    second = tracemill.write_job("[input]\npath = o.h5\n[stats]\n", "second")
    jobs = tracemill.json("run", first, second)["jobs"]
    assert jobs[1]["input"]["traces_used"] == 40


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (INPUT + "[export]\n", "job.ini:3: [export]: it names no file"),
        (INPUT + "[export]\npath = in.h5\noverwrite = true\n", "job.ini:4: export.path"),
        (INPUT + "[export]\npath = a.npy\n[export.b]\npath = a_waves.npy\n", "too"),
        (INPUT + "[export]\npath = a.npz\nraw = maybe\n", "true or false"),
        (INPUT + "nonfinite = clamp\n[export]\npath = a.npz\n", "no effect"),
        (INPUT + "[stats]\n[export]\npath = results/job/stats.npz\n", "needed for the results"),
        (capture_job() + "[export]\npath = c.h5\n", "is the capture"),
        ("[export]\npath = a.npz\n", "no traces to export"),
    ],
)
def test_bad_exports_are_refused_before_any_work(tracemill, tmp_path, job, cause):
    assert cause in tracemill.refused(job)
    assert not (tmp_path / "results").exists()


def test_several_inputs_and_a_forgotten_output(tracemill, tmp_path):
    for name in "abc":
        np.save(tmp_path / f"{name}.npy", TRACES)
    parts = ["a.npy", "b.npy", "c.npy"]
    assert "one more part" in tracemill("convert", *parts, "--force", status=2).stderr
    assert tracemill.json("convert", *parts, "o.npz")["traces_written"] == 600
    for name in ("q1", "q2"):
        np.save(tmp_path / f"{name}.npy", TRACES)
    assert "one more part" in tracemill("convert", "q1.npy", "q2.npy", "--force", status=2).stderr


@pytest.mark.parametrize("name", ["o.trs", "o.npy"])
def test_a_format_that_forgets_the_direction_says_so(tracemill, name):
    done = tracemill("convert", "in.h5", name, "--set", "input.direction=decrypt")
    assert "read it with input.direction = decrypt" in done.stderr


def test_a_field_left_by_an_earlier_set_is_named(tracemill, tmp_path):
    tracemill("convert", "in.h5", "o.npy")
    write_source(tmp_path / "in.h5", TRACES, {"group": FIELDS["group"]})
    (warning,) = tracemill.json("convert", "in.h5", "o.npy", "--force")["warnings"]
    assert "o_masks.npy" in warning
    assert "the input" in tracemill("convert", "o_waves.npy", "o.npy", "--force", status=2).stderr
