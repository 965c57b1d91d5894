import h5py
import numpy as np
import pytest
from support.trace_files import (
    assert_holds,
    assert_reads,
    assert_refused,
    field_sources,
    random_set,
    random_traces,
    read_back,
    write_hdf5,
)

SET = random_set()
TRACES = SET["waves"]
LZF = {"compression": "lzf", "shuffle": True, "fletcher32": True}


def records(**members):
    kinds = [(name, values.dtype, values.shape[1:]) for name, values in members.items()]
    table = np.zeros(45, kinds)
    for name, values in members.items():
        table[name] = values
    return table


@pytest.mark.parametrize(
    "options", [{}, LZF, {"compression": "gzip"}], ids=["plain", "lzf", "gzip"]
)
def test_ascad(tracemill, tmp_path, options):
    extras = {"masks": random_traces("u1", (45, 18)), "desync": random_traces(">u4", (45, 1))}
    metadata = records(plaintext=SET["textins"], key=SET["keys"].astype("f8"), **extras)
    datasets = {"traces": TRACES, "labels": np.arange(45), "metadata": metadata}
    write_hdf5(
        tmp_path / "t.h5",
        {f"Attack_traces/{name}": values for name, values in datasets.items()}
        | {f"Profiling_traces/{name}": values[::-1] for name, values in datasets.items()},
        **options,
    )
    parts = [
        "/Attack_traces/metadata/plaintext 45 x 16",
        "/Profiling_traces/traces",
        "input.dataset",
    ]
    assert_refused(tracemill, ["path = t.h5"], *parts)
    expected = {"waves": TRACES, "textins": SET["textins"], "keys": SET["keys"]}
    expected |= {"labels": np.arange(45), **extras}
    assert_holds(tracemill, expected, "t.h5:Attack_traces/traces")
    named = "plaintext=Profiling_traces/metadata/plaintext"
    expected["textins"] = SET["textins"][::-1]
    assert_holds(tracemill, expected, "t.h5:Attack_traces/traces", named)
    lines = ["path = t.h5:Attack_traces/traces", "key = Attack_traces/metadata/kye"]
    assert_refused(tracemill, lines, "metadata/kye", "/Attack_traces/metadata/key 45 x 16")


def test_lascar(tracemill, tmp_path):
    values = records(plaintext=SET["textins"], ciphertext=SET["textouts"], key=SET["keys"])
    write_hdf5(tmp_path / "t.h5", {"leakages": TRACES, "values": values})
    assert_holds(tracemill, SET, "t.h5")
    write_hdf5(tmp_path / "t.h5", {"leakages": TRACES, "values": SET["textins"]})
    assert field_sources(tracemill, "t.h5") == {"values": "/values"}
    assert_holds(
        tracemill,
        {"waves": TRACES, "textins": SET["textins"], "values": SET["textins"]},
        "t.h5",
        "plaintext=values",
    )


@pytest.mark.parametrize("options", [{}, {"chunks": (7,), "compression": "lzf"}], ids=len)
def test_traces_in_records_with_text(tracemill, tmp_path, options):
    traces = random_traces(">f2")
    names = np.array(["a"] * 45, h5py.string_dtype())
    write_hdf5(
        tmp_path / "t.h5", {"run": records(name=names, wave=traces, pt=SET["textins"])}, **options
    )
    assert_holds(
        tracemill,
        {"waves": traces[2:, 3:9], "textins": SET["textins"][2:]},
        "t.h5",
        "traces=2:",
        "samples=3:9",
    )


def test_records_that_were_never_written(tracemill, tmp_path):
    table = records(key=SET["keys"])
    with h5py.File(tmp_path / "t.h5", "w") as file:
        file["traces"] = TRACES
        holed = file.create_dataset("Metadata", (45,), table.dtype, chunks=(15,))
        holed[:15], holed[30:] = table[:15], table[30:]
    assert_refused(tracemill, ["path = t.h5"], "/Metadata/key", "never written")


@pytest.mark.parametrize("dtype", ["u1", ">i2", "<f2", ">f2", "f4"])
@pytest.mark.parametrize("options", [{"compression": "lzf"}, LZF], ids=len)
def test_lzf_with_chunks_that_do_and_do_not_shrink(tracemill, tmp_path, dtype, options):
    traces = random_traces(dtype)
    traces[:20] = traces[0, 0]
    write_hdf5(tmp_path / "t.h5", {"traces": traces}, chunks=(9, 20), **options)
    assert_holds(tracemill, {"waves": traces[1:, 2:]}, "t.h5", "traces=1:", "samples=2:")


