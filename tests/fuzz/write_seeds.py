"""Writes the first inputs of a fuzz target: write_seeds.py TARGET FOLDER.

They are the bytes that seeds() yields in seeds/TARGET.py, if there is such a file.
"""

import runpy
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    script = HERE / "seeds" / f"{target}.py"
    if script.exists():
        for number, seed in enumerate(runpy.run_path(str(script))["seeds"]()):
            (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    sys.path.insert(0, str(HERE.parent))  # for the tests' support package
    write_seeds(sys.argv[1], Path(sys.argv[2]))
