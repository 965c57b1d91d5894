import h5py
import numpy as np
import pytest
from support.trace_files import assert_reads, assert_refused, random_traces, write_hdf5

TRACES = random_traces()
TEXTS = random_traces("u1", (45, 16), seed=2)
KEY = np.arange(240, 256)
KEY_HEX = bytes(KEY.tolist()).hex()


@pytest.fixture(autouse=True)
def files(tmp_path):
    np.save(tmp_path / "t.npy", TRACES)
    np.save(tmp_path / "texts.npy", np.asfortranarray(TEXTS.astype(">f8")))
    write_hdf5(tmp_path / "t.h5", {"traces": TRACES, "aux/texts": TEXTS.view("i1")})
    write_hdf5(tmp_path / "alone.h5", {"x": TEXTS.astype("i8")}, compression="gzip")


@pytest.mark.parametrize("source", ["texts.npy", "aux/texts", "t.h5:/aux/texts", "alone.h5"])
def test_sources(tracemill, source):
    lines = ["path = t.h5", f"plaintext = {source}", "where = plaintext[3] > 127", "traces = 4:"]
    assert_reads(tracemill, TRACES[4:][TEXTS[4:, 3] > 127], *lines)


def test_a_source_replaces_a_field_that_was_found(tracemill, tmp_path):
    write_hdf5(tmp_path / "t.h5", {"traces": TRACES, "plaintext": TEXTS[:7]})
    assert_refused(tracemill, ["path = t.h5"], "7 rows", "45 traces")
    where = f"where = plaintext != {TEXTS[0].tobytes().hex()}"
    assert_reads(tracemill, TRACES[1:], "path = t.h5", "plaintext = texts.npy", where)


@pytest.mark.parametrize("source", [KEY_HEX, "flat.npy", "row.npy"])
@pytest.mark.parametrize("count", [16, 45])
def test_one_key_is_the_key_of_every_trace(tracemill, tmp_path, source, count):
    np.save(tmp_path / "t.npy", TRACES[:count])
    np.save(tmp_path / "flat.npy", KEY)
    np.save(tmp_path / "row.npy", KEY.reshape(1, 16).astype("u1"))
    lines = ["path = t.npy", f"key = {source}", f"where = key == {KEY_HEX}"]
    assert_reads(tracemill, TRACES[:count], *lines)


def test_row_counts_that_disagree_need_a_range(tracemill, tmp_path):
    np.save(tmp_path / "short.npy", TEXTS[:44])
    lines = ["path = t.npy", "field.extra = short.npy"]
    assert_refused(tracemill, lines, "job.ini:3", "44 rows", "45 traces", "0:44")
    assert_refused(tracemill, [*lines, "traces = 0:45"], "44 rows")
    assert "44 rows" in str(
        assert_reads(tracemill, TRACES[:44], *lines, "traces = :44")["warnings"]
    )


def test_a_transposed_field_is_pointed_out(tracemill, tmp_path):
    np.save(tmp_path / "turned.npy", TEXTS.T)
    assert_refused(tracemill, ["path = t.npy", "plaintext = turned.npy"], "transposed")


@pytest.mark.parametrize(
    ("path", "line", "cause"),
    [
        ("t.npy", "plaintext = absent.npy", "no file absent.npy"),
        ("t.h5", "plaintext = aux/absent", "/aux/texts 45 x 16"),
        ("t.npy", "plaintext = t.h5", "FILE:DATASET"),
        ("t.npy", "plaintext = texts.npy:x", "one array"),
        ("t.npy", "dataset = x", "one array"),
        ("t.npy", f"key = {KEY_HEX[:-1]}", "hex digits"),
        ("t.npy", "traces = 45:", "0:45"),
        ("t.npy", "samples = 30:38", "0:37"),
        ("t.npy", "where = group == 1", "no field 'group'"),
    ],
)
def test_bad_settings_name_their_line(tracemill, path, line, cause):
    assert_refused(tracemill, [f"path = {path}", line], "job.ini:3", cause)


def test_a_field_of_a_store_under_another_name(tracemill):
    tracemill.run_job("[capture]\ndriver = sim\npath = c.h5\ntraces = 40\nsamples = 200\n")
    lines = ["path = c.h5", "field.copy = metadata/plaintext"]
    with h5py.File(tracemill.folder / "c.h5") as file:
        traces = file["traces"]
        values = traces[:] * traces.attrs["scale"] + traces.attrs["offset"]
        selected = values[file["metadata/plaintext"][:, 0] < 128]
    assert_reads(tracemill, selected, *lines, "where = copy[0] < 128")
