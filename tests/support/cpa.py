"""Textbook CPA in float64, and small leaking trace sets to try the program on."""

import numpy as np
from support.aes import INVERSE_SBOX, KEY_BYTES, SBOX, WEIGHT, encrypt

MODELS = {
    "sbox_hw": WEIGHT[SBOX],
    "sbox_lsb": SBOX & 1,
    "sbox_msb": SBOX >> 7,
    "ptkey_hw": WEIGHT,
    "invsbox_hw": WEIGHT[INVERSE_SBOX],
    "lastround_hw": WEIGHT[INVERSE_SBOX],
}
GUESSES = np.arange(256, dtype=np.uint8)
LAST_ROUND = ("invsbox_hw", "lastround_hw")


def standardise(columns):
    """Columns of mean 0 and length 1; all zeros where one is constant."""
    centred = columns.astype(np.float64)
    centred -= centred[0].copy()
    centred -= centred.mean(axis=0)
    length = np.linalg.norm(centred, axis=0)
    return centred / np.where(length > 0, length, 1)


def pearson(traces, text_bytes, model="sbox_hw", guesses=range(256)):
    """Guesses x samples."""
    predictions = MODELS[model][text_bytes[:, None] ^ np.array(guesses, np.uint8)]
    return standardise(predictions).T @ standardise(traces)


def leaky_set(count=300, samples=70, model="sbox_hw", key=KEY_BYTES, noise=0.5, seed=1):
    """Float traces in which byte b leaks at sample b * (samples // 16), with their fields."""
    random = np.random.default_rng(seed)
    plaintext = random.integers(0, 256, (count, 16), np.uint8)
    ciphertext, last_key = encrypt(plaintext, key)
    attacked = ciphertext ^ last_key if model in LAST_ROUND else plaintext ^ key
    traces = random.normal(0, noise, (count, samples))
    traces[:, np.arange(16) * (samples // 16)] += MODELS[model][attacked]
    return traces, {"plaintext": plaintext, "ciphertext": ciphertext}


def spread_over(traces, dtype):
    """Stretched to both ends of an integer type; floats end up within -0.5..0.5."""
    unit = (traces - traces.min()) / np.ptp(traces)
    if np.dtype(dtype).kind == "f":
        return (unit - 0.5).astype(dtype)
    limits = np.iinfo(dtype)
    return np.round(limits.min + unit * (float(limits.max) - limits.min)).astype(dtype)


def save_set(tracemill, traces, fields):
    """Writes .npy files, and returns the [input] section for them."""
    for name, values in {"traces": traces, **fields}.items():
        np.save(tracemill.folder / f"{name}.npy", values)
    return "[input]\npath = traces.npy\n" + "".join(f"{name} = {name}.npy\n" for name in fields)


def attack(tracemill, traces, fields, settings="", *arguments, input_settings="", status=0):
    """The whole result of a job with [stats] and [cpa]."""
    job = f"{save_set(tracemill, traces, fields)}{input_settings}\n[stats]\n[cpa]\n{settings}\n"
    return tracemill.run_job(job, *arguments, status=status)


def column(result, name):
    return [byte[name] for byte in result["results"]["cpa"]["bytes"]]


def assert_textbook(arrays, traces, texts, model="sbox_hw", tolerance=1e-9):
    """Checks all of cpa.npz. `traces` has every stored sample of the traces that were used."""
    assert_predictions(arrays, traces, lambda b: MODELS[model][texts[:, [b]] ^ GUESSES], tolerance)


def assert_predictions(arrays, traces, predict, tolerance=1e-9):
    """The same, where predict(byte) gives traces x guesses."""
    samples = arrays["sample"]
    columns = standardise(traces[:, samples])
    for row, byte in enumerate(arrays["byte"]):
        r = standardise(predict(byte)).T @ columns
        peaks = np.abs(r).max(axis=1)
        at_peak = r[np.arange(len(r)), np.searchsorted(samples, arrays["peak_sample"][row])]
        np.testing.assert_allclose(arrays["peak_r"][row], at_peak, rtol=0, atol=tolerance)
        np.testing.assert_allclose(np.abs(at_peak), peaks, rtol=0, atol=tolerance)
        best = np.flatnonzero(peaks > peaks.max() - 1e-10)[0]
        np.testing.assert_allclose(arrays["best_r"][row], r[best], rtol=0, atol=tolerance)
        others = np.abs(np.delete(r, best, axis=0)).max(axis=0)
        np.testing.assert_allclose(arrays["other_r"][row], others, rtol=0, atol=tolerance)


def assert_statistics(arrays, traces):
    values = traces[:, arrays["sample"]].astype(np.float64)
    deviations = values - values[0]
    np.testing.assert_array_equal(arrays["min"], values.min(axis=0))
    np.testing.assert_array_equal(arrays["max"], values.max(axis=0))
    np.testing.assert_allclose(arrays["std"], deviations.std(axis=0), rtol=1e-9)
    mean = values[0] + deviations.mean(axis=0)
    np.testing.assert_allclose(arrays["mean"], mean, rtol=1e-14, atol=1e-10 * arrays["std"].max())


def cpu_backends(tracemill):
    usable = [entry["name"] for entry in tracemill.json("devices")["backends"] if entry["usable"]]
    return [name for name in ("scalar", "avx2", "avx512") if name in usable]
