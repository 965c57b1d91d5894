"""Software models of the hardware, for the program to find."""

import pytest
from support.target_model import SerialPort
from support.usb_bus import Bus


@pytest.fixture
def bus(monkeypatch):
    """The only USB bus that the programs of this test can see."""
    bus = Bus()
    for name, value in bus.environment.items():
        monkeypatch.setenv(name, value)
    yield bus
    bus.close()


@pytest.fixture
def serial_port(tmp_path):
    """Wires a target to the port `tty` in the program's folder."""
    ports = []
    yield lambda target: ports.append(SerialPort(tmp_path / "tty", target))
    for port in ports:
        port.close()
