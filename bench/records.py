"""What the benchmark scripts share: the built program, and how a run is saved and published."""

import json
import os
import subprocess
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TRACEMILL_BUILD", ROOT / "build")).resolve()

Record = dict[str, Any]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def tracemill(*arguments: str | Path) -> Record:
    document: Record = json.loads(output_of(BUILD / "tracemill", *arguments, "--json"))
    return document


def describe_run(cases: list[Record]) -> Record:
    """As `tracemill bench` does, with the version and the machine of the last job that ran."""
    job = tracemill("history", "--last", "1")["runs"][0]
    del job["machine"]["host"]
    run = {"schema": 1, "date": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")}
    return run | {key: job[key] for key in ("version", "commit", "machine")} | {"cases": cases}


def save_run(
    script: str, run: Record, heads: list[str], row: Callable[[Record], str], publish: bool
) -> int:
    """Returns the exit status, which is 3 if a target was missed."""
    text = json.dumps(run, indent=1) + "\n"
    (BUILD / f"{script}.json").write_text(text)
    if publish:
        (ROOT / "bench/history" / f"{run['date'].replace(':', '')}-{script}.json").write_text(text)
        machine = "{cores} cores ({cpu})".format(**run["machine"])
        lines = [f"Measured on {run['date'][:10]}, on {machine}.", "", f"| {' | '.join(heads)} |"]
        lines += ["|---" * len(heads) + "|", *map(row, run["cases"]), ""]
        page = ROOT / "docs/performance.md"
        mark = f"<!-- written by `bench/{script}.py --publish` -->\n"
        before, rest = page.read_text().split(mark)
        page.write_text(before + mark + "\n".join(lines) + rest[rest.index("<!-- end") :])
    return 3 if any(record.get("met") is False for record in run["cases"]) else 0
