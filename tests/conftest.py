"""Fixtures for the tests that drive the built program."""

import pytest
from support.program import SHARED, Program


@pytest.fixture
def tracemill(tmp_path):
    """The program, run inside an empty folder."""
    return Program(tmp_path)


@pytest.fixture
def shared_data():
    """The public trace sets, which are not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"no public trace sets in {SHARED}; set TRACEMILL_SHARED")
    return SHARED / "data"
