"""Simulated captures, read back through h5py."""

import h5py

KEY = "2b7e151628aed2a6abf7158809cf4f3c"


def capture_job(**settings):
    settings = {"driver": "sim", "path": "c.h5", "key": KEY, "samples": 48, **settings}
    return "[capture]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items())


def read_capture(path):
    """The fields by name, the stored codes as `traces`, and their `scale` and `offset`."""
    with h5py.File(path, "r") as file:
        traces = file["traces"]
        fields = {name: dataset[:] for name, dataset in file["metadata"].items()}
        return {**fields, "traces": traces[:], **{k: traces.attrs[k] for k in ("scale", "offset")}}


def capture(tracemill, *arguments, path="c.h5", **settings):
    tracemill.run_job(capture_job(path=path, **settings), *arguments)
    return read_capture(tracemill.folder / path)
