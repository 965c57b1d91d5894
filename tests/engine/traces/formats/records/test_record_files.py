""".trs and raw binary."""

import json

import numpy as np
import pytest
from support.reading import assert_values, random_blocks, refusal
from support.record_files import trs_bytes
from support.trace_files import SAMPLE_TYPES, random_traces

TEXTS, OTHERS = random_blocks(45), random_blocks(45, seed=3)


@pytest.mark.parametrize("dtype", ["i1", "<i2", "<i4", "<f4"])
def test_trs_parameters_become_fields(tracemill, tmp_path, dtype):
    extras = {"X" * 90: random_traces("<f8", (45, 3)), "count": random_traces("<i8", (45, 1))}
    group = np.arange(45, dtype="<i2").reshape(-1, 1) % 2
    parameters = {"INPUT": TEXTS, "output": OTHERS, "TVLA:SET_INDEX": group, **extras}
    traces = random_traces(dtype)
    content = trs_bytes(traces, title=3, parameters=parameters, settings={"KEY": TEXTS[0]})
    (tmp_path / "t").write_bytes(content)
    expected = {"traces": traces, "plaintext": TEXTS, "ciphertext": OTHERS, "group": group}
    assert_values(tracemill, "t", {**expected, **extras, "key": np.tile(TEXTS[0], (45, 1))})
    fields = tracemill.json("info", "t", "--set", "input.direction=decrypt")["fields"]
    assert {field["name"]: field["source"] for field in fields}["ciphertext"] == "t:INPUT"


def test_trs_data_bytes(tracemill, tmp_path):
    data = np.hstack([TEXTS, OTHERS])
    (tmp_path / "t").write_bytes(trs_bytes(random_traces(), data))
    assert "not describe" in assert_values(
        tracemill, "t", {"plaintext": TEXTS, "ciphertext": OTHERS}
    )
    expected = {"plaintext": OTHERS, "n": data[:, 1:5].copy().view(">u2")}
    assert_values(tracemill, "t", expected, plaintext="data[16:]", field_n="data[1:5] as uint16be")
    assert "within 0:32" in refusal(tracemill, "t", plaintext="data[20:36]")
    (tmp_path / "t").write_bytes(trs_bytes(random_traces(), data, tags={0x6B: 16, 0x6E: 16}))
    assert "not describe" not in assert_values(tracemill, "t", {"plaintext": OTHERS, "data": data})


@pytest.mark.parametrize(
    "scale", [{"tags": {0x4C: 0.25}}, {"settings": {"Y_SCALE": np.array([0.25], "<f4")}}]
)
def test_trs_scale(tracemill, tmp_path, scale):
    (tmp_path / "a").write_bytes(trs_bytes(random_traces(), **scale))
    (tmp_path / "b").write_bytes(trs_bytes(random_traces()))
    assert_values(tracemill, "a", random_traces() / 4)
    assert "x 0.25" in refusal(tracemill, "b, a")


@pytest.mark.parametrize(
    ("tags", "cut", "cause"),
    [
        ({}, -1, "cut short"),
        ({}, 14, "cut short"),
        ({0x41: 2**31 - 1}, None, "promises 2147483647"),
        ({0x41: 0}, None, "record_samples = 37"),
        ({0x43: 3}, None, "coding"),
        ({0x6B: 8, 0x6E: 16}, None, "contradicts"),
        ({0x77: b"\1\0\xff\xff"}, None, "cut off"),
    ],
)
def test_bad_trs(tracemill, tmp_path, tags, cut, cause):
    (tmp_path / "t").write_bytes(trs_bytes(random_traces(), TEXTS, tags=tags)[:cut])
    assert cause in refusal(tracemill, "t")


def test_reads_what_trsfile_writes(tracemill, tmp_path, peers):
    np.savez(tmp_path / "given.npz", traces=random_traces(), texts=TEXTS)
    peers("""
        import numpy, trsfile
        from trsfile.parametermap import TraceParameterMap
        from trsfile.traceparameter import ByteArrayParameter, DoubleArrayParameter
        given = numpy.load("given.npz")
        with trsfile.trs_open("t.trs", "w", headers={trsfile.Header.SCALE_Y: 0.5}) as file:
            for i, (samples, text) in enumerate(zip(given["traces"], given["texts"])):
                parameters = TraceParameterMap()
                parameters["INPUT"] = ByteArrayParameter(bytes(text))
                parameters["at"] = DoubleArrayParameter([i / 8])
                file.append(trsfile.Trace(trsfile.SampleCoding.SHORT, samples, parameters, "x"))
    """)
    expected = {"traces": random_traces() / 2, "plaintext": TEXTS, "at": np.arange(45) / 8}
    assert_values(tracemill, "t.trs", expected)


def test_public_trs_gives_its_key(tracemill, shared_data):
    folder = shared_data / "jlsca-aes128"
    cpa = tracemill.run_job(f"[input]\npath = {folder}/*.trs\n[cpa]\n")["results"]["cpa"]
    assert cpa["key"] == json.loads((folder / "expected.json").read_text())["key"]
    assert cpa["verified"]


@pytest.mark.parametrize(("seed", "dtype"), enumerate(SAMPLE_TYPES))
def test_raw_records(tracemill, tmp_path, seed, dtype):
    header, prefix, samples = np.random.default_rng(seed).integers(1, 40, 3)
    traces = random_traces(dtype, (45, samples))
    records = np.hstack([np.ones((45, prefix), "u1"), traces.view("u1"), OTHERS, TEXTS])
    (tmp_path / "t").write_bytes(bytes(int(header)) + records.tobytes())
    OTHERS.tofile(tmp_path / "c")
    layout = dict(type=dtype, record_samples=samples, header=header, prefix=prefix, suffix=32)  # noqa: C408
    expected = {"traces": traces, "plaintext": TEXTS, "ciphertext": OTHERS}
    assert_values(
        tracemill, "t", expected, **layout, plaintext="suffix[16:]", ciphertext="c:16 bytes"
    )


def test_raw_needs_a_layout_that_fits(tracemill, tmp_path):
    (tmp_path / "t").write_bytes(random_traces().tobytes()[:-1])
    np.save(tmp_path / "t.npy", random_traces())
    assert "input.record_samples" in refusal(tracemill, "t")
    assert "input.type" in refusal(tracemill, "t", record_samples=37)
    assert "73 are left over" in refusal(tracemill, "t", record_samples=37, type="int16")
    assert "no effect" in refusal(tracemill, "t.npy", type="int16")
    assert_values(tracemill, "t", random_traces()[:44], record_samples=37, type="i2", traces=":44")
