"""Times tracemill beside SCALib, scared and a NumPy matrix product, on the same data and cores.

The peers are installed from PyPI into build/bench-peers. They get their data in RAM and their code
compiled; tracemill is timed as a whole process, from the file. Every answer is checked.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from records import BUILD, Record, describe_run, output_of, save_run, tracemill

PINS = ["numpy==2.4.6", "h5py==3.16.0", "scalib==0.6.4", "scared==1.2.13", "estraces==1.10.2"]
KEY = "2b7e151628aed2a6abf7158809cf4f3c"
PATIENCE_SECONDS = 30  # a peer that has taken so long is not run again


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    shape: tuple[int, int]
    sections: str
    peers: dict[str, float | None]  # a function of peer_runs.py, and how many times as fast to be
    capture: str = ""
    every: int = 0


STANDARD = (100_000, 5_000)
ROWS = [
    Row(
        "cpa-standard",
        "CPA",
        STANDARD,
        "[cpa]",
        {"scalib_cpa": 2, "scared_cpa": 40, "scared_partitioned": 40, "numpy_cpa": None},
    ),
    Row(
        "cpa-reports",
        "CPA, a report every 5,000",
        STANDARD,
        "[cpa]",
        {"scalib_cpa": None},
        every=5000,
    ),
    Row("snr", "SNR of 16 bytes", STANDARD, "[snr]", {"scalib_snr": 1}),
    Row("cpa-tall", "CPA", (1_000_000, 1_000), "[cpa]", {"scalib_cpa": 1}),
    Row("cpa-wide", "CPA", (20_000, 50_000), "[cpa]", {"scalib_cpa": 1}),
    Row(
        "cpa-frequent",
        "CPA, a report every 50",
        (5_000, 5_000),
        "[cpa]",
        {"scalib_cpa": 1},
        every=50,
    ),
    Row("cpa-small", "CPA", (1_000, 1_000), "[cpa]", {"scalib_cpa": None, "numpy_cpa": None}),
    Row(
        "cpa-lastround",
        "CPA with lastround_hd",
        STANDARD,
        "[cpa]\nmodel = lastround_hd",
        {"scared_lastround": 20},
        "leakage = lastround_hd",
    ),
    Row(
        "tvla-first",
        "First-order t-test",
        STANDARD,
        "[tvla]",
        {"scalib_first_order": 1},
        "texts = tvla",
    ),
    Row(
        "tvla-third",
        "t-test at orders 1 to 3",
        STANDARD,
        "[tvla]\norder = 3",
        {"scalib_third_order": 1},
        "texts = tvla",
    ),
    Row(
        "cpa2",
        "Second-order CPA, one byte, all pairs",
        (10_000, 700),
        "[cpa2]\nbytes = 2",
        {"scared_pairs": 20, "scared_partitioned_pairs": 20},
        "leakage = masked\nshare_gap = 100",
    ),
]


def install_peers() -> Path:
    folder = BUILD / "bench-peers"
    pins = folder / "pins"
    if not pins.exists() or pins.read_text().split() != PINS:
        print(f"Installing from PyPI into {folder}: {' '.join(PINS)}", file=sys.stderr)
        output_of(sys.executable, "-m", "venv", "--clear", folder)
        output_of(folder / "bin/python", "-m", "pip", "install", "--quiet", *PINS)
        pins.write_text(" ".join(PINS))
    return folder / "bin/python"


def answer_of(result: Record) -> object:
    """In the form that the peer's function gives."""
    ((kind, own),) = result["results"].items()
    if kind == "tvla":
        return own["orders"][0]["sample"]
    if kind == "cpa" and own["key"] != KEY:
        raise RuntimeError("tracemill's key is wrong")
    return [byte["sample" if kind == "snr" else "guess"] for byte in own["bytes"]]


def summary(times: list[float], name: str) -> Record:
    spread = [round(min(times), 4), round(max(times), 4)]
    return {name: round(statistics.median(times), 4), f"{name}_range": spread}


def race(row: Row, peer: str, job: Path, python: Path, repeats: int) -> Record:
    """The two take turns, and each waits while the other runs."""
    ours: list[float] = []
    theirs: list[float] = []
    script = Path(__file__).with_name("peer_runs.py")
    command = [
        str(word) for word in (python, "-I", script, peer, job.with_name("traces.h5"), row.every)
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdin and process.stdout
        name = process.stdout.readline().strip()
        for _ in range(repeats):
            shutil.rmtree(job.with_name("results"), ignore_errors=True)
            start = time.perf_counter()
            result = tracemill("run", job)
            ours.append(time.perf_counter() - start)
            if sum(theirs) < PATIENCE_SECONDS:
                print(file=process.stdin, flush=True)
                seconds, answer = json.loads(process.stdout.readline())
                theirs.append(seconds)
                if answer != answer_of(result):
                    raise RuntimeError(
                        f"{row.name}: {name} says {answer}, and we {answer_of(result)}"
                    )
    record = {
        "case": f"{row.name}-{peer}",
        "title": "{}, {:,} x {:,}".format(row.title, *row.shape),
    }
    figures = {**summary(ours, "seconds"), **summary(theirs, "reference_seconds")}
    ratio = statistics.median(theirs) / statistics.median(ours)
    figures |= {"times_reference": round(ratio, 2), "peer": name, "peer_runs": len(theirs)}
    if target := row.peers[peer]:
        figures |= {"targets": {"times_reference": target}, "met": ratio >= target}
    return record | figures


def run_row(row: Row, folder: Path, python: Path, repeats: int) -> list[Record]:
    job = folder / "job.ini"
    shape = "traces = {}\nsamples = {}".format(*row.shape)
    (folder / "traces.h5").unlink(missing_ok=True)
    job.write_text(f"[capture]\npath = traces.h5\n{shape}\nkey = {KEY}\n{row.capture}\n")
    tracemill("run", job)
    reports = f"report_every = {row.every}" if row.every else ""
    job.write_text(f"[input]\npath = traces.h5\n{row.sections}\n{reports}\n")
    return [race(row, peer, job, python, repeats) for peer in row.peers]


def table_row(record: Record) -> str:
    def seconds(name: str) -> str:
        low, high = record[f"{name}_range"]
        return f"{record[name]:.3g} " + (
            f"({low:.3g} to {high:.3g})" if low < high else "(one run)"
        )

    target = record.get("targets", {}).get("times_reference", "")
    cells = [record["title"], seconds("seconds"), record["peer"], seconds("reference_seconds")]
    cells += [
        f"{record['times_reference']:.3g}",
        f"{target}{' (MISSED)' * (record.get('met') is False)}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", help="rows whose names start so, as a,b")
    choice.add_argument("--publish", action="store_true", help="into bench/history and the docs")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    rows = [row for row in ROWS if row.name.startswith(tuple(options.only.split(",")))]
    if not rows:
        parser.error(f"choose from {', '.join(row.name for row in ROWS)}")
    python = install_peers()
    cases = []
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.environ["TRACEMILL_HOME"] = folder
        for row in rows:
            for record in run_row(row, Path(folder), python, options.repeats):
                print(table_row(record), flush=True)
                cases.append(record)
        run = describe_run(cases)
    heads = ["Case", "tracemill, s", "Peer", "Its seconds", "Times as fast", "Target"]
    return save_run("peers", run, heads, table_row, options.publish)


if __name__ == "__main__":
    sys.exit(main())
