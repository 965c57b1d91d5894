""".trs and MAT files, put together from their published layouts."""

import struct
import zlib

import numpy as np


def trs_item(tag, value):
    if isinstance(value, float):
        value = struct.pack("<f", value)
    elif isinstance(value, int):
        value = value.to_bytes({0x43: 1, 0x44: 2, 0x45: 1}.get(tag, 4), "little")
    length = bytes([len(value)]) if len(value) < 0x80 else struct.pack("<BH", 0x82, len(value))
    return bytes([tag]) + length + value


def trs_code(values):
    return values.itemsize | (0x10 if values.dtype.kind == "f" else 0)


def trs_entry(name, values):
    heading = struct.pack("<H", len(name)) + name.encode()
    return heading + struct.pack("<BH", trs_code(values), values.shape[-1])


def trs_bytes(traces, data=None, title=0, parameters=None, settings=None, tags=None):
    pieces = [np.zeros((len(traces), 0), "u1") if data is None else data]
    items = {0x41: len(traces), 0x42: traces.shape[1], 0x43: trs_code(traces), 0x45: title}
    if parameters:
        items[0x77] = struct.pack("<H", len(parameters))
        for name, values in parameters.items():
            offset = sum(piece.shape[1] for piece in pieces)
            items[0x77] += trs_entry(name, values) + struct.pack("<H", offset)
            pieces.append(values.view("u1"))
    if settings:
        entries = [trs_entry(name, values) + values.tobytes() for name, values in settings.items()]
        items[0x76] = struct.pack("<H", len(entries)) + b"".join(entries)
    items[0x44] = sum(piece.shape[1] for piece in pieces)
    items.update(tags or {})
    header = b"".join(trs_item(tag, value) for tag, value in items.items()) + b"\x5f\0"
    titles = np.full((len(traces), title), ord("t"), "u1")
    return header + np.hstack([titles, *pieces, traces.view("u1")]).tobytes()


def type_of(values):
    return values.dtype.str[1:]


def mat4_bytes(variables, order="<"):
    content = b""
    for name, values in variables.items():
        element = ["f8", "f4", "i4", "i2", "u2", "u1"].index(type_of(values))
        kind = 1000 * (order == ">") + 10 * element
        content += struct.pack(order + "5i", kind, *values.shape, 0, len(name) + 1)
        content += name.encode() + b"\0" + values.astype(order + type_of(values)).tobytes("F")
    return content


MAT5_CLASSES = ["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4"]
MAT5_TYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 9}


def mat5_bytes(variables, order="<", compress=False, stored=None):
    """A dict becomes a struct. `stored` is the type that all values are narrowed to."""

    def element(kind, content):
        if 0 < len(content) <= 4:
            return struct.pack(order + "I", len(content) << 16 | kind) + content.ljust(4, b"\0")
        return struct.pack(order + "2I", kind, len(content)) + content + bytes(-len(content) % 8)

    def matrix(name, values):
        if isinstance(values, dict):
            kind, shape = 2, (1, 1)
            body = element(5, struct.pack(order + "i", 32))
            body += element(1, b"".join(key.encode().ljust(32, b"\0") for key in values))
            body += b"".join(matrix("", member) for member in values.values())
        else:
            kind, shape = 6 + MAT5_CLASSES.index(type_of(values)), values.shape
            code = stored or type_of(values)
            body = element(MAT5_TYPES[code], values.astype(order + code).tobytes("F"))
        flags = element(6, struct.pack(order + "2I", kind, 0))
        dimensions = element(5, struct.pack(f"{order}{len(shape)}i", *shape))
        return element(14, flags + dimensions + element(1, name.encode()) + body)

    content = b"MATLAB 5.0 MAT-file".ljust(124) + struct.pack(order + "2H", 0x100, 0x4D49)
    for name, values in variables.items():
        packed = zlib.compress(matrix(name, values), 1) if compress else None
        content += (
            struct.pack(order + "2I", 15, len(packed)) + packed if packed else matrix(name, values)
        )
    return content
