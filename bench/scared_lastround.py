"""Times scared's DeltaRLastRounds attack on a store's first traces: FILE COUNT. Prints JSON.

It runs in the peers' environment, with the traces in RAM and the code already compiled.
"""

import json
import sys
import time

import h5py
import scared


def main() -> None:
    with h5py.File(sys.argv[1]) as store:
        traces = store["traces"][: int(sys.argv[2])]
        ciphertext = store["metadata/ciphertext"][: len(traces)]
    for count in (10, len(traces)):
        attack = scared.CPAAttack(
            selection_function=scared.aes.selection_functions.encrypt.DeltaRLastRounds(),
            model=scared.HammingWeight(),
            discriminant=scared.maxabs,
        )
        headers = scared.traces.read_ths_from_ram(traces[:count], ciphertext=ciphertext[:count])
        start = time.perf_counter()
        for batch in scared.Container(headers).batches():
            attack.process(batch)
        updated = time.perf_counter()
        attack.compute_results()
        finished = time.perf_counter()
    report = {
        "version": scared.__version__,
        "traces": len(traces),
        "update_seconds": round(updated - start, 3),
        "finish_seconds": round(finished - updated, 3),
        "round_key": bytes(attack.scores.argmax(axis=0).tolist()).hex(),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
