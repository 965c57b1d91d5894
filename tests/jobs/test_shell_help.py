"""The manual page as groff reads it, and the completion as bash runs it."""

import shutil
import subprocess

import pytest


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff-base")
def test_the_manual_page_has_every_command_flag_and_key(tracemill):
    command = ["groff", "-man", "-Tutf8", "-ww", "-P-cbou", "-rLL=2000n"]
    source = tracemill("help", "--man").stdout
    page = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    everything = tracemill.json("help")
    for entry in everything["commands"]:
        assert all(word in page.stdout for word in [f"tracemill {entry['name']}", *entry["flags"]])
    words = " ".join(page.stdout.split())
    for section in everything["sections"]:
        assert all(f"{key['name']} {key['help']}" in words for key in section["keys"])


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("tracemill c", {"check", "cancel", "convert"}),
        ("tracemill run job.ini --f", {"--fresh"}),
        ("tracemill info --f", set()),
        ("tracemill run --backend avx", {"avx2", "avx512"}),
        ("tracemill run --set tvla.or", {"tvla.order="}),
        ("tracemill help cp", {"cpa", "cpa2"}),
        ("tracemill run jo", set()),
    ],
)
def test_completion(tracemill, line, offers):
    script = tracemill("help", "--completion").stdout
    script += (
        f'COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}; _tracemill; echo "${{COMPREPLY[@]}}"'
    )
    assert set(subprocess.check_output(["bash", "-c", script], text=True).split()) == offers
