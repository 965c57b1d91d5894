"""Every model and cipher against predictions made in NumPy."""

import json

import numpy as np
import pytest
from support.aes import INVERSE_SBOX, KEY_BYTES, PARTNER, SBOX, WEIGHT, round_keys
from support.capture import KEY
from support.cpa import (
    GUESSES,
    assert_predictions,
    attack,
    column,
    cpu_backends,
    leaky_set,
    save_set,
)
from support.des import SBOXES, run_des
from support.devices import aes_device, des_device


def register_distance(fields):
    text = fields["ciphertext"]
    return lambda b: WEIGHT[INVERSE_SBOX[text[:, [b]] ^ GUESSES] ^ text[:, [PARTNER[b]]]]


@pytest.mark.parametrize(
    ("settings", "field", "table"),
    [
        ("sbox_bit\nbit = 5", "plaintext", SBOX >> 5 & 1),
        ("sbox_value", "plaintext", SBOX),
        ("sbox_hd", "plaintext", WEIGHT[SBOX ^ GUESSES]),
        ("invsbox_bit\nbit = 0", "ciphertext", INVERSE_SBOX & 1),
        ("invsbox_value", "ciphertext", INVERSE_SBOX),
        ("invsbox_hd", "ciphertext", WEIGHT[INVERSE_SBOX ^ GUESSES]),
        ("lastround_bit\nbit = 7", "ciphertext", INVERSE_SBOX >> 7),
        ("lastround_value", "ciphertext", INVERSE_SBOX),
        ("lastround_sbox_hd", "ciphertext", WEIGHT[INVERSE_SBOX ^ GUESSES]),
    ],
)
def test_bits_values_and_sbox_distances(tracemill, settings, field, table):
    traces, fields = leaky_set(samples=16)
    attack(tracemill, traces, fields, f"bytes = 3,14\nmodel = {settings}")
    texts = fields[field]
    assert_predictions(tracemill.arrays("cpa"), traces, lambda b: table[texts[:, [b]] ^ GUESSES])


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4"])
def test_the_register_distance_matches_the_full_product_on_every_back_end(tracemill, dtype):
    traces, fields, _ = aes_device(16, "lastround_hd", count=9000)
    traces = (np.hstack([traces, traces[::-1], traces[:, :9] + 7]) * 1.3).astype(dtype)
    job = "model = lastround_hd\nbytes = 1,8,15\nwhere = plaintext[3] > 20"
    outputs = set()
    for backend in cpu_backends(tracemill):
        attack(tracemill, traces, fields, job, "--backend", backend, "--threads", 5)
        arrays = tracemill.arrays("cpa")
        outputs.add(b"".join(values.tobytes() for values in arrays.values()))
    assert len(outputs) == 1
    used = fields["plaintext"][:, 3] > 20
    assert_predictions(
        arrays, traces[used], register_distance({"ciphertext": fields["ciphertext"][used]})
    )


def test_the_register_distance_holds_over_panels_and_beside_a_model_that_shares_its_sums(tracemill):
    traces, fields, key = aes_device(16, "lastround_hd")
    traces = np.hstack([np.random.default_rng(1).permuted(np.tile(traces, 9), axis=0), traces])
    job = save_set(tracemill, traces, fields)
    job += "[cpa]\nmodel = lastround_hd\n[cpa.hw]\nmodel = lastround_hw\nbytes = 5\n"
    result = tracemill.run_job(job, "--memory", "64M", "--threads", 2)
    assert result["plan"]["panels"] > 1
    assert result["results"]["cpa"]["key"] == key
    assert_predictions(tracemill.arrays("cpa"), traces, register_distance(fields))
    weight = WEIGHT[INVERSE_SBOX[fields["ciphertext"][:, [5]] ^ GUESSES]]
    assert_predictions(tracemill.arrays("cpa.hw"), traces, lambda _: weight)


def test_measured_hardware_aes_gives_its_published_figures(tracemill, shared_data):
    expected = json.loads((shared_data / "dpav2-ets/expected.json").read_text())
    job = f"[input]\npath = {shared_data}/dpav2-ets/dpa_v2_sub.ets\n[cpa]\nmodel = lastround_hd\n"
    cpa = tracemill.run_job(job)["results"]["cpa"]
    assert (cpa["round_key"], cpa["key"]) == (expected["cpa"]["recovered"], expected["key"])
    assert (cpa["verified"], cpa["round"], cpa["rank_bits"]) == (True, 10, [0, 0])
    for ours, theirs in zip(cpa["bytes"], expected["cpa"]["per_byte"], strict=True):
        for name in ("guess", "r", "sample", "runner_up"):
            assert ours[name] == pytest.approx(theirs[name], abs=1e-9)

    result = tracemill.run_job(job, "--set", "input.traces=:6000")
    found = result["results"]["cpa"]
    assert bytes(column(result, "guess")).hex() != cpa["round_key"]
    assert (found["round_key"], found["key"], found["verified"]) == (
        cpa["round_key"],
        cpa["key"],
        True,
    )


