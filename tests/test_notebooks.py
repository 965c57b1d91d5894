"""The examples of docs/notebooks.md, run as they stand."""

import os
import re
import subprocess
import sys

import h5py
import numpy as np
from support.capture import KEY
from support.program import BUILD, ROOT


def test_the_examples_capture_attack_and_plot(tracemill):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/notebooks.md").read_text(), re.DOTALL)
    count_lines = "print([len(axes.lines) for axes in figure.axes])"
    done = subprocess.run(
        [sys.executable, "-c", "\n".join([*blocks, count_lines])],
        cwd=tracemill.folder,
        env={
            **os.environ,
            "PATH": f"{BUILD}:{os.defpath}",
            "MPLBACKEND": "agg",
            "MPLCONFIGDIR": str(tracemill.home),
        },
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout == f"True\nconfirmed {KEY}\n[1, 16, 16]\n", done.stderr
    assert (tracemill.folder / "attack.png").read_bytes().startswith(b"\x89PNG")
    assert tracemill.json("info", "capture.h5")["format"] == "store"

    with h5py.File(tracemill.folder / "script.h5") as file:
        mean = file["traces"][:].mean(0) / 1024 - 0.5
    tracemill("run", "attack.ini", "--set", "input.path=script.h5", "--output", "results/plain")
    for name in ("attack", "plain"):
        np.testing.assert_allclose(tracemill.arrays("stats", name)["mean"], mean, atol=1e-12)
