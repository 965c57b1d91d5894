"""The program on real libusb, against models of each scope: keys, faults and their counts."""

import collections
import errno
import signal
import subprocess
import time

import numpy as np
import pytest
from support.aes import encrypt
from support.capture import KEY, read_capture
from support.hardware import assert_traces_have_their_texts, hardware_job, losses_of
from support.program import strict_json, wait_until
from support.scope_models import Lite, Nano, Oscilloscope, bit_file
from support.target_model import FIRST_LEAK, LEAK_STRIDE, Target
from support.usb_bus import Unplugged

CAUSES = {
    "no_trigger": "trigger_timeout",
    "early": "trigger_timeout",
    "silent": "target_silent",
    "late": "target_silent",
    "garbled": "bad_checksum",
    "refused": "bad_checksum",
    "wrong": "wrong_ciphertext",
    "forget": "wrong_ciphertext",  # in the attempt after it
    "flood": "overrun",
    "overflow": "overrun",
    **dict.fromkeys(["cut", "stall", "bulk_stall", "timeout", "short", "unplug"], "short_read"),
    **dict.fromkeys(["framing", "unlock", "few_points", "port_unplug"], "short_read"),
}
USB_FAULTS = ["no_trigger", "stall", "bulk_stall", "timeout", "short", "unplug", "clip"]
SHORT_WAIT = {"timeout_seconds": 0.3}


@pytest.mark.parametrize(
    ("kind", "version", "more_faults"),
    [
        (Nano, 1, ["early", "silent", "garbled", "cut", "wrong", "flood", "restart", "forget"]),
        (Lite, 2, ["early", "garbled", "refused", "overflow", "framing", "unlock", "restart"]),
        (Oscilloscope, 2, ["few_points", "silent", "wrong", "port_unplug"]),
    ],
)
def test_the_key_is_recovered_through_every_fault(
    tracemill, bus, serial_port, kind, version, more_faults
):
    faults = USB_FAULTS + more_faults
    scope = bus.plug(kind(Target(version), {3 + 2 * i: name for i, name in enumerate(faults)}))
    if kind is Oscilloscope:
        serial_port(scope.target)
    (tracemill.folder / "lite.bit").write_bytes(bit_file())
    more = {Lite: {"bitstream": "lite.bit"}, Oscilloscope: {"samples": 400}}.get(kind, {})
    job = hardware_job(scope, traces=40, seed=1, **SHORT_WAIT, **more)
    result = tracemill.run_job(job + "[cpa]\n")

    cpa, counts = result["results"]["cpa"], result["capture"]
    assert (cpa["key"], cpa["verified"]) == (KEY, True)
    assert [byte["sample"] for byte in cpa["bytes"]] == [
        FIRST_LEAK + LEAK_STRIDE * b for b in range(16)
    ]
    assert losses_of(counts) == collections.Counter(CAUSES[f] for f in faults if f in CAUSES)
    assert (counts["attempts"], counts["stored"], counts["clipped"]) == (len(scope.arms), 40, 1)
    assert counts["reconnects"] == sum(name.endswith("unplug") for name in faults)
    assert tracemill.json("info", "c.h5")["capture"] == counts["totals"]
    stored = assert_traces_have_their_texts(tracemill, scope)
    assert np.array_equal(stored["ciphertext"], encrypt(stored["plaintext"])[0])


@pytest.mark.parametrize("version", [1, 2])
def test_a_late_answer_meets_no_other_text_even_unchecked(tracemill, bus, version):
    scope = bus.plug(Nano(Target(version, computes_aes=False), {2: "late", 5: "no_trigger"}))
    job = hardware_job(scope, traces=6, check_answers="false", **SHORT_WAIT)
    counts = tracemill.run_job(job)["capture"]
    assert losses_of(counts) == {"target_silent": 1, "trigger_timeout": 1}
    stored = assert_traces_have_their_texts(tracemill, scope)
    assert np.array_equal(stored["ciphertext"], stored["plaintext"][:, ::-1])


def test_random_keys_and_tvla_groups_reach_the_target(tracemill, bus, serial_port):
    scope = bus.plug(Lite(Target(1, baud=41667), uses_uart=False))
    serial_port(scope.target)
    tracemill.run_job(
        hardware_job(scope, traces=12, key="random", texts="tvla", seed=1, port="tty", baud=41667)
    )
    stored = assert_traces_have_their_texts(tracemill, scope)
    assert len(np.unique(stored["key"], axis=0)) == 12
    fixed = stored["plaintext"][stored["group"].ravel() == 0]
    assert len(np.unique(fixed, axis=0)) == 1 < len(fixed) < 12
    assert scope.arms[0][55] == bytes(8), "the scope's own UART would fight the port"


@pytest.mark.parametrize("kind", [Nano, Lite, Oscilloscope])
def test_trigger_only_capture_stores_no_texts(tracemill, bus, kind):
    scope = bus.plug(kind(faults={2: "no_trigger"}))
    result = tracemill.run_job(hardware_job(scope, samples=40, **SHORT_WAIT) + "[stats]\n")
    assert losses_of(result["capture"]) == {"trigger_timeout": 1}
    assert (result["capture"]["seed"], result["results"]["stats"]["traces_used"]) == (None, 3)
    assert assert_traces_have_their_texts(tracemill, scope).keys() == {"traces", "scale", "offset"}
    tracemill("verify", "c.h5")


