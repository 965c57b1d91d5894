"""Signals and errors at chosen system calls, and what a job must give in spite of them."""

import json
import os
import subprocess

import numpy as np
import pytest


def succeeds(command):
    return subprocess.run(command, shell=True, capture_output=True, check=False).returncode == 0


needs_strace = pytest.mark.skipif(
    not succeeds("strace true"), reason="strace is missing or may not trace here"
)


def injected(call, what, env=None):
    """Options for running the program so; `what` is as in "signal=KILL:when=3"."""
    env = env or {}
    options = env.get("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "")) + ":detect_leaks=0"
    return {
        "under": ["strace", "-o", os.devnull, "-e", f"trace={call}", "-e", f"inject={call}:{what}"],
        "env": {**env, "ASAN_OPTIONS": options},
    }


def at_save(number, signal="TERM", env=None):
    """Each file of a checkpoint takes its name by one rename."""
    return injected("?rename,?renameat", f"signal={signal}:when={number}", env)


def outcome(folder):
    """All the numbers of a run."""
    result = json.loads((folder / "result.json").read_text())
    numbers = {"results": result["results"], "used": result["input"]["traces_used"]}
    for name in sorted(name for name in result["files"] if name.endswith(".npz")):
        with np.load(folder / name) as arrays:
            numbers |= {f"{name}:{key}": arrays[key].tobytes() for key in arrays}
    return numbers


def differences(folder, reference):
    found, known = outcome(folder), outcome(reference)
    return {key for key in found.keys() | known.keys() if found.get(key) != known.get(key)}
