"""The process stays within job.memory, however a dataset is chunked."""

import re
import subprocess

import h5py
import numpy as np
import pytest
from support.program import BUILD, PROGRAM

MIB = 2**20
LAYOUTS = {
    "one chunk": {"chunks": (2000, 6000)},
    "tiny chunks": {"chunks": (4, 32)},
    "gzip": {"chunks": (500, 1000), "compression": "gzip", "compression_opts": 1},
    "scale-offset": {"chunks": (500, 1000), "scaleoffset": 0},
    "scale-offset in tiny chunks": {"chunks": (2, 16), "scaleoffset": 0},
}


def peak_bytes(tracemill, *arguments):
    command = [BUILD / "tests/peak_memory", PROGRAM, *arguments]
    done = subprocess.run(command, cwd=tracemill.folder, capture_output=True, text=True, check=True)
    return int(done.stdout.split()[-1])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_least_budget_that_is_accepted_holds(tracemill, layout):
    if b"__asan_init" in PROGRAM.read_bytes():
        pytest.skip("under AddressSanitizer the resident size is mostly its own")
    random = np.random.default_rng(1)
    with h5py.File(tracemill.folder / "t.h5", "w") as file:
        traces = random.integers(0, 1024, (2000, 6000), np.int16)
        traces = traces[:100] if layout == "scale-offset in tiny chunks" else traces
        file.create_dataset("traces", data=traces, **LAYOUTS[layout])
    job = tracemill.write_job("[job]\nthreads = 2\nbackend = scalar\n[input]\npath = t.h5\n[stats]")
    refusal = tracemill("check", job, "--memory", "1M", status=2).stderr
    least = int(re.search(r"at least (\d+)M", refusal)[1])
    assert peak_bytes(tracemill, "info", "t.h5") <= least * MIB
    assert peak_bytes(tracemill, "run", job, "--memory", f"{least}M") <= least * MIB
