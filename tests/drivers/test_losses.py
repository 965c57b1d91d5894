"""Every attempt is accounted for, with the simulator's faults and however the capture ends."""

import json
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from support.aes import encrypt
from support.capture import KEY, capture, capture_job, read_capture
from support.hardware import losses_of
from support.program import strict_json, wait_until

CAUSES = [
    "trigger_timeout",
    "target_silent",
    "bad_checksum",
    "wrong_ciphertext",
    "short_read",
    "overrun",
]


def assert_as_without_faults(tracemill, **settings):
    stored = read_capture(tracemill.folder / "c.h5")
    clean = capture(tracemill, path="clean.h5", traces=len(stored["traces"]), **settings)
    assert all(np.array_equal(stored[name], values) for name, values in clean.items())


def test_the_counts_of_joined_stores_add_up(tracemill):
    jobs = [capture_job(path=f"{i}.h5", seed=i, traces=50, faults="overrun:0.3") for i in (1, 2)]
    attempts = sum(tracemill.run_job(job)["capture"]["attempts"] for job in jobs)
    assert tracemill.json("info", "1.h5, 2.h5")["capture"]["attempts"] == attempts
    tracemill("convert", "2.h5", "uncounted.h5")
    assert "capture" not in tracemill.json("info", "1.h5, uncounted.h5")


def test_each_fault_is_counted_under_its_cause_and_leaves_no_mark(tracemill):
    chances = {cause: 0.02 * (1 + i) for i, cause in enumerate(CAUSES)}
    faults = ", ".join(f"{cause}:{chance}" for cause, chance in chances.items())
    settings = {"texts": "tvla", "key": "random"}
    job = capture_job(traces=20000, faults=faults + ", unplug:0.03", **settings)
    shown = tracemill("run", tracemill.write_job(job)).stdout
    counts = strict_json((tracemill.folder / "results/job/result.json").read_text())["capture"]
    chances["short_read"] += 0.03
    shares = {cause: lost / counts["attempts"] for cause, lost in losses_of(counts).items()}
    assert shares == pytest.approx(chances, abs=0.007)
    assert counts["reconnects"] / counts["attempts"] == pytest.approx(0.03, abs=0.005)

    line = f"20000 of {counts['attempts']} attempts stored, {counts['lost']} lost ("
    assert line in shown and line in tracemill("info", "c.h5").stdout
    with h5py.File(tracemill.folder / "c.h5") as store:
        (record,) = json.loads(store["tracemill"].attrs["provenance"])["captures"]
    assert counts["totals"].items() <= record.items()
    assert_as_without_faults(tracemill, **settings)


def test_random_keys_are_those_that_encrypt(tracemill):
    stored = capture(tracemill, traces=50, key="random")
    assert len(np.unique(np.vstack([stored["key"], stored["plaintext"]]), axis=0)) == 100
    for text, key, answer in zip(
        stored["plaintext"], stored["key"], stored["ciphertext"], strict=True
    ):
        assert np.array_equal(encrypt(text[None], key)[0][0], answer)


def test_unchecked_answers_are_stored_as_they_come(tracemill):
    job = capture_job(traces=1000, faults="wrong_ciphertext:0.2", check_answers="no")
    assert tracemill.run_job(job)["capture"]["lost"] == 0
    stored = read_capture(tracemill.folder / "c.h5")
    wrong = (stored["ciphertext"] != encrypt(stored["plaintext"])[0]).any(1)
    assert wrong.mean() == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("bits", [8, 10, 16])
def test_clipped_traces_are_stored_and_counted(tracemill, bits):
    counts = tracemill.run_job(capture_job(traces=500, faults="clip:0.1", bits=bits))["capture"]
    codes = read_capture(tracemill.folder / "c.h5")["traces"]
    assert 20 < counts["clipped"] == np.isin(codes, [0, 2**bits - 1]).any(1).sum() < 80
    assert counts["attempts"] == 500


def test_failures_in_a_row_stop_it_and_counts_add_up_over_runs(tracemill):
    capture(tracemill, traces=10)
    failed = tracemill.run_job(
        capture_job(traces=20, faults="wrong_ciphertext:1", max_failures=7), status=1
    )
    assert "capture.check_answers = false" in failed["error"]
    assert (failed["status"], losses_of(failed["capture"])) == ("failed", {"wrong_ciphertext": 7})
    for attempts in (10, 0):
        counts = tracemill.run_job(capture_job(traces=20))["capture"]
        assert (counts["attempts"], counts["totals"]["attempts"]) == (attempts, 27)


def test_a_rate_that_outpaces_the_writer_loses_attempts_and_no_data(tracemill):
    counts = tracemill.run_job(capture_job(traces=50000, rate_hz="1e9"))["capture"]
    assert (counts["stored"], losses_of(counts).keys()) == (50000, {"overrun"})
    assert_as_without_faults(tracemill)


