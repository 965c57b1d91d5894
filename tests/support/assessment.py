"""Textbook t-tests and signal-to-noise ratios, in two passes and extended precision."""

import numpy as np


def welch(a, b, order=1):
    def estimate(group):
        values = group.astype(np.longdouble)
        centred = values - values.mean(axis=0)
        if order == 1:
            return values.mean(axis=0), centred.var(axis=0, ddof=1) / len(values)
        terms = centred**2 if order == 2 else (centred / centred.std(axis=0)) ** 3
        return terms.mean(axis=0), terms.var(axis=0) / len(values)

    origin = a[0].astype(np.longdouble)
    (mean_a, error_a), (mean_b, error_b) = estimate(a - origin), estimate(b - origin)
    return ((mean_a - mean_b) / np.sqrt(error_a + error_b)).astype(np.float64)


def assert_t(arrays, traces, group, tolerance=1e-8):
    """Checks the three arrays of t. `traces` has every stored sample of the traces used."""
    a, b = (traces[group == label][:, arrays["sample"]] for label in (0, 1))
    parts = {
        "t": slice(None),
        "t_first_half": slice(0, None, 2),
        "t_second_half": slice(1, None, 2),
    }
    for name, part in parts.items():
        known = [welch(a[part], b[part], order) for order in arrays["order"]]
        np.testing.assert_allclose(arrays[name], known, rtol=tolerance, atol=tolerance)


def two_groups(count=2000, samples=70, seed=1):
    """Sample 10 differs between the groups in its mean, 20 in its variance and 30 in its skew."""
    random = np.random.default_rng(seed)
    group = random.integers(0, 2, count).astype(np.uint8)
    traces = random.normal(0, 1, (count, samples))
    traces[:, 10] += group
    traces[:, 20] *= 1 + group
    traces[:, 30] = (random.beta(1, 4, count) - 0.2) * (6.0 - 12.0 * group)
    return traces, group


def assert_snr(arrays, traces, classes):
    """`classes` is traces x bytes."""
    values = traces[:, arrays["sample"]].astype(np.longdouble)
    values -= values[0].copy()
    for row, byte in enumerate(arrays["byte"]):
        signal = np.empty_like(values)
        for label in np.unique(classes[:, byte]):
            members = classes[:, byte] == label
            signal[members] = values[members].mean(axis=0)
        known = {"snr": (values - signal).var(axis=0), "nicv": values.var(axis=0)}
        for name, divisor in known.items():
            ratio = (signal.var(axis=0) / divisor).astype(np.float64)
            np.testing.assert_allclose(arrays[name][row], ratio, rtol=1e-8, atol=1e-12)
