"""The stream of server-sent events."""

import contextlib

import numpy as np
from support.capture import capture
from support.program import wait_until
from support.queue import submit


def test_the_queue_and_a_growing_store(tracemill, server):
    with server.events(path="c.h5") as events:
        assert "c.h5" in events.next("traces")["error"]
        for count in (300, 500):
            stored = capture(tracemill, traces=count)
            frame = events.next("traces", lambda frame, n=count: frame.get("traces") == n)
            newest = stored["traces"][-1] * stored["scale"] + stored["offset"]
            assert frame["newest"]["curves"] == [{"values": newest.tolist()}]
        submit(tracemill, "a")
        status = events.next("status", lambda status: status["jobs"])
        assert status["jobs"] == tracemill.json("status")["jobs"]


def test_a_slow_viewer_loses_frames_and_holds_nobody_up(tracemill, server):
    traces = np.random.default_rng(1).normal(size=(20, 2000))
    with server.events(path="t.npy") as quick, server.events(2048, path="t.npy") as slow:
        for count in range(1, 13):
            np.save(tracemill.folder / "next.npy", traces[:count])
            (tracemill.folder / "next.npy").rename(tracemill.folder / "t.npy")
            quick.next("traces", lambda frame, n=count: frame.get("traces") == n)
        lost = slow.next("lost")["frames"]
        assert slow.next("traces")["traces"] == 12
        assert 0 < lost <= server.get("viewers")["frames_lost"] < 12


def test_viewers_are_limited_and_forgotten_when_they_leave(server):
    with contextlib.ExitStack() as viewers:
        statuses = [viewers.enter_context(server.events()).status for _ in range(65)]
        assert statuses == [200] * 64 + [429]
        assert server.get("viewers")["viewers"] == 64
    wait_until(lambda: server.get("viewers")["viewers"] == 0)
    assert "no effect" in server.refusal("events", set="input.dataset=a")


def test_a_signal_ends_the_streams(server):
    with server.events() as events:
        events.next("status")
        server.process.terminate()
        assert "event:" not in events.lines.read()
        server.process.wait(120)
