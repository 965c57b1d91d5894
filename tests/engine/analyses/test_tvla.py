"""Welch's t-test against the textbook, SCALib and published values, and its verdicts."""

import json

import numpy as np
import pytest
from scipy import stats
from support.aes import KEY_BYTES, SBOX
from support.assessment import assert_t, two_groups, welch
from support.capture import capture_job, read_capture
from support.cpa import cpu_backends, save_set, spread_over
from support.opencl import all_arrays, differing, needs_pocl, pocl


def assess(tracemill, traces, fields, settings="", *arguments, inputs="", **options):
    job = f"{save_set(tracemill, traces, fields)}{inputs}\n[tvla]\n{settings}\n"
    return tracemill.run_job(job, *arguments, **options)["results"]["tvla"]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "u4", "f4", "f8"])
def test_three_orders_match_the_textbook(tracemill, dtype):
    traces, group = two_groups(count=9000)
    traces = spread_over(traces, dtype)
    found = []
    for backend in cpu_backends(tracemill):
        result = assess(tracemill, traces, {"group": group}, "order = 3", "--backend", backend)
        found.append(all_arrays(tracemill, ["tvla"]))
    assert_t(tracemill.arrays("tvla"), traces, group)
    assert not differing(found[0], found[-1]) and not differing(found[0], found[1 % len(found)])
    assert [(o["order"], o["sample"], o["leak"], o["scope"]) for o in result["orders"]] == [
        (order, 10 * order, True, "univariate") for order in (1, 2, 3)
    ]
    assert result["groups"]["sizes"] == np.bincount(group).tolist()


def test_the_first_order_is_scipys(tracemill):
    traces, group = two_groups(count=300)
    assess(tracemill, traces, {"group": group})
    known = stats.ttest_ind(traces[group == 0], traces[group == 1], equal_var=False).statistic
    np.testing.assert_allclose(tracemill.arrays("tvla")["t"], [known], rtol=1e-9)


@pytest.mark.parametrize(
    ("dtype", "offset"), [("i2", 32000), ("i4", 2e9), ("f4", 1e5), ("f8", 1e12)]
)
def test_an_offset_costs_no_accuracy(tracemill, dtype, offset):
    traces, group = two_groups()
    traces = (traces * 3 + offset).astype(dtype)
    assess(tracemill, traces, {"group": group}, "order = 3")
    assert_t(tracemill.arrays("tvla"), traces, group)


def test_sixth_powers_of_the_extremes_do_not_overflow(tracemill):
    random = np.random.default_rng(1)
    traces = random.choice(np.array([-32768, -32768, 32767], "i2"), (300_000, 3))
    group = random.integers(0, 2, len(traces)).astype("u1")
    assess(tracemill, traces, {"group": group}, "order = 3\nreport_every = 300000")
    assert_t(tracemill.arrays("tvla"), traces, group)


@needs_pocl
@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize("shim", [{}, {"no_fp64": 1}], ids=["fp64", "no-fp64"])
def test_opencl_agrees(tracemill, dtype, shim):
    traces, group = two_groups(count=9000, samples=150)
    traces = spread_over(traces, dtype)
    assess(tracemill, traces, {"group": group}, "order = 3")
    known = all_arrays(tracemill, ["tvla"])
    on_device = ("--backend", "opencl", "--set", "job.device=0,1")
    assess(tracemill, traces, {"group": group}, "order = 3", *on_device, env=pocl(2, **shim))
    assert_t(tracemill.arrays("tvla"), traces, group)
    assert dtype != "i2" or not differing(all_arrays(tracemill, ["tvla"]), known)


def test_scalib_agrees_at_every_order(tracemill, peers):
    traces, group = two_groups(count=5000)
    assess(tracemill, (traces * 200).astype("i2"), {"group": group}, "order = 3")
    peers("""
        import numpy as np
        from scalib.metrics import Ttest
        test = Ttest(d=3)
        test.fit_u(np.load("traces.npy"), np.load("group.npy").astype(np.uint16))
        np.save("theirs.npy", test.get_ttest())
    """)
    ours, theirs = tracemill.arrays("tvla")["t"], np.load(tracemill.folder / "theirs.npy")
    np.testing.assert_allclose(ours[1:], theirs[1:], rtol=1e-8, atol=1e-8)
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-3)  # its variances divide by n


