"""What PoCL would let pass: races, stray doubles, GPU limits and spilled registers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cpa import assert_textbook, leaky_set, save_set, spread_over
from support.opencl import needs_plain_build, with_driver
from support.program import BUILD, ROOT

SOURCE = ROOT / "kernels" / "opencl" / "program.cl"
OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path="/usr/local/cuda/bin")
SUMS = {"tile_moments", "fold_moments", "class_sums", "power_sums"}
FINISH = {"strip_peaks", "fold_peaks", "trace_guess"}

pytestmark = needs_plain_build
needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
needs_oclgrind = pytest.mark.skipif(not OCLGRIND.exists(), reason="needs oclgrind")
each_type = pytest.mark.parametrize("dtype", ["i2", "i4", "f4", "f8"])
with_and_without_fp64 = pytest.mark.parametrize("fp64", [1, 0])


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def clang(dtype, fp64, *arguments):
    defines = {"LANE_BYTES": dtype[1], "FLOAT_LANES": int(dtype[0] == "f"), "HAS_FP64": fp64}
    options = [f"-D{name}={value}" for name, value in {**defines, "ITEM_VECTORS": 1}.items()]
    return output_of("clang", "-x", "cl", "-cl-std=CL1.2", *options, *arguments, SOURCE)


@needs_clang
@each_type
def test_without_fp64_the_source_has_no_double_and_no_warning(dtype):
    extensions = "-cl-ext=-all,+cl_khr_byte_addressable_store"
    assert not clang(dtype, 0, "-target", "spir", "-Xclang", extensions, "-Wall", "-fsyntax-only")


@needs_clang
@pytest.mark.parametrize("dtype", ["i2", "f8"])
def test_no_argument_has_a_size_that_depends_on_the_device(dtype):
    code = clang(dtype, 1, "-target", "spir64", "-S", "-emit-llvm", "-o", "-")
    signatures = re.findall(r"define .*spir_kernel void @\w+(.*)", code)
    assert len(signatures) == len(SUMS | FINISH)
    assert not [signature for signature in signatures if re.search(r"[( ]i64 (?!addr)", signature)]


@needs_clang
@pytest.mark.skipif(not PTXAS, reason="needs ptxas, from the CUDA toolkit")
@each_type
@with_and_without_fp64
def test_no_kernel_spills_registers(dtype, fp64, tmp_path):
    builtins = Path(__file__).with_name("ptx_builtins.h")
    target = ("-target", "nvptx64-nvidia-nvcl", "-march=sm_80", "-O3", "-S")
    clang(dtype, fp64, *target, "-include", builtins, "-o", tmp_path / "k.ptx")
    report = output_of(PTXAS, "-arch=sm_90", "-v", tmp_path / "k.ptx", "-o", tmp_path / "k.cubin")
    assert set(re.findall(r"entry function '(\w+)'", report)) == (SUMS | FINISH if fp64 else SUMS)
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report
    assert not re.search(r"(ld|st)\.local", (tmp_path / "k.ptx").read_text()), "an array in memory"


def run_in_oclgrind(tracemill, dtype, status=0, **shim):
    """Returns the traces, their plaintexts, and Oclgrind's log."""
    traces, fields = leaky_set(count=24, samples=16)
    traces = spread_over(traces, dtype)
    log = tracemill.folder / "oclgrind.log"
    env = {
        **with_driver(OCLGRIND),
        "OCLGRIND_LOG": str(log),
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_UNIFORM_WRITES": "1",
        "OCLGRIND_CHECK_API": "1",
        "OCLGRIND_LOCAL_MEM_SIZE": "32768",
        "OCLGRIND_MAX_WGSIZE": "256",
        "OCLGRIND_NUM_THREADS": "1",
        "LD_PRELOAD": str(BUILD / "tests" / "libopencl_shim.so"),
        "OPENCL_SHIM_GPU": "1",
        **{f"OPENCL_SHIM_{name.upper()}": value for name, value in shim.items()},
    }
    job = tracemill.write_job(save_set(tracemill, traces, fields) + "[cpa]\nbytes = 0\n")
    done = tracemill("run", job, "--backend", "opencl", env=env, status=status)
    assert "Oclgrind -" not in done.stderr, done.stderr
    return traces, fields["plaintext"], log.read_text()


@needs_oclgrind
@each_type
@with_and_without_fp64
def test_oclgrind_finds_nothing(tracemill, dtype, fp64):
    """The self-test runs every kernel, over several stages, before the job does."""
    traces, texts, log = run_in_oclgrind(tracemill, dtype, **({} if fp64 else {"no_fp64": "1"}))
    assert log == ""
    assert_textbook(tracemill.arrays("cpa"), traces, texts)


@needs_oclgrind
def test_oclgrind_would_find_a_missing_barrier(tracemill):
    spoil = {"spoil": "barrier(CLK_LOCAL_MEM_FENCE);\n    }", "with": "//"}
    assert "data race" in run_in_oclgrind(tracemill, "f8", status=None, **spoil)[2]
