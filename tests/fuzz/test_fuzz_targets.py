"""Each fuzz target survives its seeds and damaged copies of them, in the build under test."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.program import BUILD
from support.trace_files import mutants

HERE = Path(__file__).parent


@pytest.mark.parametrize("program", sorted(path.stem for path in HERE.glob("fuzz_*.c")))
def test_survives_damaged_seeds(program, tmp_path):
    target = program.removeprefix("fuzz_")
    subprocess.run([sys.executable, HERE / "write_seeds.py", target, tmp_path], check=True)
    for seed in sorted(tmp_path.iterdir()):
        content = seed.read_bytes()
        damaged = [content[: len(content) // 2], *mutants(content, len(content), 20, seed=1)]
        for number, mutant in enumerate(damaged):
            seed.with_suffix(f".{number}").write_bytes(mutant)
    command = [BUILD / "tests" / "fuzz" / program, *sorted(tmp_path.iterdir())]
    done = subprocess.run(command, capture_output=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
