"""Reports as traces are added, against attacks on each prefix done in NumPy."""

import numpy as np
import pytest
from support.aes import KEY_BYTES
from support.capture import KEY, capture_job
from support.cpa import attack, column, leaky_set, pearson, save_set
from support.devices import aes_device


@pytest.mark.parametrize(
    ("dtype", "every", "where", "machine"),
    [
        ("i2", 1000, "", ("--threads", 7)),
        ("f4", 1300, "where = plaintext[9] < 150", ("--threads", 3)),
        ("i2", "log", "where = plaintext[9] < 30", ("--threads", 2, "--memory", "29M")),
    ],
)
def test_each_report_is_the_attack_on_the_traces_so_far(tracemill, dtype, every, where, machine):
    traces, fields = leaky_set(count=9000, samples=1000 if every == "log" else 20, noise=14)
    traces = (traces * 5).astype(dtype)
    settings = f"bytes = 0,15\nreport_every = {every}\n{where}"
    inputs = f"key = {KEY}\ntraces = 11:"
    result = attack(tracemill, traces, fields, settings, *machine, input_settings=inputs)
    assert (result["plan"]["panels"] > 1) == (every == "log")

    texts = fields["plaintext"][11:]
    used = texts[:, 9] < (int(where.split()[-1]) if where else 256)
    traces, texts = traces[11:][used], texts[used]
    decades = [m * 10**e for e in range(4) for m in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)]
    points = decades if every == "log" else range(every, 9000, every)
    points = [*(n for n in points if n < len(traces)), len(traces)]
    arrays = tracemill.arrays("cpa")
    assert arrays["report_traces"].tolist() == points
    for i, byte in enumerate((0, 15)):
        scores = np.array([np.abs(pearson(traces[:n], texts[:n, byte])).max(1) for n in points])
        ranks = (scores >= scores[:, [KEY_BYTES[byte]]] - 1e-10).sum(axis=1) - 1
        ordered = np.sort(scores)
        assert arrays["report_guess"][:, i].tolist() == scores.argmax(axis=1).tolist()
        assert arrays["report_known_rank"][:, i].tolist() == ranks.tolist()
        np.testing.assert_allclose(arrays["report_score"][:, i], ordered[:, -1], atol=1e-9)
        np.testing.assert_allclose(
            arrays["report_lead"][:, i], ordered[:, -1] - ordered[:, -2], atol=1e-9
        )
        stays = [n for j, n in enumerate(points) if not ranks[j:].any()]
        assert column(result, "first_from")[i] == (stays[0] if stays else None)
    starts = column(result, "first_from")
    overall = None if None in starts else max(starts)
    assert result["results"]["cpa"]["convergence"]["first_from"] == overall


def test_reports_change_no_final_figure(tracemill):
    traces, fields, _ = aes_device(16, "lastround_hd", count=5000, noise=6)
    outputs = []
    for reports in ("", "report_every = 700"):
        attack(tracemill, traces, fields, f"model = lastround_hd\n{reports}", "--threads", 4)
        outputs.append(tracemill.arrays("cpa"))
    assert all(np.array_equal(values, outputs[1][name]) for name, values in outputs[0].items())
    attack(
        tracemill,
        traces[:1400],
        fields={k: v[:1400] for k, v in fields.items()},
        settings="model = lastround_hd",
    )
    prefix = np.abs(tracemill.arrays("cpa")["peak_r"]).max(axis=1)
    assert np.array_equal(outputs[1]["report_score"][1], prefix)


def test_the_pass_stops_at_the_first_report_that_verifies(tracemill):
    job = capture_job(traces=3000, noise=4) + "[stats]\n[cpa]\nreport_every = 40\n"
    tracemill.run_job(job)
    arrays = tracemill.arrays("cpa")
    first = arrays["report_traces"][~arrays["report_known_rank"].any(axis=1)][0]

    result = tracemill.run_job(job + "stop_when_verified = yes\n")
    cpa = result["results"]["cpa"]
    assert (cpa["key"], cpa["convergence"]["stopped_early"]) == (KEY, True)
    assert result["input"]["traces_used"] == cpa["convergence"]["first_from"] == first < 1000
    assert result["warnings"] == [f"stats: saw only the {first} traces before a key verified"]


def test_it_does_not_stop_at_the_cost_of_another_attack(tracemill):
    job = capture_job(traces=900) + "[cpa]\nstop_when_verified = yes\n[cpa.lsb]\nmodel = sbox_lsb\n"
    result = tracemill.run_job(job)
    assert result["input"]["traces_used"] == 900
    assert "another analysis" in result["warnings"][0]


def test_a_two_round_attack_stops_in_its_second_round(tracemill):
    traces, fields, key = aes_device(24)
    cpa = attack(tracemill, traces, fields, "cipher = aes192\nstop_when_verified = yes")["results"][
        "cpa"
    ]
    assert (cpa["key"], cpa["traces_used"]) == (key, 300)
    assert cpa["second_round"]["traces_used"] < 100


@pytest.mark.parametrize(
    ("settings", "part"),
    [
        ("report_every = 0", "out of range"),
        ("report_every = often", "or log"),
        ("report_every = 1", "at least 2"),
        ("stop_when_verified = yes\nbytes = 0", "no key can be verified"),
    ],
)
def test_reports_that_cannot_be_made_are_refused(tracemill, settings, part):
    job = save_set(tracemill, *leaky_set(count=10_001, samples=16))
    assert part in tracemill.refused(f"{job}[cpa]\n{settings}")
