"""Through every writer and back through its reader, and into other tools."""

import itertools
import zipfile
import zlib

import h5py
import numpy as np
import pytest
from support.exports import (
    adc_floats,
    assert_same_bits,
    read_back,
    read_npz,
    some_fields,
    write_source,
)

EXTENSIONS = ["h5", "npz", "npy", "trs", "csv"]


@pytest.mark.parametrize(("seed", "route"), enumerate(itertools.permutations(EXTENSIONS, 2)))
def test_through_any_two_formats(tracemill, tmp_path, seed, route):
    random = np.random.default_rng(seed)
    rows, samples = random.integers(1, 300, 2)
    traces = [
        adc_floats(rows, samples, seed=seed) * -1,
        random.integers(-32768, 32768, (rows, samples), "int16"),
        random.normal(size=(rows, samples)).astype("float32"),
    ][seed % 3]
    fields = some_fields(rows, seed)
    write_source(tmp_path / "in.h5", traces, fields)
    source = "in.h5"
    for i, extension in enumerate([*route, "npz"]):
        result = tracemill.json("convert", source, f"step{i}.{extension}")
        assert result["warnings"] == []
        source = result["files"][0]
    found, found_fields = read_npz(tmp_path / source)
    # Text has no types, and .trs has its own type and shape for a group.
    assert_same_bits(found.astype(traces.dtype) if "csv" in route else found, traces)
    assert set(found_fields) == set(fields)
    for name, values in fields.items():
        assert np.array_equal(found_fields[name].reshape(values.shape), values), name


def test_raw_codes_come_back_as_their_values(tracemill, tmp_path):
    traces = adc_floats(20, 30)
    np.save(tmp_path / "in.npy", traces)
    tracemill("convert", "in.npy", "s.h5")
    tracemill("convert", "s.h5", "raw.npz", "--raw")
    tracemill("convert", "raw.npz", "out.npy")
    assert_same_bits(read_back(tmp_path / "out.npy")[0], traces)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("spread", [6, 40, 150])
def test_an_adcs_floats_deflate_better_than_zlib_level_1(tracemill, tmp_path, dtype, spread):
    random = np.random.default_rng(spread)
    traces = (random.normal(0, spread * 1.5, (70, 3001)).round() / 1024).astype(dtype)
    np.save(tmp_path / "in.npy", traces)
    result = tracemill.json("convert", "in.npy", "out.npz")
    assert_same_bits(read_npz(tmp_path / "out.npz")[0], traces)
    assert result["bytes"] < len(zlib.compress(traces.tobytes(), 1))


def test_floats_that_mislead_the_deflaters_survey(tracemill, tmp_path):
    """It samples every 13th value. Here only those recur, and at the edge of the window."""
    random = np.random.default_rng(7)
    traces = np.frombuffer(random.bytes(3 << 19), "float32").reshape(3, -1).copy()
    traces[0, ::13] = adc_floats(1, len(traces[0, ::13]))
    traces[1] = np.resize(traces[1, :8192], 1 << 17)
    traces[1, 1::13] = adc_floats(1, len(traces[1, 1::13]))
    traces[2] = np.resize(traces[2, :8193], 1 << 17)
    np.save(tmp_path / "in.npy", traces)
    tracemill("convert", "in.npy", "out.npz")
    assert_same_bits(read_npz(tmp_path / "out.npz")[0], traces)


def test_traces_too_long_to_hold(tracemill, tmp_path):
    """With little memory the slabs are parts of rows, and the store's bands are so anyway."""
    traces = np.resize(adc_floats(1, 100003), (3, 8_400_011))
    traces[2, [5, 4_194_304, -1]] = -0.0
    write_source(tmp_path / "in.h5", traces, {"group": np.array([1, 0, 1])})
    job = "[job]\nmemory = 48M\n[input]\npath = {}\n[export]\npath = {}\n"
    tracemill.run_job(job.format("in.h5", "s.h5") + "where = group == 1\n")
    tracemill.run_job(job.format("s.h5", "out.npy") + "samples = 3:\n")
    assert_same_bits(read_back(tmp_path / "out.npy")[0], traces[::2, 3:])
    assert tracemill.json("verify", "s.h5")["ok"]


def test_scared_reads_a_store(tracemill, tmp_path, peers):
    traces, fields = adc_floats(300, 70), some_fields(300)
    traces[3, 3] = -0.0
    write_source(tmp_path / "in.h5", traces, fields)
    result = tracemill.json("convert", "in.h5", "out.ets", "--compression=deflate")
    peers("""
        import numpy as np, scared
        ths = scared.traces.read_ths_from_ets_file("out.ets")
        np.savez("seen.npz", codes=ths.samples[:], plaintext=ths.plaintext, masks=ths.masks)
    """)
    with np.load(tmp_path / "seen.npz") as seen:
        assert np.array_equal(seen["codes"] * result["scale"] + result["offset"], traces)
        assert all(np.array_equal(seen[name], fields[name]) for name in ["plaintext", "masks"])


def test_trsfile_reads_every_type(tracemill, tmp_path, peers):
    types = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
    extremes = {
        name: np.array([[np.iinfo(name).min, np.iinfo(name).max]] * 5, name) for name in types[:6]
    }
    fields = {**some_fields(5), **extremes, "heat": np.arange(5) / 3}
    for name in types:
        traces = extremes.get(name, adc_floats(5, 2)).astype(name)
        write_source(tmp_path / f"{name}.h5", traces // 256 if name == "uint32" else traces, fields)
        assert tracemill.json("convert", f"{name}.h5", f"{name}.trs")["warnings"] == []
    peers(f"""
        import h5py, numpy as np, trsfile
        theirs = dict(plaintext="INPUT", ciphertext="OUTPUT", key="KEY", group="TVLA:SET_INDEX")
        for name in {types}:
            with trsfile.open(name + ".trs") as found, h5py.File(name + ".h5") as wanted:
                assert np.array_equal([trace.samples for trace in found], wanted["traces"])
                for field, values in wanted["metadata"].items():
                    rows = [list(t.parameters[theirs.get(field, field)].value) for t in found]
                    assert np.array_equal(rows, values[:].reshape(5, -1)), field
    """)


def test_numpy_reads_an_npz_past_4_gib(tracemill, tmp_path, peers):
    """The input is one small chunk over and over, and NumPy takes the member in pieces."""
    shape = (4100, 1 << 20)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        traces = file.create_dataset("traces", shape, "uint8", chunks=(1, 1 << 20), compression=1)
        zeros = zlib.compress(bytes(1 << 20))
        for row in range(4100):
            traces.id.write_direct_chunk((row, 0), zeros)
        traces[-1, -3:] = 7, 8, 9
    tracemill("convert", "in.h5", "big.npz")
    with zipfile.ZipFile(tmp_path / "big.npz") as archive:
        assert archive.getinfo("waves.npy").file_size > 1 << 32
    peers(f"""
        import numpy as np
        with np.load("big.npz") as arrays, arrays.zip.open("waves.npy") as member:
            assert arrays["keys"].shape == (4100, 0) and "scale" in str(arrays["meta"])
            np.lib.format.read_magic(member)
            assert np.lib.format.read_array_header_1_0(member)[0] == {shape}
            for _ in range(4100):
                row = member.read(1 << 20)
            assert row[-4:] == bytes([0, 7, 8, 9]) and not member.read()
    """)
