"""Jobs, results and history over the API, against the command line and the files."""

import json

import numpy as np
from support.aes import SBOX
from support.capture import KEY, capture
from support.program import ROOT, strict_json, wait_until
from support.queue import ENDLESS, QUICK, worker

REPORTING = QUICK.format(name="a") + "report_every = 100\n[stats]\n"


def test_the_settings_are_the_option_table(tracemill, server):
    assert server.get("settings")["sections"] == tracemill.json("help")["sections"]
    assert server.get("settings", section="cpa")["sections"] == [tracemill.json("help", "cpa")]
    assert "did you mean cpa" in server.refusal("settings", section="cpaa")


def test_a_job_from_check_to_its_curves(tracemill, server):
    file = tracemill.write_job(REPORTING, "a")
    (plan,) = server.post("check", file=file, set=["job.threads=1"])["jobs"]
    assert plan["job"] == tracemill.json("check", file, "--threads", 1)["job"]
    refusal = server.post("jobs", 400, text="[capture]\n[cpa]\nmodle = 1\n")["error"]
    assert "job.ini:3" in refusal
    assert "did you mean model?" in refusal
    assert "give its `text`" in server.post("jobs", 400)["error"]
    assert "b.ini" in server.post("jobs", 404, file="b.ini")["error"]
    assert server.get("status")["jobs"] == []

    queued = server.post("jobs", file=file)
    assert (queued["ids"], queued["has_worker"]) == ([1], False)
    assert server.get("status")["jobs"] == tracemill.json("status")["jobs"]
    assert "no results" in server.refusal("result", 404, job=1)
    assert server.get("jobs/1/log") == {"text": "", "next": 0, "size": 0}
    with worker(tracemill):
        job = server.get("jobs/1", wait=50)
    assert (job["state"], job["traces"]) == ("done", str(tracemill.folder / "a.h5"))
    log = server.get("jobs/1/log")
    assert log["text"] == tracemill("log", 1).stdout
    assert server.get("jobs/1/log", offset=10)["text"] == log["text"][10:]

    result = strict_json((tracemill.folder / "results/a/result.json").read_text())
    assert server.get("result", job=1) == server.get("result", output="results/a") == result
    for section, name, row, axis, pick in [
        ("cpa", "best_r", 3, "sample", np.s_[3]),
        ("cpa", "report_known_rank", 5, "report_traces", np.s_[:, 5]),
        ("cpa", "peak_r", 2, "guess", np.s_[2]),
        ("stats", "mean", 0, "sample", np.s_[:]),
    ]:
        arrays = tracemill.arrays(section, "a")
        curve = server.get("curve", job=1, section=section, array=name, row=row)
        assert (curve["axis"], curve["values"]) == (axis, arrays[name][pick].tolist())
        assert curve.get("at") == (arrays[axis].tolist() if axis in arrays else None)
    assert "best_r" in server.refusal("curve", job=1, section="cpa", array="zzzzzz")
    assert "16 curves" in server.refusal("curve", job=1, section="cpa", array="best_r", row=16)
    assert "tvla.npz" in server.refusal("curve", 404, job=1, section="tvla", array="t")
    assert "either" in server.refusal("result")

    tracemill("run", file, "--set", "cpa.bytes=0")
    assert server.get("result", job=1) == result  # from runs/ by now
    assert server.get("result", output="results/a") != result
    assert server.get("history")["runs"] == tracemill.json("history")["runs"]


def test_cancel_and_retry(tracemill, server):
    server.post("jobs", text=ENDLESS.format(name="a"))
    assert server.post("jobs/1/cancel")["state"] == "cancelled"
    assert server.get("status")["counts"]["cancelled"] == 1
    assert server.post("jobs/1/retry")["state"] == "queued"
    with worker(tracemill):
        wait_until(lambda: server.get("jobs/1")["progress"])
        assert server.get("jobs/1", wait=0.1)["state"] == "running"
        server.post("jobs/1/cancel")
        assert server.get("jobs/1", wait=50)["state"] == "cancelled"
    assert "no job 2" in server.post("jobs/2/cancel", 404)["error"]


def test_a_running_cpa_shows_the_ranks_that_its_result_has(tracemill, server):
    capture(tracemill, traces=2000, samples=32, noise=8)
    job = "[input]\npath = c.h5\n[cpa]\nreport_every = 20\n"
    tracemill.run_job(job)
    arrays = tracemill.arrays("cpa")
    ranks = dict(zip(arrays["report_traces"], arrays["report_known_rank"].tolist(), strict=True))
    # A second attack finds no key and goes on enumerating, so the job stays to be looked at.
    server.post("jobs", text=job + "[cpa.vain]\nmodel = lastround_hd\nenumerate = 1e14\n")

    def standings():
        found = (server.get("jobs/1")["progress"] or {}).get("standings", {}).get("cpa")
        return found and found[-1]["traces"] >= 1980 and found

    with worker(tracemill):
        found = wait_until(standings)
    counts = [point["traces"] for point in found]
    assert len(counts) == 40
    assert counts[:3] == [20, 40, 60]
    assert counts == sorted(set(counts))
    assert [point["known_rank"] for point in found] == [ranks[count] for count in counts]
    assert bytes(found[-1]["guess"]).hex() == KEY


def test_a_cpa_without_reports_shows_its_standings_too(tracemill, server):
    """The file is mostly a hole, and far too long to get through."""
    count = 2_000_000
    texts = np.random.default_rng(1).integers(0, 256, (count, 16), np.uint8)
    np.save(tracemill.folder / "p.npy", texts)
    traces = np.lib.format.open_memmap(tracemill.folder / "t.npy", "w+", np.int8, (count, 2000))
    weights = np.unpackbits(SBOX[texts[:, :1] ^ 0x2B], axis=1).sum(1)
    traces[:3000, 7] = weights[:3000].astype(int) - 4
    traces[-1] = 1  # or the check would read the whole hole, to say where the blank rows begin
    keys = ["job.backend=scalar", "job.threads=1", "input.path=t.npy", "input.plaintext=p.npy"]
    server.post("jobs", text="[cpa]\n", set=keys)
    with worker(tracemill):
        found = wait_until(lambda: (server.get("jobs/1")["progress"] or {}).get("standings"))
    latest = found["cpa"][-1]
    r = np.corrcoef(weights[: latest["traces"]], traces[: latest["traces"], 7])[0, 1]
    assert (latest["guess"][0], latest["known_rank"]) == (0x2B, None)
    assert latest["score"][0] == round(r, 4)


def test_benchmarks_come_from_the_home_and_the_folder(tracemill, server):
    recorded = sorted((ROOT / "bench/history").glob("*.json"))[0].read_text()
    case = {"case": "x", "seconds": 2, "by": {"avx2": 3.5}, "targets": {"seconds": 1}, "met": False}
    for folder in (tracemill.home / "bench", tracemill.folder / "bench/history"):
        folder.mkdir(parents=True)
        (folder / "a.json").write_text(recorded)
    (folder / "b.json").write_text(
        json.dumps({"date": "2001-01-01", "quick": True, "cases": [case]})
    )
    (folder / "c.json").write_text("{")
    found = server.get("benchmarks")
    assert [run["date"] for run in found["runs"]] == ["2001-01-01", json.loads(recorded)["date"]]
    assert found["runs"][0]["cases"] == {
        "x (quick)": {
            "metrics": {"seconds": 2, "by.avx2": 3.5},
            "targets": {"seconds": 1},
            "met": False,
        }
    }
    (warning,) = found["warnings"]
    assert "c.json" in warning
