"""Job files are read as their authors meant them, or refused with the place and the remedy."""

import re

import numpy as np
import pytest
from support.program import ROOT

JOB = """\
[job]
name = night
[capture]
path = my capture.h5
traces = 1000
samples = 100
[input]
samples = 10:90
[stats]
where = key[0] < 99
[cpa.last]
model = lastround_hw
bytes = 0:4,9
"""


def effective(tracemill, content, *arguments):
    (tracemill.folder / "job.ini").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return tracemill.json("check", "job.ini", *arguments)["job"]


def each_line(change):
    return "".join(change(line) + "\n" for line in JOB.splitlines())


def quoted(opening, closing):
    return each_line(lambda x: x.replace("= ", f"= {opening}") + closing * ("=" in x))


SPELLINGS = {
    "bom": b"\xef\xbb\xbf" + JOB.encode(),
    "crlf": JOB.replace("\n", "\r\n"),
    "cr": JOB.replace("\n", "\r"),
    "utf-16-le": ("\ufeff" + JOB.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + JOB).encode("utf-16-be"),
    "latin-1 comment": b"# \xb5s\n" + JOB.encode(),
    "no last line end": JOB.rstrip(),
    "upper case": each_line(lambda x: x if x.startswith(("name", "path", "where")) else x.upper()),
    "indented": each_line(lambda x: " \t" + x + "  "),
    "deeply indented": each_line(lambda x: " " * 500 + x.replace("= ", "=" + " " * 500)),
    "wide before the sign": each_line(lambda x: x.replace(" =", " " * 500 + "=")),
    "no-break spaces": each_line(lambda x: "\xa0" + re.sub(r" ([=<]) ", "\xa0\\1\xa0", x) + "\xa0"),
    "padded headers": re.sub(r"(?m)^\[(.*)]", r"[ \1 ]", JOB),
    "colons": JOB.replace(" = ", ": "),
    "double quotes": quoted('"', '" # it\'s "so"'),
    "single quotes": quoted("'", "'"),
    "curly quotes": quoted("\u201c", "\u201d"),
    "hash comments": each_line(lambda x: f"# a = b\n{x} # c = d"),
    "semicolon comments": each_line(lambda x: f"  ; [a]\n{x}\t;c"),
    "long comments": each_line(lambda x: f"#{'x' * 9000} bits=8\n{x} ; {'y' * 300} bits=8"),
    "numbers": JOB.replace("1000", "1e3").replace("10:90", "1_0 : 9e1").replace(",", ", 3, "),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_mean_the_same(tracemill, spelling):
    assert effective(tracemill, SPELLINGS[spelling]) == effective(tracemill, JOB)


def test_empty_sections_take_the_defaults(tracemill):
    assert effective(tracemill, "[capture]\n[stats]\n[cpa]") == {
        "job": {
            "name": "job",
            "output": str(tracemill.folder / "results/job"),
            "backend": "auto",
            "threads": "auto",
            "memory": "auto",
        },
        "capture": {
            "driver": "sim",
            "path": str(tracemill.folder / "capture.h5"),
            "traces": 5000,
            "samples": 5000,
            "key": "2b7e151628aed2a6abf7158809cf4f3c",
            "seed": 1,
            "texts": "random",
            "check_answers": "true",
            "compression": "none",
            "max_failures": 20,
            "min_free": "256M",
            "leakage": "sbox_hw",
            "noise": 2,
            "jitter": 0,
            "bits": 10,
        },
        "stats": {},
        "cpa": {
            "model": "sbox_hw",
            "polarity": "both",
            "stop_when_verified": "false",
            "enumerate": 2**20,
        },
    }


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("run#2;b.h5", "run#2;b.h5"),
        ('"a # b ; c.h5" # note', "a # b ; c.h5"),
        ("it's.h5", "it's.h5"),
        ("'it''s.h5'", "it's.h5"),
        ("a=b:c.h5", "a=b:c.h5"),
        ("/".join(["d" * 100] * 9), "/".join(["d" * 100] * 9)),
    ],
    ids=range(6),
)
def test_values_stay_whole(tracemill, written, meant):
    job = effective(tracemill, f"[capture]\npath = {written}\n")
    assert job["capture"]["path"] == str(tracemill.folder / meant)


