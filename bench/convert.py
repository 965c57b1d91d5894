"""Conversions, each against a reference that is timed between its runs."""

import json
import os
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import MIB, PROGRAM, Bench, Record, measure, output_of, summarise
from numpy.typing import NDArray

TRACES, SAMPLES = 100_000, 5_000
VALUE_BYTES = TRACES * SAMPLES * 4
MAX_MIB = 128
# The chunk that h5py picks for this shape. The traces repeat after its rows, far beyond what
# deflate can see, so that the compressed inputs take seconds to make rather than many minutes.
CHUNK = (782, 40)
LOADED_TRACES = 10_000


def period(bench: Bench) -> NDArray[np.float32]:
    with h5py.File(bench.store(CHUNK[0], SAMPLES)) as store:
        traces = store["traces"]
        values = traces[:] * traces.attrs["scale"] + traces.attrs["offset"]
    return np.asarray(values, np.float32)


def npy_pieces(bench: Bench, shape: tuple[int, int]) -> Iterator[bytes]:
    text = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    yield b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode()
    piece = period(bench).tobytes()
    whole, rest = divmod(shape[0] * shape[1] * 4, len(piece))
    yield from [piece] * whole
    yield piece[:rest]


def write_npy(bench: Bench, path: Path, shape: tuple[int, int] = (TRACES, SAMPLES)) -> None:
    with path.open("wb") as file:
        file.writelines(npy_pieces(bench, shape))


def write_npz(bench: Bench, path: Path, traces: int = TRACES) -> None:
    """At the level of numpy.savez_compressed."""
    packed: dict[bytes, bytes] = {}
    crc = size = 0
    with path.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        with archive.open("waves.npy", "w", force_zip64=True) as member:
            for piece in npy_pieces(bench, (traces, SAMPLES)):
                if piece not in packed:
                    packer = zlib.compressobj(wbits=-15)
                    packed[piece] = packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)
                member.write(packed[piece])
                crc, size = zlib.crc32(piece, crc), size + len(piece)
            member.write(zlib.compressobj(wbits=-15).flush())
        info = archive.getinfo("waves.npy")
        info.compress_type, info.CRC, info.file_size = zipfile.ZIP_DEFLATED, crc, size
        file.seek(0)
        file.write(info.FileHeader(zip64=True))


def write_hdf5(bench: Bench, path: Path, compression: str | None = None) -> None:
    with h5py.File(path, "w") as file:
        traces = file.create_dataset(
            "traces", (TRACES, SAMPLES), "float32", chunks=CHUNK, compression=compression
        )
        traces[: CHUNK[0]] = period(bench)
        file.flush()
        columns = range(0, SAMPLES, CHUNK[1])
        chunks = [traces.id.read_direct_chunk((0, column))[1] for column in columns]
        for row in range(CHUNK[0], TRACES, CHUNK[0]):
            for column, chunk in zip(columns, chunks, strict=True):
                traces.id.write_direct_chunk((row, column), chunk)


def write_store(bench: Bench, path: Path) -> None:
    output_of(PROGRAM, "convert", data(bench, "floats.npy"), path, "--force")


