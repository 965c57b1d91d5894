import io
import json
import struct
import zipfile

import numpy as np
import pytest
from support.projects import npy_bytes, write_files, zip_bytes
from support.trace_files import (
    SAMPLE_TYPES,
    assert_holds,
    assert_reads,
    assert_refused,
    field_sources,
    mutants,
    random_set,
    random_traces,
    read_back,
    stats_job,
)

SET = random_set()
FILES = {f"{name}.npy": npy_bytes(values) for name, values in SET.items()}
SAVERS = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
METHODS = pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])


@pytest.mark.parametrize("seed", range(12))
def test_any_rectangle_of_any_archive(tracemill, tmp_path, seed):
    random = np.random.default_rng(seed)
    rows, samples = random.integers(2, 400, 2)
    arrays = random_set(rows, random.choice([*SAMPLE_TYPES, "<f2", ">f2"]), samples)
    arrays["gain"] = random.random(rows)
    save = (np.savez, np.savez_compressed)[seed % 2]
    save(tmp_path / "t.npz", **{k: np.asarray(v, order="CCF"[seed % 3]) for k, v in arrays.items()})
    row, sample = random.integers(0, (rows, samples))
    expected = {k: v[row:] for k, v in arrays.items()} | {"waves": arrays["waves"][row:, sample:]}
    assert_holds(tracemill, expected, "t.npz", f"traces={row}:", f"samples={sample}:")


@SAVERS
@pytest.mark.parametrize("order", "CF")
def test_a_member_too_large_to_hold_is_read_in_panels(tracemill, tmp_path, save, order):
    traces = np.zeros((40, 70_000), "i2", order=order)
    traces[:, ::97] = random_traces(shape=(40, 722))
    save(tmp_path / "t.npz", traces)
    assert assert_reads(tracemill, traces, "path = t.npz")["plan"]["panels"] > 1


def test_every_float16(tracemill, tmp_path):
    values = np.arange(2**16, dtype="u2").view("f2").reshape(32, -1)
    np.save(tmp_path / "t.npy", values)
    waves = read_back(tracemill, "t.npy")["waves"]
    known = ~np.isnan(values)
    assert waves.dtype == "f4"
    assert np.isnan(waves[~known]).all()
    assert waves[known].tobytes() == values[known].astype("f4").tobytes()


@METHODS
def test_zip64_in_a_small_file_with_a_comment(tracemill, tmp_path, method):
    content = zip_bytes(FILES, method, zip64=True)
    assert b"PK\6\6" in content
    (tmp_path / "t.npz").write_bytes(content[:-2] + b"\5\0hello")
    assert_holds(tracemill, SET, "t.npz")


@SAVERS
def test_an_archive_that_was_written_to_a_pipe(tracemill, tmp_path, save):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    pipe = Pipe()
    save(pipe, **SET)
    assert b"PK\7\10" in pipe.getvalue()
    (tmp_path / "t.npz").write_bytes(pipe.getvalue())
    assert_holds(tracemill, SET, "t.npz")


@pytest.mark.parametrize("raw", [False, True])
def test_studios_layout(tracemill, tmp_path, raw):
    meta = json.dumps({"scale": 0.5, "offset": -3, "raw": raw, "by": "Zoë ☃𝄞"}, ensure_ascii=False)
    np.savez(tmp_path / "t.npz", **SET | {"keys": np.zeros((45, 0), "u1"), "meta": meta})
    result = assert_reads(
        tracemill, SET["waves"] * 0.5 - 3 if raw else SET["waves"], "path = t.npz"
    )
    assert result["warnings"] == []
    assert field_sources(tracemill, "t.npz") == {"plaintext": "textins", "ciphertext": "textouts"}
    assert tracemill.json("info", "t.npz")["provenance"]["by"] == "Zoë ☃𝄞"


def test_what_meta_says_is_heeded_or_reported(tracemill, tmp_path):
    np.savez(tmp_path / "t.npz", **SET, meta='{"direction": "decrypt"}')
    assert field_sources(tracemill, "t.npz")["ciphertext"] == "textins"
    np.savez(tmp_path / "t.npz", **SET, meta='{"raw": true, "scale": "big"}')
    assert_refused(tracemill, ["path = t.npz"], "meta", "'scale'")
    np.savez(tmp_path / "t.npz", **SET, meta="{")
    assert "not strict JSON" in tracemill("info", "t.npz").stderr


def test_a_set_of_npy_files(tracemill, tmp_path):
    arrays = SET | {"mask_in": np.arange(45)}
    files = {f"a_{name}.npy": npy_bytes(values) for name, values in arrays.items()}
    write_files(tmp_path, files | {"a_2_" + name: data for name, data in FILES.items()})
    assert_holds(tracemill, arrays, "a_waves.npy")
    (tmp_path / "a.zip").write_bytes(zip_bytes(files))
    assert_holds(tracemill, arrays, "a.zip")
    (tmp_path / "a_keys.npy").write_bytes(files["a_keys.npy"][:-1])
    assert_refused(tracemill, ["path = a_waves.npy"], "a_keys.npy", "cut short")
    assert_reads(tracemill, SET["waves"], "path = a_waves.npy", "key = a_2_keys.npy")


