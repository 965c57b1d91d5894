"""The record of runs, sweeps, and the flags for schedulers."""

import json

import pytest
from support.capture import KEY, capture_job
from support.program import ROOT

JOB = capture_job(traces=400) + "[stats]\n[cpa]\n"


def runs(tracemill, *filters):
    return tracemill.json("history", *filters)["runs"]


def test_every_run_leaves_a_record_that_finds_its_result(tracemill):
    results = [tracemill.run_job(JOB) for _ in range(3)]
    records = runs(tracemill)
    assert len({record["input"]["identity"] for record in records}) == 1
    for record, result in zip(records, results, strict=True):
        assert json.loads((tracemill.folder / record["result"]).read_text()) == result
        assert record["results"]["cpa"]["key"] == KEY
        assert {"capture", "analyse", "conclude"} == record["stages"].keys()
        assert sum(record["stages"].values()) <= record["seconds"]
        assert record["traces_per_second"] == pytest.approx(400 / record["seconds"])
        assert record["peak_memory_bytes"] > 1 << 20 and record["machine"]["cores"] >= 1
        assert bool(record["commit"]) is (ROOT / ".git").exists()
        assert (record["version"], record["job"]) == (result["version"], result["job"])
    other = tracemill.run_job(JOB, "--set", "capture.seed=2", "--set", "capture.path=d.h5")
    assert other["input"]["identity"] != records[0]["input"]["identity"]


def test_filters(tracemill):
    assert "No such run" in tracemill("history").stdout
    tracemill.run_job(JOB, "--backend", "scalar", name="night-1")
    tracemill.run_job(JOB, name="night-2")
    tracemill.run_job(JOB, name="day")

    def names(*filters):
        return [record["name"] for record in runs(tracemill, *filters)]

    assert names("--name", "night*") == ["night-1", "night-2"]
    assert names("--last", "2") == ["night-2", "day"]
    assert "night-1" in names("--backend", "scalar") and not names("--backend", "opencl")
    assert len(names("--since", "2020-01", "--status", "done")) == 3
    assert not names("--since", "2999") and not names("--status", "failed")
    assert "cpa: verified" in tracemill("history").stdout
    for bad in (("--since", "monday"), ("--status", "good"), ("--last", "0")):
        assert bad[0] in tracemill("history", *bad, status=2).stderr


def test_a_torn_record_spoils_no_other(tracemill):
    tracemill.run_job(JOB)
    with (tracemill.home / "history.jsonl").open("a") as history:
        history.write('{"schema":1,"ru')
    tracemill.run_job(JOB)
    shown = tracemill.json("history")
    assert len(shown["runs"]) == 2 and ":2: this record is damaged" in shown["warnings"][0]


def test_a_home_that_cannot_be_written_is_a_warning(tracemill):
    done = tracemill("run", tracemill.write_job(JOB), env={"TRACEMILL_HOME": "job.ini/home"})
    assert "not in the history" in done.stderr


def test_a_ticket_is_done_once_and_the_outcome_replaces_the_progress(tracemill):
    options = ("--ticket", "t1", "--progress", "p.json")
    first = tracemill.run_job(JOB + "expect = no-key", *options, status=3)
    assert tracemill.run_job(JOB + "expect = no-key", *options, status=3) == first
    assert len(runs(tracemill)) == 1
    progress = json.loads((tracemill.folder / "p.json").read_text())
    assert progress == {"status": "done", "exit_status": 3, "error": None, "expect_met": False}
    assert "another kind of file" in tracemill.refused(JOB, "--progress", "c.h5")


def test_keys_for_the_queue_are_not_silently_ignored(tracemill):
    assert "submit" in tracemill.run_job("[job]\npriority = -3\n" + JOB)["warnings"][0]


def test_a_sweep_gives_a_job_for_each_value_and_a_table(tracemill):
    sweep = "[export]\npath = out.npz\n[sweep]\nkey = capture.noise\nvalues = 0.5, 300\n"
    done = tracemill("run", tracemill.write_job(JOB + sweep))
    table = json.loads((tracemill.folder / "results/job/sweep.json").read_text())
    verdicts = {row["value"]: row["results"]["cpa"]["verdict"] for row in table["rows"]}
    assert verdicts == {"0.5": "verified", "300": "no-key"}
    assert done.stdout.splitlines()[-3].startswith("capture.noise  status")
    for name in ("c-0.5.h5", "c-300.h5", "out-300.npz", "results/job/300/cpa.npz"):
        assert (tracemill.folder / name).exists()
    assert tracemill.json("run", "results/job/300/job-as-run.ini")["name"] == "job-300"


def test_swept_values_may_hold_commas(tracemill):
    tracemill.write_job(JOB + "[sweep]\nkey = cpa.bytes\nvalues = 0,1 | 2:5\n")
    jobs = tracemill.json("run", "job.ini")["jobs"]
    assert [len(job["results"]["cpa"]["bytes"]) for job in jobs] == [2, 3]


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        ("key = cpa.model", "needs both"),
        ("key = cpa.modle\nvalues = a", "did you mean model"),
        (
            "key = cpa.model\nvalues = sbox_hw, sbox_wh",
            "job.ini:11: the sweep's cpa.model = sbox_wh",
        ),
        ("key = cpa.model\nvalues = sbox_hw,sbox_hw", "twice"),
        ("key = cpa.model\nvalues = sbox_hw,", "empty"),
        ("key = job.output\nvalues = a", "cannot be swept"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(tracemill, sweep, words):
    assert words in tracemill.refused(f"{JOB}[sweep]\n{sweep}\n")
    assert not (tracemill.folder / "c.h5").exists()


def test_the_swept_key_cannot_be_set_on_the_command_line(tracemill):
    job = JOB + "[sweep]\nkey = cpa.model\nvalues = sbox_hw, sbox_lsb\n"
    assert "the sweep sets that key" in tracemill.refused(job, "--set", "cpa.model=sbox_msb")


def test_the_table_compares_t_and_snr(tracemill):
    job = capture_job(traces=600, texts="tvla") + "[tvla]\norder = 2\n[snr]\n"
    done = tracemill(
        "run", tracemill.write_job(job + "[sweep]\nkey = snr.target\nvalues = sbox_hw\n")
    )
    results = json.loads((tracemill.folder / "results/job/sbox_hw/result.json").read_text())[
        "results"
    ]
    t = max((order["peak_t"] for order in results["tvla"]["orders"]), key=abs)
    snr = max(byte["snr"] for byte in results["snr"]["bytes"])
    assert done.stdout.endswith(f", t {t:+.2f}; snr: up to {snr:.4g}\n")
