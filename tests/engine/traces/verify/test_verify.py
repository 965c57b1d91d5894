"""`tracemill verify`: checksums, and fields against one another."""

import h5py
import numpy as np
import pytest
from support.capture import capture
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


def found(report, part):
    return [(entry["kind"], entry["traces"]) for entry in report[part]]


def verify_traces(tracemill, traces, status=0):
    np.save(tracemill.folder / "t.npy", traces)
    return tracemill.json("verify", "t.npy", status=status)


def noise(rows, samples, dtype="float32"):
    return np.random.default_rng(1).normal(0, 20, (rows, samples)).round().astype(dtype)


def test_a_sound_capture_has_no_findings(tracemill):
    capture(tracemill, traces=3000, samples=500)
    report = tracemill.json("verify", "c.h5")
    assert report["problems"] == report["notes"] == []


def test_swapped_texts_are_told_from_wrong_ones(tracemill, tmp_path):
    fields = good_fields(30)
    fields[10:20, 1:] = fields[10:20, :0:-1].copy()
    fields[25, 2, 0] ^= 1
    write_set(tmp_path, fields)
    assert found(tracemill.json("verify", "set.h5", status=DAMAGED), "problems") == [
        ("swapped_texts", [[10, 20]]),
        ("wrong_ciphertext", [[25, 26]]),
    ]


def test_longer_keys_are_checked(tracemill, tmp_path):
    fields = good_fields(2)[[1, 1]]
    fields[0, 2] = list(bytes.fromhex("8ea2b7ca516745bfeafc49904b496089"))  # FIPS 197, C.3
    keys = np.tile(np.arange(32, dtype="uint8"), (2, 1))
    write_set(tmp_path, fields[:, :0], key=keys, plaintext=fields[:, 1], ciphertext=fields[:, 2])
    assert problems(tracemill)[0]["traces"] == [[1, 2]]


@pytest.mark.parametrize("others", [[0, 1], [20000, 40000], [39000, 40000]])
def test_mixed_keys_are_a_note(tracemill, tmp_path, others):
    fields = np.ones((40000, 1, 16), "uint8")
    fields[slice(*others), 0, 15] = 2
    write_set(tmp_path, fields)
    assert found(tracemill.json("verify", "set.h5"), "notes") == [("mixed_keys", [others])]
    assert "note: set.h5: the key is not" in tracemill("verify", "set.h5").stdout


def test_constant_inputs_are_a_note(tracemill, tmp_path):
    fields = np.random.default_rng(2).integers(0, 256, (100, 2, 16), "uint8")
    fields[:, 0] = 1
    fields[40:45, 1] = fields[40, 1]
    fields[:, 1, [3, 9]] = 7
    write_set(tmp_path, fields)
    report = tracemill.json("verify", "set.h5")
    assert found(report, "notes") == [
        ("constant_input", [[40, 45]]),
        ("constant_bytes", [[0, 100]]),
    ]
    assert "bytes 3, 9 of the plaintext" in report["notes"][1]["message"]


@pytest.mark.parametrize("order", ["C", "F"])
def test_zero_and_duplicate_traces(tracemill, order):
    traces = noise(3000, 901)
    traces[[7, 8, 2900]] = 0
    traces[[100, 2999]] = traces[50]
    traces[200] = traces[50]
    traces[200, -1] += 1
    report = verify_traces(tracemill, np.asarray(traces, order=order), DAMAGED)
    assert found(report, "problems") == [
        ("zero_traces", [[7, 9], [2900, 2901]]),
        ("duplicate_traces", [[100, 101], [2999, 3000]]),
    ]
    assert "copy of trace 50" in report["problems"][1]["message"]
    assert report["notes"] == []


def test_duplicates_among_more_traces_than_are_remembered(tracemill):
    traces = np.arange(1, 2_200_001, dtype="uint64").view("int8").reshape(-1, 8)
    traces[2_150_000] = traces[1_150_000]
    notes = found(verify_traces(tracemill, traces), "notes")
    assert notes[0] == ("duplicate_traces", [[2_150_000, 2_150_001]])


@pytest.mark.parametrize(
    ("dtype", "level", "count"), [("int8", -128, 1), ("int16", 511, 10), ("float32", np.inf, 1)]
)
def test_clipping_is_a_note(tracemill, dtype, level, count):
    traces = noise(500, 300, dtype)
    traces[[5, 400], 20 : 20 + count] = level
    report = verify_traces(tracemill, traces)
    assert found(report, "notes") == [("clipping", [[5, 6], [400, 401]])]
    assert f"{2 * count} samples seem clipped at the stored value {level}" in str(report)


def test_real_sets(tracemill, shared_data):
    (path,) = (shared_data / "dpav2-ets").glob("*.ets")
    assert tracemill.json("verify", path)["problems"] == []


def test_a_damaged_root_group_is_called_damage(tracemill):
    tracemill.run_job("[capture]\ntraces = 10\nsamples = 64\n")
    path = tracemill.folder / "capture.h5"
    data = bytearray(path.read_bytes())
    data[data.index(b"OHDR") + 30] ^= 0xFF
    path.write_bytes(data)
    leaky = {"ASAN_OPTIONS": "detect_leaks=0"}  # HDF5 1.10 loses a block on this path
    assert "so the file is damaged" in tracemill("info", path, status=2, env=leaky).stderr