def test_a_set_does_not_follow_links_out_of_its_folder(tracemill, tmp_path):
    write_files(tmp_path, {"set/a_waves.npy": FILES["waves.npy"], "k.npy": FILES["keys.npy"]})
    (tmp_path / "set/a_keys.npy").symlink_to("../k.npy")
    assert_refused(tracemill, ["path = set/a_waves.npy"], "input.allow_external")
    assert "key" in field_sources(tracemill, "set/a_waves.npy", "--set", "input.allow_external=yes")


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("path", ["t.npy", "t.npz"])
def test_records(tracemill, tmp_path, path, align):
    members = [("odd", "?"), ("Trace", ">f2", 37), ("name", "U3"), ("PT", "u1", (4, 4))]
    members += [("nested", [("a", "u1"), ("b", "f8")]), ("gain", ">f8")]
    records = np.zeros(45, np.dtype(members, align=align))
    records["Trace"], records["gain"] = random_traces("f2"), np.arange(45) / 7
    records["PT"], records["odd"] = SET["textins"].reshape(45, 4, 4), np.arange(45) % 2
    np.save(tmp_path / "t.npy", records)
    np.savez_compressed(tmp_path / "t.npz", records)
    expected = {"waves": records["Trace"][:, 5:], "textins": SET["textins"]}
    expected |= {"gain": records["gain"], "odd": records["odd"]}
    assert_holds(tracemill, expected, path, "samples=5:")
    assert "name does not hold numbers" in tracemill("info", path).stderr


def test_a_choice_is_left_to_the_user_and_then_shown(tracemill, tmp_path):
    np.savez(tmp_path / "t.npz", SET["waves"], SET["textins"])
    contents = "arr_0 45 x 37, arr_1 45 x 16"
    assert_refused(tracemill, ["path = t.npz"], contents, "input.dataset")
    assert_refused(tracemill, ["path = t.npz:arr_2"], "no dataset 'arr_2'", contents)
    job = tracemill.write_job(stats_job("path = t.npz", "dataset = arr_0", "plaintext = arr_1"))
    for command in ("check", "run"):
        output = tracemill(command, job).stdout
        assert "traces from t.npz:arr_0" in output
        assert "plaintext from t.npz:arr_1" in output


def test_a_pickle_is_left_out_or_refused(tracemill, tmp_path):
    np.savez(tmp_path / "t.npz", waves=SET["waves"], textouts=np.full(45, None))
    assert "pickle" in str(assert_reads(tracemill, SET["waves"], "path = t.npz")["warnings"])
    assert_refused(tracemill, ["path = t.npz", "ciphertext = textouts"], "pickle")


@METHODS
@pytest.mark.parametrize(("rows", "selected"), [(45, "traces = 0:3"), (70_000, "samples = 0:3")])
def test_a_wrong_checksum(tracemill, tmp_path, method, rows, selected):
    content = bytearray(zip_bytes({"waves.npy": npy_bytes(np.ones((rows, 37), "i2"))}, method))
    content[content.rindex(b"PK\1\2") + 16] ^= 1
    (tmp_path / "t.npz").write_bytes(content)
    assert_refused(tracemill, ["path = t.npz", selected], "t.npz:waves", "CRC")
    tracemill("convert", "t.npz", "out.h5", status=2)
    assert not list(tmp_path.glob("*out*"))


def with_entry(offset, layout, value):
    content = bytearray(zip_bytes({"waves.npy": FILES["waves.npy"]}))
    struct.pack_into(layout, content, content.rindex(b"PK\1\2") + offset, value)
    return content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zip_bytes(FILES)[:-30], "cut short"),
        (zip_bytes(FILES)[:100] + zip_bytes(FILES)[200:], "damaged"),
        (zip_bytes({}), "no datasets"),
        (zip_bytes({"waves.npy": b"text"}), "no .npy"),
        (zip_bytes({"waves.npy": FILES["waves.npy"][:-1]}), "cut short"),
        (zip_bytes({"waves.npy": FILES["waves.npy"]}, zipfile.ZIP_BZIP2), "bzip2"),
        (with_entry(8, "<H", 1), "encrypted"),
        (with_entry(20, "<I", 10**9), "impossible size"),
        (with_entry(24, "<I", 2**32 - 2), "impossible size"),
        (with_entry(24, "<I", 2**32 - 1), "damaged"),
        (with_entry(42, "<I", 7), "not where"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_archives(tracemill, tmp_path, content, cause):
    (tmp_path / "t.npz").write_bytes(content)
    assert_refused(tracemill, ["path = t.npz"], "t.npz", cause)


@METHODS
def test_damage_anywhere_is_harmless_or_refused(tracemill, tmp_path, method):
    traces = SET["waves"][:3]
    content = zip_bytes({"waves.npy": npy_bytes(traces)}, method)
    for mutant in mutants(content, reach=len(content), count=20, seed=4):
        (tmp_path / "t.npz").write_bytes(mutant)
        if tracemill("convert", "t.npz", "o.npy", "--force", status=None).returncode != 2:
            np.testing.assert_equal(np.load(tmp_path / "o_waves.npy"), traces)


@pytest.mark.parametrize("save", ["savez", "savez_compressed"])
def test_numpy_past_four_gibibytes(tracemill, tmp_path, peers, save):
    peers(f"""
        import io, zlib
        import numpy as np

        class Sparse(io.FileIO):
            def write(self, data):
                if len(data) < 2**20 or np.frombuffer(data, "u1").any():
                    return super().write(data)
                self.seek(len(data), io.SEEK_CUR)
                return len(data)

        zlib.Z_DEFAULT_COMPRESSION = 1
        waves = np.zeros((4100, 2**19), "i2")
        waves[-3:, -5:] = np.arange(15).reshape(3, 5)
        with Sparse("t.npz", "w") as file:
            np.{save}(file, waves=waves, gain=np.arange(4100))
    """)
    expected = {"waves": np.arange(15).reshape(3, 5), "gain": np.arange(4097, 4100)}
    assert_holds(tracemill, expected, "t.npz", "traces=4097:", f"samples={2**19 - 5}:")
    (tmp_path / "t.npz").unlink()
