"""The top guesses, rank, enumeration, the verdict, and what `expect` makes of it."""

import numpy as np
import pytest
from support.aes import KEY_BYTES, WEIGHT
from support.capture import KEY
from support.cpa import attack, column, leaky_set, pearson, save_set


def situation(name):
    """Traces, fields and settings."""
    traces, fields = leaky_set(count=400, noise=1)
    noise = np.random.default_rng(9).normal(size=traces.shape)
    known, pairs = name.endswith("+key"), "+pairs" in name
    fields = fields if pairs else {"plaintext": fields["plaintext"]}
    fields = {**fields, "key": KEY_BYTES} if known else fields
    kind = name.split("+")[0]
    if kind == "noise":
        traces = noise
    elif kind == "half":
        traces[:, 32:] = noise[:, 32:]
    elif kind == "text":
        traces = WEIGHT[fields["plaintext"]] + noise[:, :16] / 10
    elif kind == "flat":
        traces[:] = 1
    elif kind in ("few", "dozens"):
        n = 9 if kind == "few" else 99
        traces, fields = noise[:n], {k: v[:n] if v.ndim == 2 else v for k, v in fields.items()}
    elif kind == "nan":
        traces = noise
        traces[5, 5] = np.nan
    elif kind == "fixed":
        traces = noise
        fields["plaintext"][::2] = 7
    if "+wrong" in name:
        fields["key"] = np.zeros(16, np.uint8)
    if "+garbled" in name:
        fields["ciphertext"] = fields["ciphertext"][::-1]
    return traces, fields, "bytes = 2:5\n" if "+some" in name else "enumerate = 300\n"


@pytest.mark.parametrize(
    ("name", "verdict", "met"),
    [
        ("leak+pairs", "verified", "key"),
        ("leak+key", "confirmed", "key"),
        ("leak+some+key", "confirmed", "key"),
        ("leak", "candidate", None),
        ("leak+pairs+some", "candidate", None),
        ("noise", "no-key", "no-key"),
        ("noise+pairs+key", "no-key", "no-key"),
        ("half+pairs", "undecided", None),
        ("half+key", "no-key", None),
        ("text", "undecided", None),
        ("flat+key", "undecided", None),
        ("few+key", "undecided", None),
        ("dozens+key", "undecided", None),
        ("nan+key", "undecided", None),
        ("fixed+key", "undecided", None),
        ("leak+wrong", "undecided", None),
        ("half+pairs+wrong", "undecided", None),
        ("leak+pairs+wrong", "verified", "key"),
        ("leak+pairs+garbled+key", "confirmed", "key"),
    ],
)
def test_verdicts_and_exit_statuses(tracemill, name, verdict, met):
    traces, fields, settings = situation(name)
    for expect in ("key", "no-key"):
        status = 0 if expect == met else 3
        result = attack(tracemill, traces, fields, f"{settings}expect = {expect}", status=status)
        assert (result["status"], result["results"]["cpa"]["verdict"]) == ("done", verdict)
        assert bool(result["results"]["cpa"]["doubt"]) is (verdict == "undecided")
        assert result["expect_met"] is result["results"]["cpa"]["expect_met"] is (expect == met)


def test_a_doubtful_known_key_and_an_idle_enumeration_are_warned_of(tracemill):
    for name, doubt in (("leak+wrong", "another key"), ("half+pairs+wrong", "does not fit")):
        warnings = " ".join(attack(tracemill, *situation(name))["warnings"])
        assert doubt in warnings
        assert ("`enumerate` has no effect" in warnings) is ("pairs" not in name)


def test_enumeration_searches_a_byte_that_has_no_scores(tracemill):
    traces, fields = leaky_set()
    traces[:, 69] = 0
    assert attack(tracemill, traces, fields, "samples.3 = 69:70")["results"]["cpa"]["key"] == KEY


def test_ghost_peaks_far_above_the_noise_are_no_key(tracemill):
    _, fields = leaky_set(count=20_000, samples=16)
    traces = WEIGHT[fields["plaintext"]].astype(np.uint8)
    result = attack(tracemill, traces, {"plaintext": fields["plaintext"]})
    assert min(column(result, "sigma")) > 20
    assert result["results"]["cpa"]["verdict"] == "undecided"
    assert result["expect_met"] is None


