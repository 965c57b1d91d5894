"""What `convert` writes, as NumPy, h5py and the csv module read it."""

import json
import zipfile

import h5py
import numpy as np
import pytest
from support.capture import capture
from support.exports import (
    adc_floats,
    assert_same_bits,
    read_back,
    read_csv,
    read_npz,
    some_fields,
    write_source,
)

SAMPLE_TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]


def assert_same_set(found, traces, fields):
    assert_same_bits(found[0], traces)
    assert set(found[1]) == set(fields)
    for name, values in fields.items():
        assert_same_bits(found[1][name], values)


@pytest.mark.parametrize("seed", range(24))
def test_any_selection_of_any_layout(tracemill, tmp_path, seed):
    random = np.random.default_rng(seed)
    rows, samples = [(5000, 300), (40, 70000), (300, 9), (20000, 1)][seed // 3 % 4]
    dtype = np.dtype(SAMPLE_TYPES[seed % 8])
    traces = np.frombuffer(random.bytes(rows * samples * dtype.itemsize), dtype).reshape(rows, -1)
    fields = some_fields(rows)
    chunks = (
        int(random.integers(rows // 9, rows)),
        int(random.integers(samples // 9, samples) + 1),
    )
    write_source(tmp_path / "in.h5", traces, fields, chunks=chunks if seed % 5 else None)
    first, start = random.integers(rows // 3), random.integers(samples // 3 + 1)
    end, stop = rows - random.integers(rows // 3), samples - random.integers(samples // 3 + 1)
    keep = np.flatnonzero(fields["plaintext"][:, 3] < (150 if seed % 2 else 256))
    keep = keep[(keep >= first) & (keep < end)]

    path = tmp_path / ["out.h5", "out.npz", "out.npy"][seed % 3]
    arguments = [f"--traces={first}:{end}", "--set", f"export.samples={start}:{stop}"]
    arguments += ["--set", "input.where=plaintext[3] < 150"] * (seed % 2)
    if path.suffix != ".npy":
        arguments += ["--compression", random.choice(["none", "deflate"])]
    result = tracemill.json("convert", "in.h5", path, *arguments, "--threads", 1 + seed % 7)
    assert result["traces_written"] == len(keep)
    kept = {name: values[keep] for name, values in fields.items()}
    assert_same_set(read_back(path), traces[keep, start:stop], kept)


def test_studio_layout_without_fields(tracemill, tmp_path):
    np.save(tmp_path / "in.npy", adc_floats(7, 30))
    tracemill("convert", "in.npy", "out.npz")
    tracemill("convert", "in.npy", "set.npy")
    with np.load(tmp_path / "out.npz") as arrays:
        assert set(arrays) == {"waves", "textins", "textouts", "keys", "meta"}
        assert (arrays["meta"].shape, arrays["meta"].dtype.kind) == ((), "U")
        for name in ["textins", "textouts", "keys"]:
            assert_same_bits(arrays[name], np.empty((7, 0), "uint8"))
            assert_same_bits(np.load(tmp_path / f"set_{name}.npy"), arrays[name])
    with zipfile.ZipFile(tmp_path / "out.npz") as archive:
        assert archive.testzip() is None
        assert archive.getinfo("waves.npy").compress_type == zipfile.ZIP_DEFLATED


def test_a_capture_gives_values_or_codes(tracemill, tmp_path):
    stored = capture(tracemill, traces=300)
    values = (stored["traces"] * stored["scale"] + stored["offset"]).astype("float32")
    for raw, wanted in [(False, values), (True, stored["traces"])]:
        tracemill("convert", "c.h5", "out.npz", "--force", *["--raw"] * raw)
        assert_same_bits(read_npz(tmp_path / "out.npz")[0], wanted)
        with np.load(tmp_path / "out.npz") as arrays:
            meta = json.loads(str(arrays["meta"]))
        assert [meta[key] for key in ["scale", "offset"]] == [stored["scale"], stored["offset"]]
        assert meta["raw"] is raw
    assert "scale and offset" in tracemill("convert", "c.h5", "out.npy", "--raw").stderr

    tracemill("convert", "c.h5", "copy.ets")
    with h5py.File(tmp_path / "copy.ets") as copy:
        assert_same_bits(copy["traces"][:], stored["traces"])
        assert dict(copy["traces"].attrs) == {key: stored[key] for key in ["scale", "offset"]}
    provenance = tracemill.json("info", "copy.ets")["provenance"]
    assert provenance["source"]["provenance"]["captures"][0]["driver"] == "sim"


def test_texts_become_bytes_and_follow_the_direction(tracemill, tmp_path):
    fields = {name: values.astype("int64") for name, values in some_fields(20).items()}
    write_source(tmp_path / "in.h5", adc_floats(20, 5), fields)
    tracemill("convert", "in.h5", "out.npz", "--set", "input.direction=decrypt")
    with np.load(tmp_path / "out.npz") as arrays:
        assert_same_bits(arrays["textins"], fields["ciphertext"].astype("uint8"))
    fields["key"][13, 2] = 256
    write_source(tmp_path / "in.h5", adc_floats(20, 5), fields)
    assert "key[2] of trace 13" in tracemill("convert", "in.h5", "bad.npz", status=2).stderr
    assert not (tmp_path / "bad.npz").exists()


@pytest.mark.parametrize(
    ("path", "name", "values"),
    [
        ("out.npz", "meta", np.ones(4)),
        ("out.csv", "sample_1", np.ones(4)),
        ("out.trs", "counter", np.ones(4, "uint64")),
    ],
)
def test_a_field_that_cannot_be_held_is_named(tracemill, tmp_path, path, name, values):
    np.save(tmp_path / "in.npy", adc_floats(4, 5))
    np.save(tmp_path / "f.npy", values)
    result = tracemill.json("convert", "in.npy", path, "--set", f"input.field.{name}=f.npy")
    assert result["fields"] == []
    assert f"'{name}' is left out" in result["warnings"][0]


def test_trs_tells_when_it_rounds(tracemill, tmp_path):
    traces = adc_floats(4, 5, "float64")
    np.save(tmp_path / "in.npy", traces)
    assert tracemill.json("convert", "in.npy", "exact.trs")["warnings"] == []
    np.save(tmp_path / "in.npy", traces / 3)
    assert "rounded" in tracemill("convert", "in.npy", "rounded.trs").stderr


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_csv_floats_are_shortest_and_exact(tracemill, tmp_path, dtype):
    traces = np.frombuffer(np.random.default_rng(6).bytes(16000), dtype).reshape(20, -1).copy()
    traces[0, :7] = 0.1, -0.0, 3, np.inf, np.nan, np.finfo(dtype).max, np.finfo(dtype).tiny / 64
    np.save(tmp_path / "in.npy", traces)
    tracemill("convert", "in.npy", "out.csv")
    cells = np.array(read_csv(tmp_path / "out.csv")[1:])
    assert list(cells[0, :5]) == ["0.1", "-0.0", "3.0", "inf", "nan"]
    assert np.array_equal(cells.astype(dtype), traces, equal_nan=True)

    def digits(text):
        return len(text.split("e")[0].replace(".", "").strip("-0"))

    assert [digits(cell) for cell in cells.flat] == [digits(str(value)) for value in traces.flat]


def test_csv_names_and_fields(tracemill, tmp_path):
    fields = {
        "key": np.array([[0, 1, 255]], "uint8"),
        '=a,"b"': np.array([2**64 - 1], "uint64"),
        "masks": np.array([[-(2**63), 7]], "int64"),
    }
    write_source(tmp_path / "in.h5", np.array([[5, -6, 7]], "int8"), fields)
    tracemill("convert", "in.h5", "out.csv", "--samples=1:")
    assert read_csv(tmp_path / "out.csv") == [
        ["key", '\'=a,"b"', "masks[0]", "masks[1]", "sample_1", "sample_2"],
        ["0x0001ff", str(2**64 - 1), str(-(2**63)), "7", "-6", "7"],
    ]


def test_csv_rows_longer_than_a_parcel(tracemill, tmp_path):
    traces = adc_floats(3, 40000)
    write_source(tmp_path / "in.h5", traces, {"group": np.arange(3)})
    tracemill("convert", "in.h5", "out.csv")
    names, *rows = read_csv(tmp_path / "out.csv")
    assert names == ["group", *(f"sample_{i}" for i in range(40000))]
    assert np.array_equal(np.array(rows, "float32"), np.column_stack([np.arange(3), traces]))