def test_a_fixed_rate_waits_for_nobody(tracemill):
    job = capture_job(traces="unlimited", samples=16, rate_hz=20, path="slow.h5")
    with tracemill.start(
        "run", tracemill.write_job(job), "--json", stdout=subprocess.PIPE
    ) as process:
        try:
            wait_until(lambda: tracemill.json("info", "slow.h5", status=None).get("traces"))
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.6)
            process.send_signal(signal.SIGCONT)
            wait_until(lambda: tracemill.json("info", "slow.h5")["capture"]["lost"])
        finally:
            process.send_signal(signal.SIGINT)
        counts = strict_json(process.communicate()[0])["capture"]
    assert losses_of(counts).keys() == {"overrun"}
    assert counts["lost"] >= 8
    assert counts["attempts"] <= 20 * counts["seconds"] + 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_unlimited_capture_is_read_meanwhile_and_keeps_its_counts(tracemill, stop):
    job = capture_job(traces="unlimited", faults="short_read:0.2", rate_hz=3000, noise=0.5)
    with tracemill.start(
        "run", tracemill.write_job(job), "--json", stdout=subprocess.PIPE
    ) as process:
        try:
            wait_until(lambda: tracemill.json("info", "c.h5", status=None).get("traces", 0) > 500)
            live = tracemill.json("info", "c.h5")["capture"]
            result = tracemill.run_job("[input]\npath = c.h5\n[cpa]\n", name="meanwhile")
            assert process.poll() is None
        finally:
            process.send_signal(stop)
        printed = process.communicate()[0]
    assert result["results"]["cpa"]["key"] == KEY
    counts = tracemill.json("info", "c.h5")["capture"]
    assert counts["stored"] >= result["input"]["traces_used"] >= live["stored"]
    for seen in (live, counts):
        assert losses_of(seen)["short_read"] / seen["stored"] == pytest.approx(0.25, abs=0.08)
    if stop == signal.SIGINT:
        result = strict_json(printed)
        assert (process.returncode, result["status"]) == (130, "stopped")
        assert (result["capture"]["totals"], result["capture"]["traces_requested"]) == (
            counts,
            None,
        )
        assert f"{counts['stored']} of {counts['attempts']} attempts stored" in result["error"]
    else:
        tracemill("verify", "c.h5", "--repair")
        assert tracemill.json("info", "c.h5")["capture"] == counts
    assert_as_without_faults(tracemill, noise=0.5)


def test_a_kill_leaves_every_committed_clipped_trace_counted(tracemill):
    job = capture_job(traces="unlimited", faults="clip:1", rate_hz=10)
    with tracemill.start("run", tracemill.write_job(job)) as process:
        try:
            wait_until(lambda: tracemill.json("info", "c.h5", status=None).get("traces"))
        finally:
            process.kill()
    counts = tracemill.json("info", "c.h5")["capture"]
    assert counts["clipped"] == counts["stored"] > 0


def test_it_stops_when_its_store_is_taken_away(tracemill):
    job = tracemill.write_job(capture_job(traces=3000, rate_hz=100))
    with tracemill.start("run", job, "--json", stdout=subprocess.PIPE) as process:
        wait_until(lambda: tracemill.json("info", "c.h5", status=None).get("traces"))
        (tracemill.folder / "c.h5").rename(tracemill.folder / "moved.h5")
        result = strict_json(process.communicate()[0])
    assert process.returncode == 1 and "was moved or removed" in result["error"]
    assert tracemill.json("info", "moved.h5")["capture"] == result["capture"]["totals"]


@pytest.fixture
def quiet_disk():
    """A folder whose free space no other test changes."""
    if not Path("/dev/shm").is_dir() or shutil.disk_usage("/dev/shm").free < 2**29:
        pytest.skip("needs 512 MiB in /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def test_it_stops_before_the_disk_fills(tracemill, quiet_disk):
    store, reserve = quiet_disk / "c.h5", shutil.disk_usage(quiet_disk).free - 2**24
    job = capture_job(traces="unlimited", samples=5000, path=store, min_free=reserve)
    result = tracemill.run_job(job, status=1)
    assert "less than capture.min_free" in result["error"]
    assert len(read_capture(store)["traces"]) == result["capture"]["attempts"] > 0
    assert store.stat().st_size < 2**24 + 100 * 2**20
    assert "capture.min_free: " in tracemill.refused(job)


def test_what_a_failed_write_loses_is_counted(tracemill):
    job = capture_job(traces=20000, samples=5000)
    result = tracemill.run_job(job, status=1, under=["prlimit", f"--fsize={2**25}"])
    assert losses_of(result["capture"]).keys() == {"overrun"}
    assert result["capture"]["stored"] == tracemill.json("info", "c.h5")["traces"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("faults = short_red:0.1", "did you mean short_read?"),
        ("faults = overrun", "has no chance from 0 to 1"),
        ("faults = clip:0.1, clip:0.2", "clip is given twice"),
        ("faults = clip:0.6, unplug:0.6", "add up to 1.2"),
        ("traces = unlimited\n[cpa]", "[cpa] would never run"),
    ],
)
def test_refusals(tracemill, settings, words):
    assert (
        words
        in tracemill("check", tracemill.write_job(f"[capture]\n{settings}\n"), status=2).stderr
    )
