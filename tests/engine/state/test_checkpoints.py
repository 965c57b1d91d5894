"""An interrupted job goes on where it was, and ends with the numbers of an undisturbed one."""

import shutil
import signal

import numpy as np
import pytest
from support.capture import KEY, capture_job
from support.cpa import assert_statistics, assert_textbook, leaky_set, save_set, spread_over
from support.devices import aes_device
from support.interruptions import at_save, differences, injected, needs_strace
from support.opencl import needs_pocl, pocl

pytestmark = needs_strace
OFTEN = "[job]\ncheckpoint_seconds = 0\n"
MIXED = (
    "samples = 3:690\ntraces = 5:\n[stats]\nwhere = plaintext[1] > 30\n"
    "[cpa]\nbytes = 0,7,15\nreport_every = 1000\n"
    "[cpa.hd]\nmodel = lastround_hd\nbytes = 2\nsamples = 100:500\nwhere = plaintext[0] < 200\n"
)
NARROW = ("--memory", "34M", "--threads", "2")


def prepare(tracemill, analyses=MIXED, dtype="i2", count=3000, samples=700):
    traces, fields = leaky_set(count=count, samples=samples)
    traces = spread_over(traces, dtype)
    tracemill.write_job(OFTEN + save_set(tracemill, traces, fields) + analyses)
    return traces, fields


def reference(tracemill, *arguments):
    settings = ("--set", "job.checkpoint_seconds=999", "--set", "job.keep_state=no")
    return tracemill.json("run", "job.ini", "--output", "whole", *settings, *arguments)


def assert_as_undisturbed(tracemill):
    assert not differences(tracemill.folder / "results/job", tracemill.folder / "whole")


def saved(tracemill, pattern="*"):
    return sorted((tracemill.folder / "results/job/checkpoint").glob(pattern))


def test_a_kill_at_any_save_of_any_panel_changes_no_bit(tracemill):
    prepare(tracemill)
    whole = reference(tracemill, *NARROW)
    assert whole["plan"]["panels"] > 2
    assert whole["plan"]["values_read"] > 2995 * 687  # some panels are revisited
    read = []
    for point in range(1, 200, 3):
        shutil.rmtree(tracemill.folder / "results", ignore_errors=True)
        first = tracemill("run", "job.ini", *NARROW, status=None, **at_save(point, "KILL"))
        if first.returncode == 0:
            break
        other = ("--threads", 1 + point % 5, "--backend", "scalar" if point % 4 == 0 else "auto")
        result = tracemill.json("run", "job.ini", *(NARROW if point % 2 else other))
        assert (result["resumed"], result["warnings"]) == (point > 2, [])
        assert_as_undisturbed(tracemill)
        assert not saved(tracemill)
        read.append(result["plan"]["values_read"])
    assert len(read) > 5 and min(read) < read[0] / 2  # at most the revisits are left


@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_a_signal_saves_at_the_default_interval_too(tracemill, name):
    prepare(tracemill)
    reference(tracemill)
    seldom = ("--set", "job.checkpoint_seconds=999", "--threads", 1)
    stop = injected("unlink,unlinkat", f"signal={name}:when=2")  # as the scratch files are made
    status = 128 + signal.Signals["SIG" + name]
    assert tracemill.json("run", "job.ini", *seldom, status=status, **stop)["status"] == "stopped"
    assert tracemill.json("run", "job.ini")["resumed"]
    assert_as_undisturbed(tracemill)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
def test_a_job_that_is_stopped_at_every_batch_gets_there(tracemill, dtype):
    traces, fields = prepare(tracemill, "[stats]\n[cpa]\nreport_every = 700\n", dtype, samples=90)
    reference(tracemill)
    stops = 0
    while tracemill("run", "job.ini", status=None, **at_save(1)).returncode == 143:
        stops += 1
        assert stops < 10
    assert stops >= 2
    assert_textbook(tracemill.arrays("cpa"), traces, fields["plaintext"])
    assert_statistics(tracemill.arrays("stats"), traces)
    if dtype[0] != "f":
        assert_as_undisturbed(tracemill)


