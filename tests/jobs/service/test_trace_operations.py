"""Traces, statistics and selections over the API, against h5py and NumPy."""

import concurrent.futures
import fcntl
import signal

import h5py
import numpy as np
import pytest
from support.capture import capture, capture_job, read_capture
from support.program import wait_until


def statistics_of(values):
    values = values.astype(np.longdouble)
    return np.array([values.mean(0), values.std(0), values.min(0), values.max(0)], float)


def values_of(stored):
    return stored["traces"] * stored["scale"] + stored["offset"]


@pytest.mark.parametrize("compression", ["none", "shuffle-deflate"])
def test_traces_are_those_in_the_store(tracemill, server, compression):
    stored = capture(tracemill, traces=4200, samples=150, texts="tvla", compression=compression)
    assert server.get("info", path="c.h5") == tracemill.json("info", tracemill.folder / "c.h5")

    for index in (0, 1, 4095, 4096, 4199, 1):  # a chunk's second read takes another route
        one = server.get("trace", path="c.h5", index=index)
        assert one["curves"] == [{"values": values_of(stored)[index].tolist()}]
        assert one["fields"]["plaintext"] == stored["plaintext"][index].tobytes().hex()
        assert one["fields"]["group"] == stored["group"][index]

    def read_block(first):
        block, info = server.array("traces", path="c.h5", traces=f"{first}:", samples="30:140")
        assert block.dtype == stored["traces"].dtype
        assert np.array_equal(block, stored["traces"][first:, 30:140])
        assert (info["scale"], info["offset"]) == (stored["scale"], stored["offset"])
        assert (info["traces"], info["samples"]) == ([first, 4200], [30, 140])

    with concurrent.futures.ThreadPoolExecutor(8) as clients:
        list(clients.map(read_block, range(4000, 4200, 5)))

    chosen = np.flatnonzero((stored["group"] == 1) & (stored["plaintext"][:, 0] < 16))
    where = "group == 1 and plaintext[0] < 16"
    found = server.get("selection", path="c.h5", where=where, limit=5000)
    assert (found["count"], found["indices"]) == (len(chosen), chosen.tolist())
    found = server.get("selection", path="c.h5", where=where, traces="2000:", limit=2)
    later = chosen[chosen >= 2000]
    assert (found["count"], found["indices"]) == (len(later), later[:2].tolist())


def test_many_sets_are_opened_at_once_while_jobs_are_checked(tracemill, server):
    """More than are kept open, so some are also closed meanwhile."""
    values = values_of(capture(tracemill, traces=200, compression="deflate"))
    same = capture_job(traces=200, compression="deflate") + "[cpa]\n[job]\nbackend = scalar\n"

    def ask(count):
        if count % 8 == 0:
            server.post("check", text=same)
        table, _ = server.array("statistics", path="c.h5", set=f"input.traces=:{count}")
        np.testing.assert_allclose(table, statistics_of(values[:count]), rtol=0, atol=1e-13)

    with concurrent.futures.ThreadPoolExecutor(8) as clients:
        list(clients.map(ask, range(1, 100)))


def test_a_damaged_chunk_is_refused_every_time(tracemill, server):
    capture(tracemill, traces=300)
    with h5py.File(tracemill.folder / "c.h5") as file:
        place = file["traces"].id.get_chunk_info(0).byte_offset
    server.get("trace", path="c.h5", index=1)
    with open(tracemill.folder / "c.h5", "r+b") as file:
        file.seek(place)
        file.write(b"damage")
    for _ in range(2):
        assert "checksum" in server.refusal("trace", path="c.h5", index=1)
        assert "checksum" in server.refusal("statistics", path="c.h5")


def test_thinning_loses_no_peak(tracemill, server):
    traces = np.random.default_rng(1).normal(size=(1, 100_003))
    traces[0, [0, 777, 50_000, 100_002]] = [np.nan, 40, -50, 60]
    np.save(tracemill.folder / "t.npy", traces)
    (curve,) = server.get("trace", path="t.npy", index=0, points=100)["curves"]
    assert len(curve["at"]) == 100
    assert curve["at"] == sorted(curve["at"])
    assert curve["values"] == traces[0, curve["at"]].tolist()
    assert {777, 50_000, 100_002} <= set(curve["at"])
    (curve,) = server.get("trace", path="t.npy", index=0, points=2, samples="700:800")["curves"]
    assert set(curve["at"]) == {777, 700 + traces[0, 700:800].argmin()}
    (curve,) = server.get("trace", path="t.npy", index=0, samples=":2")["curves"]
    assert curve == {"values": [None, traces[0, 1]]}


def test_statistics_are_extended_and_not_read_again(tracemill, server):
    for count in (700, 700, 5000, 5001):
        stored = capture(tracemill, traces=count, samples=100)
        table, info = server.array("statistics", path="c.h5")
        np.testing.assert_allclose(table, statistics_of(values_of(stored)), rtol=0, atol=1e-13)
        assert [info[f"traces_{what}"] for what in ("used", "stored", "read")] == [count] * 3
    part = server.get("statistics", path="c.h5", samples="10:20")
    assert [part[name]["values"] for name in ("mean", "std", "min", "max")] == table[
        :, 10:20
    ].tolist()

    (tracemill.folder / "c.h5").unlink()
    other = capture(tracemill, traces=5002, samples=100, seed=2)
    table, info = server.array("statistics", path="c.h5")
    np.testing.assert_allclose(table, statistics_of(values_of(other)), rtol=0, atol=1e-13)
    assert info["traces_read"] == 5001 + 5002


def is_free(path):
    with open(path) as file:
        try:
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB) is None
        except BlockingIOError:
            return False


