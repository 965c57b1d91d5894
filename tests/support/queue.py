"""Steering the queue from a test."""

import contextlib
import os
import signal

from support.program import wait_until

QUICK = "[capture]\npath = {name}.h5\ntraces = 400\nsamples = 32\n[cpa]\n"
# It enumerates keys for hours, and so runs until it is stopped.
ENDLESS = QUICK.replace("[cpa]", "noise = 900\n[cpa]") + "enumerate = 1e14\n"


def submit(tracemill, name, text=QUICK, *arguments, job=""):
    file = tracemill.write_job(f"[job]\n{job}\n{text.format(name=name)}", name)
    (identity,) = tracemill.json("submit", file, *arguments)["ids"]
    return identity


def entry(tracemill, identity):
    return tracemill.json("status", identity)["jobs"][0]


def states(tracemill):
    return {job["name"]: job["state"] for job in tracemill.json("status", "--all")["jobs"]}


def process_of(tracemill, identity, other_than=None):
    """Waits until the job is at work."""

    def pid():
        found = (entry(tracemill, identity)["progress"] or {}).get("pid")
        return found != other_than and found

    return wait_until(pid)


@contextlib.contextmanager
def worker(tracemill, *arguments, **options):
    process = tracemill.start("worker", *arguments, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(120)


def children_of(pid):
    try:
        with open(f"/proc/{pid}/task/{pid}/children") as listing:
            return [int(child) for child in listing.read().split()]
    except OSError:
        return []


def kill(pid):
    try:
        os.kill(pid, signal.SIGKILL)
    except ProcessLookupError:
        return False
    return True
