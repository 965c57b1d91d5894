"""The peers' side of peers.py: FUNCTION STORE REPORT_EVERY.

It loads the store, warms up, and prints the peer's name. Then, for each line on stdin, it runs the
function and prints the seconds and the answer.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import h5py
import numpy as np
import scalib.attacks
import scalib.metrics
import scared
from numpy.typing import NDArray

Array = NDArray[Any]
SBOX_WEIGHTS = np.array([int(value).bit_count() for value in scared.aes.SBOX], float)
PARTITIONED = scared.CPAPartitionedAttack
ENCRYPT = scared.aes.selection_functions.encrypt


@dataclass(frozen=True)
class Data:
    traces: Array
    fields: dict[str, Array]
    every: int

    def first(self, count: int) -> "Data":
        fields = {name: values[:count] for name, values in self.fields.items()}
        return Data(self.traces[:count], fields, count)


# Each prepares what is not timed. What it returns does the work, and gives a way to the answer.
Work = Callable[[], Callable[[], Array]]


def best_guesses(correlations: Array) -> Array:
    return np.array([np.nanmax(np.abs(byte), axis=1).argmax() for byte in correlations])


def scalib_cpa(data: Data) -> Work:
    """Only fit and correlation are timed, not the search for the peaks that tracemill includes."""
    texts = data.fields["plaintext"].astype(np.uint16)
    models = np.tile(SBOX_WEIGHTS[None, :, None], (16, 1, data.traces.shape[1]))

    def work() -> Callable[[], Array]:
        cpa = scalib.attacks.Cpa(256, scalib.attacks.Cpa.Xor)
        for first in range(0, len(texts), data.every):
            cpa.fit_u(data.traces[first : first + data.every], texts[first : first + data.every])
            correlations = cpa.get_correlation(models)
        return lambda: best_guesses(correlations)

    return work


def scalib_snr(data: Data) -> Work:
    texts = data.fields["plaintext"].astype(np.uint16)

    def work() -> Callable[[], Array]:
        snr = scalib.metrics.SNR(256)
        snr.fit_u(data.traces, texts)
        curves = snr.get_snr()
        return lambda: curves.argmax(axis=1)

    return work


def scalib_t_test(data: Data, order: int) -> Work:
    groups = data.fields["group"].ravel().astype(np.uint16)

    def work() -> Callable[[], Array]:
        test = scalib.metrics.Ttest(d=order)
        test.fit_u(data.traces, groups)
        t = test.get_ttest()
        return lambda: np.abs(t[0]).argmax()

    return work


def scared_attack(data: Data, make: type, function: object, *steps: object) -> Work:
    traces = scared.traces.read_ths_from_ram(data.traces, **data.fields)

    def work() -> Callable[[], Array]:
        attack = make(
            selection_function=function, model=scared.HammingWeight(), discriminant=scared.maxabs
        )
        attack.run(scared.Container(traces, preprocesses=list(steps)))
        return lambda: attack.scores.argmax(axis=0)

    return work


def scared_second_order(data: Data, make: type) -> Work:
    product = scared.preprocesses.high_order.CenteredProduct(mean=data.traces.mean(axis=0))
    return scared_attack(data, make, ENCRYPT.FirstSubBytes(words=[2]), product)


def numpy_cpa(data: Data) -> Work:
    """One float32 matrix product for each batch, over all 16 x 256 guesses."""
    table = SBOX_WEIGHTS[np.arange(256)[:, None] ^ np.arange(256)].astype(np.float32) - 4

    def work() -> Callable[[], Array]:
        mean = data.traces.mean(axis=0).astype(np.float32)
        products = np.zeros((16 * 256, len(mean)))
        spreads = [np.zeros(16 * 256), np.zeros(len(mean))]
        for first in range(0, len(data.traces), 5000):
            texts = data.fields["plaintext"][first : first + 5000]
            factors = table[texts].reshape(len(texts), -1), data.traces[first : first + 5000] - mean
            products += factors[0].T @ factors[1]
            for spread, factor in zip(spreads, factors, strict=True):
                spread += np.einsum("ij,ij->j", factor, factor)
        correlations = products / np.sqrt(np.outer(*spreads))
        return lambda: best_guesses(correlations.reshape(16, 256, -1))

    return work


FUNCTIONS: dict[str, Callable[[Data], Work]] = {
    "scalib_cpa": scalib_cpa,
    "scalib_snr": scalib_snr,
    "scalib_first_order": lambda data: scalib_t_test(data, 1),
    "scalib_third_order": lambda data: scalib_t_test(data, 3),
    "scared_cpa": lambda data: scared_attack(data, scared.CPAAttack, ENCRYPT.FirstSubBytes()),
    "scared_lastround": lambda data: scared_attack(
        data, scared.CPAAttack, ENCRYPT.DeltaRLastRounds()
    ),
    "scared_partitioned": lambda data: scared_attack(data, PARTITIONED, ENCRYPT.FirstSubBytes()),
    "scared_pairs": lambda data: scared_second_order(data, scared.CPAAttack),
    "scared_partitioned_pairs": lambda data: scared_second_order(data, PARTITIONED),
    "numpy_cpa": numpy_cpa,
}


def main() -> None:
    name, path, every = sys.argv[1:]
    with h5py.File(path) as store:
        fields = {field: values[:] for field, values in store["metadata"].items()}
        data = Data(store["traces"][:], fields, int(every) or len(store["traces"]))
    FUNCTIONS[name](data.first(300))()
    work = FUNCTIONS[name](data)
    package = name.partition("_")[0]
    print(package, version(package) + ", partitioned" * ("partitioned" in name), flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        answer = work()
        print(json.dumps([time.perf_counter() - start, answer().tolist()]), flush=True)
        del answer


if __name__ == "__main__":
    main()
