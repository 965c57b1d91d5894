"""Measures the live page in headless Chromium: ten traces of 131,070 samples over their mean and
envelope, following a capture and zooming all the while. Exits with 3 if a target is missed.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TRACEMILL_BUILD", ROOT / "build")).resolve()
sys.path.append(str(ROOT / "tests"))
from support.browser import CHROMIUM, NO_CHROMIUM, Browser  # noqa: E402

TARGETS = {"frames_per_second": 50, "heap_growth_mib": 1}
# Compressing slows it to a pace that the disk can take for so long.
CAPTURE = "[job]\nthreads = 1\n[capture]\ntraces = 20000\nsamples = 131070\ncompression = deflate\n"
# Zooms from all samples to 128 and back every two seconds, and counts the frames.
ANIMATION = """new Promise((resolve) => {
    const start = performance.now();
    let frames = 0;
    const step = () => {
        const seconds = (performance.now() - start) / 1000;
        if (seconds > %d) return resolve(frames / seconds);
        const width = 131070 / 2 ** (5 - 5 * Math.cos(seconds * Math.PI));
        tracePlot.look((131070 - width) / 2, width);
        frames++;
        requestAnimationFrame(step);
    };
    step();
})"""


@contextlib.contextmanager
def running(folder: Path, *arguments: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(
        [str(BUILD / "tracemill"), *arguments],
        cwd=folder,
        env={**os.environ, "TRACEMILL_HOME": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def heap_mib(browser: Browser) -> float:
    """With the typed arrays. The least of three looks, since an answer may be on its way."""
    sizes = []
    for _ in range(3):
        browser.call("HeapProfiler.collectGarbage")
        usage = browser.call("Runtime.getHeapUsage")
        sizes.append((usage["usedSize"] + usage.get("backingStorageSize", 0)) / 2**20)
        time.sleep(0.3)
    return float(min(sizes))


def measure(folder: Path) -> dict[str, float]:
    (folder / "live.ini").write_text(CAPTURE)
    with (
        running(folder, "serve", "--port", "0") as server,
        contextlib.closing(Browser(folder / "chromium")) as browser,
        running(folder, "run", "live.ini") as capture,
    ):
        url = next(line.split()[-1] for line in server.stdout or () if "?token=" in line)
        browser.open(f"{url}#view=traces&path=capture.h5")
        browser.evaluate("document.getElementById('overlay').value = 10")
        browser.wait_for("tracePlot.layers.length === 12")
        browser.evaluate(ANIMATION % 2)
        before, first = heap_mib(browser), browser.evaluate("viewed.indices[0]")
        rate = browser.evaluate(ANIMATION % 16)
        after, last = heap_mib(browser), browser.evaluate("viewed.indices[0]")
        if last <= first or capture.poll() is not None:
            raise RuntimeError("the page did not follow a running capture")
    return {
        "frames_per_second": round(rate, 1),
        "heap_mib": round(after, 1),
        "heap_growth_mib": round(after - before, 2),
    }


def main() -> int:
    if not CHROMIUM:
        sys.exit(f"This {NO_CHROMIUM}.")
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        figures = measure(Path(folder))
    met = (
        figures["frames_per_second"] >= TARGETS["frames_per_second"]
        and figures["heap_growth_mib"] <= TARGETS["heap_growth_mib"]
    )
    print(json.dumps({"case": "server-page", **figures, "targets": TARGETS, "met": met}))
    return 0 if met else 3


if __name__ == "__main__":
    sys.exit(main())
