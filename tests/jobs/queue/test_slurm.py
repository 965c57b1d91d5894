"""`submit --slurm` against a real slurmctld, slurmd and munged."""

import subprocess

import pytest
from support.capture import capture_job
from support.cluster import cluster, needs_slurm
from support.interruptions import differences
from support.program import wait_until
from support.queue import ENDLESS, QUICK

ANALYSES = "[input]\npath = c.h5\n[stats]\n[cpa]\nreport_every = log\n"


@pytest.fixture(scope="module")
def inside():
    with cluster() as words:
        yield words


def slurm(inside, *command):
    return subprocess.run(
        [*inside, *map(str, command)], capture_output=True, text=True, check=True
    ).stdout


@needs_slurm
def test_an_array_and_its_merge_follow_a_capture_under_awkward_names(tracemill, inside):
    name = "a b'; touch x; $(touch y) %j\"`z`"
    options = {"under": inside, "env": {"TRACEMILL_HOME": str(tracemill.folder / "h %j'$x")}}
    tracemill.write_job(capture_job(traces=2000, samples=300), "capture")
    tracemill.write_job(ANALYSES + "expect = no-key\n")
    tracemill("submit", "--slurm", "capture.ini", **options)
    split = ("--shards", 3, "--set", f"job.name={name}")
    assert tracemill("submit", "--slurm", "job.ini", *split, **options).stdout == "2\n"
    job = tracemill.json("wait", 2, status=3, **options)["jobs"][0]
    assert (job["name"], job["state"]) == (name, "done") and job["slurm_array"] < job["slurm_job"]
    assert f"JobName={name}\n" in slurm(inside, "scontrol", "show", "job", job["slurm_job"])
    assert tracemill("log", 2, **options).stdout.count("/3 is done") == 3
    tracemill("run", "job.ini", status=3)
    assert not differences(tracemill.folder / "results" / name, tracemill.folder / "results/job")
    assert not [*tracemill.folder.rglob("[xy]")]


@needs_slurm
def test_options_are_passed_on_and_cancel_reaches_slurm(tracemill, inside):
    tracemill.run_job(capture_job(traces=300), name="capture")
    tracemill.write_job("[job]\nthreads = 2\nmemory = 1G\nbackend = opencl\n" + ANALYSES)
    submit = ("submit", "--slurm", "job.ini", "--shards", 2, "--gpus", 1, "--time", "3:00:00")
    refused = tracemill(*submit, "--partition", "none", under=inside, status=1)
    assert "sbatch failed" in refused.stderr and "partition" in refused.stderr
    assert not tracemill.json("status")["jobs"]
    tracemill(*submit, "--partition", "closed", under=inside)
    job = tracemill.json("status", 1, under=inside)["jobs"][0]
    assert job["state"] == "queued"
    shown = slurm(inside, "scontrol", "show", "job", job["slurm_array"])
    for part in ("Partition=closed", "TimeLimit=03:00:00", "gpu:1", "CPUs/Task=2", "TaskId=0-1"):
        assert part in shown
    assert tracemill.json("cancel", 1, under=inside)["jobs"][0]["state"] == "cancelled"
    assert slurm(inside, "squeue", "--noheader", "--partition=closed") == ""


@needs_slurm
def test_a_job_that_runs_out_of_time_saves_its_state_and_is_queued_again(tracemill, inside):
    tracemill(
        "submit",
        "--slurm",
        tracemill.write_job(ENDLESS),
        "--threads",
        1,
        "--time",
        30,
        under=inside,
    )

    def job():
        return tracemill.json("status", 1, under=inside)["jobs"][0]

    def shown():
        return slurm(inside, "scontrol", "show", "job", number)

    number = job()["slurm_job"]
    wait_until(lambda: (job()["progress"] or {}).get("unit") == "keys")
    # What Slurm does a minute before the limit, which it looks at only twice a minute.
    slurm(inside, "scancel", "--batch", "--signal=USR1", number)
    wait_until(lambda: "Restarts=1" in shown() and "JobState=PENDING" in shown())
    assert job()["state"] == "queued"
    wait_until(lambda: (job()["progress"] or {}).get("unit") == "keys")
    tracemill("cancel", 1, under=inside)
    runs = wait_until(lambda: tracemill.json("history")["runs"][1:])
    assert (runs[0]["status"], runs[0]["resumed"]) == ("stopped", True)


@needs_slurm
def test_a_failed_shard_fails_the_job_until_it_is_retried(tracemill, inside):
    tracemill.run_job(capture_job(traces=300), name="capture")
    tracemill.write_job(ANALYSES)
    tracemill("submit", "--slurm", "job.ini", "--shards", 2, "--partition", "closed", under=inside)
    (tracemill.folder / "c.h5").rename(tracemill.folder / "away")
    slurm(inside, "scontrol", "update", "PartitionName=closed", "State=UP")
    try:
        assert "c.h5" in tracemill.json("wait", 1, status=1, under=inside)["jobs"][0]["error"]
        (tracemill.folder / "away").rename(tracemill.folder / "c.h5")
        tracemill("retry", 1, under=inside)
        tracemill("wait", 1, under=inside)
    finally:
        slurm(inside, "scontrol", "update", "PartitionName=closed", "State=DOWN")


def test_without_slurm_nothing_is_queued(tracemill):
    tracemill.write_job(QUICK)
    done = tracemill("submit", "--slurm", "job.ini", status=1, env={"PATH": str(tracemill.folder)})
    assert "cannot run sbatch" in done.stderr
    assert (
        "no effect"
        in tracemill("submit", "--slurm", "job.ini", "--set", "job.retries=1", status=2).stderr
    )
    assert not tracemill.json("status")["jobs"]