@needs_pocl
@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize("order", [("opencl", "scalar"), ("scalar", "opencl")])
def test_another_back_end_takes_over(tracemill, order, dtype):
    traces, fields = prepare(tracemill, "[stats]\n[cpa]\nreport_every = 700\n", dtype, samples=150)
    reference(tracemill)
    tracemill("run", "job.ini", "--output", "warm", "--backend", "opencl", env=pocl(2))
    stop = injected("linkat", "signal=TERM:when=3", pocl(2))
    tracemill("run", "job.ini", "--backend", order[0], status=143, **stop)
    result = tracemill.json("run", "job.ini", "--backend", order[1], env=pocl(2))
    assert (result["resumed"], result["plan"]["earlier_backends"]) == (True, [order[0]])
    assert_textbook(tracemill.arrays("cpa"), traces, fields["plaintext"])
    assert_statistics(tracemill.arrays("stats"), traces)
    if dtype == "i2":
        assert_as_undisturbed(tracemill)


def test_sums_beyond_32_bits_survive(tracemill):
    random = np.random.default_rng(1)
    traces = random.integers(32000, 32768, (150_000, 3)).astype("i2")
    texts = random.integers(0, 256, (150_000, 16), np.uint8)
    texts[random.random(150_000) < 0.9, 1] = 7
    job = save_set(tracemill, traces, {"plaintext": texts})
    tracemill.write_job(OFTEN + job + "[cpa]\nbytes = 0:3\nreport_every = 50000\n")
    reference(tracemill)
    seldom = ("--set", "job.keep_state=yes", "--set", "input.traces=:100000")
    tracemill("run", "job.ini", *seldom)
    assert tracemill.json("run", "job.ini")["plan"]["values_read"] == 3 * 50_000
    assert_as_undisturbed(tracemill)


@pytest.mark.parametrize("point", [3, 9, 13])
def test_both_rounds_of_aes256_resume(tracemill, point):
    traces, fields, key = aes_device(32)
    every = len(traces) // 4
    job = save_set(tracemill, spread_over(traces, "i2"), fields)
    tracemill.write_job(OFTEN + job + f"[cpa]\ncipher = aes256\nreport_every = {every}\n")
    reference(tracemill)
    tracemill("run", "job.ini", status=-9, **at_save(point, "KILL"))
    result = tracemill.json("run", "job.ini")
    assert (result["resumed"], result["results"]["cpa"]["key"]) == (True, key)
    assert_as_undisturbed(tracemill)


def test_an_early_stop_comes_at_the_same_trace(tracemill):
    prepare(tracemill, "[stats]\n[cpa]\nstop_when_verified = true\n", samples=70)
    assert reference(tracemill)["input"]["traces_used"] < 100
    while tracemill("run", "job.ini", status=None, **at_save(1)).returncode == 143:
        pass
    assert_as_undisturbed(tracemill)


def test_a_pass_that_left_the_grid_resumes_in_floats(tracemill):
    traces, fields = leaky_set(count=3000, samples=40)
    traces = np.round(traces * 16) / 16
    traces[1500, 3] += 1e-3
    job = OFTEN + save_set(tracemill, traces, fields) + "[cpa]\nreport_every = 500\n"
    tracemill("run", tracemill.write_job(job), status=143, **at_save(12))
    result = tracemill.json("run", "job.ini")
    assert (result["resumed"], result["warnings"]) == (True, [])
    assert_textbook(tracemill.arrays("cpa"), traces, fields["plaintext"])


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[int(place * (len(data) - 1))] ^= 1
    path.write_bytes(data)


