"""Statistics and CPA on the CPU, as whole processes against the read floor."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from harness import BUILD, KEY, PROGRAM, Bench, Record, measure, output_of, read_floor, summarise

BAND = 2048


@dataclass(frozen=True)
class Case:
    name: str
    data: Callable[[Bench], Path]
    section: str = "cpa"
    settings: str = ""
    backend: str = "auto"
    memory: str | None = None
    max_floors: float | None = None
    max_mib: float | None = None


def as_npy(bench: Bench, kind: str) -> Path:
    """The standard store in row-major order, as codes or as floats that are on no grid."""
    path = bench.folder / f"{kind}.npy"
    if path.exists():
        return path
    random = np.random.default_rng(1)
    partial = path.with_suffix(".part")
    with h5py.File(bench.store()) as store, partial.open("wb") as out:
        np.save(bench.folder / "plaintext.npy", store["metadata/plaintext"])
        traces = store["traces"]
        header = {"descr": np.dtype(kind).str, "fortran_order": False, "shape": traces.shape}
        np.lib.format.write_array_header_1_0(out, header)  # type: ignore[no-untyped-call,unused-ignore]
        for first in range(0, len(traces), BAND):
            band = traces[first : first + BAND]
            if kind == "float32":
                band = (band + random.random(band.shape, np.float32)) / 1000
            out.write(band.astype(kind).tobytes())
        out.flush()
        os.fsync(out.fileno())
    return partial.rename(path)


def hardware_store(bench: Bench) -> Path:
    return bench.store(leakage="lastround_hd")


CASES = [
    Case("cpa-store-avx512", Bench.store, backend="avx512", max_floors=10, max_mib=300),
    Case("cpa-store-avx2", Bench.store, backend="avx2", max_floors=10, max_mib=300),
    Case("cpa-store-scalar", Bench.store, backend="scalar"),
    Case("cpa-npy", lambda bench: as_npy(bench, "int16"), max_floors=14, max_mib=300),
    Case("cpa-float32", lambda bench: as_npy(bench, "float32"), max_floors=20, max_mib=300),
    Case("cpa-reports", Bench.store, settings="report_every = 5000", max_floors=30, max_mib=300),
    Case(
        "cpa-lastround",
        hardware_store,
        settings="model = lastround_hd",
        max_floors=45,
        max_mib=512,
    ),
    Case("stats-store", Bench.store, section="stats", max_floors=3, max_mib=64),
    Case("cpa-ten-times", lambda bench: bench.store(1_000_000), max_floors=10, max_mib=300),
    Case("cpa-long", lambda bench: bench.store(1_000, 1_000_000), memory="256M", max_mib=256),
]


def check_answer(case: Case, result: Record, data: Path, arrays: Path) -> None:
    if case.section == "cpa":
        correct = result["results"]["cpa"]["key"] == KEY
    else:
        with h5py.File(data) as store, np.load(arrays / "stats.npz") as stats:
            traces = store["traces"]
            values = traces[:, -4:] * traces.attrs["scale"] + traces.attrs["offset"]
            correct = bool(np.allclose(stats["std"][-4:], values.std(axis=0), rtol=1e-9, atol=0))
    if not correct:
        raise RuntimeError(f"{case.name} gave a wrong answer")


def run_case(bench: Bench, case: Case) -> Record:
    data = case.data(bench)
    text = f"[job]\nbackend = {case.backend}\n" + (
        f"memory = {case.memory}\n" if case.memory else ""
    )
    text += f"[input]\npath = {data.name}\n"
    text += "plaintext = plaintext.npy\n" if data.suffix == ".npy" else ""
    job = bench.write_job(case.name, f"{text}[{case.section}]\n{case.settings}\n")
    results = bench.folder / "results" / case.name

    floors = [read_floor(data)]
    runs = []
    for _ in range(bench.repeats):
        shutil.rmtree(results, ignore_errors=True)
        floors.append(read_floor(data))
        runs.append(measure(PROGRAM, "run", job))
    result = bench.result(job)
    check_answer(case, result, data, results)

    record = {"case": case.name, "backend": result["backend"], **summarise(runs)}
    record["floor_seconds"] = round(min(floors), 4)
    record["floors"] = round(record["seconds"] / min(floors), 2)
    limits = {"floors": case.max_floors, "peak_mib": case.max_mib}
    record["targets"] = {name: limit for name, limit in limits.items() if limit}
    record["met"] = all(record[name] <= limit for name, limit in record["targets"].items())
    return record


def compare_with_scared(bench: Bench) -> Record:
    """Its time grows with the traces, so it gets the first tenth, in RAM, and that is scaled up."""
    record: Record = {"case": "scared-lastround"}
    python = Path(os.environ.get("TRACEMILL_PEERS", BUILD / "peers")) / "bin/python"
    if not python.exists():
        return {**record, "skipped": "needs the tools that `./dev test --peers` installs"}
    ours = run_case(bench, next(case for case in CASES if case.name == "cpa-lastround"))
    script = Path(__file__).with_name("scared_lastround.py")
    theirs = json.loads(output_of(python, "-I", script, hardware_store(bench), "10000"))
    if theirs["round_key"] != bench.result(Path("cpa-lastround"))["results"]["cpa"]["round_key"]:
        raise RuntimeError("scared found another round key")
    scaled = 10 * theirs["update_seconds"] + theirs["finish_seconds"]
    record |= {"seconds": ours["seconds"], "scared": theirs, "scared_scaled_seconds": scaled}
    record["times_as_fast"] = round(scaled / ours["seconds"], 1)
    return {**record, "targets": {"times_as_fast": 20}, "met": record["times_as_fast"] >= 20}


def run(bench: Bench) -> Iterator[Record]:
    harness = output_of(BUILD / "tests/test_kernels", "--time") if bench.wants("kernels") else ""
    if harness:
        yield {"case": "kernels", "gigasamples_per_second": json.loads(harness.splitlines()[-1])}
    devices = json.loads(output_of(PROGRAM, "devices", "--json"))
    obstacles = {entry["name"]: entry["reason"] for entry in devices["backends"]}
    if bench.wants("scared-lastround"):
        yield compare_with_scared(bench)
    for case in CASES:
        if not bench.wants(case.name):
            continue
        if obstacles.get(case.backend):
            yield {"case": case.name, "skipped": obstacles[case.backend]}
        else:
            yield run_case(bench, case)
