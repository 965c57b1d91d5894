"""Listing devices, choosing one, and what happens when one fails."""

import json

import numpy as np
import pytest
from support.cpa import leaky_set, save_set, spread_over
from support.opencl import POCL, all_arrays, differing, needs_pocl, pocl, with_driver

pytestmark = needs_pocl
BAD_SOURCE = {"spoil": "tile_sum sum = 0;", "with": "tile_sum sum = ?;"}
WRONG_SUMS = {"spoil": "sums[v] += to", "with": "sums[v] -= to"}


@pytest.fixture
def small_job(tracemill):
    traces, fields = leaky_set(count=9000, samples=200)
    return save_set(tracemill, spread_over(traces, "i2"), fields) + "[stats]\n[cpa]\nbytes = 0,1\n"


@pytest.fixture
def large_job(tracemill):
    """Just enough work for one thread that auto prefers a GPU."""
    random = np.random.default_rng(1)
    traces = random.integers(0, 256, (20, 56_000), np.uint8)
    fields = {"plaintext": random.integers(0, 256, (20, 16), np.uint8)}
    job = save_set(tracemill, traces, fields)
    return f"[job]\nthreads = 1\nmemory = 200M\n{job}[stats]\n[cpa]\n"


@pytest.fixture
def no_platform(tmp_path):
    (tmp_path / "vendors").mkdir()
    return with_driver(tmp_path / "vendors")


def check(tracemill, job, *arguments, **options):
    return tracemill.json("check", tracemill.write_job(job), *arguments, **options)


def calls(log):
    return log.read_text().split() if log.exists() else []


def test_devices_lists_each_with_its_limits(tracemill):
    env = pocl(2, buffer=3 << 20, no_fp64=1)
    listed = tracemill.json("devices", env=env)["opencl"]
    assert [platform["name"] for platform in listed["platforms"]] == ["Portable Computing Language"]
    assert [(d["index"], d["type"], d["buffer_bytes"], d["fp64"]) for d in listed["devices"]] == [
        (index, "cpu", 3 << 20, False) for index in (0, 1)
    ]
    shown = tracemill("devices", env=env).stdout
    for words in ("device 1: pthread", "3.0 MiB in one buffer", "without fp64"):
        assert words in shown
    assert "unusable: its buffers are smaller" in tracemill("devices", env=pocl(buffer=9)).stdout


@pytest.mark.parametrize(
    ("wanted", "indexes"), [("2", [2]), ("2 , 0,2", [0, 2]), ("PTHREAD", [0, 1, 2])]
)
def test_device_takes_an_index_a_name_or_a_list(tracemill, small_job, wanted, indexes):
    job = f"[job]\nbackend = opencl\ndevice = {wanted}\n{small_job}"
    document = check(tracemill, job, env=pocl(3))
    assert document["backend"] == "opencl"
    assert [device["index"] for device in document["plan"]["devices"]] == indexes


@pytest.mark.parametrize(
    ("settings", "shim", "words"),
    [
        ("backend = opencl\ndevice = 1", {}, 'job.ini:3: job.device: no OpenCL device matches "1"'),
        ("device = 0,H100", {}, '"H100"; give an index or part of a name from: 0 (pthread'),
        ("device = 0,", {}, 'matches ""'),
        ("backend = scalar\ndevice = 0", {}, "no effect with backend = scalar"),
        ("backend = opencl", {"memory": 1 << 20}, "the device has too little memory"),
        ("backend = opencl", {"crash": 1}, "an OpenCL driver crashed"),
    ],
)
def test_refusals(tracemill, small_job, settings, shim, words):
    job = tracemill.write_job(f"[job]\n{settings}\n{small_job}")
    assert words in tracemill("run", job, env=pocl(**shim), status=2).stderr
    assert not (tracemill.folder / "results").exists()


def test_without_a_platform(tracemill, large_job, no_platform):
    reason = "no OpenCL platform is installed"
    assert reason in tracemill("devices", env=no_platform).stdout
    assert reason in tracemill("check", tracemill.write_job(large_job), env=no_platform).stdout
    refusal = check(tracemill, large_job, "--backend", "opencl", env=no_platform, status=2)
    assert reason in refusal["error"]


def test_without_a_loader(tracemill, large_job, tmp_path):
    (tmp_path / "libOpenCL.so.1").write_text("not a library")
    plan = check(tracemill, large_job, env={"LD_LIBRARY_PATH": str(tmp_path)})["plan"]
    assert "no OpenCL loader" in plan["backend_reason"]


@pytest.mark.parametrize(
    ("shim", "on_gpu", "reason"),
    [
        ({}, False, "is not a GPU"),
        ({"gpu": 1}, True, "on the GPU, with its start"),
        ({"gpu": 1, "crash": 1}, False, "crashed"),
        ({"gpu": 1, "memory": 1 << 20}, False, "could not do the job"),
    ],
)
def test_auto_takes_only_a_working_gpu(tracemill, large_job, shim, on_gpu, reason):
    plan = check(tracemill, large_job, env=pocl(**shim))["plan"]
    assert (plan["backend"] == "opencl") == on_gpu
    assert reason in plan["backend_reason"]


