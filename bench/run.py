"""Runs the benchmark suites. Each case's figures go to stderr, and the whole run to a JSON file."""

import argparse
import json
import os
import platform
import sys
from datetime import datetime, timezone
from pathlib import Path

import analysis
import capture
import convert
import keys
import opencl
import overnight
from harness import BUILD, PROGRAM, ROOT, Bench, Record, output_of

# A suite is a module with `run(bench)`, which yields one record for each case that is wanted.
SUITES = [analysis, capture, convert, opencl, keys, overnight]


def describe_machine() -> Record:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return {
        "cpu": models[0] if models else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"),
    }


def describe_commit() -> str | None:
    try:
        return output_of("git", "-C", ROOT, "describe", "--always", "--dirty").strip()
    except (OSError, RuntimeError):
        return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="cases whose names start so, as a,b")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--data", type=Path, default=BUILD / "bench-data", help="kept for reuse")
    parser.add_argument("--output", type=Path, default=BUILD / "bench.json")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    os.environ["TRACEMILL_HOME"] = str(options.data.resolve() / "home")
    bench = Bench(options.data.resolve(), options.repeats, [*filter(None, options.only.split(","))])

    cases = []
    for suite in SUITES:
        for record in suite.run(bench):
            print(json.dumps(record), file=sys.stderr)
            cases.append(record)
    if not cases:
        parser.error(f"no case's name starts with {options.only}")
    report = {
        "schema": 1,
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "version": output_of(PROGRAM, "--version").split()[1],
        "commit": describe_commit(),
        "machine": describe_machine(),
        "repeats": options.repeats,
        "cases": cases,
    }
    options.output.write_text(json.dumps(report, indent=1) + "\n")
    missed = [record["case"] for record in cases if record.get("met") is False]
    print(f"Wrote {options.output}. Targets missed: {', '.join(missed) or 'none'}", file=sys.stderr)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
