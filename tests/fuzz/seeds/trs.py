import numpy as np
from support.record_files import trs_bytes


def seeds():
    traces = np.arange(12).reshape(3, 4)
    texts = np.arange(48, dtype="u1").reshape(3, 16)
    yield trs_bytes(traces.astype("i1"), data=texts, title=3)
    yield trs_bytes(traces.astype("<i2"), data=texts, tags={0x6B: 4, 0x6E: 8, 0x4C: 0.5})
    yield trs_bytes(
        traces.astype("<f4"),
        parameters={"INPUT": texts, "TVLA:SET_INDEX": np.ones((3, 1), "<i2")},
        settings={"KEY": texts[0], "Y_SCALE": np.ones(1, "<f4"), "AT": np.ones(3, "<f8")},
    )
