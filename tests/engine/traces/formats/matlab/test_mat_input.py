"""MAT files of levels 4 and 5."""

import json

import numpy as np
import pytest
from support.reading import assert_values, random_blocks, refusal
from support.record_files import mat4_bytes, mat5_bytes
from support.trace_files import random_traces

TEXTS = random_blocks(45)
WRITERS = [mat4_bytes, mat5_bytes, lambda *arguments: mat5_bytes(*arguments, compress=True)]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(("order", "dtype"), [("<", "f4"), (">", "i2"), (">", "f8")])
def test_matrices_and_fields(tracemill, tmp_path, write, order, dtype):
    traces, group = random_traces(dtype), np.arange(45.0)[None] % 2
    variables = {"Traces": traces, "PT": TEXTS.astype("f8"), "key": TEXTS[:1], "group": group}
    expected = {"traces": traces, "plaintext": TEXTS, "key": TEXTS[[0] * 45], "group": group.T}
    (tmp_path / "t").write_bytes(write(variables, order))
    assert_values(tracemill, "t", expected)
    (tmp_path / "t").write_bytes(write({k: values.T for k, values in variables.items()}, order))
    assert_values(tracemill, "t", expected, transpose="true")


def test_the_class_decides_the_type_inside_a_struct(tracemill, tmp_path):
    traces = random_traces("u1").astype("f8")
    (tmp_path / "t").write_bytes(mat5_bytes({"run": {"em": traces, "pt": TEXTS}}, stored="u1"))
    assert tracemill.json("info", "t")["type"] == "float64"
    assert_values(tracemill, "t:run.em", {"traces": traces, "plaintext": TEXTS})


def test_a_compressed_variable_larger_than_its_window(tracemill, tmp_path):
    traces = (np.arange(3_000_000) % 30011).astype("i2").reshape(1500, 2000)
    (tmp_path / "t").write_bytes(mat5_bytes({"x": traces}, compress=True))
    assert_values(tracemill, "t", traces)


def test_bad_mat_files(tracemill, tmp_path):
    for write in WRITERS:
        (tmp_path / "t").write_bytes(write({"x": random_traces()}, "<")[:-9])
        assert "cut short" in refusal(tracemill, "t")
    content = mat5_bytes({"x": random_traces()}, compress=True)
    (tmp_path / "t").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert "checksum" in refusal(tracemill, "t")
    (tmp_path / "t").write_bytes(mat5_bytes({"x": np.ones((2, 3, 4))}))
    assert "3 dimensions" in refusal(tracemill, "t:x")


def test_a_folder_with_a_file_for_each_trace(tracemill, tmp_path):
    traces = random_traces("f4", (12, 30))
    (tmp_path / "run").mkdir()
    (tmp_path / "run/notes.txt").write_text("channel B is the trigger")
    for number, trace in enumerate(traces[:, :, None], 1):
        variables = {"Length": np.full((1, 1), 30, "i4"), "A": trace, "B": -trace}
        (tmp_path / f"run/Trace ({number}).mat").write_bytes(mat4_bytes(variables))
    assert "A 30, B 30); name it in input.dataset" in refusal(tracemill, "run")
    assert_values(tracemill, "run", traces, dataset="A")
    (tmp_path / "run/Trace (11).mat").write_bytes(mat4_bytes({"A": traces[:1, :29]}))
    assert "Trace (11).mat:A: from trace 10 on" in refusal(tracemill, "run:A")


def test_reads_what_scipy_writes(tracemill, tmp_path, peers):
    np.savez(tmp_path / "given.npz", traces=random_traces(), plaintext=TEXTS)
    peers("""
        import numpy
        from scipy.io import savemat
        given = {"note": "text", "z": numpy.ones(3) * 1j, **numpy.load("given.npz")}
        savemat("4.mat", given, format="4")
        savemat("5.mat", {"cells": numpy.array([1, "a"], object), **given})
        savemat("7.mat", {"run": given}, do_compression=True)
    """)
    for name in ("4.mat", "5.mat", "7.mat"):
        assert_values(tracemill, name, {"traces": random_traces(), "plaintext": TEXTS})
    assert "complex" in refusal(tracemill, "5.mat:z")


def test_public_picoscope_folder_gives_its_key(tracemill, shared_data):
    folder = shared_data / "picoscope-mat4"
    job = f"[input]\npath = {folder}/Traces\nplaintext = {folder}/pText.txt\ntraces = :300\n[cpa]\n"
    found = tracemill.run_job(job)["results"]["cpa"]["bytes"]
    expected = json.loads((folder / "expected.json").read_text())["cpa"]["per_byte"]
    for byte, known in zip(found, expected, strict=True):
        assert (byte["guess"], byte["sample"]) == (known["guess"], known["sample"])
        assert byte["r"] == pytest.approx(known["r"], abs=1e-5)
