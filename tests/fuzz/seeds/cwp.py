import numpy as np
from support.projects import npy_bytes


def seeds():
    listing = "tracefile{0} = d\\s.cfg\nenabled{0} = True\n"
    project = "[Trace Management]\n" + listing.format(0) + listing.format(1) + "[[General]]\na = 1"
    segment = '[Trace Config]\nformat = native\nnumTraces = 2\nnumPoints = 4\nprefix = ""\n'
    arrays = [npy_bytes(np.ones((3, 4))), npy_bytes(np.ones((2, 16), "u1"))]
    yield b"<next>".join([project.encode(), segment.encode(), *arrays])
