"""The Nano's and the Lite's settings, by hand and against the vendor's library."""

import hashlib
import os
import zipfile

import numpy as np
import pytest
from support.hardware import assert_traces_have_their_texts, hardware_job, losses_of
from support.scope_models import Lite, Nano, bit_file
from support.target_model import Target

VENDOR_CAPTURE = """
import chipwhisperer as cw, h5py, numpy as np
scope = cw.scope()
scope.default_setup()
{setup}
target = cw.target(scope, cw.targets.{protocol})
with h5py.File("c.h5") as store:
    pairs = zip(store["metadata/plaintext"][:], store["metadata/key"][:])
traces = [cw.capture_trace(scope, target, bytearray(text), bytearray(key)) for text, key in pairs]
np.savez("vendor", waves=[t.wave for t in traces], answers=[list(t.textout) for t in traces])
scope.dis()
"""
LITE_SETUP = """
scope.gain.db = 3
scope.adc.samples, scope.adc.offset, scope.adc.basic_mode = 24400, 7, "falling_edge"
scope.trigger.triggers = "tio3"
scope.clock.clkgen_freq = 10e6
scope.clock.adc_src = "clkgen_x1"
"""
LITE_KEYS = {"gain_db": 3, "samples": 24400, "offset": 7, "trigger": "falling"}
LITE_KEYS |= {"trigger_pin": "tio3", "clock_hz": "10e6", "samples_per_clock": 1, "key": "random"}
NANO_SETUP = "scope.adc.samples, scope.io.clkout, scope.adc.clk_freq = 100000, 3.75e6, 15e6"
NANO_KEYS = {"samples": 100000, "clock_hz": "3.75e6", "samples_per_clock": 4, "key": "random"}


def commands_heard(target):
    """Without the fillers and empty frames by which each program gets in step."""
    frames = target.heard.lstrip(b"x").split(b"\n" if target.version == 1 else b"\0")
    return [frame for frame in frames if frame]


@pytest.mark.parametrize(
    ("kind", "version", "keys", "setup"),
    [
        (Nano, 1, {}, ""),
        (Nano, 2, NANO_KEYS, NANO_SETUP),
        (Lite, 1, {}, ""),
        (Lite, 2, LITE_KEYS, LITE_SETUP),
    ],
    ids=["nano", "nano-changed", "lite", "lite-changed"],
)
def test_the_vendors_library_does_the_same(tracemill, bus, peers, kind, version, keys, setup):
    cold = {"configured": False} if kind is Lite else {}
    ours, theirs = (kind(Target(version), **cold) for _ in range(2))
    bus.plug(ours).seconds_away = None
    job = hardware_job(ours, **{"samples": None, "traces": 4, **keys})
    tracemill.run_job(job, env={"VIRTUAL_ENV": os.path.abspath(os.environ["TRACEMILL_PEERS"])})
    stored = assert_traces_have_their_texts(tracemill, ours)
    bus.unplug(ours)

    bus.plug(theirs)
    peers(
        VENDOR_CAPTURE.format(setup=setup, protocol=["SimpleSerial", "SimpleSerial2"][version - 1])
    )
    assert len(ours.arms) == 4
    assert ours.arms == theirs.arms
    assert commands_heard(ours.target) == commands_heard(theirs.target)
    with np.load(tracemill.folder / "vendor.npz") as vendor:
        assert np.array_equal(
            vendor["waves"], stored["traces"] * stored["scale"] + stored["offset"]
        )
        assert np.array_equal(vendor["answers"], stored["ciphertext"])
    if kind is Lite:
        assert len(ours.loads) == 1
        assert ours.loads == theirs.loads


def test_the_lites_settings_reach_its_registers_and_the_store(tracemill, bus):
    scope = bus.plug(Lite(Target()))
    scope.bus_locked = True  # as a killed program leaves it
    scope.outbox.append(b"\xac" + bytes(99))
    job = hardware_job(scope, gain_db=-3.5, offset=300, trigger="high", clock_hz="24e6")
    assert tracemill.run_job(job)["capture"]["lost"] == 0
    state = scope.arms[-1]
    assert (state[0], state[1], state[26], state["ratio"]) == (
        b"\5",
        b"\x0c",
        b"\x2c\1\0\0",
        (2, 8),
    )
    assert not scope.loads
    stored = assert_traces_have_their_texts(tracemill, scope)
    assert (stored["scale"], stored["offset"]) == (1 / 1024, -0.5)
    record = tracemill.json("info", "c.h5")["provenance"]["captures"][0]
    assert (record["gain_db"], record["serial"], record["firmware"]) == (-3.28, "A1", "0.65.0")
    assert "captured with gain_db = -3.28" in tracemill.refused(job, "--set", "capture.gain_db=9")