@pytest.mark.parametrize("bits", [128, 192, 256])
@pytest.mark.parametrize(
    "model", ["sbox_hw", "invsbox_hw", "lastround_hw", "lastround_hd", "decrypt_lastround_hd"]
)
def test_each_aes_from_each_end_in_each_direction(tracemill, bits, model):
    traces, fields, key = aes_device(bits // 8, model)
    settings = f"cipher = aes{bits}\nmodel = {model}\nenumerate = 0"
    result = attack(tracemill, traces, fields, settings, input_settings=f"key = {key}")
    cpa = result["results"]["cpa"]
    assert (cpa["key"], cpa["verified"], cpa["rank_bits"]) == (key, True, [0, 0])
    schedule = round_keys(np.frombuffer(bytes.fromhex(key), np.uint8))
    assert cpa["round_key"] == schedule[cpa["round"]].tobytes().hex()
    assert result["plan"]["passes"] == (1 if bits == 128 else 2)
    if bits > 128:
        inner = cpa["second_round"]["bytes"]
        assert [byte["known_rank"] for byte in inner] == [0] * (bits // 8 - 16)
        assert min(byte["sample"] for byte in inner) >= 16
        assert tracemill.arrays("cpa")["second_round_best_r"].shape == (len(inner), 32)


def test_the_second_round_has_its_own_window_and_is_enumerated(tracemill):
    traces, fields, key = aes_device(32)
    settings = "cipher = aes256\nsamples = :16\nsecond_round_samples = 16:31"
    cpa = attack(tracemill, traces, fields, settings)["results"]["cpa"]
    assert (cpa["key"], cpa["verified"]) == (key, True)
    assert 1 < cpa["enumerated"] <= 256
    assert tracemill.arrays("cpa")["second_round_sample"].tolist() == list(range(16, 31))


def test_a_longer_key_taken_for_aes128_points_at_the_cipher(tracemill):
    traces, fields, _ = aes_device(32)
    fields.pop("key", None)
    cpa = attack(tracemill, traces, fields, "samples = :16\nenumerate = 0")["results"]["cpa"]
    assert cpa["verdict"] == "undecided" and "check cipher" in cpa["doubt"]


def test_the_published_aes256_set_gives_the_whole_key(tracemill, shared_data):
    expected = json.loads((shared_data / "jlsca-aes256/expected.json").read_text())
    (path,) = (shared_data / "jlsca-aes256").glob("*.trs")
    cpa = tracemill.run_job(f"[input]\npath = {path}\n[cpa]\ncipher = aes256\n")["results"]["cpa"]
    assert (cpa["key"], cpa["verified"]) == (expected["key"], True)
    assert cpa["second_round"]["guesses"] == expected["cpa_round2"]["recovered"]


def test_the_des_reference_gives_a_published_vector():
    plaintext, key = (
        np.frombuffer(bytes.fromhex(h), np.uint8) for h in ("0123456789abcdef", "133457799bbcdff1")
    )
    assert run_des(plaintext[None], key)[0].tobytes().hex() == "85e813540f0ab405"


@pytest.mark.parametrize(("model", "index"), [("sbox_hw", 0), ("invsbox_hw", 15)])
def test_des_and_its_eight_missing_bits(tracemill, model, index):
    traces, fields, key = des_device(index)
    settings = f"cipher = des\nmodel = {model}\n"
    result = attack(tracemill, traces, fields, settings, input_settings=f"key = {key}")
    inputs, round_key = run_des(fields["plaintext"], np.frombuffer(bytes.fromhex(key), np.uint8))[
        1
    ][index]
    cpa = result["results"]["cpa"]
    assert (cpa["key"], cpa["verified"], cpa["round"]) == (key, True, index + 1)
    assert list(bytes.fromhex(cpa["round_key"])) == column(result, "known_guess") == list(round_key)
    assert_predictions(
        tracemill.arrays("cpa"), traces, lambda b: WEIGHT[SBOXES[b][inputs[:, [b]] ^ np.arange(64)]]
    )
    settings += "polarity = positive\nenumerate = 0"
    assert attack(tracemill, traces, fields, settings)["results"]["cpa"]["key"] == key
    del fields["plaintext" if index else "ciphertext"]
    unpaired = attack(tracemill, traces, fields, settings)["results"]["cpa"]
    assert (unpaired["round_key"], unpaired["key"]) == (cpa["round_key"], None)
    assert "missing bits" in unpaired["reason"]


TABLE_WRITERS = {
    "npy": lambda path, table: np.save(path.open("wb"), np.asfortranarray(table).astype(">f8")),
    "rows": lambda path, table: np.savetxt(path, table, header="by numpy"),
    "csv": lambda path, table: np.savetxt(
        path, np.atleast_2d(table), delimiter=";", newline="\r\n", encoding="utf-8-sig"
    ),
}


@pytest.mark.parametrize("writer", TABLE_WRITERS)
@pytest.mark.parametrize("full", [False, True])
def test_a_table_of_ones_own_on_a_wide_field(tracemill, writer, full):
    random = np.random.default_rng(4)
    table = 1e6 + random.normal(size=(256, 256) if full else 256)
    TABLE_WRITERS[writer](tracemill.folder / "model", table)
    nonce, key = (
        random.integers(0, 256, (400, 300), np.uint8),
        random.integers(0, 256, 300, np.uint8),
    )
    matrix = table if full else table[GUESSES[:, None] ^ GUESSES]
    traces = (matrix[nonce[:, 297:], key[297:]] + random.normal(size=(400, 3))).round(3)
    np.save(tracemill.folder / "nonce.npy", nonce)
    settings = "model = table\ntable = model\nfield = nonce\nbytes = 297:\nsamples.299 = 2:"
    result = attack(
        tracemill, traces, {"key": key}, settings, input_settings="field.nonce = nonce.npy"
    )
    assert column(result, "guess") == key[297:].tolist()
    cpa = result["results"]["cpa"]
    assert (cpa["cipher"], cpa["verdict"], cpa["key"]) == ("none", "confirmed", None)
    arrays = {name: values[:2] for name, values in tracemill.arrays("cpa").items()}
    assert_predictions({**arrays, "sample": np.arange(3)}, traces, lambda b: matrix[nonce[:, b]])


def test_a_table_on_the_plaintext_leads_to_an_aes_key_unless_told_not_to(tracemill):
    values = ", ".join(hex(value) for value in WEIGHT[SBOX])
    (tracemill.folder / "hw.txt").write_text(f"{{{values}}}")
    job = "model = table\ntable = hw.txt\n"
    assert attack(tracemill, *leaky_set(), job)["results"]["cpa"]["verified"] is True
    cpa = attack(tracemill, *leaky_set(), job + "cipher = none")["results"]["cpa"]
    assert (cpa["round_key"], cpa["key"], cpa["verified"]) == (
        KEY_BYTES.tobytes().hex(),
        None,
        None,
    )


@pytest.mark.parametrize(
    ("table", "settings", "part"),
    [
        (np.arange(255), "", "255 x 1"),
        (np.ones((256, 255)), "", "256 x 255"),
        (np.ones(256), "", "predicts nothing"),
        ("1 2\n3 nan" + " 1" * 252, "", "not finite"),
        ("1 2\n3 7c", "", 'model:2: "7c" is no number'),
        ("1,5\n" * 256, "", "512 values"),
        (None, "model = table", "table = FILE"),
        (None, "table = model", "without model = table"),
        (None, "model = sbox_bit", "bit = 0 to 7"),
        (None, "bit = 2", "no effect"),
        (None, "field = nonce", "input.field.nonce"),
        (None, "field = ciphertext\ncipher = aes128", "leads to no aes128 key"),
        (None, "cipher = des", "takes 8"),
        (None, "cipher = aes256", "aes256 takes 32"),
        (None, "bytes = 16", "byte 16"),
        (None, "second_round_samples = 1:5", "no effect"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_by_name(tracemill, table, settings, part):
    if isinstance(table, str):
        (tracemill.folder / "model").write_text(table)
    elif table is not None:
        TABLE_WRITERS["npy"](tracemill.folder / "model", table)
    job = save_set(tracemill, *leaky_set(count=20)) + f"key = {KEY}\n[cpa]\n"
    message = tracemill.refused(job + (settings or "model = table\ntable = model"))
    assert part in message and "job.ini:" in message
    assert not (tracemill.folder / "results").exists()
