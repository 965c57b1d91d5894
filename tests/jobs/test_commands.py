"""The command line: usage, what is printed, the terminal and signals."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import time

import h5py
import numpy as np
import pytest
from support.program import PROGRAM, strict_json

KEY = "2b7e151628aed2a6abf7158809cf4f3c"
CAPTURE = "[capture]\ntraces = 400\nsamples = 64\nnoise = 0.5\n"
ENDLESS = "[capture]\ntraces = 2e7\nsamples = 16\ncompression = deflate\n[job]\nthreads = 1\n"


def test_help_covers_every_command_and_key(tracemill):
    table = tracemill.json("help")
    overview = tracemill("--help").stdout
    pages = [overview, tracemill("help", "jobs").stdout]
    for command in table["commands"]:
        pages.append(tracemill(command["name"], "--help").stdout)
        assert f"  {command['name']} " in overview
        assert all(flag in pages[-1] for flag in command["flags"])
    for section in table["sections"]:
        pages.append(tracemill("help", section["name"]).stdout)
        assert all(f"  {key['name']} " in pages[-1] for key in section["keys"])
    assert len(pages) > 10
    assert max(len(line) for page in pages for line in page.splitlines()) <= 80
    assert "(null)" not in "".join(pages)
    assert re.fullmatch(r"tracemill \d+\.\d+\.\d+\n", tracemill("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "no command"),
        ("rnu job.ini", "did you mean run?"),
        ("job.ini", "tracemill run job.ini"),
        ("run", "needs a file"),
        ("run job.ini --thread 2", "did you mean --threads?"),
        ("run job.ini --threads", "needs a value"),
        ("run job.ini --fresh=no", "takes no value"),
        ("run job.ini --repair", "does not apply to `run`"),
        ("check job.ini --fresh", "does not apply to `check`"),
        ("info a --output x", "does not apply to `info`"),
        ("verify a b", "one argument too many"),
        ("info a --set cpa.bytes=1", "no effect here"),
        ("info a --set input.nonfinite=clamp", "no effect here"),
        ("verify absent.h5", "absent.h5: No such file"),
        ("verify job.ini", "not a known kind"),
        ("verify job.ini --repair", "no tracemill store"),
        ("help cap", "did you mean c"),
    ],
)
def test_bad_usage_is_one_line_and_one_document(tracemill, arguments, words):
    tracemill.write_job(CAPTURE)
    done = tracemill(*arguments.split(), "--json", status=2)
    document = strict_json(done.stdout)
    assert document["status"] == "refused"
    assert words in document["error"]
    assert done.stderr == f"tracemill: {document['error']}\n"


def test_devices_agree_with_what_a_job_can_use(tracemill):
    backends = tracemill.json("devices")["backends"]
    shown = tracemill("devices").stdout
    job = tracemill.write_job(CAPTURE + "[stats]")
    assert [backend["name"] for backend in backends] == ["avx512", "avx2", "scalar", "opencl"]
    assert [b["name"] for b in backends if b["auto"]] == [tracemill.json("check", job)["backend"]]
    for backend in backends:
        plan = tracemill.json("check", job, "--backend", backend["name"], status=None)
        if backend["usable"]:
            assert plan["plan"]["backend"] == backend["name"]
        else:
            assert backend["reason"] in plan["error"]
            assert backend["reason"] in shown


def test_check_prints_the_plan_and_writes_nothing(tracemill):
    shown = tracemill("check", tracemill.write_job(CAPTURE + "[cpa]"), "--memory", "256M").stdout
    for words in ("400 traces from sim", "back end", "passes      1 ", "budget of 256 MiB"):
        assert words in shown
    assert os.listdir(tracemill.folder) == ["job.ini"]


def test_info_and_verify_on_a_store(tracemill):
    tracemill.run_job(CAPTURE)
    shown = tracemill("info", "capture.h5").stdout
    for pattern in (r"traces +400", r"samples +64", r"plaintext +16 x uint8", r"seed +1\n"):
        assert re.search(pattern, shown)
    assert "sound" in tracemill("verify", "capture.h5").stdout
    assert tracemill.json("verify", "capture.h5", "--repair")["repaired"] is False

    with h5py.File(tracemill.folder / "capture.h5", "r+") as store:
        store["traces"][7, 7] += 1
    assert "problem: " in tracemill("verify", "capture.h5", status=1).stdout
    assert tracemill.json("verify", "capture.h5", status=1)["ok"] is False


def test_info_takes_input_keys(tracemill):
    np.save(tracemill.folder / "-t.npy", np.ones((3, 5), np.float32))
    np.save(tracemill.folder / "p.npy", np.ones((3, 16), np.uint8))
    done = tracemill("--json", "info", "--set", "input.field.mask=p.npy", "--", "-t.npy")
    info = strict_json(done.stdout)
    assert (info["traces"], info["samples"], info["fields"][0]["name"]) == (3, 5, "mask")


@pytest.mark.parametrize(
    ("capture", "cpa", "verdict"),
    [
        ("", "", f"Key found: +{KEY} "),
        ("", "model = lastround_hw", r"Last round key: \w{32} \(round 10\)\n  WRONG key"),
        ("", "bytes = 0:3", "No key: +[a-zA-Z]"),
        ("texts = fixed", "", "No key: +[a-zA-Z]"),
        ("", "model = ptkey_hw", r"(?s)tie: \w\w \w\w\n.*No key"),
    ],
)
def test_the_verdict_claims_no_more_than_is_known(tracemill, capture, cpa, verdict):
    shown = tracemill("run", tracemill.write_job(f"{CAPTURE}{capture}\n[cpa]\n{cpa}")).stdout
    assert re.search(verdict, shown)
    assert ("Key found" in shown) == verdict.startswith("Key found")
    assert shown.endswith("The results are in results/job\n")


def test_the_table_shows_the_result_and_an_unverified_key_is_a_candidate(tracemill):
    tracemill.run_job(CAPTURE)
    with h5py.File(tracemill.folder / "capture.h5") as store:
        np.save(tracemill.folder / "t.npy", store["traces"])
        np.save(tracemill.folder / "p.npy", store["metadata/plaintext"])
    done = tracemill("run", tracemill.write_job("[input]\npath = t.npy\nplaintext = p.npy\n[cpa]"))
    assert re.search(f"Candidate key: +{KEY} ", done.stdout)
    assert "found" not in done.stdout
    assert done.stderr == ""
    rows = [line.split()[:4] for line in done.stdout.splitlines() if re.match(r" +\d", line)]
    result = strict_json((tracemill.folder / "results/job/result.json").read_text())
    assert rows == [
        [str(b["byte"]), f"{b['guess']:02x}", f"{b['r']:+.4f}", str(b["sample"])]
        for b in result["results"]["cpa"]["bytes"]
    ]


def test_control_characters_never_reach_the_terminal(tracemill):
    name = "µ\x1b[2J\n\u009b\udcff"
    with h5py.File(tracemill.folder / "plain.h5", "w") as file:
        file["traces"] = np.ones((3, 5), np.int16)
    (tracemill.folder / "plain.h5").rename(tracemill.folder / name)
    job = tracemill.write_job(CAPTURE, name)
    for arguments in (["info", name], ["verify", name], ["run", name + "x"], ["run", job], [name]):
        done = tracemill(*arguments, status=None)
        assert r"µ\x1b[2J\x0a\xc2\x9b" in done.stdout + done.stderr
        assert "\x1b" not in done.stdout + done.stderr
    assert r"\x9b\xff" in tracemill(name, status=2).stderr
    assert tracemill.json("info", name)["path"] == name[:-1] + "\ufffd"


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_failed_write_to_stdout_is_a_failure(tracemill, redirection):
    command = f'"$0" run {tracemill.write_job(CAPTURE)} {redirection}'
    done = subprocess.run(
        ["sh", "-c", command, PROGRAM], cwd=tracemill.folder, capture_output=True, check=False
    )
    assert done.returncode == 1
    assert b"cannot write to standard output" in done.stderr
    assert tracemill.json("verify", "capture.h5")["traces"] == 400


@contextlib.contextmanager
def capture_under_way(tracemill, columns=80, launcher=()):
    """Yields a process that has shown its rate on a terminal, and a function that reads on."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen(
        [*launcher, PROGRAM, "run", tracemill.write_job(ENDLESS), "--json"],
        cwd=tracemill.folder,
        stdout=subprocess.PIPE,
        stderr=terminal,
    )
    os.close(terminal)
    shown = bytearray()

    def read_until(words):
        while words not in shown:
            shown.extend(os.read(screen, 4096))
        return shown.decode()

    try:
        read_until(b" left")
        yield process, read_until
    finally:
        process.kill()
        process.wait()
        process.stdout.close()
        os.close(screen)


