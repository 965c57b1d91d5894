from pathlib import Path


def seeds():
    for path in sorted((Path(__file__).parents[3] / "configs").glob("*.ini")):
        yield path.read_bytes()
    job = """
        [job]
        memory = 1.5G
        threads = auto
        [input]
        path = "a.npy, b.h5:x, c*.trs" ; three parts
        traces = 1e3:
        field.mask = aux/masks
        where = group == 1
        [cpa.last]
        bytes = 0:4,8
        samples.2 = 10:0x20
        """
    yield job.encode()
    yield job.replace("\n", "\r\n").encode("utf-16")
