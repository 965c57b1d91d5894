def seeds():
    for source in (b"0:4]", b"4:] as float32", b":2] as >i2"):
        yield bytes([1, 6, 3, 2, 8]) + source.ljust(32, b"\0") + bytes(range(100))
