import zlib

import h5py
import numpy as np
import pytest
from support.trace_files import (
    SAMPLE_TYPES,
    assert_reads,
    assert_refused,
    field_sources,
    mutants,
    random_traces,
    stats_job,
    write_hdf5,
)

TRACES = random_traces()
PACKED = {"chunks": (7, 5), "shuffle": True, "compression": "gzip", "fletcher32": True}


@pytest.mark.parametrize("layout", [{}, {"chunks": (7, 5)}, PACKED], ids=len)
@pytest.mark.parametrize("dtype", SAMPLE_TYPES)
def test_every_type_and_layout(tracemill, tmp_path, dtype, layout):
    traces = random_traces(dtype)
    write_hdf5(tmp_path / "t.h5", {"traces": traces}, **layout)
    assert_reads(tracemill, traces[3:, 6:36], "path = t.h5", "traces = 3:", "samples = 6:36")


@pytest.mark.parametrize("dtype", ["<i2", ">u2"])
@pytest.mark.parametrize("feature", ["compact", "szip", "scaleoffset", "nbit"])
def test_what_only_the_library_reads(tracemill, tmp_path, feature, dtype):
    if feature == "szip" and "szip" not in h5py.filters.encode:
        pytest.skip("this HDF5 has no szip")
    traces = (TRACES // 64 + 512).astype(dtype)
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    datatype = h5py.h5t.py_create(traces.dtype).copy()
    if feature == "compact":
        creation.set_layout(h5py.h5d.COMPACT)
    else:
        creation.set_chunk((16, 16))
    if feature == "szip":
        creation.set_szip(h5py.h5z.SZIP_NN_OPTION_MASK, 8)
    elif feature == "scaleoffset":
        creation.set_scaleoffset(h5py.h5z.SO_INT, 0)
    elif feature == "nbit":
        datatype.set_precision(12)
        datatype.set_offset(3)
        creation.set_filter(h5py.h5z.FILTER_NBIT)
    with h5py.File(tmp_path / "t.h5", "w") as file:
        space = h5py.h5s.create_simple(traces.shape)
        h5py.Dataset(h5py.h5d.create(file.id, b"traces", datatype, space, creation))[:] = traces
    assert_reads(tracemill, traces[2:, 3:], "path = t.h5", "traces = 2:", "samples = 3:")


def test_a_chunk_that_skipped_its_filter_behind_a_user_block(tracemill, tmp_path):
    with h5py.File(tmp_path / "t.h5", "w", userblock_size=1024) as file:
        traces = file.create_dataset("traces", (45, 37), "<i2", chunks=(15, 37), compression="gzip")
        traces[:30] = TRACES[:30]
        traces.id.write_direct_chunk((30, 0), TRACES[30:].tobytes(), filter_mask=1)
    assert_reads(tracemill, TRACES, "path = t.h5")


@pytest.mark.parametrize("value", [0, 65535])
def test_fletcher_sums_at_their_extremes(tracemill, tmp_path, value):
    traces = np.full((1100, 500), value, "u2")
    write_hdf5(tmp_path / "t.h5", {"traces": traces}, chunks=traces.shape, fletcher32=True)
    assert_reads(tracemill, traces, "path = t.h5")


@pytest.mark.parametrize(
    ("options", "stored", "cause"),
    [
        ({"fletcher32": True}, TRACES[15:30].tobytes() + bytes(4), "Fletcher-32"),
        ({"compression": "gzip"}, zlib.compress(TRACES[15:30].tobytes())[:-9], "decompress"),
        ({"compression": "gzip"}, zlib.compress(bytes(10)), "wrong size"),
        ({"compression": "gzip"}, zlib.compress(bytes(10**6)), "decompress"),
    ],
    ids=["checksum", "cut", "short", "long"],
)
def test_a_damaged_chunk_is_named(tracemill, tmp_path, options, stored, cause):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        traces = file.create_dataset("traces", (45, 37), "<i2", chunks=(15, 37), **options)
        traces[:15], traces[30:] = TRACES[:15], TRACES[30:]
        traces.id.write_direct_chunk((15, 0), stored)
    assert_refused(tracemill, ["path = t.h5"], "t.h5:/traces", "15:30", cause)
    assert_reads(tracemill, TRACES[30:], "path = t.h5", "traces = 30:")


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_rows_reserved_but_never_written_do_not_count(tracemill, tmp_path, libver):
    with h5py.File(tmp_path / "t.h5", "w", libver=libver) as file:
        for name, values in {"traces": TRACES, "plaintext": TRACES[:, :16]}.items():
            width = values.shape[1]
            file.create_dataset(name, (10**9, width), "i2", chunks=(16, 8), maxshape=(None, width))
            file[name][:45] = values
    result = assert_reads(tracemill, TRACES, "path = t.h5")
    assert "45:1000000000 were reserved but never written" in str(result["warnings"])
    assert_refused(tracemill, ["path = t.h5", "traces = 0:46"], "0:45")


def test_unwritten_storage_never_passes_for_zeros(tracemill, tmp_path):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        holed = file.create_dataset("holed", (45, 37), "i2", chunks=(15, 37))
        holed[:15], holed[30:] = TRACES[:15], TRACES[30:]
        file.create_dataset("unallocated", (45, 37), "i2")
        file.create_dataset("half", (90, 37), "i2")[:45] = TRACES
        file.create_dataset("vast", (2**31, 2**31), "u1", chunks=(1, 1))
    assert_refused(tracemill, ["path = t.h5:holed"], "row 15", "never written")
    assert tracemill.json("info", "t.h5:unallocated")["traces"] == 0
    assert_refused(tracemill, ["path = t.h5:unallocated"], "t.h5")
    assert "traces = 0:45" in str(tracemill.run_job(stats_job("path = t.h5:half"))["warnings"])
    assert_refused(tracemill, ["path = t.h5:vast"], "limits")


def test_other_files_are_not_followed(tracemill, tmp_path):
    write_hdf5(tmp_path / "real.h5", {"g/traces": TRACES})
    TRACES.tofile(tmp_path / "real.bin")
    with h5py.File(tmp_path / "t.h5", "w") as file:
        file["traces"] = h5py.ExternalLink("real.h5", "g/traces")
        file["outside"] = h5py.ExternalLink("real.h5", "g")
        file["soft"] = h5py.SoftLink("/outside/traces")
        file.create_dataset("stored", (45, 37), "<i2", external=[("real.bin", 0, TRACES.nbytes)])
        layout = h5py.VirtualLayout((45, 37), "i2")
        layout[:] = h5py.VirtualSource("real.h5", "g/traces", (45, 37))
        file.create_virtual_dataset("joined", layout)
    assert_refused(tracemill, ["path = t.h5"], "link to real.h5:g/traces")
    assert_refused(tracemill, ["path = t.h5:soft"], "link to real.h5:g")
    assert_refused(tracemill, ["path = t.h5:stored"], "external storage")
    assert_refused(tracemill, ["path = t.h5:joined"], "virtual")


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (np.ones((2, 3), "u8"), {}, "uint64"),
        (np.ones((2, 3), "S3"), {}, "text"),
        (np.ones((2, 2), [("wave", "i2", 3)]), {}, "compound records"),
        (np.ones((2, 3, 4), "i2"), {}, "3 dimensions"),
    ],
)
def test_other_datasets_are_refused_by_name(tracemill, tmp_path, values, options, cause):
    write_hdf5(tmp_path / "t.h5", {"traces": values}, **options)
    assert_refused(tracemill, ["path = t.h5"], "t.h5:/traces", cause)


