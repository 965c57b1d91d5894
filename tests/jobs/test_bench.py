"""The benchmark's records, verdicts and publishing. No test here judges a time."""

import json
import shutil
import signal

import pytest
from support.program import PROGRAM, ROOT, wait_until

SOME = "cpa-frequent,cpa-html,keys-rank-16,opencl-gpu,convert-npz,queue-start"
MACHINE = {"cpu": "A | B <i>", "cores": 2, "memory_bytes": 1 << 30, "devices": []}


def write_run(tracemill, name, *cases, **members):
    run = {"schema": 1, "date": "2026-01-31T12:00:00Z", "machine": MACHINE, "complete": True}
    records = [{"case": "cpa-standard", "group": "G", "title": "T", **case} for case in cases]
    (tracemill.folder / name).write_text(json.dumps({**run, "cases": records, **members}))
    return name


def timed(middle, low, high, **more):
    return {"seconds": middle, "seconds_range": [low, high], **more}


def test_a_run_is_recorded_and_leaves_no_data(tracemill):
    run = tracemill.json("bench", "--quick", "--only", SOME, "--repeats", 2)
    (saved,) = (tracemill.home / "bench").iterdir()
    assert [path.name for path in tracemill.home.rglob("*bench*")] == ["bench"]
    assert run["machine"].keys() == {"cpu", "cores", "memory_bytes", "devices"}
    assert (run["quick"], run["complete"], len(run["cases"])) == (True, False, 6)
    for case in run["cases"]:
        if "skipped" not in case:
            assert case["seconds_range"][0] <= case["seconds"] <= case["seconds_range"][1]
    (attack,) = [case for case in run["cases"] if "floors" in case]
    assert attack["floors"] == pytest.approx(attack["seconds"] / attack["floor_seconds"], rel=0.01)
    assert attack["peak_mib"] > 80  # the class sums alone
    assert {
        row["verdict"] for row in tracemill.json("bench", "compare", saved, saved)["metrics"]
    } == {"same"}


@pytest.mark.parametrize(
    ("sabotage", "words"),
    [
        ("kill -SEGV $$", "crashed with signal 11"),
        ("kill -KILL $PPID", "it crashed with signal 9"),
        ('"$real" "$@"; sed -i s/2b7e15/000000/ results/bench/result.json; exit', "key is wrong"),
    ],
)
def test_a_crash_or_a_wrong_answer_fails_the_case(tracemill, sabotage, words):
    stand_in = tracemill.folder / "stand-in"
    lines = ["#!/bin/sh", f'real="{PROGRAM}"', f"grep -q cpa bench.ini && {{ {sabotage}; }}"]
    stand_in.write_text("\n".join([*lines, 'exec "$real" "$@"']))
    stand_in.chmod(0o755)
    arguments = ("bench", "--quick", "--only", "cpa-frequent,keys-rank-16", "--repeats", 1)
    first, second = tracemill.json(*arguments, env={"TRACEMILL_PROGRAM": str(stand_in)}, status=1)[
        "cases"
    ]
    assert words in first["failed"] and "seconds" not in first
    assert "failed" not in second


