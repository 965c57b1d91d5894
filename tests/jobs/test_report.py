"""report.html says what the results say, loses no peak, and keeps users' text as text."""

import html
import re
import shutil

import numpy as np
import pytest
from support.browser import CHROMIUM, NO_CHROMIUM, Browser
from support.capture import KEY, capture_job
from support.cpa import leaky_set, save_set
from support.devices import aes_device

EVERYTHING = (
    "[filter]\nmoving_average = 2\n[align]\nwindow = 60:300\nmax_shift = 9\n"
    "[stats]\nspectrum = yes\n[cpa]\nreport_every = log\n"
    "[cpa2]\nbytes = 0\nwindow_a = 20:30\n[snr]\ntarget = sbox_hw\n"
    "[tvla]\ngroups = sbox_bit\nbyte = 0\nbit = 0\norder = 3\nexpect = leak\n"
)
HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;"


def report_path(tracemill):
    return tracemill.folder / "results/job/report.html"


def words_of(tracemill):
    body = report_path(tracemill).read_text().partition("</style>")[2]
    return html.unescape(re.sub(r"<[^>]*>", " ", body))


def run_everything(tracemill):
    return tracemill.run_job(capture_job(traces=3000, samples=800, jitter=3) + EVERYTHING)


def curves_of(tracemill, title):
    """Each curve of a chart as x and y, read off against the chart's own tick labels."""
    chart = re.search(rf"<figcaption>{title}.*?</svg>", report_path(tracemill).read_text(), re.S)[0]
    scales = []
    for ticks in (
        r'd="M([\d.]+) \d+V\d+"/><text[^>]*>([^<]*)',
        r'd="M\d+ ([\d.]+)H\d+"/><text[^>]*>([^<]*)',
    ):
        places, labels = np.array(
            [(p, v.replace(",", "")) for p, v in re.findall(ticks, chart)], float
        ).T
        scales.append(np.poly1d(np.polyfit(places, labels, 1)))
    for path in re.findall(r'class="curve[^"]*" d="([^"]*)"', chart):
        x, y = np.array(re.findall(r"-?\d+", path), int).reshape(-1, 2).cumsum(axis=0).T / 4
        yield scales[0](x), scales[1](y)


def test_every_part_is_there_in_order_and_is_drawn_again_alike(tracemill):
    assert "report.html" in run_everything(tracemill)["files"]
    parts = [
        *("The key was recovered", KEY, "Leakage was found", "expect = leak is met", "Best guess"),
        *(
            "Mean and envelope",
            "Mean spectrum",
            "All other guesses",
            "rank against the trace count",
        ),
        *("Order 3", "Threshold", "What noise reaches", "Shifts of the accepted traces"),
        *("lost: trigger timeout", "Repeating the run", "moving_average = 2"),
    ]
    assert re.search(".*".join(parts), words_of(tracemill), re.S)
    first = report_path(tracemill).read_bytes()
    shutil.copytree(report_path(tracemill).parent, tracemill.folder / "copy")
    (tracemill.folder / "c.h5").unlink()
    (tracemill.folder / "copy/report.html").write_text("spoilt")
    assert tracemill.json("report", "copy")["report"] == "copy/report.html"
    assert (tracemill.folder / "copy/report.html").read_bytes() == first


def test_a_million_samples_stay_small_and_lose_no_peak(tracemill):
    random = np.random.default_rng(1)
    traces = random.integers(-9, 10, (24, 1_000_000), np.int8)
    traces[:, 777_777], traces[3, 123_457] = 100, -120
    fields = {
        "group": np.arange(24, dtype="u1") % 2,
        "plaintext": random.integers(0, 256, (24, 16), "u1"),
    }
    tracemill.run_job(save_set(tracemill, traces, fields) + "[stats]\n[tvla]\n[cpa]\nbytes = 0\n")
    assert report_path(tracemill).stat().st_size < 100_000
    (x, envelope), (_, mean) = curves_of(tracemill, "Mean and envelope")
    assert (envelope.min(), mean.max()) == pytest.approx((-120, 100), abs=0.5)
    assert (x[envelope.argmin()], x[mean.argmax()]) == pytest.approx((123_457, 777_777), abs=1200)
    ((_, t),) = curves_of(tracemill, "Order 1")
    known = tracemill.arrays("tvla")["t"]
    assert (t.min(), t.max()) == pytest.approx((known.min(), known.max()), abs=0.03)


def test_correlations_are_drawn_where_they_are(tracemill):
    tracemill.run_job(save_set(tracemill, *leaky_set()) + "samples = 5:\n[cpa]\nbytes = 2,9\n")
    arrays = tracemill.arrays("cpa")
    (_, others), (x, best) = curves_of(tracemill, "Byte 9: guess f7")
    np.testing.assert_allclose(x[:65], arrays["sample"], atol=0.1)
    np.testing.assert_allclose(best[:65], arrays["best_r"][1], atol=0.005)
    np.testing.assert_allclose(others[:65], arrays["other_r"][1], atol=0.005)


