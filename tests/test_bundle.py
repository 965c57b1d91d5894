"""The bundle, unpacked elsewhere, on a machine whose driver has no .icd file."""

import os
import subprocess

import pytest
from support.opencl import needs_plain_build, needs_pocl, pocl
from support.program import PROGRAM, ROOT, strict_json

pytestmark = [needs_pocl, needs_plain_build]


def test_the_bundle_finds_the_driver_and_writes_its_report(tmp_path):
    archive = tmp_path / "bundle.tar.gz"
    subprocess.run([ROOT / "bundle" / "make", PROGRAM, archive], check=True)
    assert archive.stat().st_size < 40e6
    folder = tmp_path / "some where"
    folder.mkdir()
    subprocess.run(["tar", "-xf", archive, "--strip-components=1", "-C", folder], check=True)
    kept = {name: value for name, value in pocl().items() if name.startswith(("POCL", "TRACEMILL"))}
    env = {"PATH": os.defpath, "OPENCL_VENDOR_PATH": str(tmp_path / "none"), **kept}

    def run(*command, **changes):
        options = {"cwd": tmp_path, "capture_output": True, "text": True, "check": False}
        return subprocess.run(command, env={**env, **changes}, **options)

    listed = strict_json(run(folder / "tracemill", "devices", "--json").stdout)["opencl"]
    if [platform["name"] for platform in listed["platforms"]] != ["Portable Computing Language"]:
        assert listed["platforms"], listed["reason"]
        pytest.skip("the bundle prefers this machine's GPU driver to PoCL")

    assert run(folder / "gpu-check", "none.json", OCL_ICD_VENDORS=str(folder)).returncode == 1
    assert strict_json((tmp_path / "none.json").read_text())["passed"] is False
    assert run(folder / "gpu-check", "none.json").returncode == 2

    (folder / "glibc" / "version").write_text("glibc 2.999\n")  # as on an older machine
    linked = run(folder / "tracemill", "version", LD_DEBUG="libs").stderr
    assert f"calling init: {folder}/glibc/libc.so.6" in linked
    done = run(folder / "gpu-check", "report.json", "3000")
    assert done.returncode == 0, done.stderr
    report = strict_json((tmp_path / "report.json").read_text())
    (measured,) = report["devices"][0]["measured"]
    assert list(measured["lanes"]) == ["int16", "int32", "float32", "float64"]
    assert all(
        min(lanes["samples_per_second"].values()) > 0 for lanes in measured["lanes"].values()
    )
    link = measured["link_bytes_per_second"]
    assert measured["cpa"]["share_of_link"] == pytest.approx(
        measured["cpa"]["bytes_per_second"] / link
    )
    assert report["job_on_opencl"]["backend"] == "opencl"
    assert report["job_on_opencl"]["results"]["cpa"]["verified"] is True
