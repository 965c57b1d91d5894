"""What ./dev installs and how, on a pretend machine whose tools only log their calls."""

import shutil
import subprocess

import pytest
from support.program import ROOT


class Machine:
    def __init__(self, folder):
        self.folder = folder
        (folder / "bin").mkdir()
        (folder / "log").touch()
        shutil.copy(ROOT / "dev", folder)
        for name in ("bash", "cat", "dirname", "env", "nproc", "readlink"):
            (folder / "bin" / name).symlink_to(shutil.which(name))
        self.add("id", "echo 1000")
        self.add("dpkg-query", '[[ $3 =~ inih|cmocka ]] || echo "install ok installed"')
        self.add("cmake", self.logs("cmake"))
        self.add("apt-get", self.logs("$DEBIAN_FRONTEND apt-get $*") + "; echo from apt >&2")
        self.add("sudo", self.logs("sudo") + '; "$@"')

    def logs(self, line):
        return f'echo "{line}" >>"{self.folder}/log"'

    def add(self, name, script):
        tool = self.folder / "bin" / name
        tool.write_text(f"#!/usr/bin/env bash\n{script}\n")
        tool.chmod(0o755)

    def dev(self, *arguments, status=0):
        """Returns the messages and the calls."""
        done = subprocess.run(
            [self.folder / "dev", *arguments],
            cwd="/",
            env={"PATH": str(self.folder / "bin")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stderr, (self.folder / "log").read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_sudo_serves_only_to_install_what_the_command_lacks(machine):
    messages, calls = machine.dev("build")
    assert messages.index("libinih-dev") < messages.index("from apt")
    programs = ["sudo", "noninteractive", "sudo", "noninteractive", "cmake", "cmake"]
    assert [call.split()[0] for call in calls] == programs
    assert calls[1].endswith(" update")
    assert calls[3].endswith(" install --yes --no-install-recommends libinih-dev")


def test_the_build_has_all_that_is_installed(machine):
    machine.add("cmake", machine.logs("cmake $*"))
    assert "--target manual" in machine.dev("build")[1][-1]


def test_root_needs_no_sudo(machine):
    machine.add("id", "echo 0")
    _, calls = machine.dev("build")
    assert "sudo" not in calls
    assert calls[1].endswith("libinih-dev")


def test_a_library_from_elsewhere_is_not_installed_again(machine):
    machine.add("pkg-config", "[[ $2 == inih ]]")
    assert machine.dev("build")[1] == ["cmake", "cmake"]


@pytest.mark.parametrize("tool", ["sudo", "apt-get"])
def test_without_the_means_it_says_what_to_install(machine, tool):
    (machine.folder / "bin" / tool).unlink()
    messages, calls = machine.dev("test", status=1)
    assert f"no {tool}" in messages
    assert "--no-install-recommends libinih-dev libcmocka-dev\n" in messages
    assert calls == []


def test_a_failed_installation_stops_before_the_build(machine):
    machine.add("apt-get", "exit 100")
    messages, calls = machine.dev("demo", status=1)
    assert "the installation failed" in messages
    assert "cmake" not in calls


@pytest.mark.parametrize("arguments", [["tests"], ["demo", "--fast"]])
def test_bad_usage_does_nothing(machine, arguments):
    messages, calls = machine.dev(*arguments, status=2)
    assert "Usage" in messages
    assert calls == []
