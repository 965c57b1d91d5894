"""Trace files written by NumPy and h5py, and checks of how the program reads them."""

import h5py
import numpy as np

TEXT_NAMES = ("textins", "textouts", "keys")
SAMPLE_TYPES = ["u1", "i1"] + [
    order + kind for kind in ("u2", "i2", "u4", "i4", "f4", "f8") for order in "<>"
]


def random_traces(dtype="<i2", shape=(45, 37), seed=1):
    """Values over the whole range of an integer type, or in -0.5..0.5."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return (random.random(shape) - 0.5).astype(dtype)
    limits = np.iinfo(dtype)
    return random.integers(limits.min, limits.max, shape, endpoint=True).astype(dtype)


def write_hdf5(path, datasets, **options):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **options)


def stats_job(*input_lines):
    return "\n".join(["[input]", *input_lines, "[stats]", ""])


def assert_reads(tracemill, expected, *input_lines):
    """Checks a job's statistics against those of the expected values, and returns its result."""
    result = tracemill.run_job(stats_job(*input_lines))
    arrays = tracemill.arrays("stats")
    values = np.asarray(expected, dtype=np.float64)
    assert result["input"]["traces_used"] == len(values)
    tolerance = 1e-6 * np.abs(values).max()
    for name in ("mean", "std", "min", "max"):
        np.testing.assert_allclose(arrays[name], getattr(values, name)(0), rtol=0, atol=tolerance)
    return result


def assert_refused(tracemill, input_lines, *parts):
    message = tracemill.refused(stats_job(*input_lines))
    for part in parts:
        assert part in message


def field_sources(tracemill, *arguments):
    fields = tracemill.json("info", *arguments)["fields"]
    return {field["name"]: field["source"].split(":")[-1] for field in fields}


def mutants(content, reach, count, seed):
    """Copies of a file with a few of its first `reach` bytes changed."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        mutant = bytearray(content)
        for place in random.integers(0, reach, random.integers(1, 4)):
            mutant[place] = random.integers(0, 256)
        yield bytes(mutant)


def read_back(tracemill, path, *settings):
    """The traces and fields exactly as the program reads them, by the names of an exported .npz."""
    keys = [part for setting in settings for part in ("--set", f"input.{setting}")]
    tracemill("convert", path, "back.npz", "--force", *keys)
    with np.load(tracemill.folder / "back.npz") as arrays:
        return {name: values for name, values in arrays.items() if name != "meta" and values.size}


def assert_holds(tracemill, expected, path, *settings):
    np.testing.assert_equal(read_back(tracemill, path, *settings), expected)


def random_set(rows=45, dtype="<i2", samples=37):
    texts = {name: random_traces("u1", (rows, 16), seed) for seed, name in enumerate(TEXT_NAMES)}
    return {"waves": random_traces(dtype, (rows, samples)), **texts}
