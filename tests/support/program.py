"""Runs the built program as a user would."""

import json
import os
import subprocess
import textwrap
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRACEMILL_BUILD", ROOT / "build")).resolve()
SHARED = Path(os.environ.get("TRACEMILL_SHARED", ROOT.parent / "shared")).resolve()
PROGRAM = BUILD / "tracemill"


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def wait_until(condition, seconds=120):
    """Returns the condition's first true value. The limit is for hangs, not for speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


class Program:
    def __init__(self, folder):
        self.folder = folder
        self.home = Path(os.environ["TRACEMILL_HOME"])
        self.under = []  # a command that starts each call, such as prlimit

    def start(self, *arguments, **options):
        """Leaves the command running."""
        usual = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen([PROGRAM, *map(str, arguments)], **{**usual, **options})

    def __call__(self, *arguments, status=0, env=None, under=()):
        """Runs one command and checks its exit status, unless that is None."""
        done = subprocess.run(
            [*self.under, *under, PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
        )
        for stray in ("HDF5-DIAG", "Sanitizer", "runtime error:"):
            assert stray not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return strict_json(self(*arguments, "--json", **options).stdout)

    def write_job(self, text, name="job"):
        (self.folder / f"{name}.ini").write_text(textwrap.dedent(text))
        return f"{name}.ini"

    def run_job(self, text, *arguments, name="job", **options):
        """Runs a job and returns its result.json."""
        self("run", self.write_job(text, name), *arguments, **options)
        return strict_json((self.folder / "results" / name / "result.json").read_text())

    def refused(self, text, *arguments):
        """Runs a job that must be refused as bad input, and returns the message."""
        return self("run", self.write_job(text), *arguments, status=2).stderr

    def arrays(self, section, name="job"):
        with np.load(self.folder / "results" / name / f"{section}.npz") as arrays:
            return dict(arrays)
