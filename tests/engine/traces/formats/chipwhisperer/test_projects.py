import json
import zipfile

import numpy as np
import pytest
from support.projects import cwp_files, npy_bytes, write_files, zarr_files, zip_bytes
from support.trace_files import (
    assert_holds,
    assert_reads,
    assert_refused,
    field_sources,
    random_set,
)

SET = random_set()
SEGMENT = dict(zip(["traces", "textin", "textout", "keylist"], SET.values(), strict=True))
CWP = cwp_files([{k: v[i : i + 4] for k, v in SEGMENT.items()} for i in range(0, 45, 4)])
ZARR_SET = dict(zip(["traces", "plaintexts", "ciphertexts", "keys"], SET.values(), strict=True))
ZARR = zarr_files(ZARR_SET)
CFG = "p_data/traces/config_s_1.cfg"


def place(folder, files, form):
    """Returns the path that a user would give."""
    if form == "folder":
        write_files(folder / "set", files)
        return "set"
    if form == "nested":
        files = {f"a/b/{name}": data for name, data in files.items()} | {"__MACOSX/x": b""}
    method = zipfile.ZIP_STORED if form == "stored" else zipfile.ZIP_DEFLATED
    (folder / "set.zip").write_bytes(zip_bytes(files, method))
    return "set.zip"


def changed(files, name, old, new):
    assert old in files[name]
    return files | {name: files[name].replace(old, new)}


def without(files, name):
    return {other: data for other, data in files.items() if other != name}


@pytest.mark.parametrize("form", ["folder", "stored", "deflated", "nested"])
@pytest.mark.parametrize("files", [CWP, ZARR], ids=["cwp", "zarr"])
def test_projects_in_every_form(tracemill, tmp_path, files, form):
    path = place(tmp_path, files, form)
    assert_holds(tracemill, SET, path)
    assert assert_reads(tracemill, SET["waves"], f"path = {path}")["warnings"] == []


def test_only_enabled_segments_count(tracemill, tmp_path):
    files = changed(CWP, "p.cwp", b"enabled0 = True", b"enabled0 = False")
    files = changed(files, CFG, b"numTraces = 4", b"numTraces = 0")
    write_files(tmp_path, files | {"p_data/traces/stale_0traces.npy": b"\x93NUMPY"})
    assert_holds(tracemill, {name: values[8:] for name, values in SET.items()}, "p.cwp")
    assert "segment 0 is disabled" in tracemill("info", "p.cwp").stderr
    assert_reads(tracemill, SET["waves"][:4], "path = p_data/traces/config_s_0.cfg")


def test_fields_of_a_cwp(tracemill, tmp_path):
    write_files(tmp_path, cwp_files([without(SEGMENT, "keylist") | {"textout": np.full(45, None)}]))
    assert "pickle" in tracemill("info", "p.cwp").stderr
    assert list(field_sources(tracemill, "p.cwp")) == ["plaintext"]
    assert list(field_sources(tracemill, "p.cwp", "--set", "input.direction=decrypt")) == [
        "ciphertext"
    ]
    expected = {"waves": SET["waves"], "textins": SET["textins"], "keys": SET["textins"]}
    assert_holds(tracemill, expected, "p.cwp", "key=textin")


def test_an_archive_of_two_projects(tracemill, tmp_path):
    place(tmp_path, CWP | {"q.cwp": CWP["p.cwp"]}, "deflated")
    assert_refused(tracemill, ["path = set.zip"], "p.cwp, q.cwp", "input.dataset")
    assert_holds(tracemill, SET, "set.zip:q.cwp")


