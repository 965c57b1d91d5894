"""Archives and ChipWhisperer projects, as dictionaries from a file's name to its bytes."""

import io
import json
import zipfile
from unittest import mock

import numpy as np


def npy_bytes(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def zip_bytes(files, method=zipfile.ZIP_DEFLATED, zip64=False):
    """With `zip64`, as if every size and offset were too large for 32 bits."""
    content = io.BytesIO()
    with (
        mock.patch("zipfile.ZIP64_LIMIT", 1 if zip64 else zipfile.ZIP64_LIMIT),
        zipfile.ZipFile(content, "w", method) as archive,
    ):
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def cwp_files(segments):
    """Each segment is a dictionary of arrays; its traces get a surplus row, as ChipWhisperer's."""
    files, lines = {}, []
    for index, arrays in enumerate(segments):
        rows, samples = arrays["traces"].shape
        padded = arrays | {"traces": np.pad(arrays["traces"], ((0, 1), (0, 0)))}
        for name, values in padded.items():
            files[f"p_data/traces/s_{index}{name}.npy"] = npy_bytes(values)
        files[f"p_data/traces/config_s_{index}.cfg"] = (
            f'[Trace Config]\r\nnotes = "a = b; c"\r\nformat = native\r\nnumTraces = {rows}\r\n'
            f"numPoints = {samples}\r\nprefix = s_{index}\r\n"
        ).encode()
        lines += [
            f"tracefile{index} = p_data\\traces\\config_s_{index}.cfg",
            f"enabled{index} = True",
        ]
    lines = ["[Trace Management]", *sorted(lines), "[ChipWhisperer]", "[[General Settings]]", ""]
    return files | {"p.cwp": "\n".join(lines).encode()}


def zarr_files(arrays, chunk_rows=10, chunk_columns=None, separator="/"):
    """With twice the rows that are in use, and no file for a chunk of zeros, as ChipWhisperer's."""
    count = len(arrays["traces"])
    attributes = {"len": count} | {name: {"exists": True} for name in arrays}
    root = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    files = {"zarr.json": json.dumps(root).encode()}
    for name, values in arrays.items():
        width = chunk_columns or values.shape[1]
        codec = {"name": "bytes"}
        if values.itemsize > 1:
            codec["configuration"] = {"endian": "big" if values.dtype.str[0] == ">" else "little"}
        description = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [2 * count, values.shape[1]],
            "data_type": values.dtype.name,
            "chunk_grid": {
                "name": "regular",
                "configuration": {"chunk_shape": [chunk_rows, width]},
            },
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": separator}},
            "fill_value": 0,
            "codecs": [codec],
        }
        files[f"{name}/zarr.json"] = json.dumps(description).encode()
        padded = np.pad(values, ((0, chunk_rows), (0, width)))
        for i, row in enumerate(range(0, count, chunk_rows)):
            for j, column in enumerate(range(0, values.shape[1], width)):
                chunk = padded[row : row + chunk_rows, column : column + width]
                if chunk.any():
                    files[separator.join([f"{name}/c", str(i), str(j)])] = chunk.tobytes()
    return files