def test_lzf_that_is_damaged_and_filters_that_are_unknown(tracemill, tmp_path):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        for name, code in {"lzf": "lzf", "blosc": 32001, "new": 40000}.items():
            options = {"chunks": (45, 37), "compression": code, "allow_unknown_filter": True}
            file.create_dataset(name, (45, 37), "i2", **options).id.write_direct_chunk(
                (0, 0), b"\xff" * 9
            )
    assert_refused(tracemill, ["path = t.h5:lzf"], "does not decompress")
    assert_refused(tracemill, ["path = t.h5:blosc"], "Blosc filter (32001)")
    assert_refused(tracemill, ["path = t.h5:new"], "filter (40000)")


def write_matlab(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            dataset = file.create_dataset(name, data=values.T, compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_("char" if name == "title" else "double")
        file["#refs#/a"] = np.ones((3, 3))
        file["ciphertext"] = np.zeros(2, "u8")
        file["ciphertext"].attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_empty=1)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("transpose", [False, True])
def test_matlab_7_3(tracemill, tmp_path, transpose):
    variables = {"Traces": TRACES, "plaintext": SET["textins"] * 1.0, "key": SET["keys"][:1]}
    variables |= {"gain": TRACES[:, :1], "title": np.ones((1, 5), "u2"), "rate": np.ones((1, 1))}
    write_matlab(tmp_path / "t.mat", {k: v.T if transpose else v for k, v in variables.items()})
    expected = {"waves": TRACES, "textins": SET["textins"], "keys": SET["keys"][[0] * 45]}
    assert_holds(tracemill, expected | {"gain": TRACES[:, :1]}, "t.mat", f"transpose={transpose}")
    assert_refused(tracemill, ["path = t.mat:title"], "text")


def test_a_matlab_matrix_of_any_name_beside_text_and_numbers(tracemill, tmp_path):
    variables = {"m": TRACES, "title": np.ones((1, 5), "u2"), "rate": np.ones((1, 1))}
    write_matlab(tmp_path / "t.mat", variables)
    assert_holds(tracemill, {"waves": TRACES}, "t.mat")


def test_a_dataset_for_each_trace(tracemill, tmp_path):
    write_hdf5(tmp_path / "t.h5", {f"traces/t{i}": trace for i, trace in enumerate(TRACES)})
    assert_holds(tracemill, {"waves": TRACES}, "t.h5")
    write_hdf5(tmp_path / "t.h5", {"traces/a": TRACES[0], "traces/b": TRACES[1, :-1]})
    assert_refused(tracemill, ["path = t.h5"], "/traces/b", "36")


@pytest.mark.parametrize("name", ["linked", "stored", "virtual"])
def test_other_files_are_followed_only_if_allowed_and_whole(tracemill, tmp_path, name):
    (tmp_path / "set").mkdir()
    write_hdf5(tmp_path / "real.h5", {"t": TRACES, "linked": TRACES[::-1]}, chunks=(9, 9))
    TRACES.tofile(tmp_path / "real.bin")
    with h5py.File(tmp_path / "set/t.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("../real.h5", "t")
        file.create_dataset("stored", (45, 37), "<i2", external=[("../real.bin", 0, TRACES.nbytes)])
        layout = h5py.VirtualLayout((45, 37), "i2")
        layout[:] = h5py.VirtualSource("../real.h5", "t", (45, 37))
        file.create_virtual_dataset("virtual", layout)
    path = f"set/t.h5:{name}"
    assert_refused(tracemill, [f"path = {path}"], "input.allow_external")
    np.testing.assert_equal(read_back(tracemill, path, "allow_external=true")["waves"], TRACES)
    (tmp_path / "real.h5").unlink()
    TRACES[1:].tofile(tmp_path / "real.bin")
    assert_refused(tracemill, [f"path = {path}", "allow_external = true"], name)


def test_what_h5py_and_scared_write(tracemill, tmp_path, peers):
    np.savez(tmp_path / "set.npz", **SET)
    peers("""
        import h5py, numpy as np, scared
        from estraces.formats.ets_writer import ETSWriter, compress_ets
        given = np.load("set.npz")
        fields = dict(plaintext=given["textins"], ciphertext=given["textouts"], key=given["keys"])
        writer = ETSWriter("t.ets")
        writer.add_trace_header_set(scared.traces.read_ths_from_ram(given["waves"], **fields))
        writer.close()
        compress_ets("t.ets", "packed.ets")
        with h5py.File("t.h5", "w") as file:
            file.create_dataset("traces", data=given["waves"].astype("f2"), compression="lzf")
    """)
    assert_holds(tracemill, SET, "t.ets")
    # This one is in the format of HDF5 2.0, which Debian's library may not know.
    done = tracemill("info", "packed.ets", status=None, env={"ASAN_OPTIONS": "detect_leaks=0"})
    if "newer HDF5" not in done.stderr:
        assert_holds(tracemill, SET, "packed.ets")
    assert_reads(tracemill, TRACES.astype("f2"), "path = t.h5")
