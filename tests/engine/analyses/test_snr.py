"""SNR and NICV against their definitions and SCALib."""

import numpy as np
import pytest
from support.aes import INVERSE_SBOX, KEY_BYTES, SBOX, WEIGHT, encrypt
from support.assessment import assert_snr
from support.capture import capture_job
from support.cpa import leaky_set, save_set, spread_over
from support.opencl import needs_pocl, pocl


def measure(tracemill, traces, fields, settings="", *arguments, **options):
    job = f"{save_set(tracemill, traces, fields)}[snr]\n{settings}\n"
    return tracemill.run_job(job, *arguments, **options)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "f4", "f8"])
def test_by_text_byte(tracemill, dtype):
    traces, fields = leaky_set(count=3000)
    traces = spread_over(traces + (1e4 if dtype == "f8" else 0), dtype)
    result = measure(tracemill, traces, fields, "points = 3")["results"]["snr"]
    arrays = tracemill.arrays("snr")
    assert_snr(arrays, traces, fields["plaintext"])
    assert [byte["sample"] for byte in result["bytes"]] == list(range(0, 64, 4))
    for byte, snr in zip(result["bytes"], arrays["snr"], strict=True):
        edged = np.pad(snr, 1)
        tops = np.flatnonzero((snr > edged[:-2]) & (snr >= edged[2:]))
        assert [point["sample"] for point in byte["points"]] == sorted(tops, key=lambda s: -snr[s])[
            :3
        ]
        assert byte["noise_snr"] == pytest.approx(np.median(snr), rel=0.1)


@needs_pocl
def test_opencl_agrees(tracemill):
    traces, fields = leaky_set(count=5000, samples=150)
    traces = spread_over(traces, "i2")
    result = measure(tracemill, traces, fields, "", "--backend", "opencl", env=pocl())
    assert result["backend"] == "opencl"
    assert_snr(tracemill.arrays("snr"), traces, fields["plaintext"])


@pytest.mark.parametrize("keys", ["one", "many"])
@pytest.mark.parametrize("target", ["sbox_value", "sbox_hw", "sbox_bit", "lastround_hd"])
def test_by_an_intermediate_value(tracemill, target, keys):
    traces, fields = leaky_set(count=1500, samples=32)
    choices = np.array([KEY_BYTES, KEY_BYTES[::-1] if keys == "many" else KEY_BYTES])
    which = np.random.default_rng(2).integers(0, 2, 1500)
    fields["key"] = choices[which]
    last_keys = np.array([encrypt(fields["plaintext"], key)[1] for key in choices])[which]
    output, ciphertext = SBOX[fields["plaintext"] ^ fields["key"]], fields["ciphertext"]
    partners = ciphertext[:, np.arange(16) * 5 % 16]
    classes = {
        "sbox_value": output,
        "sbox_hw": WEIGHT[output],
        "sbox_bit": output >> 6 & 1,
        "lastround_hd": WEIGHT[INVERSE_SBOX[ciphertext ^ last_keys] ^ partners],
    }
    bit = "bit = 6" if target == "sbox_bit" else ""
    measure(tracemill, traces, fields, f"target = {target}\nbytes = 1,14\n{bit}")
    assert tracemill.arrays("snr")["byte"].tolist() == [1, 14]
    assert_snr(tracemill.arrays("snr"), traces, classes[target])


def test_by_a_stored_mask(tracemill):
    traces, _ = leaky_set(count=2000, samples=40)
    masks = np.random.default_rng(2).integers(0, 256, (2000, 3), np.uint8)
    traces[:, 33] += WEIGHT[masks[:, 2]]
    result = measure(tracemill, traces, {"field.mask": masks}, "target = mask\nsamples = 7:")
    assert_snr(tracemill.arrays("snr"), traces, masks)
    assert result["results"]["snr"]["bytes"][2]["sample"] == 33


def test_scalib_agrees(tracemill, peers):
    traces, fields = leaky_set(count=6000)
    measure(tracemill, (traces * 100).astype("i2"), fields)
    peers("""
        import numpy as np
        from scalib.metrics import SNR
        snr = SNR(256)
        snr.fit_u(np.load("traces.npy"), np.load("plaintext.npy").astype(np.uint16))
        np.save("theirs.npy", snr.get_snr())
    """)
    theirs = np.load(tracemill.folder / "theirs.npy")
    np.testing.assert_allclose(tracemill.arrays("snr")["snr"], theirs, rtol=1e-6)


def test_it_costs_no_memory_beside_cpa_and_all_share_one_read(tracemill):
    capture = capture_job(traces=3000, samples=4000, texts="tvla")
    alone = tracemill.run_job(capture + "[cpa]\nenumerate = 0\n")["plan"]
    both = tracemill.run_job(capture + "[cpa]\nenumerate = 0\n[snr]\ntarget = sbox_hw\n")["plan"]
    assert both["memory_bytes"] < 1.1 * alone["memory_bytes"]
    plan = tracemill.run_job(capture + "[stats]\n[cpa]\nenumerate = 0\n[snr]\n[tvla]\n")["plan"]
    assert (plan["passes"], plan["values_read"]) == (1, 3000 * 4000)


def test_doubtful_classes_are_warned_of(tracemill):
    traces, fields = leaky_set(count=100)
    fields["plaintext"][:, 2] = 9
    result = measure(tracemill, traces, fields)
    assert "under two traces to a class" in result["warnings"][0]
    assert "same in every trace" in result["warnings"][1]
    assert result["results"]["snr"]["bytes"][2]["snr"] is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("target = mask", 'no field "mask"'),
        ("target = sbox_hw", "has no key"),
        ("bytes = 16", "no byte 16"),
        ("bit = 1", "no effect"),
        ("samples = 0:71", "snr.samples"),
    ],
)
def test_refusals(tracemill, settings, words):
    assert words in tracemill.refused(save_set(tracemill, *leaky_set()) + f"[snr]\n{settings}\n")
