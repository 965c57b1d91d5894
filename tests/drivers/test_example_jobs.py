"""The example jobs for hardware, each against the model of its scope."""

import shutil

import pytest
from support.capture import KEY
from support.program import ROOT
from support.scope_models import Lite, Nano, Oscilloscope
from support.target_model import Target

EXAMPLES = ROOT / "configs" / "capture"
RIGS = {"cw-nano": (Nano, 1), "cw-lite": (Lite, 2), "oscilloscope": (Oscilloscope, 1)}


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.ini")))
def test_each_recovers_the_key(tracemill, bus, serial_port, name):
    shutil.copytree(ROOT / "configs", tracemill.folder, dirs_exist_ok=True)
    kind, version = RIGS[name]
    scope = bus.plug(kind(Target(version)))
    changes = ["--set", "capture.traces=30", "--set", "capture.seed=1"]
    if kind is Oscilloscope:
        scope.most_per_transfer = 1 << 20
        serial_port(scope.target)
        changes += ["--set", "capture.port=tty"]
    result = tracemill.json("run", f"capture/{name}.ini", *changes)
    assert (result["results"]["cpa"]["key"], result["capture"]["lost"]) == (KEY, 0)
