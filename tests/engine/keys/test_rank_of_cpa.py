"""Rank bounds on the likelihoods of a textbook CPA, for keys too long to count."""

import json
import subprocess

import numpy as np
import pytest
from support.aes import SBOX, WEIGHT
from support.program import BUILD

TRACES = 400


def cpa_likelihoods(parts, noise, truth):
    """The device's key is all zeros."""
    random = np.random.default_rng(parts)
    texts = random.integers(0, 256, (parts, 1, TRACES))
    models = WEIGHT[SBOX[texts ^ np.arange(256)[:, None]]].astype(float)
    leaks = models[:, :1] + noise * random.standard_normal(texts.shape)
    models, leaks = (
        (x - x.mean(axis=2, keepdims=True)) / x.std(axis=2, keepdims=True) for x in (models, leaks)
    )
    r = (models * leaks).mean(axis=2)
    return -TRACES / 2 * np.log1p(-(r**2)), np.resize(np.uint8(truth), parts)


def bounds(likelihoods, truth):
    parts = likelihoods.tobytes() + truth.tobytes()
    return json.loads(subprocess.check_output(BUILD / "tests/rank_driver", input=parts))


CASES = [(16, 8, [0]), (16, 9, [0]), (16, 14, [0]), (8, 14, [0]), (4, 14, [0])]
# Not given to SCALib, whose bounds on some of these are loose or NaN.
MORE_CASES = [(16, 100, [0]), (16, 1, [0, 0, 0, 9]), (32, 12, [0]), (32, 1e-3, [0, 5])]


@pytest.mark.parametrize("case", CASES + MORE_CASES, ids=str)
def test_the_bounds_are_within_a_bit_at_any_scale(case):
    likelihoods, truth = cpa_likelihoods(*case)
    lower, upper = bounds(likelihoods, truth)
    assert 0 < lower <= upper <= lower + 1
    scaled = bounds(likelihoods * 1e5 - 3e7, truth)
    assert max(lower, scaled[0]) <= min(upper, scaled[1]) + 1e-9


def test_the_bounds_overlap_those_of_scalib(tmp_path, peers):
    inputs = [cpa_likelihoods(*case) for case in CASES]
    for number, (likelihoods, truth) in enumerate(inputs):
        np.savez(tmp_path / f"{number}.npz", costs=-likelihoods, key=truth)
    theirs = peers(f"""
        import numpy as np
        from scalib.postprocessing import rank_accuracy
        for number in range({len(CASES)}):
            case = np.load(f"{{number}}.npz")
            ranks = rank_accuracy(case["costs"], case["key"], 0.5, "hist", max_nb_bin=1 << 15)
            print(*np.log2(ranks))
    """)
    for case, line in zip(inputs, theirs.splitlines(), strict=True):
        least, _, most = map(float, line.split())
        lower, upper = bounds(*case)
        assert most - least < 1
        assert max(lower, least) <= min(upper, most) + 1e-9
