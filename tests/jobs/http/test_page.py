"""The page in Chromium. Each test leaves its screenshots in its folder, for people to look at."""

import json
import urllib.parse

import h5py
import numpy as np
from support.capture import KEY, capture, capture_job
from support.queue import ENDLESS, QUICK, entry, submit, worker

# What it would do as markup, in a script, or in an attribute.
MARKUP = "<img src=x onerror=alert(1)>\"'&amp;"


def open_page(browser, server, **place):
    browser.open(f"{server.url}#{urllib.parse.urlencode(place)}")
    wait_for_text(browser, "#link", "live")


def wait_for_text(browser, selector, text):
    browser.wait_for(
        f"document.querySelector('{selector}')?.innerText.includes({json.dumps(text)})"
    )


def click(browser, selector):
    browser.wait_for(f"document.querySelector('{selector}')?.checkVisibility()")
    browser.evaluate(f"document.querySelector('{selector}').click()")


def enter(browser, name, value):
    browser.evaluate(f"""{{
        const input = document.getElementById("{name}");
        input[input.type === "checkbox" ? "checked" : "value"] = {json.dumps(value)};
        input.dispatchEvent(new Event("change", {{bubbles: true}}));
    }}""")


def pixels(browser, selector):
    """The canvas after the next frame, as rows x columns x RGB."""
    width, text = browser.evaluate(f"""(async () => {{
        for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
        const canvas = document.querySelector("{selector} canvas");
        const {{data}} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const letters = data.map((value) => 32 + (value >> 2));
        return [canvas.width, new TextDecoder().decode(letters)];
    }})()""")
    return (np.frombuffer(text.encode(), np.uint8).reshape(-1, width, 4)[..., :3] - 32) * 4


def coloured(image):
    """Where the data is, since axes, grids and the envelope are grey."""
    return np.ptp(image, axis=2) > 70


def test_submitting_following_and_cancelling(tracemill, server, browser):
    open_page(browser, server)
    wait_for_text(browser, "#jobs", "No worker is running")
    click(browser, "#new-job")
    wait_for_text(browser, "#options", "[tvla]")
    enter(browser, "submit-text", "[capture]\n[cpa]\nmodle = 1")
    click(browser, "#submit-go")
    wait_for_text(browser, "#submit-error", 'job.ini:3: [cpa] has no key "modle"')
    browser.problems.clear()  # Chromium logs the refusal
    enter(browser, "submit-text", ENDLESS.format(name="a") + "report_every = log\n")
    click(browser, "#submit-check")
    wait_for_text(browser, "#submit-plan", "captures into a.h5")
    click(browser, "#submit-go")
    wait_for_text(browser, "#job-state", "queued")

    with worker(tracemill):
        wait_for_text(browser, "#standings", "after 300 traces")
        assert "of 16 bytes first" in browser.text("#standings")
        assert coloured(pixels(browser, "#standings")).any(axis=0).mean() > 0.8
        assert "No worker" not in browser.text()
        wait_for_text(browser, "#job-log", "attempt 1")
        assert " of " in browser.text("#job-progress")
        browser.screenshot(tracemill.folder / "running.png")
        assert browser.problems == []
        click(browser, "#job-cancel")
        wait_for_text(browser, "#job-list", "cancelled")
    assert entry(tracemill, 1)["state"] == "cancelled"
    click(browser, "#job-retry")
    wait_for_text(browser, "#job-list", "queued")
    origin = f"http://127.0.0.1:{server.port}/"
    assert all(url.startswith((origin, "data:")) for url in browser.requests)


def test_a_job_never_shows_the_state_of_another(tracemill, server, browser):
    submit(tracemill, "first")
    open_page(browser, server, view="jobs", job=1)
    wait_for_text(browser, "#job", "Cancel")
    browser.evaluate("location.hash = 'view=jobs&job=2'")
    wait_for_text(browser, "#job-trouble", "no job 2")
    assert not any(word in browser.text("#job") for word in ("first", "queued", "Cancel"))