@pytest.mark.parametrize(
    ("chosen", "others"),
    [("Waves", ["other", "old/traces"]), ("run/leakages", ["x"]), ("ch1", ["pt", "metadata/m"])],
)
def test_the_traces_are_found(tracemill, tmp_path, chosen, others):
    write_hdf5(tmp_path / "t.h5", {chosen: TRACES} | dict.fromkeys(others, TRACES[:, :16]))
    assert tracemill.json("info", "t.h5")["source"] == f"t.h5:/{chosen}"


def test_a_choice_is_left_to_the_user(tracemill, tmp_path):
    write_hdf5(tmp_path / "t.h5", {"a/traces": TRACES[:9], "b/traces": TRACES})
    contents = "/a/traces 9 x 37, /b/traces 45 x 37"
    assert_refused(tracemill, ["path = t.h5"], contents, "input.dataset")
    assert_refused(tracemill, ["path = t.h5", "dataset = c"], "job.ini:3", contents)
    assert_refused(tracemill, ["path = t.h5", "dataset = a"], "group", contents)
    assert_refused(tracemill, ["path = t.h5:a/traces", "dataset = b/traces"], "only once")
    assert_reads(tracemill, TRACES, "path = t.h5", "dataset = b/traces")
    assert_reads(tracemill, TRACES[:9], "path = t.h5:/a/traces")


