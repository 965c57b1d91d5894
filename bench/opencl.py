"""The OpenCL back end: a CPU device against the native path, and a GPU against its link."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import KEY, MIB, PROGRAM, Bench, Record, Run, measure, output_of, summarise

MAX_TIMES_NATIVE = 5
MIN_SHARE_OF_LINK = 0.7
BUDGET_MIB = 256


def write_job(bench: Bench, name: str, data: Path, settings: str) -> Path:
    text = f"[job]\nmemory = {BUDGET_MIB}M\n{settings}\n[input]\npath = {data.name}\n[cpa]\n"
    return bench.write_job(name, text)


def run_once(bench: Bench, job: Path) -> Run:
    shutil.rmtree(bench.folder / "results" / job.stem, ignore_errors=True)
    run = measure(PROGRAM, "run", job)
    if bench.result(job)["results"]["cpa"]["key"] != KEY:
        raise RuntimeError(f"{job.stem} gave a wrong answer")
    return run


def against_native(bench: Bench, name: str, device: Record) -> Record:
    """The driver's own memory is what it adds to a tiny job."""
    backends = json.loads(output_of(PROGRAM, "devices", "--json"))["backends"]
    native = "backend = " + next(backend["name"] for backend in backends if backend["auto"])
    opencl = f"backend = opencl\ndevice = {device['index']}"
    jobs = [
        write_job(bench, f"{name}{suffix}", data, settings)
        for suffix, data, settings in [
            ("", bench.store(), opencl),
            ("-native", bench.store(), native),
            ("-tiny", bench.store(500, 64), opencl),
            ("-tiny-native", bench.store(500, 64), native),
        ]
    ]
    # The first round builds the kernels, and the second is the first to load them from the cache.
    rounds = [[run_once(bench, job) for job in jobs] for _ in range(2 + bench.repeats)][2:]
    full, full_native, tiny, tiny_native = map(summarise, zip(*rounds, strict=True))
    driver_mib = round(tiny["peak_mib"] - tiny_native["peak_mib"], 1)
    record = {"case": name, "backend": "opencl", "device": device["name"], **full}
    record["native_seconds"] = full_native["seconds"]
    record["times_native"] = round(full["seconds"] / full_native["seconds"], 2)
    record["driver_mib"] = driver_mib
    record["planned_mib"] = round(bench.result(jobs[0])["plan"]["memory_bytes"] / MIB, 1)
    record["targets"] = {"times_native": MAX_TIMES_NATIVE, "peak_mib": BUDGET_MIB + driver_mib}
    record["met"] = all(record[key] <= limit for key, limit in record["targets"].items())
    return record


def against_link(_: Bench, name: str, device: Record) -> Record:
    output = output_of(PROGRAM, "devices", "--measure", str(device["index"]), "--json")
    (report,) = json.loads(output)["measured"]
    met = report["cpa"]["share_of_link"] >= MIN_SHARE_OF_LINK
    return {"case": name, **report, "targets": {"share_of_link": MIN_SHARE_OF_LINK}, "met": met}


def run(bench: Bench) -> Iterator[Record]:
    for kind, case in [("cpu", against_native), ("gpu", against_link)]:
        name = f"opencl-{kind}"
        if not bench.wants(name):
            continue
        listed = json.loads(output_of(PROGRAM, "devices", "--json"))["opencl"]["devices"]
        devices = [device for device in listed if device["usable"] and device["type"] == kind]
        if devices:
            yield case(bench, name, devices[0])
        else:
            yield {"case": name, "skipped": f"there is no OpenCL device of the type {kind}"}
