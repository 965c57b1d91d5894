"""What becomes of NaN and infinities under each policy."""

import numpy as np
import pytest
from support.capture import KEY
from support.cpa import assert_statistics, assert_textbook, attack, leaky_set, save_set


@pytest.fixture(params=["f4", "f8"])
def spoilt(request):
    traces, fields = leaky_set(count=5000)
    traces[0, 1], traces[4500, 65], traces[4500, 2], traces[9, 69] = np.inf, -np.inf, np.inf, np.nan
    return traces.astype(request.param), fields


def check(tracemill, policy, spoilt, expected, rows, dropped):
    result = attack(tracemill, *spoilt, "bytes = 0:2", input_settings=f"nonfinite = {policy}")
    kept = sorted(set(range(70)) - dropped)
    for name in ("stats", "cpa"):
        arrays = tracemill.arrays(name)
        assert arrays["sample"].tolist() == kept
        assert all(np.isfinite(values).all() for values in arrays.values())
    assert (result["input"]["traces_used"], result["input"]["samples_used"]) == (
        len(rows),
        len(kept),
    )
    assert_statistics(tracemill.arrays("stats"), expected[rows])
    assert_textbook(tracemill.arrays("cpa"), expected[rows], spoilt[1]["plaintext"][rows])
    return " ".join(result["warnings"])


def test_their_samples_are_left_out_by_default(tracemill, spoilt):
    warnings = check(tracemill, "drop-column", spoilt, spoilt[0], np.arange(5000), {1, 2, 65, 69})
    assert "4 of 70 samples" in warnings


def test_their_traces_can_be_left_out(tracemill, spoilt):
    rows = np.delete(np.arange(5000), [0, 9, 4500])
    assert "values: 3, the first" in check(tracemill, "drop-trace", spoilt, spoilt[0], rows, set())


def test_infinities_can_be_clamped(tracemill, spoilt):
    finite = spoilt[0][np.isfinite(spoilt[0])]
    clamped = spoilt[0].clip(finite.min(), finite.max())
    assert "3 infinite" in check(tracemill, "clamp", spoilt, clamped, np.arange(5000), {69})


def test_they_can_be_refused(tracemill, spoilt):
    job = save_set(tracemill, *spoilt) + "traces = 1:\nnonfinite = error\n[stats]\n"
    assert "trace 9, sample 69" in tracemill.refused(job)


@pytest.mark.parametrize("policy", ["drop-column", "error"])
def test_those_in_traces_that_are_not_used_do_no_harm(tracemill, spoilt, policy):
    traces, fields = spoilt
    fields["group"] = np.isfinite(traces).all(axis=1).astype(np.uint8)
    result = attack(
        tracemill, traces, fields, input_settings=f"where = group == 1\nnonfinite = {policy}"
    )
    assert result["warnings"] == []
    assert result["results"]["cpa"]["key"] == KEY


@pytest.mark.parametrize("policy", ["drop-column", "drop-trace", "clamp"])
def test_nothing_left_is_an_error(tracemill, policy):
    job = save_set(tracemill, np.full((5, 3), np.nan), {}) + f"nonfinite = {policy}\n[stats]\n"
    assert "NaN" in tracemill.refused(job)


def test_values_whose_squares_leave_float64_are_left_out(tracemill):
    traces, fields = leaky_set()
    traces[:, 1] *= 1e200
    traces[:, 2] *= 1e-200
    result = attack(tracemill, traces, fields)
    assert "2 of 70 samples" in result["warnings"][0]
    assert result["results"]["cpa"]["key"] == KEY
