"""Nothing is read or written outside the folders that the server was given."""

import h5py
import numpy as np
import pytest
from support.queue import QUICK, submit
from support.server import serving

OUTSIDE = "outside the folders"


@pytest.fixture
def server(tracemill):
    """It serves `lab` and `second`. `lab-private` begins with the same letters."""
    for name in ("lab", "second", "lab-private"):
        (tracemill.folder / name).mkdir()
        np.save(tracemill.folder / name / "t.npy", np.ones((4, 16), np.uint8))
    (tracemill.folder / "lab/link.npy").symlink_to("../lab-private/t.npy")
    (tracemill.folder / "lab/door").symlink_to("../lab-private")
    (tracemill.folder / "lab/dangling").symlink_to("../lab-private/new")
    (tracemill.folder / "lab/fair.npy").symlink_to("../second/t.npy")
    with serving(tracemill, "lab", "second") as started:
        yield started


def test_traces_and_listings(tracemill, server):
    for path in ("t.npy", "../second/t.npy", tracemill.folder / "second/t.npy", "fair.npy"):
        assert server.get("info", path=path)["traces"] == 4
    private = tracemill.folder / "lab-private"
    for path in (
        "../lab-private/t.npy",
        "../lab-private/missing.npy",
        "../lab-private/*.npy",
        "missing/../../lab-private/t.npy",
        "t.npy, door/t.npy",
        "link.npy",
        "link.npy:member",
        private,
    ):
        assert OUTSIDE in server.refusal("trace", 403, path=path, index=0), path
        assert OUTSIDE in server.refusal("events", 403, path=path), path
    for path in ("l*.npy", "d*r/t.npy", "d*r/missing*", ".?/*/*"):
        refusal = server.refusal("info", 403, path=path)
        assert refusal.startswith(f"{tracemill.folder}/lab/{path}: some of this lies {OUTSIDE}")
    assert OUTSIDE in server.refusal("info", 403, path="t.npy", set="input.key=link.npy")
    assert [entry["name"] for entry in server.get("files")["entries"]] == ["fair.npy", "t.npy"]
    for folder in ("..", "door", private):
        assert OUTSIDE in server.refusal("files", 403, folder=folder)

    (tracemill.folder / "lab/fair.npy").unlink()
    (tracemill.folder / "lab/fair.npy").symlink_to(private / "t.npy")
    assert OUTSIDE in server.refusal("info", path="fair.npy")


def test_links_inside_hdf5(tracemill, server):
    with h5py.File(tracemill.folder / "lab-private/t.h5", "w") as file:
        file["traces"] = np.ones((4, 16))
    with h5py.File(tracemill.folder / "lab/t.h5", "w") as file:
        file["traces"] = h5py.ExternalLink(tracemill.folder / "lab-private/t.h5", "traces")
    assert "t.h5" in server.refusal("info", path="t.h5")
    assert OUTSIDE in server.refusal("info", 403, path="t.h5", set="input.allow_external=true")


def test_jobs_that_reach_outside_are_refused(tracemill, server):
    (tracemill.folder / "lab-private/job.ini").write_text("[capture]\n")
    reads = "[input]\npath = t.npy\n"
    for job in (
        {"file": "door/job.ini"},
        {"file": "../job.ini", "text": "[capture]\n"},
        {"text": "[capture]\npath = door/c.h5\n"},
        {"text": "[capture]\npath = dangling\n"},
        {"text": "[capture]\n", "set": ["job.output=../results"]},
        {"text": "[input]\npath = link.npy\n[stats]\n"},
        {"text": reads + "plaintext = link.npy\n[cpa]\n"},
        {"text": reads + "[export]\npath = ../out.npz\n"},
        {"text": reads + "[cpa]\nmodel = table\ntable = door/t.npy\n"},
        {"text": reads + "[stats]\n[sweep]\nkey = input.path\nvalues = t.npy, link.npy\n"},
    ):
        for route in ("check", "jobs"):
            assert OUTSIDE in server.post(route, 403, **job)["error"], job
    assert tracemill.json("status")["jobs"] == []


def test_a_job_whose_input_is_yet_to_come_stays_inside(tracemill, server):
    (tracemill.folder / "lab/parts").mkdir()
    (tracemill.folder / "lab/parts/t1.npy").symlink_to("../../lab-private/t.npy")
    server.post("jobs", text=QUICK.format(name="later"))
    job = "[job]\nname = next\nafter = 1\n[stats]\n[input]\npath = later.h5"
    for rest in (", .?/lab-private/t.npy", ", l*.npy", ", parts", "\nkey = link.npy[0:16]"):
        assert OUTSIDE in server.post("jobs", 403, text=job + rest)["error"], rest
    server.post("jobs", text=job + ", t*.npy")


def test_other_jobs_and_results_stay_hidden(tracemill, server):
    submit(tracemill, "private", QUICK)
    tracemill("worker", "--drain")
    status = server.get("status")
    assert (status["jobs"], status["hidden"]) == ([], 1)
    assert server.get("history") == {"runs": [], "hidden": 1, "warnings": []}
    for route in ("jobs/1", "jobs/1/log"):
        assert OUTSIDE in server.refusal(route, 403)
    assert OUTSIDE in server.post("jobs/1/cancel", 403)["error"]
    for name in ("result.json", "report.html", "cpa.npz"):
        (tracemill.folder / "lab" / name).symlink_to("../results/private/result.json")
    for whose in ({"job": 1}, {"output": "../results/private"}, {"output": "."}):
        assert OUTSIDE in server.refusal("result", 403, **whose)
        assert OUTSIDE in server.refusal("report", 403, **whose)
        assert OUTSIDE in server.refusal("curve", 403, **whose, section="cpa", array="best_r")
    section = "../results/private/cpa"
    assert OUTSIDE in server.refusal("curve", 403, output=".", section=section, array="best_r")