@pytest.mark.parametrize("samples", [100, 20_000])
def test_samples_that_were_left_out_are_a_gap_and_move_no_peak(tracemill, samples):
    traces = np.random.default_rng(1).normal(size=(9, samples))
    gap = samples // 5 + 3, samples * 7 // 10
    traces[0, slice(*gap)], traces[:, gap[1]] = np.nan, 50
    tracemill.run_job(save_set(tracemill, traces, {}) + "[stats]\n")
    _, (x, mean) = curves_of(tracemill, "Mean and envelope")
    assert x[mean.argmax()] == pytest.approx(gap[1], abs=samples / 500)
    assert re.search(r'curve main" d="m[^m"]*m[^m"]*"', report_path(tracemill).read_text())


def test_a_huge_offset_does_not_flatten_the_signal(tracemill):
    tracemill.run_job(save_set(tracemill, 1e10 + np.eye(4), {}) + "[stats]\n")
    (_, envelope), _ = curves_of(tracemill, "Mean and envelope[^<]*offset of 10000000000<")
    assert (envelope.min(), envelope.max()) == pytest.approx((0, 1), abs=0.01)


def test_both_rounds_of_aes256_are_shown(tracemill):
    traces, fields, key = aes_device(32)
    tracemill.run_job(save_set(tracemill, traces, fields) + "[cpa]\ncipher = aes256\n")
    assert key in words_of(tracemill)
    assert words_of(tracemill).count("Byte 15") == 2


def test_a_wrong_key_is_not_presented_as_found(tracemill):
    traces, fields = leaky_set(noise=100)
    traces[0, 3] = np.nan
    tracemill.run_job(save_set(tracemill, traces, fields) + "[cpa]\nenumerate = 0\n")
    words = words_of(tracemill)
    assert "cannot decide" in words and "a wrong key" in words and "recovered" not in words
    assert "attack fails, since samples were left out" in words and "Round key" not in words
    assert re.search("Warnings.*samples were left out", words, re.S)


@pytest.mark.parametrize(
    ("samples", "headline"), [(":20", "weakened.*gives away 5 bytes"), ("1:4", "key was not recov")]
)
def test_only_a_key_that_stays_hidden_looks_like_a_pass(tracemill, samples, headline):
    job = save_set(tracemill, *leaky_set()) + f"key = {KEY}\nsamples = {samples}\n"
    assert (
        tracemill.run_job(job + "[cpa]\nenumerate = 0\n")["results"]["cpa"]["verdict"] == "no-key"
    )
    assert re.search(headline, words_of(tracemill), re.S)


def test_a_dead_probe_is_given_no_sensitivity(tracemill):
    fields = {"group": np.arange(99, dtype="u1") % 2}
    tracemill.run_job(save_set(tracemill, np.zeros((99, 9)), fields) + "[tvla]\n")
    assert "standard deviations" not in words_of(tracemill)


def test_a_later_job_shows_the_losses_of_its_input_and_its_export(tracemill):
    job = capture_job(traces=50, faults="short_read:0.3") + "[stats]\n"
    lost = tracemill.run_job(job)["capture"]["lost"]
    assert words_of(tracemill).count("Every attempt") == 1
    tracemill.run_job("[input]\npath = c.h5\ntraces = :20\n[export]\npath = e.npz\n")
    assert re.search(
        rf"short read +{lost} +{50 + lost} .*e.npz : 20 traces", words_of(tracemill), re.S
    )


def test_a_failed_run_says_so(tracemill):
    tracemill.run_job(capture_job(traces=50, texts="fixed") + "[tvla]\ngroups = key\n", status=None)
    assert re.search("did not finish.*a group would be empty", words_of(tracemill), re.S)


def test_what_cannot_be_drawn_is_refused_and_left_alone(tracemill):
    assert "no readable result.json" in tracemill("report", ".", status=2).stderr
    tracemill.run_job(capture_job(traces=50) + "[stats]\n")
    before = report_path(tracemill).read_bytes()
    np.savez(tracemill.folder / "results/job/stats.npz", sample=np.arange(9), max=np.zeros(3))
    assert "shape" in tracemill("report", "results/job", status=2).stderr
    assert report_path(tracemill).read_bytes() == before


@pytest.mark.skipif(not CHROMIUM, reason=NO_CHROMIUM)
def test_in_a_browser(tracemill, tmp_path):
    job = capture_job(traces=3000, samples=800, jitter=3, path=f"{HOSTILE}.h5") + EVERYTHING
    tracemill(
        "run", tracemill.write_job(job), "--set", f"job.name={HOSTILE}", "--output", "results/job"
    )
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(report_path(tracemill).as_uri())
        assert (browser.problems, len(browser.requests)) == ([], 1)
        assert browser.text("h1") == HOSTILE and f"{HOSTILE}.h5" in browser.text()
        assert browser.evaluate("document.querySelectorAll('img, script').length") == 0
        labels = (
            "[...document.querySelectorAll('svg')].map(s => s.querySelectorAll('.label').length)"
        )
        assert set(browser.evaluate(labels)) == {2}
        papers = []
        for look in (("light", "screen"), ("dark", "screen"), ("dark", "print")):
            browser.emulate(*look)
            papers.append(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert papers[0] == papers[2] != papers[1]
        browser.emulate()
        browser.resize(400, 800)
        assert browser.evaluate("document.documentElement.scrollWidth") <= 400
    finally:
        browser.close()
