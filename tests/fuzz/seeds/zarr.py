import numpy as np
from support.projects import zarr_files


def seeds():
    arrays = {"traces": np.arange(12, dtype=">i2").reshape(3, 4), "keys": np.ones((3, 16), "u1")}
    files = zarr_files(arrays, chunk_rows=2, separator=".")
    names = ["zarr.json", "traces/zarr.json", "traces/c.0.0", "traces/c.1.0"]
    yield b"<next>".join(files[name] for name in [*names, "keys/zarr.json", "keys/c.0.0"])