REFUSALS = [
    ("[capture]\n[cpa]\nmodle = sbox_hw", 3, "did you mean model?"),
    ("[capture]\n[cpa]\nsample.2 = 0:9", 3, "did you mean samples"),
    ("[capture]\n[cpa]\nthreads = 2", 3, "belongs in [job]"),
    ("[capture]\n[cpa]\nmodel = sbox-hw", 3, "did you mean sbox_hw?"),
    ("[capture]\n\n# note\n[stat]", 4, "did you mean stats?"),
    ("[capture]\n[cpa last]", 2, "[cpa.last]"),
    ("[capture.a]", 1, "only an analysis"),
    ("[capture]\n[cpa.../x]", 2, "cannot be a label"),
    (f"[capture]\n[cpa.{'x' * 300}]", 2, "shorten"),
    ("[capture]\n[cpa", 2, "never closed"),
    ("[capture] traces = 5", 1, "line of its own"),
    ("[capture]\ntraces 5", 2, "key = value"),
    ("[capture]\n= 5", 2, "no key"),
    ("[capture]\ntraces = # later", 2, "no value"),
    ('[capture]\npath = "a.h5', 2, "never closed"),
    ('[capture]\npath = "a".h5', 2, "closing quote"),
    ("[capture]\npath = a\0b", 2, "NUL"),
    ("\0", 1, "if it holds traces"),
    ("[capture]\npath = a\x1b[2Jb", 2, "control character 0x1b"),
    ("noise = 5\n[capture]", 1, "under [capture]"),
    ("[capture]\nseed = 1\nSEED = 1", 3, "line 2"),
    ("[capture]\n[cpa]\nsamples.2 = 0:9\nsamples.02 = 0:9", 4, "line 3"),
    ("[capture]\n[cpa]\n[CPA]", 3, "label"),
    ("[capture]\n[capture]", 2, "join"),
    ("[capture]\ntraces = 0", 2, "1 to 4294967295"),
    ("[capture]\ntraces = 1e30", 2, "out of range"),
    ("[capture]\ntraces = 5,000", 2, "100_000"),
    ("[capture]\nnoise = nan", 2, "no number"),
    ("[capture]\nnoise = -1", 2, "out of range"),
    ("[capture]\nkey = 2b7e", 2, "32 hex digits"),
    ("[job]\nname = ../up\n[capture]", 2, "no slash"),
    ("[job]\nmemory = 512\n[capture]", 2, "1M to"),
    ("[capture]\n[cpa]\nsamples = 500", 3, "write 0:500"),
    ("[capture]\n[cpa]\nsamples = 5-9", 3, "a:b"),
    ("[capture]\n[cpa]\nsamples = 9:9", 3, "is empty"),
    ("[capture]\n[cpa]\nbytes = 4096", 3, "indices from 0"),
    ("[capture]\n[cpa]\nsamples.4096 = 0:9", 3, "0 to 4095"),
    ("[capture]\n[input]\nfield.key = k.npy\n[cpa]", 3, "write key ="),
    ("[capture]\n[stats]\nwhere = group ==", 3, "stats.where"),
    # Settings without an effect.
    ("[capture]\nshare_gap = 0", 2, "without leakage = masked"),
    ("[capture]\n[cpa]\nbytes = 0:3\nsamples.3 = 0:9", 4, "byte 3 is not among"),
    ("[capture]\n[cpa]\nbytes = 3\nsamples.3 = 0:9\nsamples = 0:9", 5, "its own samples.N"),
    ("[capture]\n[input]\ntraces = 0:9", 2, "no analysis"),
    ("[capture]\n[input]\ndirection = encrypt\n[cpa]\nmodel = invsbox_hw", 3, "contradicts"),
    ("[job]\n[cpa]", 2, "no traces to analyse"),
    # What only the input, or the capture's preview, can tell.
    ("[input]\npath = absent.npy\n[stats]", 2, "absent.npy"),
    ("[capture]\n[input]\nsamples = 0:5001\n[stats]", 3, "0:5000"),
    ("[capture]\n[input]\nplaintext = absent.npy\n[cpa]", 3, "absent.npy"),
    ("[capture]\n[input]\ndataset = waves\n[cpa]", 3, "/traces"),
    ("[capture]\n[stats]\nwhere = group == 1", 3, "group"),
    ("[capture]\n[cpa.b]\nsamples.2 = 0:5001", 3, "cpa.b.samples.2"),
    ("[capture]\nsamples = 100\njitter = 500", 3, "capture.jitter"),
]


