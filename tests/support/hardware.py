"""Jobs for the models of hardware, and what must hold of any capture from them."""

import numpy as np
from support.capture import read_capture
from support.program import ROOT

PROFILE = ROOT / "configs" / "profiles" / "rigol-ds1000z.ini"
DRIVERS = {"Nano": "cw-nano", "Lite": "cw-lite", "Oscilloscope": "scpi"}


def hardware_job(scope, **settings):
    """For a model, or for its class."""
    kind = scope if isinstance(scope, type) else type(scope)
    usual = {"driver": DRIVERS[kind.__name__], "path": "c.h5", "samples": 100, "traces": 3}
    if scope is not kind:
        version = scope.target and scope.target.version
        usual["target"] = f"simpleserial-{version}.1" if version else "none"
    if usual["driver"] == "scpi":
        usual |= {"profile": PROFILE, "port": None if usual.get("target") == "none" else "tty"}
    lines = [f"{key} = {value}\n" for key, value in (usual | settings).items() if value is not None]
    return "[capture]\n" + "".join(lines)


def losses_of(counts):
    assert counts["attempts"] == counts["stored"] + sum(counts["losses"].values())
    return {cause: count for cause, count in counts["losses"].items() if count}


def assert_traces_have_their_texts(tracemill, scope):
    """Each row is a different trace that the scope recorded, of that very text and key."""
    stored = read_capture(tracemill.folder / "c.h5")
    rows, samples = stored["traces"].shape
    assert rows > 0
    recorded = iter(scope.recorded)
    for row in range(rows):
        texts = tuple(
            bytes(stored[name][row]) if name in stored else None for name in ("plaintext", "key")
        )
        assert any(
            (text, key) == texts and np.array_equal(codes[:samples], stored["traces"][row])
            for text, key, codes in recorded
        ), f"trace {row}"
    return stored
