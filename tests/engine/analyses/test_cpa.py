"""CPA's numbers against the textbook formula, and its verdicts."""

import json

import h5py
import numpy as np
import pytest
from support.aes import KEY_BYTES, encrypt
from support.capture import KEY, capture_job
from support.cpa import (
    LAST_ROUND,
    MODELS,
    assert_textbook,
    attack,
    column,
    cpu_backends,
    leaky_set,
    pearson,
    save_set,
)


def codes(traces):
    return np.round(traces * 50).astype(np.int16)


@pytest.mark.parametrize("model", sorted(set(MODELS) - {"ptkey_hw"}))
def test_each_model_finds_and_verifies_the_key(tracemill, model):
    traces, fields = leaky_set(model=model)
    traces = codes(traces)
    result = attack(tracemill, traces, fields, f"model = {model}", input_settings=f"key = {KEY}")
    last = model in LAST_ROUND
    round_key = encrypt(fields["plaintext"])[1] if last else KEY_BYTES
    cpa = result["results"]["cpa"]
    assert (cpa["key"], cpa["verified"], cpa["round"]) == (KEY, True, 10 * last)
    assert cpa["round_key"] == round_key.tobytes().hex()
    assert column(result, "known_rank") == [0] * 16
    assert column(result, "sample") == list(range(0, 64, 4))
    assert result["warnings"] == []
    texts = fields["ciphertext" if last else "plaintext"]
    assert_textbook(tracemill.arrays("cpa"), traces, texts, model)


def test_the_measured_course_set_gives_its_published_figures(tracemill, shared_data):
    folder = shared_data / "course-npy"
    expected = json.loads((folder / "expected.json").read_text())["cpa"]
    job = f"[input]\npath = {folder}/traces.npy\nplaintext = {folder}/textins.npy\n[cpa]\n"
    for backend in cpu_backends(tracemill):
        result = tracemill.run_job(job, "--backend", backend)
        cpa = result["results"]["cpa"]
        assert (result["backend"], cpa["key"]) == (backend, expected["recovered"])
        assert cpa["verified"] is None
        for ours, theirs in zip(cpa["bytes"], expected["per_byte"], strict=True):
            for name in ("guess", "r", "sample", "runner_up"):
                assert ours[name] == pytest.approx(theirs[name], abs=1e-9)


def test_a_wrong_model_on_measured_traces_is_not_verified(tracemill, shared_data):
    path = shared_data / "dpav2-ets" / "dpa_v2_sub.ets"
    result = tracemill.run_job(f"[input]\npath = {path}\n[cpa]\nmodel = lastround_hw\n")
    assert result["results"]["cpa"]["verified"] is False
    assert min(column(result, "known_rank")) > 0


def test_key_bytes_00_and_ff_are_found(tracemill):
    key = np.array([0, 255] * 8, np.uint8)
    result = attack(tracemill, *leaky_set(key=key))
    assert result["results"]["cpa"]["key"] == "00ff" * 8


def test_the_known_rank_counts_the_guesses_that_do_as_well(tracemill):
    traces, fields = leaky_set(count=60, noise=4)
    result = attack(tracemill, traces, fields, input_settings=f"key = {KEY}")
    scores = [np.abs(pearson(traces, fields["plaintext"][:, b])).max(axis=1) for b in range(16)]
    ranks = [int((s >= s[k]).sum()) - 1 for s, k in zip(scores, KEY_BYTES, strict=True)]
    assert column(result, "known_rank") == ranks
    assert max(ranks) > 0
    assert result["results"]["cpa"]["verified"] is False


@pytest.mark.parametrize("convert", [codes, np.float32])
def test_complementary_guesses_tie_until_polarity_settles_it(tracemill, convert):
    traces, fields = leaky_set(model="ptkey_hw")
    traces = convert(traces)
    result = attack(
        tracemill, traces, fields, "model = ptkey_hw\nenumerate = 0", input_settings=f"key = {KEY}"
    )
    assert column(result, "guess") == [None] * 16
    assert column(result, "tied") == [sorted([k, k ^ 255]) for k in KEY_BYTES.tolist()]
    assert column(result, "known_rank") == [1] * 16
    assert result["results"]["cpa"]["key"] is None
    assert "polarity" in result["results"]["cpa"]["reason"]
    assert_textbook(tracemill.arrays("cpa"), traces, fields["plaintext"], "ptkey_hw")

    for polarity, sign in (("positive", 1), ("negative", -1)):
        settings = f"model = ptkey_hw\npolarity = {polarity}"
        result = attack(tracemill, sign * traces, fields, settings)
        assert result["results"]["cpa"]["key"] == KEY
        assert min(sign * r for r in column(result, "r")) > 0.9
        assert np.all(sign * tracemill.arrays("cpa")["best_r"][range(16), range(0, 64, 4)] > 0.9)


def test_a_negative_scale_turns_r_and_the_extremes_round(tracemill):
    traces, fields = leaky_set()
    with h5py.File(tracemill.folder / "t.h5", "w") as file:
        file["traces"], file["plaintext"] = codes(traces), fields["plaintext"]
        file["traces"].attrs.update(scale=-0.25, offset=3.0)
    result = tracemill.run_job(
        "[input]\npath = t.h5\n[stats]\n[cpa]\n[cpa.down]\npolarity = negative"
    )
    values = codes(traces) * -0.25 + 3
    assert_textbook(tracemill.arrays("cpa"), values, fields["plaintext"])
    assert result["results"]["cpa.down"]["key"] == KEY
    for name in ("mean", "std", "min", "max"):
        np.testing.assert_allclose(tracemill.arrays("stats")[name], getattr(values, name)(axis=0))