def test_a_finished_job_shows_its_key_and_a_report_that_cannot_run(tracemill, server, browser):
    submit(tracemill, "a")
    tracemill("worker", "--drain")
    open_page(browser, server, view="jobs", job=1)
    wait_for_text(browser, "#job-results", f"verified, key {KEY}")
    wait_for_text(browser, "#job-log", "Key found")
    report = browser.wait_for("document.querySelector('iframe')?.src")
    assert browser.evaluate("document.getElementById('job-report-link').href") == report
    click(browser, "#job-traces")
    wait_for_text(browser, "#set-facts", "400 traces")
    browser.open(report)
    assert KEY in browser.text()
    assert browser.problems == []

    planted = "<h1>Planted</h1><script>alert(location)</script>"
    (tracemill.folder / "results/a/report.html").write_text(planted)
    browser.open(report)
    assert browser.text() == "Planted"
    assert not any("dialog" in problem for problem in browser.problems)


def test_the_viewer_loses_no_peak_and_zooms_to_it(tracemill, server, browser):
    traces = np.zeros((2, 131_070), np.int16)
    traces[1, 100_000] = 500
    np.save(tracemill.folder / "t.npy", traces)
    open_page(browser, server, view="traces")
    click(browser, '#file-list [title="t.npy"]')
    wait_for_text(browser, "#viewer-status", "all 2 traces")
    enter(browser, "show-mean", False)

    def peak_columns():
        image = coloured(pixels(browser, "#trace-plot"))
        base = np.flatnonzero(image[image.sum(1).argmax()])
        return np.flatnonzero(image[: len(image) // 3].any(0)), base[0], base[-1]

    wait_for_text(browser, "#trace-legend", "Trace 1")
    browser.wait_for("!document.getElementById('trace-legend').innerText.includes('Mean')")
    peak, left, right = peak_columns()
    assert abs(peak.mean() - (left + (right - left) * 100_000 / 131_069)) <= 1.5
    box = browser.evaluate(
        "document.querySelector('#trace-plot canvas').getBoundingClientRect().toJSON()"
    )
    pointer = {"x": box["x"] + float(peak.mean()) + 0.5, "y": box["y"] + 100}
    browser.call("Input.dispatchMouseEvent", type="mouseWheel", deltaX=0, deltaY=-1400, **pointer)
    low, high = browser.wait_for("tracePlot.view[0] > 0 && tracePlot.view")
    assert low < 100_000 < high < low + 2000
    assert (
        abs(peak_columns()[0].mean() - (left + (right - left) * (100_000 - low) / (high - low)))
        <= 2
    )
    for kind, shift in (("mousePressed", 0), ("mouseMoved", -50), ("mouseReleased", -50)):
        moved = {**pointer, "x": pointer["x"] + shift, "button": "left", "buttons": 1}
        browser.call("Input.dispatchMouseEvent", type=kind, **moved)
    browser.wait_for(f"tracePlot.view[0] > {low}")
    click(browser, "#zoom-all")
    assert np.array_equal(peak_columns()[0], peak)

    assert pixels(browser, "#trace-plot")[0, -1].min() > 240
    browser.emulate("dark")
    browser.wait_for("canvasColour('card').trim() !== '#fff'")
    assert pixels(browser, "#trace-plot")[0, -1].max() < 50
    browser.screenshot(tracemill.folder / "dark.png")
    assert browser.problems == []


def test_the_viewer_selects_and_follows_a_capture(tracemill, server, browser):
    stored = capture(tracemill, traces=300, samples=400)
    open_page(browser, server, view="traces", path="c.h5")
    wait_for_text(browser, "#viewer-status", "all 300 traces")
    chosen = np.flatnonzero(stored["plaintext"][:, 0] < 16)
    enter(browser, "where", "plaintext[0] < 16")
    wait_for_text(browser, "#viewer-status", f"{len(chosen)} traces selected")
    assert browser.text("#trace-legend").split("\n")[1:4] == [f"Trace {i}" for i in chosen[:3]]
    assert stored["plaintext"][chosen[0]].tobytes().hex() in browser.text("#trace-fields")
    enter(browser, "first", 200)
    later = (chosen >= 200).sum()
    wait_for_text(browser, "#viewer-status", f"{later} traces selected among 200 to 299")

    enter(browser, "where", "")
    enter(browser, "follow", True)
    tracemill.run_job(capture_job(traces=900, samples=400))
    wait_for_text(browser, "#trace-legend", "Trace 899")
    wait_for_text(browser, "#viewer-status", "all 900 traces")
    with h5py.File(tracemill.folder / "c.h5") as file:
        values = file["traces"][:] * stored["scale"] + stored["offset"]
    drawn = browser.evaluate("tracePlot.layers.map((layer) => [...layer.values])")
    np.testing.assert_allclose(drawn, [values.min(0), *values[-3:], values.mean(0)], atol=1e-12)
    browser.screenshot(tracemill.folder / "following.png")
    enter(browser, "show-mean", False)
    enter(browser, "show-envelope", False)  # so the statistics stay behind
    tracemill.run_job(capture_job(traces=901, samples=400))
    wait_for_text(browser, "#viewer-status", "900 of 901 traces")
    assert browser.problems == []


def test_the_viewer_keeps_to_the_traces_that_its_keys_choose(tracemill, server, browser):
    np.save(tracemill.folder / "t.npy", np.eye(30))
    open_page(browser, server, view="traces", path="t.npy", set="input.traces=10:20")
    wait_for_text(browser, "#trace-legend", "Trace 10")
    enter(browser, "follow", True)
    wait_for_text(browser, "#trace-legend", "Trace 19")
    assert browser.problems == []


def test_long_numbers_on_an_axis_get_exponents(tracemill, server, browser):
    np.save(tracemill.folder / "t.npy", np.eye(3) * 1e-9)
    open_page(browser, server, view="traces", path="t.npy")
    wait_for_text(browser, "#viewer-status", "all 3 traces")
    written = browser.evaluate("""{
        const texts = [];
        tracePlot.canvas.getContext("2d").fillText = (text) => texts.push(text);
        tracePlot.draw();
        texts
    }""")
    assert {"0", "2e-10", "1e-9"} <= set(written)


def test_history_and_benchmarks_are_charts(tracemill, server, browser):
    for _ in range(2):
        tracemill.run_job(QUICK.format(name="a"))
    (tracemill.home / "bench").mkdir()
    for day in (1, 2, 3):
        case = {"case": "cpa", "seconds": day / 8, "targets": {"seconds": 0.3}, "met": day < 3}
        run = {"date": f"2026-01-0{day}T12:00:00+00:00", "cases": [case]}
        (tracemill.home / f"bench/{day}.json").write_text(json.dumps(run))
    open_page(browser, server, view="history")
    wait_for_text(browser, "#history-rows", KEY)
    assert browser.text("#history-rows").count("done") == 2
    assert coloured(pixels(browser, "#history-plot")).any(axis=0).mean() > 0.4
    click(browser, "nav [data-view=benchmarks]")
    wait_for_text(browser, "#benchmark-facts", "3 runs target missed")
    assert browser.text("#benchmark-plots").split() == ["seconds", "0.375"]
    assert coloured(pixels(browser, "#benchmark-plots")).any(axis=1).mean() > 0.4
    browser.screenshot(tracemill.folder / "benchmarks.png")
    assert browser.problems == []


def test_what_users_wrote_stays_text(tracemill, server, browser):
    with h5py.File(tracemill.folder / f"{MARKUP}.h5", "w") as file:
        file["traces"] = np.ones((3, 8))
        file[f"metadata/{MARKUP}"] = np.arange(3)
    job = tracemill.write_job("[stats]\n", MARKUP)
    tracemill("submit", job, "--set", f"input.path={MARKUP}.h5")
    tracemill("worker", "--drain")
    (tracemill.home / "bench").mkdir()
    run = {"date": MARKUP, "commit": MARKUP, "cases": [{"case": MARKUP, MARKUP: 1}]}
    (tracemill.home / "bench/a.json").write_text(json.dumps(run))

    for place, selectors in [
        ({"view": "jobs"}, ["#job-list", "#job-name", "#job-facts", "#job-log"]),
        ({"view": "traces", "path": f"{MARKUP}.h5"}, ["#file-list", "#set-name", "#trace-fields"]),
        ({"view": "traces", "path": f"{MARKUP}.missing"}, ["#viewer-error"]),
        ({"view": "history"}, ["#history-rows", "#history-legend", "#history-name"]),
        ({"view": "benchmarks"}, ["#benchmark-case", "#benchmark-plots"]),
    ]:
        open_page(browser, server, **place)
        for selector in selectors:
            wait_for_text(browser, selector, MARKUP)
        assert browser.evaluate("document.images.length") == 0
        assert not any("dialog" in problem for problem in browser.problems)