@pytest.mark.parametrize(("text", "line", "words"), REFUSALS, ids=range(len(REFUSALS)))
def test_refusals_name_the_line_and_create_nothing(tracemill, text, line, words):
    message = tracemill.refused(text)
    assert message.startswith(f"tracemill: job.ini:{line}: ")
    assert words in message
    assert message.count("\n") == 1
    assert [path.name for path in tracemill.folder.iterdir()] == ["job.ini"]


def test_files_that_are_no_jobs(tracemill):
    assert "asks for nothing" in tracemill.refused("")
    assert "asks for nothing" in tracemill.refused("[job]\nname = idle")
    assert "at most 256" in tracemill.refused(
        "[capture]\n" + "".join(f"[stats.{i}]\n" for i in range(257))
    )
    np.save(tracemill.folder / "large.npy", np.zeros(1 << 18))
    for path, words in [("large.npy", "no job file"), (".", "a folder"), ("gone.ini", "No such")]:
        assert words in tracemill("run", path, status=2).stderr


def test_overrides_replace_and_add(tracemill):
    job = effective(
        tracemill,
        JOB.replace("1000", "many"),
        *("--set", "Capture.Traces=7", "--set=cpa.last.samples.2 = 20:30"),
        *("--set", "stats.where=plaintext[0] == 1", "--threads", "5", "--threads=3"),
        *("--memory", "1.5G", "--backend", "SCALAR"),
    )
    assert job["capture"]["traces"] == 7
    assert job["cpa.last"]["samples.2"] == "20:30"
    assert job["stats"] == {"where": "plaintext[0] == 1"}
    assert [job["job"][key] for key in ("threads", "memory", "backend")] == [3, "1536M", "scalar"]


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--set", "cpa.last.modle=x", "did you mean model?"),
        ("--set", "cpa.lsat.bytes=1", "did you mean cpa.last?"),
        ("--set", "cpa.bytes=1", "did you mean cpa.last?"),
        ("--set", "threads=2", "section.key=value"),
        ("--set", "input.traces", "section.key=value"),
        ("--set", "input.path=", "no value"),
        ("--set", "input.samples=0:101", "0:100"),
        ("--threads", "0", "1 to 1024"),
        ("--backend", "cuda", "auto, opencl, avx512, avx2, scalar"),
    ],
)
def test_bad_overrides_are_named(tracemill, flag, value, words):
    message = tracemill.refused(JOB, flag, value)
    assert message.startswith(f"tracemill: {flag} {value}: ")
    assert words in message


def test_an_override_starts_no_capture(tracemill):
    message = tracemill.refused("[input]\npath = t.npy\n[stats]", "--set", "capture.traces=9")
    assert "no [capture]" in message


def test_paths_start_at_the_job_file_or_the_working_folder(tracemill):
    here, there = tracemill.folder, tracemill.folder / "lab"
    there.mkdir()
    for folder in (here, there):
        np.save(folder / "t.npy", np.ones((4, 20), np.int16))
        np.save(folder / "p.npy", np.ones((4, 16), np.uint8))
    (there / "a.ini").write_text("[input]\npath = t.npy\nplaintext = p.npy\n[stats]")

    def paths(*arguments):
        job = tracemill.json("check", "lab/a.ini", *arguments, env={"HOME": str(here)})["job"]
        return [job["input"]["path"], job["input"]["plaintext"], job["job"]["output"]]

    assert paths() == [str(there / name) for name in ("t.npy", "p.npy", "results/a")]
    for start in ("", "~/"):
        assert paths(
            *("--set", f"input.path={start}t.npy", "--set", f"input.plaintext={start}p.npy"),
            *("--output", f"{start}out"),
        ) == [str(here / name) for name in ("t.npy", "p.npy", "out")]


def test_the_reference_page_is_current(tracemill):
    assert (ROOT / "docs/jobs.md").read_text() == tracemill("help", "--markdown").stdout, (
        "run: build/tracemill help --markdown > docs/jobs.md"
    )
