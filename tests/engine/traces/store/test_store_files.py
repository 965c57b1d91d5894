"""The store as other programs see it, and what tracemill makes of it after they have been there."""

import json
import shutil

import h5py
import numpy as np
import pytest
from support.stores import COMPRESSIONS, DAMAGED, assert_plain_store, damage_chunk, drive, flip_bit


@pytest.fixture
def finished(tmp_path):
    drive(tmp_path, "write", "300 x")
    return tmp_path / "s.h5"


@pytest.fixture
def killed(tmp_path):
    """256 traces in the file, and 44, 10 and 10 in three records of the journal."""
    drive(tmp_path, "write", "300 c 10 c 10 c")
    return tmp_path / "s.h5"


@pytest.fixture
def journal(killed):
    return killed.with_name("s.h5.journal")


def verify(tracemill, *options, status=0):
    done = tracemill("verify", "s.h5", "--json", *options, status=status)
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_h5py_reads_the_layout(tmp_path, compression):
    drive(tmp_path, "write", "2 x 255 x", samples=600, compression=compression)
    assert_plain_store(tmp_path / "s.h5", 257, 600)
    assert [path.name for path in tmp_path.iterdir()] == ["s.h5"]
    with h5py.File(tmp_path / "s.h5") as store:
        traces = store["traces"]
        assert dict(store.attrs) == {"tracemill_format": 1}
        assert dict(traces.attrs) == {"scale": 1 / 1024, "offset": -0.5}
        assert traces.chunks == (256, 512)
        assert traces.compression == (None if compression == "none" else "gzip")
        assert traces.shuffle == (compression == "shuffle")
        captures = json.loads(store["tracemill"].attrs["provenance"])["captures"]
        assert [capture["first_trace"] for capture in captures] == [0, 2]


