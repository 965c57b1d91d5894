"""`run --shard` and `merge` give the numbers of a single run."""

import shutil

import pytest
from support.capture import capture_job
from support.cpa import leaky_set, save_set, spread_over
from support.devices import aes_device
from support.interruptions import at_save, differences, needs_strace

ANALYSES = (
    "samples = 3:290\n[stats]\n[cpa]\nbytes = 0,7,15\nreport_every = log\n"
    "[cpa.hd]\nmodel = lastround_hd\nbytes = 2\nsamples = 100:150\nwhere = plaintext[0] < 200\n"
)


def prepare(tracemill, count=500):
    traces, fields = leaky_set(count=count, samples=300)
    traces = spread_over(traces, "i2")
    traces[:, 200:280] = traces[:, 100:180]  # ties between shards
    tracemill.write_job(save_set(tracemill, traces, fields) + ANALYSES)
    tracemill("run", "job.ini", "--output", "whole")


def run_shards(tracemill, count, *arguments, but=None):
    for index in reversed(range(count)):
        if index != but:
            shard = ("--shard", f"{index}/{count}", "--threads", 1 + index % 3)
            tracemill("run", "job.ini", *shard, *arguments)


def assert_as_whole(tracemill):
    assert not differences(tracemill.folder / "results/job", tracemill.folder / "whole")


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_any_split_merges_exactly(tracemill, count):
    prepare(tracemill)
    run_shards(tracemill, count)
    assert not (tracemill.folder / "results/job/result.json").exists()
    assert tracemill.json("merge", "job.ini")["warnings"] == []
    assert_as_whole(tracemill)
    assert not (tracemill.folder / "results/job/shards").exists()


def test_the_merge_of_many_traces_reads_none(tracemill):
    prepare(tracemill, count=7000)
    run_shards(tracemill, 3)
    assert tracemill.json("merge", "job.ini")["plan"]["values_read"] == 0
    assert_as_whole(tracemill)


def test_the_merge_does_the_second_round_and_the_exports(tracemill):
    traces, fields, key = aes_device(32)
    job = save_set(tracemill, spread_over(traces, "i2"), fields)
    tracemill.write_job(job + "[cpa]\ncipher = aes256\n[export]\npath = copy.npz\n")
    run_shards(tracemill, 2)
    assert not (tracemill.folder / "copy.npz").exists()
    assert tracemill.json("merge", "job.ini")["results"]["cpa"]["key"] == key
    assert (tracemill.folder / "copy.npz").exists()


def test_shards_may_come_from_other_folders_but_only_once(tracemill):
    prepare(tracemill)
    run_shards(tracemill, 2, "--output", "far")
    shutil.copytree(tracemill.folder / "far", tracemill.folder / "copy")
    folders = ["far/shards/1-of-2/", "copy/shards/0-of-2"]
    twice = tracemill("merge", "job.ini", *folders, "far/shards/0-of-2", status=2)
    assert "shard 0 is repeated" in twice.stderr
    assert "is no shard's folder" in tracemill("merge", "job.ini", "far", status=2).stderr
    tracemill("merge", "job.ini", *folders)
    assert_as_whole(tracemill)


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (None, "shard 1 is missing"),
        ("cpa.model=sbox_lsb", "other settings; run --shard 1/3 again"),
        ("input.traces=:400", "traces 0:400"),
    ],
)
def test_a_missing_or_foreign_shard_is_an_error(tracemill, odd, words):
    prepare(tracemill)
    assert "holds no shards" in tracemill("merge", "job.ini", status=2).stderr
    run_shards(tracemill, 3, but=1)
    if odd:
        tracemill("run", "job.ini", "--shard", "1/3", "--set", odd)
    assert words in tracemill("merge", "job.ini", status=2).stderr
    assert "another number" in tracemill("run", "job.ini", "--shard", "1/4", status=2).stderr
    tracemill("run", "job.ini", "--shard", "1/3")
    tracemill("merge", "job.ini")
    assert_as_whole(tracemill)


@needs_strace
def test_a_shard_resumes_and_is_not_merged_before(tracemill):
    prepare(tracemill)
    run_shards(tracemill, 2, but=0)
    shard = ("run", "job.ini", "--shard", "0/2", "--set", "job.checkpoint_seconds=0")
    tracemill(*shard, status=143, **at_save(5))
    assert "is not finished" in tracemill("merge", "job.ini", status=2).stderr
    assert tracemill.json(*shard)["resumed"]
    assert tracemill.json(*shard)["plan"]["values_read"] == 0
    tracemill("merge", "job.ini")
    assert_as_whole(tracemill)


@pytest.mark.parametrize("shard", ["2/2", "1", "0/0", "-1/2", "0/2x", "0/1001"])
def test_a_bad_shard_is_refused(tracemill, shard):
    assert "write i/n" in tracemill.refused("[stats]", "--shard", shard)


def test_shards_do_not_capture(tracemill):
    assert "capture first" in tracemill.refused(capture_job() + "[stats]", "--shard", "0/2")
