"""Every public trace set opens with the right shape, given the keys that a user would need."""

import json

import pytest

TEXTS = {"plaintext", "ciphertext"}
KEYED = TEXTS | {"key"}
RAW = ["header=10", "type=float32", "record_samples=5004", "suffix=16"]

# The path in the set's folder, further keys, and the fields that must be there.
SETS = {
    "course-npy": ("traces.npy", ["plaintext={}/textins.npy"], {"plaintext"}),
    "cw-jitter": ("jittertime.cwp", [], KEYED),
    "cw-tutorial-b5": ("Tutorial_B5.cwp", [], KEYED),
    "dpav2-ets": ("dpa_v2_sub.ets", [], KEYED),
    "elmo-masked-fvr": ("traces.npz:fixed, {}/traces.npz:random", ["group=part"], {"group"}),
    "jlsca-aes128": ("*.trs", [], TEXTS),
    "jlsca-aes256": ("*.trs", [], TEXTS),
    "opentitan-kmac-fvr": ("ci_opentitan_simple_kmac.cwp", [], KEYED),
    "picoscope-mat4": (
        "Traces",
        ["plaintext={}/pText.txt", "traces=0:300"],
        {"plaintext"},
    ),
}
# The shape, or words of the refusal.
SAMPLES = {
    "90x500xfloat.trs": (90, 500),
    "AES_SubBytes_Table.mat": (1, 256),
    "cw2017_textout.npy": "pickle",
    "cw2017_traces.npy": (2, 24000),
    "pyecsca-test.h5": (2, 2),
    "t10s5004fk16.dat": (10, 5004),
    "test.ets": (200, 33),
    "test_str_meta_2.ets": (200, 33),
    "uecc_2.npz": "pickle",
    "v2-example.trs": (1, 528),
    "v73-testfile14.mat": "/data",
}


def info(tracemill, path, settings):
    return tracemill.json("info", path, *(f"--set=input.{setting}" for setting in settings))


def test_no_set_is_forgotten(shared_data):
    assert {path.parent.name for path in shared_data.glob("*/expected.json")} == {
        *SETS,
        "format-samples",
    }
    listed = json.loads((shared_data / "format-samples/expected.json").read_text())["files"]
    assert listed.keys() == SAMPLES.keys()


@pytest.mark.parametrize("name", SETS)
def test_a_set(tracemill, shared_data, name):
    folder = shared_data / name
    path, settings, fields = SETS[name]
    expected = json.loads((folder / "expected.json").read_text())
    found = info(tracemill, folder / path.format(folder), [s.format(folder) for s in settings])
    rows, samples = expected["shape"]
    assert (found["traces"], found["samples"]) == (expected.get("valid_traces", rows), samples)
    assert fields <= {field["name"] for field in found["fields"]}


@pytest.mark.parametrize(("name", "expected"), SAMPLES.items())
def test_a_sample_of_a_format(tracemill, shared_data, name, expected):
    path = shared_data / "format-samples" / name
    if isinstance(expected, str):
        assert expected in tracemill("info", path, status=2).stderr
    else:
        found = info(tracemill, path, RAW if name.endswith(".dat") else [])
        assert (found["traces"], found["samples"]) == expected
