"""Sets to convert, and what NumPy, h5py and the csv module make of the results."""

import csv

import h5py
import numpy as np

STUDIO_NAMES = {"plaintext": "textins", "ciphertext": "textouts", "key": "keys"}


def adc_floats(rows, samples, dtype="float32", seed=1):
    """Ten bits as ChipWhisperer gives them."""
    codes = np.random.default_rng(seed).normal(512, 60, (rows, samples)).round().clip(0, 1023)
    return (codes / 1024 - 0.5).astype(dtype)


def some_fields(rows, seed=2):
    random = np.random.default_rng(seed)
    fields = {name: random.integers(0, 256, (rows, 16), "uint8") for name in STUDIO_NAMES}
    return {
        **fields,
        "group": random.integers(0, 2, rows, "uint8"),
        "masks": random.integers(-9999, 9999, (rows, 3), "int16"),
    }


def write_source(path, traces, fields=None, **dataset_options):
    with h5py.File(path, "w") as file:
        file.create_dataset("traces", data=traces, **dataset_options)
        for name, values in (fields or {}).items():
            file[f"metadata/{name}"] = values


def assert_same_bits(found, wanted):
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    assert found.tobytes() == wanted.tobytes()


def read_store(path):
    """The values as docs/store.md tells how to get them, and the fields."""
    with h5py.File(path, "r") as file:
        dataset = file["traces"]
        values = dataset[:]
        if "float_bits" in dataset.attrs:
            values = values * dataset.attrs["scale"] + dataset.attrs["offset"]
            values = values.astype(f"float{dataset.attrs['float_bits']}")
        if "negative_zeros" in file["tracemill"]:
            marks = np.unpackbits(file["tracemill/negative_zeros"], 1, values.shape[1], "little")
            values[marks == 1] = -0.0
        return values, {name: field[:] for name, field in file["metadata"].items()}


def from_studio(arrays):
    fields = {name: arrays.pop(theirs) for name, theirs in STUDIO_NAMES.items()}
    waves = arrays.pop("waves")
    arrays.pop("meta", None)
    return waves, {**{name: field for name, field in fields.items() if field.size}, **arrays}


def read_npz(path):
    with np.load(path) as file:
        return from_studio(dict(file))


def read_npy_set(path):
    files = path.parent.glob(f"{path.stem}_*.npy")
    return from_studio({file.stem[len(path.stem) + 1 :]: np.load(file) for file in files})


def read_csv(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def read_back(path):
    return {".h5": read_store, ".npz": read_npz, ".npy": read_npy_set}[path.suffix](path)