@pytest.mark.parametrize("form", ["folder", "deflated"])
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (without(CWP, CFG), "config_s_1.cfg"),
        (without(CWP, "p_data/traces/s_1traces.npy"), "s_1traces.npy"),
        (without(CWP, "p_data/traces/s_1keylist.npy"), "lacks the field key"),
        (CWP | {"p_data/traces/s_1textin.npy": npy_bytes(SET["textins"][:3])}, "3 rows"),
        (changed(CWP, "p.cwp", b"tracefile3 ", b"other "), "tracefile3"),
        (changed(CWP, "p.cwp", b"tracefile3 ", b"tracefile4 "), "twice"),
        (changed(CWP, "p.cwp", b"tracefile3 ", b"tracefile99999999999 "), "65536"),
        (changed(CWP, "p.cwp", b"True", b"False"), "no traces"),
        (changed(CWP, CFG, b"numTraces = 4", b"numTraces = 6"), "counts 6 x 37"),
        (changed(CWP, CFG, b"numTraces = 4", b"numTraces = -1"), "numTraces"),
        (changed(CWP, CFG, b"native", b"dpav3"), "dpav3"),
        (without(ZARR, "traces/c/2/0"), "c/2/0 is lost"),
        (ZARR | {"traces/c/1/0": bytes(5)}, "5 bytes"),
        (ZARR | {"keys/c/1/0": bytes(5)}, "5 bytes"),
        (ZARR | {"zarr.json": b"{"}, "damaged"),
        (changed(ZARR, "zarr.json", b'"len": 45', b'"len": 91'), "counts 91"),
        (changed(ZARR, "zarr.json", b'"len": 45', b'"len": -1'), "'len'"),
        (changed(ZARR, "traces/zarr.json", b"}}]", b'}}, {"name": "blosc"}]'), "blosc"),
        (changed(ZARR, "traces/zarr.json", b"[10, 37]", b"[0, 37]"), "chunk_grid"),
        (changed(ZARR, "traces/zarr.json", b"[10, 37]", b"[99999999999, 37]"), "larger than"),
        (changed(ZARR, "traces/zarr.json", b'"/"', b'"/../"'), "chunk_key_encoding"),
        (changed(ZARR, "traces/zarr.json", b"int16", b"complex64"), "complex64"),
        ({".zgroup": b"{}", "traces/.zarray": b"{}"}, "version 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_projects(tracemill, tmp_path, files, cause, form):
    assert cause in tracemill("convert", place(tmp_path, files, form), "o.npz", status=2).stderr
    assert not (tmp_path / "o.npz").exists()


@pytest.mark.parametrize("route", ["dots", "absolute", "prefix", "link", "zarr link"])
def test_nothing_is_read_outside_the_folder_unless_allowed(tracemill, tmp_path, route):
    write_files(tmp_path / "set2", CWP | ZARR)
    files = {
        "dots": changed(CWP, "p.cwp", b"= p_data", b"= ..\\set2\\p_data"),
        "absolute": changed(CWP, "p.cwp", b"= p_data", b"= " + bytes(tmp_path / "set2/p_data")),
        "prefix": changed(CWP, CFG, b"= s_1", b"= ../../../set2/p_data/traces/s_1"),
        "link": {"p.cwp": CWP["p.cwp"]},
        "zarr link": without(ZARR, "traces/c/1/0"),
    }[route]
    place(tmp_path, files, "folder")
    if name := {"link": "p_data", "zarr link": "traces/c/1/0"}.get(route):
        (tmp_path / "set" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "set" / name).symlink_to(tmp_path / "set2" / name)
    assert_refused(tracemill, ["path = set"], "outside", "input.allow_external")
    assert_holds(tracemill, SET, "set", "allow_external=true")
    assert_refused(
        tracemill,
        [f"path = {place(tmp_path, files, 'deflated')}", "allow_external = true"],
        "set.zip",
    )


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f2", "f8"])
def test_zarr_chunks_of_any_shape_and_those_left_out(tracemill, tmp_path, dtype):
    arrays = ZARR_SET | {"traces": random_set(dtype=dtype)["waves"], "keys": SET["keys"] * 0}
    files = zarr_files(arrays, chunk_rows=7, chunk_columns=10, separator=".")
    root = json.loads(files["zarr.json"])
    root["attributes"]["ciphertexts"]["exists"] = False
    write_files(tmp_path, files | {"zarr.json": json.dumps(root).encode()})
    expected = {
        "waves": arrays["traces"][3:, 8:],
        "textins": SET["textins"][3:],
        "keys": arrays["keys"][3:],
    }
    assert_holds(tracemill, expected, "zarr.json", "traces=3:", "samples=8:")


def test_what_chipwhisperer_and_zarr_write(tracemill, tmp_path, peers):
    np.savez(tmp_path / "set.npz", **SET)
    peers("""
        import shutil
        import chipwhisperer as cw, numpy as np, zarr
        given = list(np.load("set.npz").values())
        project = cw.create_project("p")
        project.traces.seg_len = 10
        project.traces.seg_ind_max = 9
        for trace in zip(*given):
            project.traces.append(cw.Trace(*trace))
        project.export("p.zip")
        for path, options in {"z": dict(compressors=None), "packed": {}}.items():
            group = zarr.open_group(path, mode="w", attributes={"len": 45})
            for name, values in zip(["traces", "plaintexts", "ciphertexts", "keys"], given):
                width = values.shape[1]
                layout = dict(shape=(100, width), chunks=(20, width), dtype=values.dtype)
                group.create_array(name, **layout, **options)[:45] = values
        shutil.make_archive("z", "zip", "z")
    """)
    assert "tracefile4" in (tmp_path / "p.cwp").read_text()
    for path in ("p.cwp", "p.zip", "z", "z.zip"):
        assert_holds(tracemill, SET, path)
    assert_refused(tracemill, ["path = packed"], "zstd codec")
