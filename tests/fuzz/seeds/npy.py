import numpy as np
from support.projects import npy_bytes


def seeds():
    for dtype in ("u1", ">i2", "<f2", "<f8", "?", "U2"):
        values = np.arange(12).reshape(3, 4).astype(dtype)
        yield npy_bytes(values)
        yield npy_bytes(values.T)
    members = [("trace", ">f2", 5), ("n", [("a", "i4")]), ("key", "u1", (4, 4)), ("group", "i8")]
    yield npy_bytes(np.ones(3, np.dtype(members, align=True)))
