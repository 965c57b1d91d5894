"""Several files as one set, and transposed ones."""

import numpy as np
import pytest
from support.reading import assert_values, random_blocks, refusal
from support.trace_files import assert_reads, random_traces, stats_job, write_hdf5


def save_parts(folder, pattern, values, cuts, first=0):
    for number, part in enumerate(np.split(values, cuts), first):
        np.save(folder / pattern.format(number), part)


@pytest.mark.parametrize("seed", range(4))
def test_any_cuts_read_as_the_whole(tracemill, tmp_path, seed):
    random = np.random.default_rng(seed)
    traces, texts = random_traces(shape=(90, 13), seed=seed), random_blocks(90)
    save_parts(tmp_path, "t{}.npy", traces, np.sort(random.integers(0, 90, 20)))
    save_parts(tmp_path, "p{}.npy", texts, np.sort(random.integers(0, 90, 2)))
    assert_values(tracemill, "t*.npy", {"traces": traces, "plaintext": texts}, plaintext="p?.npy")
    assert_reads(tracemill, traces[7:80, 2:9], "path = t*.npy", "traces = 7:80", "samples = 2:9")


def test_a_list_keeps_its_order_and_numbers_its_parts(tracemill, tmp_path):
    traces, texts = random_traces(), random_blocks(45)
    np.savez(tmp_path / "t.npz", z=traces[:20], a=traces[20:], zt=texts[:20], at=texts[20:])
    expected = {"traces": traces, "group": np.arange(45) >= 20, "plaintext": texts}
    assert_values(tracemill, "t.npz:z, t.npz:a", expected, group="part", plaintext="zt, at")
    assert "only one" in refusal(tracemill, "t.npz:z", group="part")


def test_one_trace_files_need_few_descriptors(tracemill, tmp_path):
    folder = tmp_path / "run [1], again"
    folder.mkdir()
    traces = random_traces(shape=(300, 5))
    for number, trace in enumerate(traces):
        np.save(folder / (f"t ({number + 1}).npy" if number else "t.npy"), trace)
        np.save(tmp_path / f"p{number}.npy", random_blocks(300)[number])
    tracemill.under = ["prlimit", "--nofile=100"]
    expected = {"traces": traces, "plaintext": random_blocks(300)}
    assert_values(tracemill, folder / "t*.npy", expected, plaintext="p*.npy")


def test_each_part_may_have_its_own_key(tracemill, tmp_path):
    keys = random_blocks(2)
    for number in range(2):
        write_hdf5(tmp_path / f"t{number}.h5", {"traces": random_traces(), "key": keys[number]})
    assert_values(tracemill, "t*.h5", {"key": keys.repeat(45, 0)})
    assert tracemill.json("info", "t0.h5", "t1.h5")["traces"] == 90


def test_a_missing_part_is_never_quiet(tracemill, tmp_path):
    traces = random_traces()
    save_parts(tmp_path, "t{}.npy", traces, [15, 30])
    (tmp_path / "t1.npy").unlink()
    assert "t1.npy: No such file" in refusal(tracemill, "t0.npy, t1.npy, t2.npy")
    assert "missing between t0.npy and t2.npy" in refusal(tracemill, "t*.npy")
    assert "missing between" in refusal(tracemill, ".")
    assert "no file matches" in refusal(tracemill, "u*.npy")
    assert "gaps" in assert_values(
        tracemill, "t*.npy", np.r_[traces[:15], traces[30:]], gaps="skip"
    )


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"traces": random_traces(shape=(1, 36))}, "from trace 45 on, a row has 36"),
        ({"traces": random_traces("<f4")}, "float32"),
        ({"traces": random_traces()}, "lacks the field plaintext"),
        ({"traces": random_traces(), "pt": random_blocks(46)}, "46 rows"),
    ],
)
def test_parts_that_differ_are_refused(tracemill, tmp_path, second, cause):
    write_hdf5(tmp_path / "a.h5", {"traces": random_traces(), "pt": random_blocks(45)})
    write_hdf5(tmp_path / "b.h5", second)
    message = refusal(tracemill, "a.h5, b.h5")
    assert "b.h5" in message
    assert cause in message


@pytest.mark.parametrize("path", ["a.npy, out/stats.npz", "out/*.npz", "out/st?ts.npz:traces"])
def test_no_part_is_moved_or_overwritten(tracemill, tmp_path, path):
    (tmp_path / "out").mkdir()
    np.save(tmp_path / "a.npy", random_traces())
    np.savez(tmp_path / "out/stats.npz", traces=random_traces())
    before = (tmp_path / "out/stats.npz").read_bytes()
    assert "input.path" in tracemill.refused(stats_job(f"path = {path}"), "--output", "out")
    tracemill("convert", path, "out/stats.npz", "--force", status=2)
    assert (tmp_path / "out/stats.npz").read_bytes() == before


def test_the_job_as_run_names_the_same_parts(tracemill, tmp_path):
    save_parts(tmp_path, "t{}.npy", random_traces(), [9, 20])
    save_parts(tmp_path, "p{}.npy", random_blocks(45), [9])
    tracemill.run_job(stats_job("path = t0.npy, t[12].npy", "field.half = p*.npy[0:8]"))
    tracemill("check", "results/job/job-as-run.ini")


@pytest.mark.parametrize("chunks", [None, (7, 50), (1100, 1)])
def test_transpose_turns_traces_and_fields(tracemill, tmp_path, chunks):
    traces, texts = random_traces("<f4", (600, 1100)), random_blocks(600)
    write_hdf5(tmp_path / "t.h5", {"traces": traces.T}, chunks=chunks)
    np.save(tmp_path / "p.npy", texts.T)
    expected = {"traces": traces, "plaintext": texts, "ciphertext": texts}
    np.save(tmp_path / "c.npy", texts)
    assert_values(tracemill, "t.h5", expected, transpose=1, plaintext="p.npy", ciphertext="c.npy")
    assert "input.transpose" in refusal(tracemill, "t.h5", plaintext="c.npy")