def test_the_elmo_simulation_leaks_as_published(tracemill, shared_data):
    folder = shared_data / "elmo-masked-fvr"
    known = json.loads((folder / "expected.json").read_text())["tvla"]
    job = f"[input]\npath = {folder}/traces.npz:fixed, {folder}/traces.npz:random\ngroup = part\n"
    result = tracemill.run_job(job + "[tvla]\nexpect = leak\n")["results"]["tvla"]
    np.testing.assert_allclose(tracemill.arrays("tvla")["t"][0], known["t"], rtol=0, atol=1e-8)
    (order,) = result["orders"]
    assert (result["leak"], order["sample"]) == (True, known["peak_sample"])
    assert order["samples_over_threshold"] == known["samples_over_4_5"]


def test_the_fixed_key_of_opentitan_is_found(tracemill, shared_data):
    folder = shared_data / "opentitan-kmac-fvr"
    known = json.loads((folder / "expected.json").read_text())["tvla"]
    job = f"[input]\npath = {folder}/ci_opentitan_simple_kmac.cwp\n[tvla]\n"
    result = tracemill.run_job(job)["results"]["tvla"]
    np.testing.assert_allclose(tracemill.arrays("tvla")["t"][0], known["t"], rtol=0, atol=1e-8)
    groups = result["groups"]
    assert (groups["by"], groups["fixed"], groups["sizes"]) == ("key", known["fixed_key"], [36, 14])
    assert (result["leak"], result["orders"][0]["sample"]) == (None, known["peak_sample"])


def test_a_fixed_text_is_found_though_it_is_not_the_first(tracemill):
    traces, group = two_groups()
    group[:50] = 1
    plaintext = np.random.default_rng(2).integers(0, 256, (len(group), 16), np.uint8)
    plaintext[group == 0] = 7
    result = assess(tracemill, traces, {"plaintext": plaintext})
    assert (result["groups"]["by"], result["groups"]["fixed"]) == ("plaintext", "07" * 16)
    assert_t(tracemill.arrays("tvla"), traces, group)


def test_groups_by_an_intermediate_bit(tracemill):
    traces, _ = two_groups()
    random = np.random.default_rng(2)
    fields = {name: random.integers(0, 256, (2000, 16), np.uint8) for name in ("plaintext", "key")}
    assess(tracemill, traces, fields, "groups = sbox_bit\nbyte = 3\nbit = 5")
    bit = SBOX[fields["plaintext"][:, 3] ^ fields["key"][:, 3]] >> 5 & 1
    assert_t(tracemill.arrays("tvla"), traces, bit)


def test_halves_alternate_among_the_selected_traces(tracemill):
    traces, group = two_groups()
    plaintext = np.random.default_rng(2).integers(0, 256, (len(group), 16), np.uint8)
    settings = "where = plaintext[0] < 100\nsamples = 5:40\norder = 2"
    assess(
        tracemill, traces, {"group": group, "plaintext": plaintext}, settings, inputs="traces=3:"
    )
    used = (plaintext[:, 0] < 100) & (np.arange(len(group)) >= 3)
    assert tracemill.arrays("tvla")["sample"].tolist() == list(range(5, 40))
    assert_t(tracemill.arrays("tvla"), traces[used], group[used])


def test_the_largest_t_is_followed_as_traces_are_added(tracemill):
    traces, group = two_groups(count=1100)
    assess(tracemill, traces, {"group": group}, "order = 2\nreport_every = 250")
    arrays = tracemill.arrays("tvla")
    assert arrays["report_traces"].tolist() == [250, 500, 750, 1000, 1100]
    for count, largest in zip(arrays["report_traces"], arrays["report_max_t"], strict=True):
        a, b = (traces[:count][group[:count] == label] for label in (0, 1))
        np.testing.assert_allclose(largest, [np.abs(welch(a, b, o)).max() for o in (1, 2)])


def planted(first_t, second_t, count=2000):
    """Noise whose sample 3 has very nearly these t in the two halves."""
    traces = np.random.default_rng(3).normal(0, 1, (count, 8))
    cells = [slice(cell, None, 4) for cell in range(4)]  # groups 0, 1, 0, 1
    for cell, t in zip(cells, (first_t, 0, second_t, 0), strict=True):
        traces[cell, 3] = stats.zscore(traces[cell, 3]) + t * np.sqrt(8 / count)
    return traces, {"group": np.arange(count, dtype=np.uint8) % 2}