@pytest.mark.parametrize("kind", [Nano, Lite])
def test_a_reset_revives_a_hung_target(tracemill, bus, kind):
    scope = bus.plug(kind(Target(), {2: "hang"}))
    counts = tracemill.run_job(hardware_job(scope, target_reset="loss", **SHORT_WAIT))["capture"]
    assert (losses_of(counts), scope.target.resets) == ({"target_silent": 1}, 2)
    assert_traces_have_their_texts(tracemill, scope)


def test_too_many_failures_stop_it_cleanly_and_it_can_go_on(tracemill, bus):
    scope = bus.plug(Nano(Target(), {3: "hang"}))
    job = hardware_job(scope, traces=5, max_failures=2, **SHORT_WAIT)
    failed = tracemill.run_job(job, status=1)
    assert (
        "reached capture.max_failures = 2; the last: the target did not answer" in failed["error"]
    )
    assert "2 of 4 attempts stored, 2 lost (2 target silent)" in failed["error"]
    assert len(read_capture(tracemill.folder / "c.h5")["traces"]) == 2

    counts = tracemill.run_job(job + "target_reset = start\n")["capture"]
    assert (counts["attempts"], counts["totals"]["attempts"], scope.target.resets) == (3, 7, 1)
    assert (
        len(np.unique(assert_traces_have_their_texts(tracemill, scope)["plaintext"], axis=0)) == 5
    )


def test_a_run_without_traces_does_not_bind_the_store(tracemill, bus):
    scope = bus.plug(Nano(Target(2)))
    wrong = hardware_job(scope, target="simpleserial-1.1", max_failures=1, **SHORT_WAIT)
    assert (
        "did not answer simpleserial-1.1 at 38400 baud"
        in tracemill.run_job(wrong, status=1)["error"]
    )
    assert losses_of(tracemill.run_job(hardware_job(scope))["capture"]["totals"]) == {
        "target_silent": 1
    }


def test_only_the_same_scope_may_come_back(tracemill, bus):
    scope = bus.plug(Nano(Target(), {3: "unplug"}))
    scope.seconds_away = None
    other = bus.plug(Nano(Target(), serial="B2"))
    failed = tracemill.run_job(hardware_job(scope, serial="a1", reconnect_seconds=0.2), status=1)
    assert "unplugged and is not back" in failed["error"]
    assert (failed["capture"]["stored"], losses_of(failed["capture"])) == (2, {"short_read": 1})
    assert not other.arms
    assert_traces_have_their_texts(tracemill, scope)


def test_an_unplug_that_begins_as_errors_does_not_use_up_the_failures(tracemill, bus):
    class BehindAHub(Nano):
        """Every transfer fails until the hub has reported that it is gone."""

        noticed = None

        def send_trace(self, data):
            if self.take("pulled"):
                self.noticed = time.monotonic() + 0.5
            super().send_trace(data)

        def read_bulk(self, size):
            if self.noticed and time.monotonic() < self.noticed:
                raise OSError(errno.EPROTO, "")
            if self.noticed:
                self.noticed = None
                raise Unplugged
            return super().read_bulk(size)

    scope = bus.plug(BehindAHub(Target(), {2: "pulled"}))
    counts = tracemill.run_job(hardware_job(Nano))["capture"]
    assert (counts["stored"], counts["reconnects"]) == (3, 1)
    assert_traces_have_their_texts(tracemill, scope)


def test_a_signal_ends_a_long_wait_and_the_scope_is_busy_until_then(tracemill, bus):
    scope = bus.plug(Nano(faults={3: "no_trigger"}))
    job = tracemill.write_job(hardware_job(scope, traces="unlimited", timeout_seconds=1000))
    with tracemill.start("run", job, "--json", stdout=subprocess.PIPE) as process:
        try:
            wait_until(lambda: len(scope.arms) == 3)
            wait_until(lambda: tracemill.json("info", "c.h5")["traces"] == 2)
            assert "is busy" in tracemill.json("devices")["capture"][1]["reason"]
            second = tracemill.write_job(hardware_job(scope, path="second.h5"), "second")
            assert "is busy; end the capture" in tracemill("run", second, status=1).stderr
        finally:
            process.send_signal(signal.SIGTERM)
        counts = strict_json(process.communicate()[0])["capture"]
    assert (process.returncode, counts["attempts"], counts["stored"]) == (143, 2, 2)
    assert not list(tracemill.folder.glob("**/second*/")) + list(
        tracemill.folder.glob("second.h5*")
    )


def test_the_seed_is_random_and_is_kept_by_the_queue_when_it_continues(tracemill, bus):
    scope = bus.plug(Nano(Target()))
    seed = tracemill.run_job(hardware_job(scope, traces=2))["capture"]["seed"]
    tracemill("submit", tracemill.write_job(hardware_job(scope, traces=4)))
    tracemill("worker", "--drain")
    records = tracemill.json("info", "c.h5")["provenance"]["captures"]
    assert [(record["seed"], record["stored"]) for record in records] == [(seed, 2)] * 2
    assert tracemill.run_job(hardware_job(scope, path="b.h5", traces=1))["capture"]["seed"] != seed
    assert f"captured with seed = {seed}" in tracemill.refused(
        hardware_job(scope, seed=1, traces=9)
    )
