"""What the benchmark suites share: the program, the data, and how a run is measured."""

import json
import os
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TRACEMILL_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "tracemill"
KEY = "2b7e151628aed2a6abf7158809cf4f3c"
MIB = 1 << 20

Record = dict[str, Any]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def measure(*command: str | Path) -> Run:
    """One whole process, from its start to its exit."""
    seconds, peak = output_of(BUILD / "bench/measure", *command).splitlines()[-1].split()
    return Run(float(seconds), int(peak))


def read_floor(path: Path) -> float:
    return float(output_of(BUILD / "bench/read_floor", path))


def summarise(runs: Sequence[Run]) -> Record:
    times = [run.seconds for run in runs]
    return {
        "seconds": round(statistics.median(times), 4),
        "seconds_range": [round(min(times), 4), round(max(times), 4)],
        "peak_mib": round(max(run.peak_bytes for run in runs) / MIB, 1),
    }


@dataclass(frozen=True)
class Bench:
    """A folder that keeps the data from one run of the benchmark to the next."""

    folder: Path
    repeats: int
    only: Sequence[str]

    def wants(self, case: str) -> bool:
        return not self.only or any(case.startswith(name) for name in self.only)

    def write_job(self, name: str, text: str) -> Path:
        path = self.folder / f"{name}.ini"
        path.write_text(text)
        return path

    def result(self, job: Path) -> Record:
        result: Record = json.loads(
            (self.folder / "results" / job.stem / "result.json").read_text()
        )
        return result

    def store(self, traces: int = 100_000, samples: int = 5_000, leakage: str = "sbox_hw") -> Path:
        """A simulated 10-bit capture with independent noise. One that exists is reused."""
        path = self.folder / f"{traces}x{samples}{'' if leakage == 'sbox_hw' else '-' + leakage}.h5"
        if not path.exists():
            settings = f"path = {path.name}\ntraces = {traces}\nsamples = {samples}\nkey = {KEY}\n"
            settings += f"leakage = {leakage}\n"
            output_of(PROGRAM, "run", self.write_job("capture", f"[capture]\n{settings}"))
        return path
