"""Stores of the test pattern, written by store_driver and read by h5py."""

import os
import subprocess

import h5py
import numpy as np
from support.program import BUILD

DRIVER = BUILD / "tests" / "store_driver"
FAULTS = BUILD / "tests" / "libstore_faults.so"
COMPRESSIONS = ["none", "deflate", "shuffle"]
DAMAGED = 1  # the exit status of `verify`
FIELDS = {"count": ("uint32", (2,)), "group": ("uint8", ()), "plaintext": ("uint8", (16,))}


def drive(folder, mode, script, *more, samples=9, compression="none"):
    """Runs store_driver, whose source explains the arguments, and returns its lines."""
    command = [DRIVER, mode, str(samples), str(COMPRESSIONS.index(compression)), script, *more]
    # The sanitizer's default of 256 MiB makes every fork slow.
    env = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=4:malloc_context_size=2"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def pattern(rows, dtype, shape):
    width = np.dtype(dtype).itemsize * int(np.prod(shape))
    row = np.arange(rows)[:, None]
    values = 1 + (row * 7 + np.arange(width) * (3 + row // 251) + width) % 251
    return values.astype("uint8").view(dtype).reshape(rows, *shape)


def assert_plain_store(path, rows, samples=9):
    with h5py.File(path, "r") as store:
        assert set(store["metadata"]) == set(FIELDS)
        forms = {f"metadata/{name}": form for name, form in FIELDS.items()}
        for name, form in {"traces": ("int16", (samples,)), **forms}.items():
            assert np.array_equal(store[name][...], pattern(rows, *form)), (path, name)


def flip_bit(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 4]))


def damage_chunk(path, dataset, origin):
    with h5py.File(path, "r") as file:
        chunk = file[dataset].id.get_chunk_info_by_coord(origin)
    flip_bit(path, chunk.byte_offset + 2)
