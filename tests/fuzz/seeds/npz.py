import zipfile

import numpy as np
from support.projects import npy_bytes, zip_bytes


def seeds():
    arrays = {
        "waves": np.arange(12, dtype="i2").reshape(3, 4),
        "keys": np.zeros((3, 0), "u1"),
        "metadata": np.ones(3, [("pt", "u1", 16)]),
        "meta": np.array('{"raw": true, "scale": 2, "offset": 1}'),
    }
    files = {f"{name}.npy": npy_bytes(values) for name, values in arrays.items()}
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        yield zip_bytes(files, method)
        yield zip_bytes({f"a/b_{name}": data for name, data in files.items()}, method, zip64=True)
    yield zip_bytes({"t.npy": npy_bytes(np.zeros((600, 500), "u1").T)})