def test_statistics_follow_a_new_calibration(tracemill, server):
    stored = capture(tracemill, traces=300)
    server.array("statistics", path="c.h5")
    with h5py.File(tracemill.folder / "c.h5", "r+", locking=False) as file:
        file["traces"].attrs["scale"] = stored["scale"] = 2.0
    table, _ = server.array("statistics", path="c.h5")
    np.testing.assert_allclose(table, statistics_of(values_of(stored)), rtol=1e-12)


def test_statistics_of_a_folder_outlast_its_closing(tracemill, server):
    (tracemill.folder / "parts").mkdir()
    for name in ("parts/t1.h5", "parts/t2.h5"):
        with h5py.File(tracemill.folder / name, "w") as file:
            file["traces"] = np.ones((3, 4))
    server.array("statistics", path="parts")
    wait_until(lambda: is_free(tracemill.folder / "parts/t2.h5"))
    assert server.array("statistics", path="parts")[1]["traces_read"] == 6


def test_statistics_keep_their_digits_and_mark_what_is_not_finite(tracemill, server):
    traces = 1e9 + np.random.default_rng(2).normal(size=(900, 7))
    traces[0, 1], traces[500, 2] = np.inf, np.nan
    with h5py.File(tracemill.folder / "t.h5", "w") as file:
        file.create_dataset("power", data=traces, chunks=(64, 3)).attrs["scale"] = -2.0
        file["other"] = traces[:5]
    keys = ["input.dataset=power", "input.traces=:800", "input.samples=1:"]
    table, info = server.array("statistics", path="t.h5", set=keys)
    scale = server.get("info", path="t.h5", set=keys)["scale"]
    assert (info["samples"], info["traces_used"]) == ([1, 7], 800)
    assert np.isnan(table[:, :2]).all()
    np.testing.assert_allclose(table[:, 2:], statistics_of(scale * traces[:800, 3:]), rtol=1e-9)


def test_a_joined_set_is_seen_to_change(tracemill, server):
    parts = np.random.default_rng(3).integers(0, 65536, (3, 10, 5), np.uint16)
    for count, part in enumerate(parts, 1):
        np.save(tracemill.folder / f"t{count}.npy", part)
        table, _ = server.array("statistics", path="t*.npy")
        np.testing.assert_allclose(table, statistics_of(np.concatenate(parts[:count])), rtol=1e-12)


def test_a_store_is_read_while_it_is_captured(tracemill, server):
    slow = capture_job(traces=10**6, samples=400, compression="deflate") + "[job]\nthreads = 1\n"
    assert "c.h5" in server.refusal("info", 404, path="c.h5")
    with (
        server.events(path="c.h5") as events,
        tracemill.start("run", tracemill.write_job(slow)) as run,
    ):
        try:
            frame = events.next("traces", lambda frame: frame.get("traces"))
            run.send_signal(signal.SIGSTOP)
            wait_until(lambda: server.array("statistics", path="c.h5", wait=0)[1]["traces_used"])
            early = server.array("statistics", path="c.h5", wait=0)
            trace, _ = server.array("trace", path="c.h5", index=frame["traces"] - 1)
        finally:
            run.send_signal(signal.SIGCONT)
            run.terminate()
    stored = read_capture(tracemill.folder / "c.h5")
    assert frame["unfinished"]
    assert np.array_equal(trace[0], stored["traces"][frame["traces"] - 1])
    assert early[1]["traces_used"] > 0
    for table, info in (early, server.array("statistics", path="c.h5", wait=50)):
        mean = stored["traces"][: info["traces_used"]].mean(0) * stored["scale"] + stored["offset"]
        np.testing.assert_allclose(table[0], mean, rtol=0, atol=1e-12)
    assert info["traces_used"] == info["traces_read"] == len(stored["traces"])


def test_a_file_that_nobody_reads_is_let_go(tracemill, server):
    path = tracemill.folder / "t.h5"
    with h5py.File(path, "w") as file:
        file["traces"] = np.ones((3, 4))
    server.array("statistics", path="t.h5")
    with server.events(path="t.h5") as events:
        events.next("traces")
        wait_until(lambda: is_free(path))
    assert server.array("statistics", path="t.h5")[1]["traces_read"] == 3


def test_bad_arguments_are_refused_with_the_remedy(tracemill, server):
    np.save(tracemill.folder / "t.npy", np.zeros((70, 1 << 20), np.int8))
    (tracemill.folder / "junk").write_bytes(b"\0\1\2")
    for route, arguments, words in [
        ("trace", {}, '"index" is missing'),
        ("trace", {"index": 70}, "within 0:70"),
        ("trace", {"index": -1}, "whole number from 0"),
        ("trace", {"index": "1.5"}, "whole number"),
        ("trace", {"index": 2**64}, "whole number"),
        ("trace", {"index": [1, 2]}, "twice"),
        ("trace", {"indx": 1}, "did you mean index?"),
        ("trace", {"index": 0, "format": "csv"}, "json, npy"),
        ("trace", {"index": 0, "format": "npy", "points": 10}, "no effect"),
        ("trace", {"index": 0}, "too many for JSON"),
        ("traces", {"format": "npy"}, "over 64 MiB"),
        ("traces", {"traces": "5"}, "no range"),
        ("traces", {"traces": "5:5"}, "is empty"),
        ("traces", {"samples": "0:2000000"}, "within 0:1048576"),
        ("statistics", {"wait": "nan"}, "number from 0 to 50"),
        ("selection", {"where": "group == 1"}, "group"),
        ("selection", {"where": "((("}, "expected the name of a field"),
        ("info", {"set": "job.threads=1"}, "no effect"),
        ("info", {"path": "junk"}, "not a known kind"),
        ("info", {"path": b"\xff"}, "not UTF-8"),
    ]:
        assert words in server.refusal(route, **{"path": "t.npy", **arguments}), arguments