def test_fields_are_found_and_follow_the_direction(tracemill, tmp_path):
    texts = random_traces("u1", (45, 16))
    datasets = {"traces": TRACES, "TextIn": texts, "textout": texts, "keys": texts[0], "x": texts}
    metadata = {"odd": np.arange(45) % 2 == 1, "notes": np.ones(45, "S2"), "short": np.ones(3)}
    write_hdf5(tmp_path / "t.h5", datasets | {f"metadata/{k}": v for k, v in metadata.items()})
    with h5py.File(tmp_path / "t.h5", "a") as file:
        file.create_dataset("metadata/blank", (45,), "u1")
    expected = {"key": "/keys", "x": "/x", "odd": "/metadata/odd"}
    encrypting = {"plaintext": "/TextIn", "ciphertext": "/textout"}
    decrypting = {"ciphertext": "/TextIn", "plaintext": "/textout"}
    assert field_sources(tracemill, "t.h5") == expected | encrypting
    found = field_sources(tracemill, "t.h5", "--set", "input.direction=decrypt")
    assert found == expected | decrypting
    result = assert_reads(tracemill, TRACES[1::2], "path = t.h5", "where = odd == 1")
    assert "/metadata/short has 3 rows for 45 traces" in str(result["warnings"])
    assert "/metadata/blank was not written in full" in str(result["warnings"])


def test_scale_and_offset(tracemill, tmp_path):
    write_hdf5(tmp_path / "t.h5", {"traces": TRACES})
    with h5py.File(tmp_path / "t.h5", "a") as file:
        file["traces"].attrs.update(scale=np.float32([-0.25]), offset=3)
    assert_reads(tracemill, TRACES * -0.25 + 3, "path = t.h5")
    for scale in (0, np.inf, "mV", [1, 2]):
        with h5py.File(tmp_path / "t.h5", "a") as file:
            file["traces"].attrs["scale"] = scale
        assert_refused(tracemill, ["path = t.h5"], "'scale'")


def test_a_file_that_is_cut_short_or_being_written(tracemill, tmp_path):
    path = tmp_path / "t.h5"
    write_hdf5(path, {"traces": TRACES})
    with h5py.File(path, "a", locking=True):
        assert_refused(tracemill, ["path = t.h5"], "t.h5", "writing it")
    path.write_bytes(path.read_bytes()[:-100])
    assert_refused(tracemill, ["path = t.h5"], "t.h5", "truncated")


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_damaged_headers_are_read_or_refused(tracemill, tmp_path, libver):
    path = tmp_path / "t.h5"
    with h5py.File(path, "w", libver=libver) as file:
        file.create_dataset("traces", data=TRACES, **PACKED)
    job = tracemill.write_job(stats_job("path = t.h5"))
    for mutant in mutants(path.read_bytes(), reach=1500, count=25, seed=3):
        path.write_bytes(mutant)
        # The HDF5 library leaks memory where it gives up on a header.
        done = tracemill("run", job, status=None, env={"ASAN_OPTIONS": "detect_leaks=0"})
        assert done.returncode in (0, 2)


def test_a_measured_ets_file(tracemill, shared_data):
    path = shared_data / "dpav2-ets" / "dpa_v2_sub.ets"
    assert {"plaintext", "ciphertext", "key"} <= field_sources(tracemill, path).keys()
    with h5py.File(path) as file:
        selected = file["traces"][:][file["metadata/ciphertext"][:, 5] < 99]
    assert_reads(tracemill, selected, f"path = {path}", "where = ciphertext[5] < 99")