WRITERS: dict[str, Callable[[Bench, Path], None]] = {
    "floats.npy": write_npy,
    "long.npy": lambda bench, path: write_npy(bench, path, (2, TRACES * SAMPLES // 2)),
    "numpy.npz": write_npz,
    "loaded.npz": lambda bench, path: write_npz(bench, path, LOADED_TRACES),
    "chunked.h5": write_hdf5,
    "gzip.h5": lambda bench, path: write_hdf5(bench, path, "gzip"),
    "store.h5": write_store,
}


def data(bench: Bench, name: str) -> Path:
    path = bench.folder / f"convert-{name}"
    if not path.exists():
        partial = bench.folder / f"partial-{name}"
        WRITERS[name](bench, partial)
        partial.rename(path)
        os.sync()
    return path


@dataclass(frozen=True)
class Reference:
    """What the other way takes for the whole set."""

    seconds: float
    size: float | None = None


def zlib_stream(bench: Bench) -> Reference:
    values = period(bench).tobytes()
    start = time.perf_counter()
    size = len(zlib.compress(values, 1))
    share = len(values) / VALUE_BYTES
    return Reference((time.perf_counter() - start) / share, size / share)


def numpy_load(bench: Bench) -> Reference:
    with np.load(data(bench, "loaded.npz")) as arrays:
        start = time.perf_counter()
        loaded = len(arrays["waves"])
        return Reference((time.perf_counter() - start) * TRACES / loaded)


def synced_copy(bench: Bench) -> Reference:
    source, copy = data(bench, "floats.npy"), bench.folder / "copy.npy"
    start = time.perf_counter()
    output_of("cp", "--reflink=never", source, copy)
    output_of("sync", copy)
    seconds = time.perf_counter() - start
    copy.unlink()
    return Reference(seconds)


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    extension: str
    reference: Callable[[Bench], Reference] | None = None
    min_ratio: float = 0
    flags: tuple[str, ...] = ()


CASES = [
    Case("convert-store-npz", "store.h5", "npz", zlib_stream, 8),
    Case("convert-chunked-npz", "chunked.h5", "npz", zlib_stream, 8),
    Case("convert-gzip-npz", "gzip.h5", "npz", zlib_stream, 8),
    Case("convert-npz-store", "numpy.npz", "h5", numpy_load, 1.5),
    Case("convert-npy-store", "floats.npy", "h5", synced_copy, 0.5),
    Case("convert-store-npy", "store.h5", "npy", synced_copy, 0.5),
    Case("convert-chunked-npy", "chunked.h5", "npy", synced_copy, 0.5),
    Case("convert-long-store", "long.npy", "h5"),
    Case("convert-long-npz", "long.npy", "npz"),
    Case("convert-threads", "store.h5", "h5", flags=("--threads=64", "--compression=deflate")),
]


def check_answer(bench: Bench, result: Record) -> None:
    """The last values of the store, where they are cheap to reach, and else the first."""
    path = result["files"][0]
    wanted = period(bench).ravel()
    found: Any
    if result["format"] == "store":
        with h5py.File(path) as store:
            found = store["traces"][-1, -SAMPLES:] * result["scale"] + result["offset"]
        wanted = np.roll(wanted, SAMPLES - TRACES * SAMPLES)[:SAMPLES]
    else:
        is_npz = result["format"] == "npz"
        with zipfile.ZipFile(path).open("waves.npy") if is_npz else open(path, "rb") as file:
            file.readline()
            found = np.frombuffer(file.read(wanted.nbytes), np.float32)
    if not np.array_equal(found, wanted):
        raise RuntimeError(f"{path} has the wrong values")


def remove_output(bench: Bench) -> None:
    for path in bench.folder.glob("converted*"):
        path.unlink()
    os.sync()


def run_case(bench: Bench, case: Case) -> Record:
    command: list[str | Path] = [PROGRAM, "convert", data(bench, case.source), *case.flags]
    command.append(bench.folder / f"converted.{case.extension}")
    remove_output(bench)
    result = json.loads(output_of(*command, "--json"))
    check_answer(bench, result)
    runs, references = [], []
    for _ in range(bench.repeats):
        remove_output(bench)
        references += [case.reference(bench)] if case.reference else []
        runs.append(measure(*command))
    remove_output(bench)

    record = {"case": case.name, **summarise(runs), "output_mib": round(result["bytes"] / MIB)}
    met = record["peak_mib"] <= MAX_MIB
    if references:
        seconds = float(np.median([reference.seconds for reference in references]))
        record["reference_seconds"] = round(seconds, 3)
        record["ratio"] = round(seconds / record["seconds"], 2)
        record["min_ratio"] = case.min_ratio
        met &= record["ratio"] >= case.min_ratio
        if references[0].size:
            record["reference_mib"] = round(references[0].size / MIB)
            met &= result["bytes"] <= references[0].size
    return {**record, "max_mib": MAX_MIB, "met": met}


def run(bench: Bench) -> Iterator[Record]:
    return (run_case(bench, case) for case in CASES if bench.wants(case.name))
