"""Fixtures for the tests that drive the built program."""

import os
import subprocess
import textwrap
from pathlib import Path

import pytest
from support.browser import CHROMIUM, NO_CHROMIUM, Browser
from support.program import SHARED, Program
from support.server import serving


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test may touch the user's queue or history, however it starts the program."""
    monkeypatch.setenv("TRACEMILL_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def tracemill(tmp_path):
    """The program, run inside an empty folder."""
    return Program(tmp_path)


@pytest.fixture
def server(tracemill):
    """`tracemill serve` on the program's folder."""
    with serving(tracemill) as started:
        yield started


@pytest.fixture
def shared_data():
    """The public trace sets, which are not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"no public trace sets in {SHARED}; set TRACEMILL_SHARED")
    return SHARED / "data"


@pytest.fixture
def peers(tmp_path):
    """Runs Python code among the other tools, in the program's folder, and returns its output."""
    if not os.environ.get("TRACEMILL_PEERS"):
        pytest.skip("needs the other tools, which `./dev test --peers` installs")
    python = Path(os.environ["TRACEMILL_PEERS"]).resolve() / "bin" / "python"

    def run(code):
        command = [python, "-I", "-c", textwrap.dedent(code)]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip(NO_CHROMIUM)
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    """A tab in headless Chromium, which is started once for all tests."""
    yield chromium
    chromium.open("about:blank")
    chromium.emulate()
    chromium.resize(1280, 800)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "peers" in item.fixturenames:
            item.add_marker(pytest.mark.peers)
