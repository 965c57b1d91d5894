"""Measures the live page in headless Chromium: ten traces over their mean and envelope, following
a capture and zooming all the while. Exits with 3 if a target is missed.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from records import BUILD, ROOT, Record, describe_run, save_run

sys.path.append(str(ROOT / "tests"))
from support.browser import CHROMIUM, NO_CHROMIUM, Browser

TARGETS = {"frames_per_second": 50, "heap_growth_mib": 1}
SAMPLES = (5_000, 100_000, 131_070)
CAPTURE = "[job]\nthreads = 1\n[capture]\ntraces = unlimited\nrate_hz = 100\nsamples = {}\n"
# Zooms from all samples to a thousandth and back every two seconds, and counts the frames.
ANIMATION = """new Promise((resolve) => {
    const [samples, duration] = [%d, %d];
    const start = performance.now();
    let frames = 0;
    const step = () => {
        const seconds = (performance.now() - start) / 1000;
        if (seconds > duration) return resolve(frames / seconds);
        const width = samples / 2 ** (5 - 5 * Math.cos(seconds * Math.PI));
        tracePlot.look((samples - width) / 2, width);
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


def measure(folder: Path, samples: int) -> Record:
    folder.mkdir()
    (folder / "live.ini").write_text(CAPTURE.format(samples))
    with (
        running(folder, "serve", "--port", "0") as server,
        contextlib.closing(Browser(folder / "chromium")) as browser,
        running(folder, "run", "live.ini") as capture,
    ):
        url = next(line.split()[-1] for line in server.stdout or () if "?token=" in line)
        browser.open(f"{url}#view=traces&path=capture.h5")
        browser.evaluate("document.getElementById('overlay').value = 10")
        browser.wait_for("tracePlot.layers.length === 12")
        browser.evaluate(ANIMATION % (samples, 2))
        before, first = heap_mib(browser), browser.evaluate("viewed.indices[0]")
        rate = browser.evaluate(ANIMATION % (samples, 16))
        after, last = heap_mib(browser), browser.evaluate("viewed.indices[0]")
        if last <= first or capture.poll() is not None:
            raise RuntimeError("the page did not follow a running capture")
    growth = round(after - before, 2)
    return {
        "case": f"server-page-{samples}",
        "frames_per_second": round(rate, 1),
        "heap_mib": round(after, 1),
        "heap_growth_mib": growth,
        "targets": TARGETS,
        "met": rate >= TARGETS["frames_per_second"] and growth <= TARGETS["heap_growth_mib"],
    }


def table_row(record: Record) -> str:
    row = "| {case} | {frames_per_second} | {heap_mib} | {heap_growth_mib} |".format(**record)
    return f"{row} {'met' if record['met'] else 'MISSED'} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--publish", action="store_true", help="into bench/history and the docs")
    options = parser.parse_args()
    if not CHROMIUM:
        sys.exit(f"This {NO_CHROMIUM}.")
    cases = []
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.environ["TRACEMILL_HOME"] = folder
        for samples in SAMPLES:
            cases.append(measure(Path(folder, str(samples)), samples))
            print(table_row(cases[-1]), flush=True)
        run = describe_run(cases)
    heads = ["Case, by samples", "Frames/s", "Heap, MiB", "Its growth", "Targets"]
    return save_run("page", run, heads, table_row, options.publish)


if __name__ == "__main__":
    sys.exit(main())
