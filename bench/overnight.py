"""The queue's responsiveness and thrift, and what checkpoints cost."""

import contextlib
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import KEY, MIB, PROGRAM, Bench, Record, measure, output_of, summarise

SMALL_JOB = "[input]\npath = small.h5\n[cpa]\n"


def judged(record: Record, **limits: float) -> Record:
    met = all(record[name] <= limit for name, limit in limits.items())
    return {**record, "targets": limits, "met": met}


@contextlib.contextmanager
def empty_queue(bench: Bench) -> Iterator[Path]:
    usual = os.environ["TRACEMILL_HOME"]
    home = bench.folder / "queue-home"
    os.environ["TRACEMILL_HOME"] = str(home)
    try:
        capture = f"[capture]\npath = small.h5\ntraces = 400\nsamples = 32\nkey = {KEY}\n"
        output_of(PROGRAM, "run", bench.write_job("capture", capture))
        yield home
    finally:
        os.environ["TRACEMILL_HOME"] = usual
        shutil.rmtree(home)


@contextlib.contextmanager
def worker() -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([PROGRAM, "worker"], stderr=subprocess.PIPE, text=True) as process:
        try:
            read_until(process, "serves")
            yield process
        finally:
            process.terminate()


def read_until(process: "subprocess.Popen[str]", words: str) -> None:
    if not any(words in line for line in process.stderr or ()):
        raise RuntimeError("the worker has died")


def footprint(pid: int) -> tuple[float, int, float]:
    """Resident MiB, descriptors and CPU seconds."""
    folder = Path(f"/proc/{pid}")
    pages = int((folder / "statm").read_text().split()[1])
    nanoseconds = int((folder / "schedstat").read_text().split()[0])
    return (
        pages * os.sysconf("SC_PAGESIZE") / MIB,
        len(os.listdir(folder / "fd")),
        nanoseconds / 1e9,
    )


def submit(bench: Bench, home: Path, count: int = 1) -> None:
    job = bench.write_job("small", SMALL_JOB)
    output_of(PROGRAM, "submit", "--output", home / "results", *[job] * count)


def idle(bench: Bench) -> Record:
    with empty_queue(bench), worker() as process:
        time.sleep(1)
        before = footprint(process.pid)
        time.sleep(10)
        mib, _, seconds = footprint(process.pid)
    record = {"resident_mib": round(mib, 1), "cpu_percent": round((seconds - before[2]) * 10, 3)}
    return judged(record, resident_mib=15, cpu_percent=0.1)


def start(bench: Bench) -> Record:
    """From starting `submit` until the job's process exists."""
    times = []
    with empty_queue(bench) as home, worker() as process:
        for _ in range(3 * bench.repeats):
            begun = time.perf_counter()
            submit(bench, home)
            read_until(process, "starts as process")
            times.append(time.perf_counter() - begun)
            read_until(process, "is done")
    spread = [round(min(times), 4), round(max(times), 4)]
    record = {"seconds": round(statistics.median(times), 4), "seconds_range": spread}
    return judged(record, seconds=0.1)


def status(bench: Bench) -> Record:
    with empty_queue(bench) as home:
        for _ in range(10):
            submit(bench, home, 1000)
        with contextlib.closing(sqlite3.connect(home / "queue.db")) as database, database:
            database.execute("UPDATE jobs SET state = 'done', finished = id WHERE id <= 9000")
        if sum(json.loads(output_of(PROGRAM, "status", "--json"))["counts"].values()) != 10_000:
            raise RuntimeError("status lost count")
        return judged(summarise([measure(PROGRAM, "status") for _ in range(21)]), seconds=0.05)


def many_jobs(bench: Bench) -> Record:
    """Growth between the 100th job and the 1,000th."""
    marks = []
    with empty_queue(bench) as home, worker() as process:
        for count in (100, 900):
            submit(bench, home, count)
            for _ in range(count):
                read_until(process, "is done")
            time.sleep(0.2)
            marks.append(footprint(process.pid))
    record = {
        "resident_mib": round(marks[1][0], 1),
        "growth_mib": round(marks[1][0] - marks[0][0], 2),
        "more_descriptors": marks[1][1] - marks[0][1],
    }
    return judged(record, growth_mib=1, more_descriptors=0)


def checkpoints(bench: Bench) -> Record:
    """The standard job with a save after each of its ten reports, against one with none."""
    text = f"[input]\npath = {bench.store().name}\n[cpa]\nreport_every = 10000\n"
    job = bench.write_job("checkpoints", text)
    times: dict[int, list[float]] = {0: [], 999: []}
    for _ in range(bench.repeats):
        for interval, seconds in times.items():
            setting = f"job.checkpoint_seconds={interval}"
            seconds.append(measure(PROGRAM, "run", job, "--set", setting).seconds)
            if bench.result(job)["results"]["cpa"]["key"] != KEY:
                raise RuntimeError("checkpoints gave a wrong answer")
    each = (statistics.median(times[0]) - statistics.median(times[999])) / 10
    record = {"seconds_per_save": round(each, 4), "percent_of_minute": round(each / 0.6, 3)}
    return judged(record, percent_of_minute=2)


CASES: dict[str, Callable[[Bench], Record]] = {
    "queue-idle": idle,
    "queue-start": start,
    "queue-status": status,
    "queue-many-jobs": many_jobs,
    "checkpoints": checkpoints,
}


def run(bench: Bench) -> Iterator[Record]:
    for name, case in CASES.items():
        if bench.wants(name):
            yield {"case": name, **case(bench)}
