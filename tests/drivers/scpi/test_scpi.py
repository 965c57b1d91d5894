"""Profiles, and what is particular to an oscilloscope."""

import numpy as np
import pytest
from support.capture import read_capture
from support.hardware import PROFILE, assert_traces_have_their_texts, hardware_job
from support.scope_models import Oscilloscope


def job_with(tracemill, *changes, **settings):
    text = PROFILE.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (tracemill.folder / "scope.ini").write_text(text)
    return hardware_job(Oscilloscope, profile="scope.ini", target="none", port=None, **settings)


def test_codes_become_volts_and_the_kernel_gets_its_device_back(tracemill, bus):
    scope = bus.plug(Oscilloscope())
    tracemill.run_job(job_with(tracemill, traces=30))  # enough messages for their tags to wrap
    stored = assert_traces_have_their_texts(tracemill, scope)
    assert stored["scale"] == 7.8125e-4
    assert stored["offset"] == pytest.approx(-124 * 7.8125e-4)
    assert bus.node_of(scope).driver == "usbtmc"

    changed = job_with(tracemill, ("SCAL 0.02", "SCAL 0.05"), traces=31)
    assert "other commands in its profile" in tracemill.refused(changed)
    scope.volts_per_code = "1e-3"
    assert "its scale and offset are" in tracemill.refused(job_with(tracemill, traces=31))


def test_long_traces_of_big_endian_words(tracemill, bus):
    scope = bus.plug(Oscilloscope(faults={2: "clip"}))
    scope.most_per_transfer = 1 << 20
    changes = [
        ("BYTE", "WORD"),
        ("uint8", "int16be\nhighest = 32512\noffset = 0.25"),
        ("6000", "99999"),
    ]
    changes += [("scale = :WAV:YINC?", "scale = 1e-3"), ("zero_code", "#")]
    counts = tracemill.run_job(job_with(tracemill, *changes, samples=99999, traces=2))["capture"]
    stored = read_capture(tracemill.folder / "c.h5")
    assert np.array_equal(stored["traces"], [(codes - 128) * 256 for *_, codes in scope.recorded])
    assert (stored["scale"], stored["offset"], counts["clipped"]) == (1e-3, 0.25, 1)


def test_another_scale_after_an_unplug_stops_the_capture(tracemill, bus):
    class Forgetful(Oscilloscope):
        def power_up(self):
            super().power_up()
            self.volts_per_code = "2e-3" if self.arms else "1e-3"

    bus.plug(Forgetful(faults={2: "unplug"}))
    result = tracemill.run_job(job_with(tracemill), status=1)
    assert "came back with another vertical scale" in result["error"]
    assert result["capture"]["stored"] == 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("TECHNOLOGIES,DS1", "TECHNOLOGIES,MSO5", 'the instrument is "RIGOL'),
        (":RUN", ":RNU", 'reports -113,"Undefined header"'),
        (":WAV:YINC?", "*IDN?", "cannot be the scale"),
        (":WAV:YOR?", ":WAV:YOX?", "no answer to :WAV:YOX?"),
        ("{samples}", "99", "sent 99 bytes in a block, where a block of 100 was due"),
        ("{samples}", "5000", "sent at least 612 bytes"),
        ("= WAIT", "= ARMED", "never that it is armed"),
    ],
)
def test_a_profile_that_does_not_fit_the_instrument(tracemill, bus, old, new, words):
    bus.plug(Oscilloscope())
    job = tracemill.write_job(job_with(tracemill, (old, new), max_failures=1, timeout_seconds=0.3))
    assert words in tracemill("run", job, status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("arm =", "amr =", 'scope.ini:31: a profile has no key "amr"; did you mean arm?'),
        ("[scpi]", "[scope]", "the one section [scpi]"),
        ("setup = :RUN", ":RUN", "write it as setup = COMMAND"),
        ("data = :WAV:DATA?", "", "the key data is missing"),
        ("data = :WAV:DATA?", "data = :WAV:DATA", "is no query"),
        ("uint8", "uint8\ntype = int8", "type is given twice"),
        ("uint8", "float32", "no type of ADC codes"),
        ("uint8", "uint8\nhighest = 256", "from 0 to 255"),
        (":WAV:YINC?", "0,5", "cannot be the scale"),
        ("{samples}", "{points}", "is no placeholder"),
        ("LEV 1.5", "LEV \u22121.5", "not ASCII"),
        ("= WAIT", "= stop", "both armed and done"),
    ],
)
def test_a_bad_profile_is_refused(tracemill, old, new, words):
    job = tracemill.write_job(job_with(tracemill, (old, new)))
    assert words in tracemill("check", job, status=2).stderr


def test_the_profile_and_a_port_are_required(tracemill):
    for key in ("profile", "port"):
        job = tracemill.write_job(hardware_job(Oscilloscope, **{key: None}))
        assert f"add {key} = " in tracemill("check", job, status=2).stderr