@pytest.mark.parametrize(
    ("number", "columns"), [(signal.SIGINT, 120), (signal.SIGTERM, 80), (signal.SIGHUP, 52)]
)
def test_progress_fits_and_a_signal_stops_cleanly(tracemill, number, columns):
    launcher = ["env", "--default-signal=HUP"]
    with capture_under_way(tracemill, columns, launcher) as (process, read_until):
        process.send_signal(number)
        document = strict_json(process.communicate()[0])
        shown = read_until(b"stopped by signal")
    assert process.returncode == 128 + number
    assert document == strict_json((tracemill.folder / "results/job/result.json").read_text())
    assert document["status"] == "stopped"
    assert tracemill.json("info", "capture.h5")["traces"] > 0

    *lines, wipe, _ = shown[: shown.index("tracemill: ")].split("\r")
    assert re.search(r"capture +\d+% .*[\d,]+ traces/s +\d.* left", lines[-1])
    assert wipe == " " * len(lines[-1])
    assert max(map(len, lines)) < columns


def test_a_running_job_holds_its_folder_until_it_is_killed(tracemill):
    other = tracemill.write_job(CAPTURE + "path = other.h5", "other")
    with capture_under_way(tracemill):
        refusal = tracemill("run", other, "--output", "results/job", status=2).stderr
    assert "another job is using" in refusal
    assert not (tracemill.folder / "other.h5").exists()
    tracemill("run", other, "--output", "results/job")
    assert sorted(os.listdir(tracemill.folder / "results/job")) == [
        "job-as-run.ini",
        "report.html",
        "result.json",
    ]


def test_an_ignored_hangup_stays_ignored(tracemill):
    launcher = ["env", "--ignore-signal=HUP"]
    with capture_under_way(tracemill, launcher=launcher) as (process, _):
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 128 + signal.SIGTERM


def test_a_second_signal_ends_a_process_that_is_stuck(tracemill):
    unread, full = os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
    command = [PROGRAM, "run", tracemill.write_job(CAPTURE)]
    with subprocess.Popen(command, cwd=tracemill.folder, stdout=full) as process:
        try:
            while process.poll() is None and not list(tracemill.folder.glob("results/job/*.json")):
                time.sleep(0.01)
            process.send_signal(signal.SIGTERM)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 128 + signal.SIGINT
        finally:
            process.kill()
    os.close(unread)
    os.close(full)


def test_one_trace_is_not_called_traces(tracemill):
    job = tracemill.write_job("[capture]\ntraces = 1\nsamples = 64\n[stats]")
    for command in (["check", job], ["run", job], ["run", job], ["verify", "capture.h5"]):
        printed = tracemill(*command).stdout
        assert "1 trace" in printed
        assert "1 traces" not in printed