SPOILERS = {
    "findings": (lambda t: flip(saved(t, "*.state")[0], 0.3), "is damaged"),
    "footer": (lambda t: flip(saved(t, "*.state")[0], 1), "is damaged"),
    "sums": (lambda t: flip(saved(t, "*.sums")[0], 0.5), "is damaged"),
    "empty": (lambda t: saved(t, "*.state")[0].write_bytes(b""), "is damaged"),
    "lost": (lambda t: saved(t, "*.sums")[0].unlink(), ".sums"),
    "sample": (lambda t: np.save(p := t.folder / "traces.npy", np.load(p) ^ 1), "other input"),
    "text": (lambda t: np.save(p := t.folder / "plaintext.npy", np.load(p)[::-1]), "other input"),
    "cpa.model=sbox_lsb": (None, "other settings"),
    "cpa.hd.polarity=negative": (None, "other settings"),
    "input.where=plaintext[3] > 0": (None, "other settings"),
    "input.traces=6:": (None, "other input"),
    "input.traces=5:900": (None, "other input"),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_a_checkpoint_that_does_not_fit_is_reported_and_not_used(tracemill, name):
    prepare(tracemill)
    tracemill("run", "job.ini", status=143, **at_save(1))
    spoil, words = SPOILERS[name]
    settings = () if spoil else ("--set", name)
    if spoil:
        spoil(tracemill)
    reference(tracemill, *settings)
    result = tracemill.json("run", "job.ini", *settings)
    assert not result["resumed"]
    assert [w for w in result["warnings"] if "is not used" in w and words in w]
    assert_as_undisturbed(tracemill)


def test_fresh_starts_over_without_a_word(tracemill):
    prepare(tracemill)
    tracemill("run", "job.ini", status=143, **at_save(1))
    result = tracemill.json("run", "job.ini", "--fresh")
    assert (result["resumed"], result["warnings"]) == (False, [])


def test_a_checkpoint_that_cannot_be_written_is_a_warning(tracemill):
    prepare(tracemill)
    reference(tracemill)
    full = injected("?rename,?renameat", "error=ENOSPC")
    warnings = tracemill.json("run", "job.ini", **full)["warnings"]
    assert warnings and all("could not be saved" in warning for warning in warnings)
    assert_as_undisturbed(tracemill)


@pytest.mark.parametrize("memory", ["auto", "34M"])
def test_a_store_that_has_grown_costs_only_its_new_traces(tracemill, memory):
    job = f"[job]\nkeep_state = yes\nmemory = {memory}\nthreads = 2\n"
    analyses = "[stats]\n[cpa]\nreport_every = 400\n"
    for before, traces in ((0, 1000), (1000, 1200), (1200, 2345)):
        result = tracemill.run_job(job + capture_job(traces=traces, samples=900) + analyses)
        assert result["plan"]["values_read"] == (traces - before) * 900
        assert (result["resumed"], result["warnings"]) == (before > 0, [])
        assert (result["plan"]["panels"] > 1) is (memory != "auto")
        reference(tracemill)
        assert_as_undisturbed(tracemill)


@pytest.mark.parametrize(
    "setting",
    [
        "enumerate=0",
        "polarity=negative",
        "expect=key",
        "model=sbox_lsb",
        "bytes=3:9",
        "samples=70:99",
    ],
)
def test_kept_sums_are_only_finished_again(tracemill, setting):
    tracemill.run_job("[job]\nkeep_state = 1G\n" + capture_job(traces=900, samples=200) + "[cpa]")
    result = tracemill.json("run", "job.ini", "--set", f"cpa.{setting}")
    assert (result["resumed"], result["plan"]["values_read"]) == (True, 0)
    reference(tracemill, "--set", f"cpa.{setting}")
    assert_as_undisturbed(tracemill)
    again = tracemill.json("run", "job.ini")
    assert (again["plan"]["values_read"], again["results"]["cpa"]["key"]) == (0, KEY)


def test_kept_sums_serve_no_other_text_and_keep_to_their_size(tracemill):
    tracemill.run_job("[job]\nkeep_state = yes\n" + capture_job(traces=900, samples=200) + "[cpa]")
    other = tracemill.json("run", "job.ini", "--set", "cpa.model=lastround_hw")
    assert not other["resumed"] and "other settings" in other["warnings"][0]
    small = tracemill.json("run", "job.ini", "--fresh", "--set", "job.keep_state=1M")
    assert "job.keep_state" in small["warnings"][0] and not saved(tracemill, "*.sums")
    tracemill("run", "job.ini", "--set", "job.keep_state=no")
    assert not saved(tracemill)


def test_a_changed_model_table_is_not_taken_for_the_old_one(tracemill):
    prepare(tracemill, "[cpa]\nmodel = table\ntable = m.npy\n", count=300, samples=40)
    for seed in (1, 2):
        np.save(tracemill.folder / "m.npy", np.random.default_rng(seed).random(256))
        tracemill("run", "job.ini", "--set", "job.keep_state=yes")
    reference(tracemill)
    assert_as_undisturbed(tracemill)
