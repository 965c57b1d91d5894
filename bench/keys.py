"""Key enumeration and rank bounds, timed inside a driver, on likelihoods like those of a CPA."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import BUILD, Bench, Record, Run, measure, output_of, summarise
from numpy.typing import NDArray

DRIVER = BUILD / "bench/key_search"
TRACES = 100_000
PARTS = {"aes128": 16, "aes192": 24, "aes256": 32, "des": 8}


@dataclass(frozen=True)
class Search:
    name: str
    cipher: str = "aes128"
    end: str = "start"
    limit: int = 1 << 25
    threads: int = 1
    isa: str = "avx512"
    min_millions: float | None = None


SEARCHES = [
    Search("aes128-start", min_millions=10),
    Search("aes128-end", end="end", min_millions=10),
    Search("aes128-two-threads", threads=2, min_millions=10),
    Search("aes128-default-limit", limit=1 << 20),
    Search("aes128-scalar", end="end", limit=1 << 23, isa="scalar"),
    Search("aes256-end", "aes256", "end", limit=1 << 23),
    Search("des", "des", limit=1 << 21),
]


def cpa_likelihoods(parts: int, signal: float) -> NDArray[np.float64]:
    """Each guess peaks at the best of 1,000 samples of noise; guess 0 also at `signal` sigmas."""
    random = np.random.default_rng(parts)
    sigmas = np.abs(random.standard_normal((parts, 256, 1000))).max(axis=2)
    sigmas[:, 0] = np.maximum(sigmas[:, 0], signal + random.standard_normal(parts))
    likelihoods: NDArray[np.float64] = -TRACES / 2 * np.log1p(-(sigmas**2) / TRACES)
    return likelihoods


def write_parts(bench: Bench, likelihoods: NDArray[np.float64], truth: bytes) -> Path:
    path = bench.folder / "likelihoods.bin"
    path.write_bytes(likelihoods.tobytes() + truth)
    return path


def time_driver(bench: Bench, *command: str | Path) -> tuple[Record, Record]:
    """What the driver found, and its timings."""
    peak = measure(*command).peak_bytes
    outcomes = [json.loads(output_of(*command)) for _ in range(bench.repeats)]
    return outcomes[0], summarise([Run(outcome["seconds"], peak) for outcome in outcomes])


def run_search(bench: Bench, name: str, search: Search) -> Record:
    parts = PARTS[search.cipher]
    likelihoods = cpa_likelihoods(parts, signal=4)
    by_rank = np.argsort(-likelihoods[:, : 64 if search.cipher == "des" else 256]).astype(np.uint8)
    near = write_parts(bench, likelihoods, bytes([by_rank[0, 1], *by_rank[1:, 0]]))
    command: list[str | Path] = ["env", f"TRACEMILL_MAX_ISA={search.isa}", DRIVER, near]
    command += [search.cipher, search.end, str(search.limit), str(search.threads)]
    found = json.loads(output_of(*command))["found"]
    write_parts(bench, likelihoods, by_rank[:, -1].tobytes())
    outcome, record = time_driver(bench, *command)
    if not found or outcome["tried"] != search.limit:
        raise RuntimeError(f"{name} gave a wrong answer")
    rate = round(search.limit / record["seconds"] / search.threads / 1e6, 1)
    record = {"case": name, "keys": search.limit, **record, "millions_per_core_second": rate}
    if search.min_millions:
        record["targets"] = {"millions_per_core_second": search.min_millions}
        record["met"] = rate >= search.min_millions
    return record


def run_rank(bench: Bench, name: str, parts: int, signal: float, truth: int) -> Record:
    path = write_parts(bench, cpa_likelihoods(parts, signal), bytes([truth] * parts))
    outcome, record = time_driver(bench, DRIVER, path)
    lower, upper = outcome["bits"]
    record = {"case": name, **record, "bits": [round(lower, 2), round(upper, 2)]}
    record["targets"] = {"seconds": 1, "gap_bits": 1}
    record["met"] = record["seconds"] < 1 and upper - lower <= 1
    return record


def run(bench: Bench) -> Iterator[Record]:
    for search in SEARCHES:
        if bench.wants(name := f"keys-enumerate-{search.name}"):
            yield run_search(bench, name, search)
    for parts in (16, 32):
        for kind, signal, truth in [("weak", 4, 0), ("noise", 0, 0), ("wrong-key", 200, 1)]:
            if bench.wants(name := f"keys-rank-{parts}-{kind}"):
                yield run_rank(bench, name, parts, signal, truth)