@pytest.mark.parametrize(
    ("halves", "leak"),
    [
        ((5, 5), True),
        ((-5, -5), True),
        ((6, -6), False),
        ((4, 4), None),
        ((9, 0), None),
        ((3.3, 3.3), False),
    ],
)
def test_a_leak_takes_both_halves(tracemill, halves, leak):
    """The last is over 4.5 as a whole, but under the threshold for eight samples."""
    for expect, met in (("leak", leak is True), ("no-leak", leak is False)):
        result = assess(tracemill, *planted(*halves), f"expect = {expect}", status=0 if met else 3)
        assert (result["leak"], result["expect_met"]) == (leak, met)
    assert result["corrected_threshold"] == pytest.approx(stats.norm.isf(stats.norm.sf(4.5) / 8))
    assert result["smallest_effect"] == pytest.approx(4.5 * np.sqrt(8 / 2000))


def test_no_leak_is_not_claimed_on_too_little(tracemill):
    traces, fields = planted(0, 0, count=800)
    assert "min_traces" in assess(tracemill, traces, fields)["orders"][0]["reason"]
    assert assess(tracemill, traces, fields, "min_traces = 800")["leak"] is False
    traces[17, 5] = np.nan
    result = assess(tracemill, traces, fields, "min_traces = 800")
    assert result["leak"] is None and "left out" in result["orders"][0]["reason"]
    drop = "nonfinite = drop-trace"
    assert assess(tracemill, traces, fields, "min_traces = 700", inputs=drop)["leak"] is False
    kept = np.arange(800) != 17
    assert_t(tracemill.arrays("tvla"), traces[kept], fields["group"][kept])


def test_constant_samples_are_no_leak_unless_the_groups_differ(tracemill):
    traces, fields = planted(0, 0)
    traces[:, 0] = 0.3
    assert assess(tracemill, traces, fields, "order = 3")["leak"] is False
    assert not tracemill.arrays("tvla")["t"][:, 0].any()
    traces[:, 0] += fields["group"]
    assert assess(tracemill, traces, fields)["orders"][0]["first_leak_sample"] == 0


@pytest.mark.parametrize(("gap", "second"), [(0, True), (3, False)])
def test_masking_hides_from_the_first_order(tracemill, gap, second):
    job = capture_job(traces=20000, samples=200, leakage="masked", texts="tvla", share_gap=gap)
    orders = tracemill.run_job(job + "[tvla]\norder = 2\n")["results"]["tvla"]["orders"]
    assert [order["leak"] for order in orders] == [False, second]
    stored = read_capture(tracemill.folder / "c.h5")
    assert_t(tracemill.arrays("tvla"), stored["traces"], stored["group"].ravel())


@pytest.mark.parametrize(
    ("labels", "settings", "words"),
    [
        ([0], "", "group 1 by the group is empty"),
        ([0, 1], "where = group == 1", "group 0 by the group is empty"),
        ([0, 1, 2], "", "trace 2 has the label 2"),
        ([0, 1], "samples = 60:90", "tvla.samples"),
        ([0, 1], "groups = mask", 'no field "mask"'),
        ([0, 1], "groups = plaintext", "a group would be empty"),
        ([0, 1], "groups = sbox_hw\nbyte = 0", "one bit of one byte"),
        ([0, 1], "bit = 1", "no effect"),
        ([0, 1], "order = 4", "order"),
        (None, "", "no fixed text or key"),
    ],
)
def test_refusals(tracemill, labels, settings, words):
    plaintext = np.random.default_rng(2).integers(0, 256, (60, 16), np.uint8)
    fields = {"plaintext": plaintext, "key": np.tile(KEY_BYTES, (60, 1))}
    if labels:
        fields["group"] = np.resize(np.array(labels, np.uint8), 60)
    job = save_set(tracemill, two_groups(count=60)[0], fields) + f"[tvla]\n{settings}\n"
    assert words in tracemill.refused(job)


@pytest.mark.parametrize("gain", [0, 1])
def test_a_dead_probe_or_one_set_given_twice_is_no_pass(tracemill, gain):
    traces = np.round(two_groups()[0] * 50 * gain).astype(np.int16)
    fields = {"group": np.repeat(np.uint8([0, 1]), len(traces))}
    settings = "order = 3\nexpect = no-leak"
    result = assess(tracemill, np.vstack([traces, traces]), fields, settings, status=3)
    assert all("0 at every sample" in order["reason"] for order in result["orders"])


def test_a_capture_without_groups_is_refused_before_it_starts(tracemill):
    assert "capture.texts = tvla" in tracemill.refused(capture_job() + "[tvla]\n")
    assert not (tracemill.folder / "c.h5").exists()
