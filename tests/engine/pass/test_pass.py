"""However the pass cuts up the data, the figures are those of the whole."""

import h5py
import numpy as np
import pytest
from support.capture import KEY, capture, capture_job
from support.cpa import assert_statistics, assert_textbook, attack, leaky_set, save_set
from support.opencl import all_arrays, differing

# (count, samples), and h5py's options; or NumPy's order.
LAYOUTS = [
    ((9000, 150), "C"),
    ((9000, 150), "F"),
    ((40, 40_000), "C"),
    ((9000, 330), {"chunks": (2048, 64)}),
    ((4200, 800), {"chunks": (256, 256)}),
    ((5000, 300), {"chunks": (782, 79), "compression": "gzip", "compression_opts": 1}),
    ((9000, 90), {"chunks": (9000, 13)}),
    ((50, 9000), {"chunks": (16, 4096)}),
]


def write_layout(tracemill, traces, fields, layout):
    if isinstance(layout, str):
        return save_set(tracemill, np.asarray(traces, order=layout), fields)
    with h5py.File(tracemill.folder / "t.h5", "w") as file:
        file.create_dataset("traces", data=traces, **layout)
        file.update(fields)
    return "[input]\npath = t.h5\n"


def least_memory(tracemill, job, *arguments):
    message = tracemill.refused(job, "--memory", "16M", *arguments)
    return int(message.split("at least ")[1].split("M")[0])


@pytest.mark.parametrize("number", range(len(LAYOUTS)))
def test_random_cuts_of_each_layout_give_the_textbook_figures(tracemill, number):
    (count, samples), layout = LAYOUTS[number]
    random = np.random.default_rng(number)
    traces, fields = leaky_set(count, samples, seed=number)
    fields["group"] = random.integers(0, 4, count, np.uint8)
    for dtype in ("i2", random.choice(["u1", "i4", "f4", "f8"])):
        values = (traces * 9 + 50).astype(dtype)
        rows = slice(random.integers(count // 4), count - random.integers(count // 4))
        begin, end = random.integers(samples // 8), samples - random.integers(samples // 8)
        job = write_layout(tracemill, values, fields, layout) + (
            f"traces = {rows.start}:{rows.stop}\nsamples = {begin}:{end}\nwhere = group != 3\n"
            "[stats]\n[cpa]\nbytes = 12\nwhere = group > 0\n"
        )
        threads = ("--threads", random.integers(1, 9))
        tight = least_memory(tracemill, job, *threads) + random.integers(4)
        for memory in (tight, 1000):
            result = tracemill.run_job(job, "--memory", f"{memory}M", *threads)
            group = fields["group"][rows]
            assert result["input"]["traces_used"] == (group != 3).sum()
            assert_statistics(tracemill.arrays("stats"), values[rows][group != 3])
            used = (group > 0) & (group != 3)
            arrays = tracemill.arrays("cpa")
            assert arrays["sample"].tolist() == list(range(begin, end))
            assert_textbook(arrays, values[rows][used], fields["plaintext"][rows][used])


def test_many_panels_give_the_bits_of_one(tracemill):
    job = capture_job(traces=300, samples=3000, noise=1) + "[stats]\n[cpa]\n"
    outputs = []
    for memory in ("1G", "36M"):
        result = tracemill.run_job(job, "--memory", memory, "--threads", 2)
        assert result["results"]["cpa"]["key"] == KEY
        arrays = {**tracemill.arrays("cpa"), **tracemill.arrays("stats")}
        outputs.append((result["plan"]["panels"], {k: v.tobytes() for k, v in arrays.items()}))
    assert outputs[0][0] == 1 and outputs[1][0] > 3
    assert outputs[0][1] == outputs[1][1]


def test_a_store_is_analysed_in_its_own_units(tracemill):
    stored = capture(tracemill, traces=4097, samples=130)
    tracemill.run_job("[input]\npath = c.h5\n[stats]\n[cpa]\nbytes = 3\n")
    values = stored["traces"] * stored["scale"] + stored["offset"]
    assert_statistics(tracemill.arrays("stats"), values)
    assert_textbook(tracemill.arrays("cpa"), values, stored["plaintext"])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("stray", [None, 0.123456, 40.0, 1e-30])
def test_floats_on_a_grid_are_summed_as_integers_until_one_is_not(tracemill, dtype, stray):
    traces, fields = leaky_set(count=5000)
    traces = (np.round(traces * 40) / 1024 - 0.25).astype(dtype)
    if stray:
        traces[-1, -1] = stray
    result = attack(tracemill, traces, fields, "bytes = 1")
    assert result["plan"]["arithmetic"] == ("float64" if stray else "integer")
    assert_statistics(tracemill.arrays("stats"), traces)
    assert_textbook(tracemill.arrays("cpa"), traces, fields["plaintext"])


@pytest.mark.parametrize(("section", "line"), [("", 5), ("[cpa]\n", 6)])
def test_a_condition_that_leaves_no_trace_is_refused(tracemill, section, line):
    job = save_set(tracemill, *leaky_set()) + f"{section}where = plaintext[0] > 255\n[stats]\n"
    assert f"job.ini:{line}" in tracemill.refused(job)
    assert not (tracemill.folder / "results").exists()


def test_a_text_that_is_no_byte_is_refused_with_its_trace(tracemill):
    traces, fields = leaky_set()
    fields["plaintext"] = fields["plaintext"].astype(np.int64)
    fields["plaintext"][123, 4] = 256
    assert "123" in tracemill.refused(save_set(tracemill, traces, fields) + "[cpa]\n")
    assert not (tracemill.folder / "results").exists()


def test_a_budget_that_cannot_hold_a_chunk_is_pointed_out(tracemill):
    traces, fields = leaky_set(count=2000, samples=1000)
    job = write_layout(tracemill, traces, fields, {"chunks": traces.shape}) + "[cpa]\n"
    assert tracemill.json("check", tracemill.write_job(job))["warnings"] == []
    tight = ("--memory", f"{least_memory(tracemill, job)}M")
    assert "chunks are too large" in tracemill.json("check", "job.ini", *tight)["warnings"][0]


@pytest.mark.parametrize("backend", ["auto", "scalar"])
def test_a_late_register_distance_costs_no_second_read(tracemill, backend):
    job = capture_job(traces=9000, samples=2000, leakage="lastround_hd")
    job += "[cpa]\nmodel = lastround_hd\nbytes = 1,6\nsamples = 5:\nsamples.6 = 70:1990\n"
    assert tracemill.run_job(job)["plan"]["panels"] == 1
    known = all_arrays(tracemill, ["cpa"])
    plan = tracemill.run_job(job, "--memory", "45M", "--threads", 2, "--backend", backend)["plan"]
    assert plan["panels"] > 2 and plan["values_read"] == 9000 * 1995
    assert not differing(all_arrays(tracemill, ["cpa"]), known)
