"""Simulated capture: against a synced write of the same bytes, without a store, and its memory."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, MIB, PROGRAM, Bench, Record, Run, measure, output_of, summarise

STORED_BYTES = 2_000_000_000
FIELD_BYTES = 48
MOST_MIB = 200


def synced_write(path: Path, size: int) -> float:
    block = memoryview(os.urandom(4 * MIB))
    start = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        while size > 0:
            size -= file.write(block[:size])
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    remove(path)
    return seconds


def remove(path: Path) -> None:
    """The next measurement must not pay for it."""
    path.unlink(missing_ok=True)
    os.sync()


def capture_job(bench: Bench, traces: int, samples: int) -> Path:
    settings = f"path = scratch.h5\ntraces = {traces}\nsamples = {samples}\n"
    return bench.write_job("scratch", f"[capture]\n{settings}")


def capture(bench: Bench, traces: int, samples: int) -> Run:
    job = capture_job(bench, traces, samples)
    remove(bench.folder / "scratch.h5")
    run = measure(PROGRAM, "run", job)
    counts = bench.result(job)["capture"]
    if not counts["attempts"] == counts["stored"] == traces:
        raise RuntimeError(f"the capture of {traces} traces reports {counts}")
    remove(bench.folder / "scratch.h5")
    return run


def against_disk(bench: Bench, samples: int) -> Record:
    row_bytes = 2 * samples + FIELD_BYTES
    traces = STORED_BYTES // row_bytes
    runs, writes = [], []
    for _ in range(bench.repeats):
        writes.append(synced_write(bench.folder / "scratch.bin", traces * row_bytes))
        runs.append(capture(bench, traces, samples))
    record = summarise(runs)
    share = statistics.median(writes) / record["seconds"]
    return record | {
        "traces": traces,
        "write_seconds": round(statistics.median(writes), 4),
        "write_seconds_range": [round(min(writes), 4), round(max(writes), 4)],
        "share_of_write": round(share, 2),
        "met": share >= 0.5 and record["peak_mib"] < MOST_MIB,
    }


def unstored(bench: Bench) -> Record:
    traces = 200_000
    command = (BUILD / "bench/acquire", capture_job(bench, traces, 5_000))
    if int(output_of(*command)) != traces:
        raise RuntimeError("the capture loop did not give every trace")
    record = summarise([measure(*command) for _ in range(bench.repeats)])
    rate = round(traces / record["seconds"])
    return record | {"traces_per_second": rate, "met": rate >= 50_000}


def memory(bench: Bench) -> Record:
    short, long = (summarise([capture(bench, traces, 5_000)]) for traces in (200_000, 2_000_000))
    return long | {
        "peak_mib_of_a_tenth": short["peak_mib"],
        "met": long["peak_mib"] < min(MOST_MIB, 1.1 * short["peak_mib"]),
    }


def run(bench: Bench) -> Iterator[Record]:
    for samples in (5_000, 24_400, 131_070):
        if bench.wants(case := f"capture-store-{samples}"):
            yield {"case": case, **against_disk(bench, samples)}
    for case, measured in (("capture-unstored", unstored), ("capture-memory", memory)):
        if bench.wants(case):
            yield {"case": case, **measured(bench)}