@pytest.mark.parametrize("kind", [Nano, Lite])
def test_a_trace_that_outlasts_the_recovery_meets_no_other_text(tracemill, bus, kind):
    scope = bus.plug(kind(Target(), {2: "overdue"}))
    result = tracemill.run_job(hardware_job(scope, traces=5, timeout_seconds=0.3))
    assert_traces_have_their_texts(tracemill, scope)
    assert losses_of(result["capture"]) == {"short_read": 2}


@pytest.mark.parametrize("is_editable", [False, True])
def test_the_bitstream_comes_from_an_installed_package(tracemill, bus, is_editable):
    scope = bus.plug(Lite(Target(), configured=False))
    scope.firmware = (0, 51, 0)
    bare = dict.fromkeys(["PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "HOME", "PATH"], "")
    job = tracemill.write_job(hardware_job(scope))
    assert "set capture.bitstream" in tracemill("run", job, env=bare, status=1).stderr

    venv = tracemill.folder / "env[1]"
    packages = venv / "lib/python3.12/site-packages"
    if is_editable:
        packages.mkdir(parents=True)
        checkout = tracemill.folder / "checkout/software"
        (packages / "easy-install.pth").write_text(f"import sys\n/elsewhere\n{checkout}\n")
        packages = checkout
    folder = packages / "chipwhisperer/hardware/firmware/cwlite"
    folder.mkdir(parents=True)
    (venv / "bin").mkdir()
    with zipfile.ZipFile(folder / "bitstream.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cwlite_interface.bit", bit_file())
    tracemill("run", job, env={**bare, "PATH": f"{tracemill.folder}::{venv}/bin"})
    assert scope.loads == [hashlib.sha256(bit_file()[124:] + b"\xff" * 32).hexdigest()]


def test_other_files_are_no_bitstream(tracemill, bus):
    job = hardware_job(Lite, bitstream="b")
    assert "capture.bitstream" in tracemill.refused(job)
    for content in (b"", bit_file()[:-1], bit_file(part=b"7a35tftg256")):
        (tracemill.folder / "b").write_bytes(content)
        assert "no whole bitstream" in tracemill.refused(job)
    with zipfile.ZipFile(tracemill.folder / "b", "w") as archive:
        archive.writestr("cwhusky_top.bit", bit_file())
    assert "holds no bitstream for the Lite" in tracemill.refused(job)


@pytest.mark.parametrize(
    ("kind", "keys", "words"),
    [
        (Nano, {"samples": 100001}, "holds 100000 samples"),
        (Nano, {"clock_hz": "10e6"}, "cannot make 10000000 Hz"),
        (Nano, {"samples_per_clock": 3}, "a power of two up to 32"),
        (Nano, {"gain_db": 20}, "no effect without driver = cw-lite"),
        (Nano, {"noise": 1}, "no effect without driver = sim"),
        (Nano, {"driver": "sim", "serial": "A1"}, "without driver = cw-nano, cw-lite or scpi"),
        (Nano, {"target": "none", "texts": "tvla"}, "no effect with target = none"),
        (Nano, {"timeout_seconds": 0}, "raise it"),
        (Lite, {"samples": 24401}, "holds 24400 samples"),
        (Lite, {"gain_db": 57}, "choose from -6.5 to 56"),
        (Lite, {"clock_hz": "30e6"}, "3200000 to 26250000 Hz"),
        (Lite, {"samples_per_clock": 2}, "choose 1 or 4"),
        (Lite, {"trigger_pin": "tio1"}, "carry the scope's UART"),
    ],
)
def test_what_a_scope_cannot_do_is_refused(tracemill, kind, keys, words):
    message = tracemill("check", tracemill.write_job(hardware_job(kind, **keys)), status=2).stderr
    assert words in message
    assert f"capture.{list(keys)[-1]}: " in message