def test_a_small_job_asks_no_driver_unless_it_names_a_device(tracemill, small_job, tmp_path):
    env = pocl(home=tmp_path, gpu=1, log=tmp_path / "log")
    assert "too small" in tracemill.run_job(small_job, env=env)["plan"]["backend_reason"]
    assert calls(tmp_path / "log") == []
    result = tracemill.run_job(small_job, "--set", "job.device=0", env=env)
    assert result["backend"] != "opencl"
    assert any("job.device is not used" in warning for warning in result["warnings"])


def test_the_list_is_cached_until_the_drivers_change(tracemill, large_job, no_platform, tmp_path):
    env = {**pocl(home=tmp_path, gpu=1, log=tmp_path / "log"), **no_platform}

    def planned():
        backend = check(tracemill, large_job, env=env)["backend"]
        return backend == "opencl", len(calls(tmp_path / "log"))

    assert planned() == planned() == (False, 1)
    (tmp_path / "vendors" / "new.icd").write_text(POCL.read_text())
    assert planned() == planned() == (True, 2)
    env["CUDA_VISIBLE_DEVICES"] = "1"
    assert planned() == (True, 3)


def test_programs_are_cached_and_a_damaged_one_is_built_again(tracemill, small_job, tmp_path):
    def builds(**shim):
        env = pocl(home=tmp_path, log=tmp_path / "log", **shim)
        tracemill.run_job(small_job, "--backend", "opencl", env=env)
        return calls(tmp_path / "log").count("clCreateProgramWithSource")

    assert [builds(), builds()] == [1, 1]
    (cached,) = (tmp_path / "cache").glob("program-*")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert [builds(), builds(), builds(gpu=1)] == [2, 2, 3]


@pytest.mark.parametrize(
    ("shim", "words"),
    [(BAD_SOURCE, "expected expression"), (WRONG_SUMS, "class sums differ from the known answer")],
    ids=["build", "self-test"],
)
def test_a_device_that_fails_to_start(tracemill, large_job, tmp_path, shim, words):
    env = pocl(home=tmp_path, gpu=1, **shim)
    job = tracemill.write_job(large_job)
    message = tracemill("run", job, "--backend", "opencl", env=env, status=1).stderr
    assert words in message
    assert "OpenCL device 0" in message
    assert not list((tmp_path / "cache").glob("program-*"))
    if shim is BAD_SOURCE:
        (log,) = (tmp_path / "cache").glob("build-log-*")
        assert str(log) in message
        assert "integer_sums.cl" in log.read_text()

    result = tracemill.run_job(large_job, env=env)
    assert result["backend"] == result["plan"]["backend"] != "opencl"
    assert result["plan"]["devices"] == []
    assert any(words in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    "function",
    [
        "clCreateBuffer",
        "clEnqueueWriteBuffer",
        "clEnqueueNDRangeKernel",
        "clGetEventInfo",
        "clEnqueueReadBuffer",
    ],
)
def test_an_error_anywhere_fails_the_job(tracemill, small_job, tmp_path, function):
    arguments = ("--backend", "opencl", "--set", "job.device=0,1", "--threads", 1)
    limits = {"buffer": 1 << 20, "log": tmp_path / "log"}
    tracemill.run_job(small_job, *arguments, env=pocl(2, **limits))
    count = calls(tmp_path / "log").count(function)
    for at in {count * fifths // 5 for fifths in range(2, 6)}:
        env = pocl(2, fail=function, at=at, **limits)
        result = tracemill.run_job(small_job, *arguments, env=env, status=1)
        assert (result["status"], result["backend"], result["results"]) == ("failed", "opencl", {})
        assert "OpenCL device" in result["error"]
        assert not list((tracemill.folder / "results" / "job").glob("*.npz"))


def test_auto_starts_over_on_the_cpu_after_an_error_in_mid_run(tracemill, large_job):
    tracemill.run_job(large_job, "--backend", "scalar", "--threads", 2)
    known = all_arrays(tracemill)
    gpu, log = {"gpu": 1, "memory": 32 << 20}, tracemill.folder / "log"
    assert tracemill.run_job(large_job, env=pocl(**gpu, log=log))["backend"] == "opencl"
    env = pocl(**gpu, fail="clGetEventInfo", at=calls(log).count("clGetEventInfo") - 5)
    result = tracemill.run_job(large_job, env=env)
    assert result["backend"] != "opencl"
    (warning,) = [warning for warning in result["warnings"] if "takes over from the GPU" in warning]
    assert "CL_OUT_OF_RESOURCES" in warning
    assert "self-test" not in warning
    assert not differing(all_arrays(tracemill), known)


def test_measuring_reports_a_device_that_is_wrong(tracemill, tmp_path):
    env = pocl(home=tmp_path, gpu=1, **WRONG_SUMS)
    done = tracemill("devices", "--measure", "--json", env=env, status=1)
    (report,) = json.loads(done.stdout)["measured"]
    assert not report["passed"]
    assert "known answer" in report["error"]
