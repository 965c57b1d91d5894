import numpy as np
from support.record_files import mat4_bytes, mat5_bytes


def seeds():
    traces = np.arange(12.0).reshape(3, 4)
    for order in "<>":
        yield mat4_bytes({"Tinterval": np.ones((1, 1)), "A": traces.reshape(-1, 1)}, order)
        variables = {"run": {"traces": traces, "key": np.ones((1, 16), "u1")}, "n": np.ones((1, 1))}
        yield mat5_bytes(variables, order, stored="u1")
        yield mat5_bytes(variables, order, compress=True)
