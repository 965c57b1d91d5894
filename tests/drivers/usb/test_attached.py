"""Finding the scope, and saying why it cannot be had."""

import os

import pytest
from support.hardware import hardware_job
from support.program import ROOT
from support.scope_models import Lite, Nano, Oscilloscope, Unsupported
from support.target_model import Target


def failure(tracemill, job, **options):
    """Of a job that must leave nothing behind."""
    name = tracemill.write_job(job)
    before = sorted(os.listdir(tracemill.folder))
    message = tracemill("run", name, status=1, **options).stderr
    assert sorted(os.listdir(tracemill.folder)) == before
    return message


def test_devices_lists_each_scope(tracemill, bus):
    assert "no scope is attached" in tracemill("devices").stdout
    stranger = Unsupported(0xC305)
    for model in (
        Nano(serial="N"),
        Lite(serial="L"),
        Oscilloscope(serial="O"),
        Unsupported(0xACE5),
        stranger,
    ):
        bus.plug(model)
    rows = tracemill.json("devices")["capture"][1:]
    assert {row["serial"]: (row["driver"], row["name"], row["usable"]) for row in rows} == {
        "N": ("cw-nano", "ChipWhisperer-Nano", True),
        "L": ("cw-lite", "ChipWhisperer-Lite", True),
        "O": ("scpi", "DS1000Z Series", True),
        "H1": (None, "ChipWhisperer-Husky", False),
    }
    assert "cw-lite usable: ChipWhisperer-Lite; serial = L" in tracemill("devices").stdout


@pytest.mark.parametrize("kind", [Nano, Lite, Oscilloscope])
def test_a_missing_scope_fails_the_run_but_not_the_check(tracemill, bus, kind):
    assert "plug it in" in failure(tracemill, hardware_job(kind))
    tracemill("check", tracemill.write_job(hardware_job(kind) + "[cpa]\n"))


def test_the_serial_number_chooses(tracemill, bus):
    one, two = (bus.plug(Nano(Target(), serial=serial)) for serial in ("A1", "B2"))
    for serial in (None, "C3"):
        message = failure(tracemill, hardware_job(one, serial=serial))
        assert all(words in message for words in ("set capture.serial to one of", "A1", "B2"))
    assert "set capture.driver = cw-nano" in failure(tracemill, hardware_job(Lite))
    tracemill.run_job(hardware_job(two, serial="B2"))
    assert (len(one.arms), len(two.arms)) == (0, 3)


@pytest.mark.parametrize(("product", "name"), [(0xACE5, "Husky"), (0xACE3, "Pro")])
def test_other_chipwhisperers_are_pointed_to_import(tracemill, bus, product, name):
    bus.plug(Unsupported(product))
    message = failure(tracemill, hardware_job(Lite))
    assert f"does not drive the ChipWhisperer-{name};" in message
    assert "import its project" in message


def test_missing_permission_names_the_rule(tracemill, bus):
    under = bus.forbid(bus.plug(Nano()))
    for serial in (None, "A1"):
        message = failure(tracemill, hardware_job(Nano, serial=serial), under=under)
        assert "no permission to open the ChipWhisperer-Nano at /dev/bus/usb/001/002" in message
    rule = next(word for word in message.split() if word.endswith(".rules"))
    assert '"2b3e"' in (ROOT / rule).read_text()
    assert rule in tracemill("devices", under=under).stdout


def test_ports_that_cannot_be_used(tracemill, bus, serial_port):
    bus.plug(Nano())
    assert "cannot open the port tty" in failure(tracemill, hardware_job(Nano, port="tty"))
    assert "is no serial port" in failure(tracemill, hardware_job(Nano, port="job.ini"))
    serial_port(Target())
    assert "is busy" in failure(tracemill, hardware_job(Nano, port="tty"), under=["flock", "tty"])


def test_old_firmware_is_refused(tracemill, bus):
    bus.plug(Nano()).firmware = (0, 11, 0)
    assert "firmware 0.11.0" in failure(tracemill, hardware_job(Nano))
