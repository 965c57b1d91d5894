"""The example jobs, run as their comments say."""

import json
import shutil

import h5py
import numpy as np
import pytest
from support.capture import KEY, capture
from support.devices import aes_device, des_device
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


OWN_FILES = {
    "npy": (lambda: aes_device(16), "plaintext", "ciphertext"),
    "aes256": (lambda: aes_device(32), "plaintext", "ciphertext"),
    "decrypt": (lambda: aes_device(16, "invsbox_hw"), "ciphertext", "plaintext"),
    "des": (des_device, "plaintext", "ciphertext"),
}


def test_the_tvla_job_finds_the_second_order(tracemill):
    results = tracemill.run_job((ROOT / "configs" / "tvla.ini").read_text())["results"]
    assert [order["leak"] for order in results["tvla"]["orders"]] == [False, True]
    assert all(byte["snr"] > 5 * byte["noise_snr"] for byte in results["snr"]["bytes"])


def test_the_ascad_job_on_a_file_of_that_layout(tracemill):
    stored = capture(tracemill, traces=3000, samples=100, leakage="masked", share_gap=30)
    fields = {"plaintext": "plaintext", "key": "key", "masks": "mask"}
    metadata = np.zeros(3000, [(name, "u1", 16) for name in fields])
    for name, source in fields.items():
        metadata[name] = stored[source]
    with h5py.File(tracemill.folder / "ASCAD.h5", "w") as file:
        for group in ("Attack_traces", "Profiling_traces"):
            file[f"{group}/traces"] = (stored["traces"] // 4 - 128).astype("i1")
            file[f"{group}/metadata"] = metadata
            file[f"{group}/labels"] = np.zeros(3000, np.int64)
    results = tracemill.run_job((ROOT / "configs" / "ascad.ini").read_text())["results"]
    assert results["cpa"]["bytes"][0]["stands_out"] is False
    (byte,) = results["cpa2"]["bytes"]
    assert (byte["known_rank"], byte["sample_b"]) == (0, results["snr"]["bytes"][2]["sample"])


KEY_JOBS = {path.stem for path in (ROOT / "configs").glob("*.ini")} - {"tvla", "ascad"}


@pytest.mark.parametrize("name", sorted(KEY_JOBS))
def test_every_example_does_what_it_says(tracemill, name):
    shutil.copytree(ROOT / "configs", tracemill.folder, dirs_exist_ok=True)
    key = KEY
    if name in OWN_FILES:
        device, inputs, outputs = OWN_FILES[name]
        traces, fields, key = device()
        files = {"traces": traces, "textins": fields[inputs], "textouts": fields[outputs]}
        for file, values in files.items():
            np.save(tracemill.folder / file, values)
    result = tracemill.json("run", f"{name}.ini")
    cpa = result.get("jobs", [result])[0]["results"]["cpa"]
    if name == "masked":
        assert (cpa["verdict"], result["results"]["cpa2"]["key"]) == ("no-key", KEY)
    elif name == "ci-gate":
        assert (cpa["verdict"], cpa["expect_met"]) == ("no-key", True)
        unmasked = ("--set", "capture.leakage=sbox_hw", "--set", "capture.path=unmasked.h5")
        tracemill("run", "ci-gate.ini", *unmasked, status=3)
    else:
        assert cpa["key"] == key
    assert name != "enumerate" or cpa["enumerated"] > 1
    assert name != "stop-early" or cpa["convergence"]["stopped_early"]
