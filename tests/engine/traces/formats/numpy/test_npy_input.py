import struct

import numpy as np
import pytest
from support.trace_files import (
    SAMPLE_TYPES,
    assert_reads,
    assert_refused,
    mutants,
    random_traces,
    stats_job,
)


def npy_bytes(text, values=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode() + values


def header(shape, descr="<i2"):
    return f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}\n"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", SAMPLE_TYPES)
def test_every_type_and_order(tracemill, tmp_path, dtype, order):
    traces = random_traces(dtype)
    np.save(tmp_path / "t.npy", np.asarray(traces, order=order))
    assert_reads(tracemill, traces[3:41, 5:], "path = t.npy", "traces = 3:41", "samples = 5:")
    assert list(tracemill.arrays("stats")["sample"]) == list(range(5, 37))


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions_under_any_file_name(tracemill, tmp_path, version):
    traces = random_traces()
    with open(tmp_path / "at 12:30.h5", "wb") as file:
        np.lib.format.write_array(file, traces, version)
    assert_reads(tracemill, traces, "path = at 12:30.h5")


def test_python_2_header_with_unaligned_values(tracemill, tmp_path):
    traces = random_traces("<f8")
    text = '{"shape":(45L,37L,),"fortran_order":False,"descr":"<f8"} \n'
    (tmp_path / "t.npy").write_bytes(npy_bytes(text, traces.tobytes()))
    assert_reads(tracemill, traces, "path = t.npy")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.array([np.zeros(3), np.zeros(4)], dtype=object), "pickle"),
        (np.ones((2, 3), "i8"), "int64"),
        (np.ones((2, 3), "c8"), "complex"),
        (np.ones((2, 3), "U3"), "text"),
        (np.ones(2, [("wave", "i2", 3), ("note", "O")]), "pickle"),
        (np.ones(3, "i2"), "one dimension"),
        (np.ones((2, 3, 4), "i2"), "3 dimensions"),
        (np.ones((), "i2"), "0 dimensions"),
        (np.ones((2, 0), "i2"), "no samples"),
    ],
)
def test_other_arrays_are_refused_by_name(tracemill, tmp_path, values, cause):
    np.save(tmp_path / "t.npy", values)
    assert_refused(tracemill, ["path = t.npy"], "t.npy", cause)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\1\2\3 neither text nor NumPy", "not a known kind"),
        (b"PK\3\4" + bytes(99), "ZIP"),
        (b"\x93NUMPY\1", "cut short"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff{", "too long"),
        (b"\x93NUMPY\x09\0\0\0", "version 9"),
        (npy_bytes(header((10, 10)), bytes(199)), "cut short"),
        (npy_bytes(header((2**32, 2**32)), bytes(64)), "cut short"),
        (npy_bytes(header((2**63, 0))), "limits"),
        (npy_bytes(header((10**30, 1))), "damaged"),
        (npy_bytes(header((-1, 4))), "damaged"),
        (npy_bytes(header((1,) * 40)), "40 dimensions"),
        (npy_bytes("{'descr': '<i2', 'shape': (1, 1)}", bytes(2)), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tracemill, tmp_path, content, cause):
    (tmp_path / "t.npy").write_bytes(content)
    assert_refused(tracemill, ["path = t.npy"], "t.npy", cause)


def test_a_second_array_in_the_file_is_pointed_out(tracemill, tmp_path):
    traces = random_traces()
    with open(tmp_path / "t.npy", "wb") as file:
        np.save(file, traces)
        np.save(file, traces)
    assert "follow the array" in str(assert_reads(tracemill, traces, "path = t.npy")["warnings"])


def test_damaged_headers_are_read_or_refused(tracemill, tmp_path):
    content = npy_bytes(header((45, 37)), random_traces().tobytes())
    job = tracemill.write_job(stats_job("path = t.npy"))
    for mutant in mutants(content, reach=70, count=30, seed=2):
        (tmp_path / "t.npy").write_bytes(mutant)
        assert tracemill("run", job, status=None).returncode in (0, 2)
