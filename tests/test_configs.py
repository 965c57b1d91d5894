"""The example jobs, run as their comments say."""

import json
import shutil

import numpy as np
from support.capture import KEY, capture
from support.program import ROOT


def test_the_demo_recovers_its_key(tracemill):
    result = tracemill.run_job((ROOT / "configs" / "demo.ini").read_text())
    assert result["results"]["cpa"]["key"] == KEY
    assert result["results"]["cpa"]["verified"] is True
    assert "stats" in result["results"]


def test_the_npy_job_works_when_copied_beside_the_files(tracemill):
    stored = capture(tracemill, traces=500)
    np.save(tracemill.folder / "traces.npy", stored["traces"])
    np.save(tracemill.folder / "textins.npy", stored["plaintext"])
    shutil.copy(ROOT / "configs" / "npy.ini", tracemill.folder)
    assert tracemill.json("run", "npy.ini")["results"]["cpa"]["key"] == KEY


def test_the_npy_job_recovers_a_measured_key(tracemill, shared_data):
    course = tracemill.folder / "course"
    course.symlink_to(shared_data / "course-npy")
    result = tracemill.json(
        *("run", ROOT / "configs" / "npy.ini", "--output", "out"),
        *("--set", "input.path=course/traces.npy", "--set", "input.plaintext=course/textins.npy"),
    )
    expected = json.loads((course / "expected.json").read_text())
    assert result["results"]["cpa"]["key"] == expected["cpa"]["recovered"]