@pytest.mark.parametrize("convert", [codes, np.float32])
def test_a_constant_column_cannot_win(tracemill, convert):
    traces, fields = leaky_set()
    traces[:, 1], traces[:, 2] = 0, 600.1
    result = attack(tracemill, convert(traces), fields)
    assert result["results"]["cpa"]["key"] == KEY
    arrays = tracemill.arrays("cpa")
    assert all(np.isfinite(values).all() for values in arrays.values())
    assert not np.isin(arrays["peak_sample"], (1, 2)).any()
    assert not arrays["best_r"][:, 1:3].any()
    assert not tracemill.arrays("stats")["std"][1:3].any()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("texts", "same in every trace"),
        ("traces", "no finite sample"),
        ("count", "same in every trace"),
    ],
)
def test_data_that_cannot_decide_gives_no_key_and_no_rank_of_0(tracemill, fault, reason):
    traces, fields = leaky_set(count=1 if fault == "count" else 50)
    if fault == "texts":
        fields["plaintext"][:] = 7
    if fault == "traces":
        traces[:] = 0
    result = attack(tracemill, traces, fields, input_settings=f"key = {'00' * 16}")
    cpa = result["results"]["cpa"]
    assert (cpa["round_key"], cpa["key"], cpa["verified"]) == (None, None, None)
    assert reason in cpa["reason"]
    assert column(result, "guess") == column(result, "r") == [None] * 16
    assert column(result, "known_rank") == [255] * 16
    assert np.all(tracemill.arrays("cpa")["peak_sample"] == -1)


def test_two_traces_fit_most_guesses_alike(tracemill):
    result = attack(tracemill, *leaky_set(count=2), "enumerate = 1000")
    assert result["results"]["cpa"]["key"] is None
    assert max(len(tied) for tied in column(result, "tied")) > 100


def test_bytes_and_windows_count_from_the_stored_trace(tracemill):
    traces, fields = leaky_set(samples=320)
    settings = "bytes = 2,5,9\nsamples = :150\nsamples.9 = 181:"
    result = attack(tracemill, traces, fields, settings, input_settings="samples = 30:300")
    arrays = tracemill.arrays("cpa")
    assert column(result, "byte") == arrays["byte"].tolist() == [2, 5, 9]
    assert column(result, "sample")[:2] == [40, 100]
    assert arrays["sample"].tolist() == list(range(30, 300))
    assert result["results"]["cpa"]["key"] is None
    for row, (byte, begin, end) in enumerate([(2, 30, 150), (5, 30, 150), (9, 181, 300)]):
        r = pearson(traces[:, begin:end], fields["plaintext"][:, byte])
        assert np.array_equal(arrays["peak_sample"][row], np.abs(r).argmax(axis=1) + begin)
        curve = np.zeros(320)
        curve[begin:end] = r[np.abs(r).max(axis=1).argmax()]
        np.testing.assert_allclose(arrays["best_r"][row], curve[30:300], rtol=0, atol=1e-9)


def test_a_dominant_text_is_pointed_out_and_where_removes_it(tracemill):
    job = capture_job(traces=600, texts="tvla") + "[cpa]\n[cpa.random]\nwhere = group == 1\n"
    result = tracemill.run_job(job)
    (warning,) = result["warnings"]
    assert warning.startswith("cpa: one plaintext dominates") and "where" in warning
    assert 200 < result["results"]["cpa.random"]["traces_used"] < 400


def test_two_keys_are_pointed_out_and_not_ranked(tracemill):
    traces, fields = leaky_set()
    fields["key"] = np.tile(KEY_BYTES, (300, 1))
    fields["key"][290:, 15] ^= 1
    result = attack(tracemill, traces, fields)
    assert "different keys (traces 0 and 290 differ)" in result["warnings"][0]
    assert column(result, "known_rank") == [None] * 16
    assert attack(tracemill, traces, fields, input_settings="traces = :290")["warnings"] == []


def test_blank_ciphertexts_disprove_nothing(tracemill):
    traces, fields = leaky_set()
    fields["ciphertext"][:3] = 0
    assert attack(tracemill, traces, fields)["results"]["cpa"]["verified"] is True
    fields["ciphertext"][:] = 0
    result = attack(tracemill, traces, fields)
    assert result["results"]["cpa"]["verified"] is None
    assert "are all zero" in result["warnings"][0]


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ("[cpa]\nmodel = lastround_hw", ["job.ini:4", "no ciphertext", "input.ciphertext"]),
        ("[cpa]\nbytes = 7:9", ["job.ini:4", "8 bytes wide", "byte 8"]),
        ("[cpa]\nbytes = 3\nsamples.3 = 60:71", ["job.ini:6", "70"]),
        ("samples = 10:20\n[cpa]\nbytes = 0\nsamples = 5:15", ["job.ini:7", "10"]),
        (f"key = {KEY * 2}\n[cpa]\nbytes = 0", ["job.ini:4", "32 bytes"]),
        ("[cpa]\nbytes = 0\nwhere = group == 1", ["job.ini:6", "group"]),
    ],
)
def test_settings_that_do_not_fit_the_input_are_refused_before_any_work(tracemill, settings, parts):
    traces, fields = leaky_set(count=20)
    job = save_set(tracemill, traces, {"plaintext": fields["plaintext"][:, :8]}) + settings
    message = tracemill.refused(job)
    assert all(part in message for part in parts), message
    assert not (tracemill.folder / "results").exists()