def test_no_key_needs_the_rank_above_min_rank_bits(tracemill):
    traces, fields, _ = situation("half+key")
    low, high = attack(tracemill, traces, fields)["results"]["cpa"]["rank_bits"]
    assert 30 < low <= high < min(64, low + 1)
    for bits, status in ((low - 0.01, 0), (low + 0.01, 3)):
        attack(tracemill, traces, fields, f"expect = no-key\nmin_rank_bits = {bits}", status=status)


def test_an_unmet_expectation_is_passed_on_while_later_jobs_still_run(tracemill):
    job = save_set(tracemill, *leaky_set()) + "[cpa]\nexpect = "
    files = [tracemill.write_job(job + expect, expect) for expect in ("no-key", "key")]
    done = tracemill("run", *files, status=3)
    assert "no-key.ini: [cpa] does not meet expect = no-key" in done.stderr
    assert (tracemill.folder / "results/key/result.json").exists()


@pytest.mark.parametrize("polarity", ["both", "negative"])
def test_the_top_five_and_the_rank_of_two_bytes_follow_from_the_scores(tracemill, polarity):
    traces, fields = leaky_set(count=80, noise=5)
    settings = f"bytes = 4,6\npolarity = {polarity}"
    result = attack(tracemill, traces, fields, settings, input_settings=f"key = {KEY}")
    likelihoods = []
    for byte, top in zip((4, 6), column(result, "top"), strict=True):
        r = pearson(traces, fields["plaintext"][:, byte])
        scores = np.abs(r) if polarity == "both" else -r
        best = scores.max(axis=1)
        order = np.argsort(-best)
        assert len(top) == 5
        for entry, guess, following in zip(top, order, order[1:], strict=False):
            sample = scores[guess].argmax()
            lead = best[guess] - best[following]
            assert entry == pytest.approx(
                {"guess": guess, "r": r[guess, sample], "sample": sample, "lead": lead}
            )
        likelihoods.append(-np.log1p(-(best**2)))
    joint = np.add.outer(*likelihoods)
    exact = np.log2((joint >= joint[KEY_BYTES[4], KEY_BYTES[6]]).sum())
    low, high = result["results"]["cpa"]["rank_bits"]
    assert 2 < low <= exact + 1e-9 and exact - 1e-9 <= high < low + 1


def test_enumeration_finds_the_key_at_its_rank_and_leaves_the_best_guesses(tracemill):
    traces, fields = leaky_set(count=110, noise=2.6)
    fields["key"] = KEY_BYTES
    result = attack(tracemill, traces, fields)
    cpa = result["results"]["cpa"]
    assert (cpa["round_key"], cpa["key"], cpa["verified"]) == (KEY, KEY, True)
    assert column(result, "guess") != KEY_BYTES.tolist()
    assert cpa["rank_bits"][0] - 0.5 < np.log2(cpa["enumerated"]) < cpa["rank_bits"][1] + 0.5
    for limit in (0, cpa["enumerated"] - 1):
        short = attack(tracemill, traces, fields, f"enumerate = {limit}")["results"]["cpa"]
        assert (short["verified"], short["enumerated"]) == (False, limit)


def test_enumeration_settles_the_ties_of_ptkey_hw(tracemill):
    result = attack(tracemill, *leaky_set(model="ptkey_hw"), "model = ptkey_hw")
    assert result["results"]["cpa"]["key"] == KEY
    assert column(result, "guess") == [None] * 16


@pytest.mark.parametrize(
    ("settings", "part"),
    [
        ("[cpa]\nmin_rank_bits = 9", "without expect = no-key"),
        ("[cpa]\nexpect = no-key\nmin_rank_bits = 9", "no known key"),
        (f"key = {KEY}\n[cpa]\nexpect = no-key\nmin_rank_bits = 8\nbytes = 1", "hold 8 bits"),
    ],
)
def test_a_rank_limit_without_effect_is_refused(tracemill, settings, part):
    assert part in tracemill.refused(save_set(tracemill, *leaky_set(count=20)) + settings)