def test_checksums_are_crc32c_of_whole_chunks(finished):
    def crc32c(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
        return crc ^ 0xFFFFFFFF

    with h5py.File(finished) as store:
        padded = np.pad(store["traces"][...], ((0, 212), (0, 0)))
        expected = [[crc32c(band.tobytes())] for band in np.split(padded, 2)]
        assert store["tracemill/checksums/traces"][...].tolist() == expected


def test_a_long_provenance_wastes_little_space(tmp_path):
    drive(tmp_path, "write", "1 x " * 100)
    assert_plain_store(tmp_path / "s.h5", 100)
    assert (tmp_path / "s.h5").stat().st_size < 200_000


def test_h5py_refuses_an_unfinished_store_until_it_is_repaired(tracemill, killed):
    with pytest.raises(OSError, match="already open"):
        h5py.File(killed)
    before = killed.read_bytes()
    report, _ = verify(tracemill)
    assert (report["ok"], report["needs_repair"], report["traces"]) == (True, True, 320)
    assert killed.read_bytes() == before

    assert not verify(tracemill, "--repair")[0]["needs_repair"]
    assert_plain_store(killed, 320)
    repaired = killed.read_bytes()
    verify(tracemill, "--repair")
    assert killed.read_bytes() == repaired


def test_a_store_without_its_journal_is_not_silently_shorter(tracemill, killed, journal):
    journal.unlink()
    assert "s.h5.journal is missing" in tracemill("info", "s.h5").stderr
    report, _ = verify(tracemill, status=DAMAGED)
    assert [problem["kind"] for problem in report["problems"]] == ["journal"]
    with pytest.raises(AssertionError, match="is missing"):
        drive(killed.parent, "write", "1 x")

    assert "repaired without a sound journal" in verify(tracemill, "--repair")[1]
    assert_plain_store(killed, 256)
    drive(killed.parent, "write", "1 x")
    assert not tracemill("info", "s.h5").stderr


@pytest.mark.parametrize(("offset", "traces"), [(-5, 310), (-500, 300), (-892, 300), (20, 256)])
def test_a_damaged_journal_is_reported_and_kept(tracemill, killed, journal, offset, traces):
    flip_bit(journal, offset % journal.stat().st_size)
    damaged = journal.read_bytes()
    report, warnings = verify(tracemill, status=DAMAGED)
    assert report["traces"] == traces
    assert "s.h5.journal is damaged" in warnings

    verify(tracemill, "--repair")
    assert_plain_store(killed, traces)
    assert [path.read_bytes() for path in killed.parent.glob("s.h5.journal*")] == [damaged]


def test_a_stale_or_foreign_journal_is_never_believed(tracemill, killed, journal):
    old = journal.read_bytes()
    drive(killed.parent, "write", "1 x")
    journal.write_bytes(old)
    report, warnings = verify(tracemill)
    assert report["traces"] == 321
    assert "s.h5.journal: ignored" in warnings

    killed.unlink()
    drive(killed.parent, "write", "5 x")
    assert_plain_store(killed, 5)
    assert [path.read_bytes() for path in killed.parent.glob("s.h5.journal*")] == [old]


def test_a_store_moves_with_its_journal(tracemill, killed, journal):
    (killed.parent / "there").mkdir()
    shutil.move(killed, killed.parent / "there/t.h5")
    shutil.move(journal, killed.parent / "there/t.h5.journal")
    killed.symlink_to("there/t.h5")
    assert verify(tracemill, "--repair")[0]["traces"] == 320


def test_repair_leaves_damaged_chunks_as_they_are(tracemill, finished):
    damage_chunk(finished, "traces", (0, 0))
    drive(finished.parent, "write", "20 c")
    report, _ = verify(tracemill, "--repair", status=DAMAGED)
    assert [problem["traces"] for problem in report["problems"]] == [[[0, 256]]]
    assert report["traces"] == 320


def test_a_damaged_last_band_is_not_given_new_checksums(finished):
    damage_chunk(finished, "metadata/plaintext", (256, 0))
    before = finished.read_bytes()
    with pytest.raises(AssertionError, match="checksum does not match"):
        drive(finished.parent, "write", "1 x")
    assert finished.read_bytes() == before


def test_rows_reserved_by_another_program_do_not_count(tracemill, finished):
    with h5py.File(finished, "r+") as store:
        store["traces"].resize(1000, axis=0)
    report, warnings = verify(tracemill)
    assert report["traces"] == 300
    assert "added 700 rows" in warnings
    with pytest.raises(AssertionError, match="resize it back to 300"):
        drive(finished.parent, "write", "1 x")


def shorten(store):
    store["metadata/group"].resize(299, axis=0)


def replace_traces(store):
    del store["traces"]
    store["traces"] = np.zeros((300, 9))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (shorten, "/metadata/group has 299 rows where 300 were stored"),
        (replace_traces, "/traces is missing or damaged"),
        (lambda store: store.attrs.modify("tracemill_format", 2), "tracemill_format is 2"),
        (lambda store: store["traces"].attrs.create("scale", [1, 2]), "scale or offset"),
        (lambda store: store["tracemill"].attrs.create("provenance", "{"), "provenance"),
        (lambda store: store.pop("tracemill/checksums"), "does not fit its checksums"),
    ],
)
def test_other_changes_are_refused_by_name(tracemill, finished, change, message):
    with h5py.File(finished, "r+") as store:
        change(store)
    assert message in tracemill("info", "s.h5", status=2).stderr


def test_an_edited_store_can_be_read_as_plain_hdf5(tracemill, finished):
    with h5py.File(finished, "r+") as store:
        store["traces"][3, 3] += 1
    (problem,) = verify(tracemill, status=DAMAGED)[0]["problems"]
    assert "delete its group /tracemill" in problem["message"]
    with h5py.File(finished, "r+") as store:
        del store["tracemill"]
    report, _ = verify(tracemill)
    assert (report["traces"], report["checksums"]) == (300, False)


def test_added_fields_are_read_or_named(tracemill, finished):
    with h5py.File(finished, "r+") as store:
        store["metadata/mask"] = np.arange(300)
        store["metadata/note"] = ["text"] * 300
    done = tracemill("info", "s.h5")
    assert "mask" in done.stdout
    assert "/metadata/note is left out" in done.stderr


def test_a_store_cut_short_is_refused(tracemill, finished):
    finished.write_bytes(finished.read_bytes()[:-100])
    assert "cut short" in tracemill("verify", "s.h5", "--repair", status=2).stderr
