"""`tracemill verify`: checksums, and fields against one another."""

import h5py
import numpy as np
import pytest
from support.stores import DAMAGED, damage_chunk, drive

# FIPS 197, appendices B and C.1: key, plaintext and ciphertext.
VECTORS = [
    "2b7e151628aed2a6abf7158809cf4f3c 3243f6a8885a308d313198a2e0370734 "
    "3925841d02dc09fbdc118597196a0b32",
    "000102030405060708090a0b0c0d0e0f 00112233445566778899aabbccddeeff "
    "69c4e0d86a7b0430d8cdb78070b4c55a",
]


def good_fields(rows, dtype="uint8"):
    """Rows x 3 x 16, with the key changing from row to row."""
    both = np.array([list(bytes.fromhex(vector)) for vector in VECTORS]).reshape(2, 3, 16)
    return both[np.arange(rows) % 2].astype(dtype)


def write_set(folder, fields, **more):
    with h5py.File(folder / "set.h5", "w") as file:
        file["traces"] = np.ones((len(fields), 2), "int8")
        for i, name in enumerate(["key", "plaintext", "ciphertext"][: fields.shape[1]]):
            file[f"metadata/{name}"] = fields[:, i]
        for name, values in more.items():
            file[f"metadata/{name}"] = values


def problems(tracemill, path="set.h5"):
    report = tracemill.json("verify", path, status=DAMAGED)
    assert not report["ok"]
    return report["problems"]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64", "float32"])
def test_good_fields_pass(tracemill, tmp_path, dtype):
    write_set(tmp_path, good_fields(100, dtype))
    report = tracemill.json("verify", "set.h5")
    assert (report["ok"], report["checksums"], report["traces"]) == (True, False, 100)


def test_a_row_of_zero_fields_is_listed(tracemill, tmp_path):
    fields = good_fields(101)
    fields[57] = 0
    write_set(tmp_path, fields)
    (problem,) = problems(tracemill)
    assert (problem["kind"], problem["count"], problem["traces"]) == ("zero_fields", 1, [[57, 58]])
    assert "1 trace (57)" in problem["message"]


def test_a_group_label_of_zero_is_no_problem(tracemill, tmp_path):
    write_set(tmp_path, good_fields(10)[:, :0], group=np.arange(10) % 2)
    assert tracemill.json("verify", "set.h5")["ok"]


def test_wrong_ciphertexts_are_listed_across_batches(tracemill, tmp_path):
    fields = good_fields(40000, "int16")
    fields[4090:4100, 2, 15] ^= 1
    fields[33000, 1, 0] += 256
    fields[39999, 0, 3] ^= 128
    write_set(tmp_path, fields)
    (problem,) = problems(tracemill)
    assert (problem["kind"], problem["count"]) == ("wrong_ciphertext", 12)
    assert problem["traces"] == [[4090, 4100], [33000, 33001], [39999, 40000]]


def test_a_long_list_is_cut_but_counted(tracemill, tmp_path):
    fields = good_fields(1000)
    fields[::2, 2, 0] ^= 1
    write_set(tmp_path, fields)
    (problem,) = problems(tracemill)
    assert (problem["count"], len(problem["traces"])) == (500, 100)


@pytest.mark.parametrize("compression", ["none", "shuffle"])
def test_every_damaged_chunk_is_named(tracemill, tmp_path, compression):
    drive(tmp_path, "write", "600 x", samples=600, compression=compression)
    assert tracemill.json("verify", "s.h5")["checksums"]
    damage_chunk(tmp_path / "s.h5", "traces", (0, 512))
    damage_chunk(tmp_path / "s.h5", "traces", (512, 0))
    damage_chunk(tmp_path / "s.h5", "metadata/plaintext", (256, 0))
    found = [(p["array"], p["traces"], p["samples"]) for p in problems(tracemill, "s.h5")]
    assert found == [
        ("s.h5:/traces", [[0, 256]], [512, 600]),
        ("s.h5:/traces", [[512, 600]], [0, 512]),
        ("s.h5:/metadata/plaintext", [[256, 512]], [0, 16]),
    ]


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_npy_file_has_nothing_to_object_to(tracemill, tmp_path, order):
    np.save(tmp_path / "t.npy", np.zeros((700, 900), "float32", order=order))
    assert tracemill.json("verify", "t.npy")["traces"] == 700