def test_a_signal_stops_it_and_only_its_own_files_are_touched(tracemill):
    process = tracemill.start("bench", "--quick")
    try:
        wait_until(lambda: list(tracemill.home.glob("cache/tracemill-bench*/data/*.h5")))
    finally:
        process.send_signal(signal.SIGTERM)
    assert process.wait() == 143
    assert not list(tracemill.home.rglob("tracemill-bench*"))
    (tracemill.folder / "mine.h5").touch()
    tracemill("bench", "--quick", "--only", "cpa-frequent", "--repeats", 1, "--data", ".")
    assert sorted(path.name for path in tracemill.folder.rglob("*.h5")) == [
        "500x5000.h5",
        "mine.h5",
    ]


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        (timed(2.0, 1.5, 2.2), "worse"),
        (timed(1.3, 1.1, 1.4), "same"),
        (timed(0.5, 0.4, 0.6), "better"),
        ({"failed": "it crashed"}, "worse"),
        ({"peak_mib": 105}, "same"),
        ({"peak_mib": 130}, "worse"),
        ({"traces_per_second": 2000}, "better"),
    ],
)
def test_compare_minds_the_spread(tracemill, after, verdict):
    before = write_run(
        tracemill, "a.json", timed(1.0, 0.9, 1.2, peak_mib=100, traces_per_second=1000)
    )
    after = write_run(tracemill, "b.json", after)
    compared = tracemill.json(
        "bench", "compare", before, after, status=3 if verdict == "worse" else 0
    )
    assert ([row["verdict"] for row in compared["metrics"]], compared["warnings"]) == (
        [verdict],
        [],
    )


def test_compare_warns_of_other_machines_and_cases(tracemill):
    before = write_run(tracemill, "a.json", timed(1, 1, 1), timed(1, 1, 1, case="other"))
    after = write_run(tracemill, "b.json", timed(1, 1, 1), machine={**MACHINE, "cores": 64})
    messages = tracemill("bench", "compare", before, after).stderr
    assert "differ in their cores" in messages and "1 case" in messages


def test_publishing_rewrites_only_the_figures(tracemill):
    record = timed(0.25, 0.2, 0.3, floors=9, peak_mib=99, targets={"floors": 8})
    run = write_run(tracemill, "a.json", record)
    assert "source tree" in tracemill("bench", "publish", run, status=2).stderr
    (tracemill.folder / "docs").mkdir()
    pages = [
        shutil.copy(ROOT / name, tracemill.folder / name)
        for name in ("README.md", "docs/performance.md")
    ]
    before = [page.read_text() for page in pages]
    for _ in range(2):
        tracemill("bench", "publish", run)
    readme, performance = after = [page.read_text() for page in pages]
    assert "takes 0.25 s and 99 MiB on 2 cores" in readme
    row = "| cpa-standard | T | 0.25 s (0.2 to 0.3), 99 MiB, 9 read floors | "
    row += "at most 8 read floors (MISSED) |"
    assert row in performance and r"A \| B \<i\>" in performance
    for old, new in zip(before, after, strict=True):
        assert old.partition("<!-- written by")[0] == new.partition("<!-- written by")[0]
        assert old.partition("<!-- end of the")[2] == new.partition("<!-- end of the")[2]
    assert [path.name for path in (tracemill.folder / "bench/history").iterdir()] == [
        "2026-01-31T120000Z.json"
    ]
    tracemill("bench", "publish", write_run(tracemill, "same-second.json", timed(1, 1, 1)))
    assert len(list((tracemill.folder / "bench/history").iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--only cpa,nope", 'starts with "nope"'),
        ("--only cpa,", "empty"),
        ("--quick --only cpa-reports-scalar", "`tracemill bench list --quick`"),
        ("list --only cpa --only stats", "twice"),
        ("cpa --quick", "--only CASE"),
        ("--quick --only keys-rank-16 --data=", "empty"),
        ("--quick --only keys-rank-16 --data a.json", "is not a folder; choose another one"),
        ("compare a.json .", "folder"),
        ("--quick --publish", "whole run"),
        ("--repeats 1 --publish", "whole run"),
        ("--publish", "source tree"),
        ("compare a.json", "bench compare A.json B.json"),
        ("compare a.json a.json --quick", "measures nothing"),
        ("compare a.json job.ini", "job.ini"),
        ("compare a.json quick.json", "like with like"),
        ("publish quick.json", "whole run"),
    ],
)
def test_refusals(tracemill, arguments, words):
    write_run(tracemill, "a.json", timed(1, 1, 1))
    write_run(tracemill, "quick.json", timed(1, 1, 1), quick=True, complete=False)
    assert words in tracemill("bench", *arguments.split(), status=2).stderr
