"""Environments that give the program PoCL and nothing else, as it is or disguised by the shim."""

import os
from pathlib import Path

import pytest
from support.program import BUILD, ROOT

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
# Every build folder and worker shares one, since each cold build of a program takes seconds.
POCL_CACHE = ROOT / "build" / "pocl-cache"
needs_pocl = pytest.mark.skipif(not POCL.exists(), reason="needs pocl-opencl-icd")
needs_plain_build = pytest.mark.skipif(
    "TRACEMILL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(),
    reason="the sanitizers have nothing to add here",
)


def with_driver(driver):
    """A driver's own leaks are not ours, and it may be loaded before the sanitizer."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    # Up to GCC 13 the leak check can misread a loaded library's thread-local block, and crash.
    options += ":intercept_tls_get_addr=0"
    return {
        "OCL_ICD_VENDORS": str(driver),
        "ASAN_OPTIONS": options,
        "LSAN_OPTIONS": f"suppressions={Path(__file__).with_name('drivers.supp')}"
        ":print_suppressions=0",
    }


def pocl(devices=1, home=None, **shim):
    """The keywords are the settings of tests/engine/backend/opencl/shim.c."""
    return {
        **with_driver(POCL),
        "POCL_DEVICES": " ".join(["pthread"] * devices),
        "POCL_CACHE_DIR": str(POCL_CACHE),
        "POCL_WORK_GROUP_SPECIALIZATION": "0",
        "TRACEMILL_HOME": str(home or BUILD / "tests" / "opencl-home"),
        "LD_PRELOAD": str(BUILD / "tests" / "libopencl_shim.so"),
        **{f"OPENCL_SHIM_{name.upper()}": str(value) for name, value in shim.items()},
    }


def all_arrays(tracemill, sections=("stats", "cpa")):
    return {
        f"{section}.{name}": values
        for section in sections
        for name, values in tracemill.arrays(section).items()
    }


def differing(found, known):
    """The names of the arrays that are not the same bit for bit."""
    assert found.keys() == known.keys()
    return {name for name in known if found[name].tobytes() != known[name].tobytes()}
