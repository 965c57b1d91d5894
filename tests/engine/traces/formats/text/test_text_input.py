"""CSV, and fields as lists of hex."""

import numpy as np
import pytest
from support.reading import assert_values, random_blocks, refusal
from support.trace_files import assert_reads, random_traces

TEXTS = random_blocks(5)
TEXTS[1, 0] = 0
HEX = [bytes(text).hex() for text in TEXTS]


@pytest.mark.parametrize("seed", range(16))
def test_any_dialect_reads_the_same(tracemill, tmp_path, seed):
    choose = np.random.default_rng(seed).choice
    delimiter, mark = [",.", ";,", "\t.", "\t,", " .", ",,", ";.", " ,"][seed % 8]
    quote = '"' if delimiter == mark or choose(2) else ""
    traces = random_traces("f8", (5, 12), seed) * 10.0 ** choose(np.arange(-30, 30), (5, 12))
    rows = [["PT", *(f"s{i}" for i in range(12))]]
    for text, trace in zip(HEX, traces.tolist(), strict=True):
        rows.append([text, *(repr(value).replace(".", mark) for value in trace)])
    lines = [delimiter.join(quote + cell + quote for cell in row) for row in rows]
    lines.insert(choose(6), choose(["", delimiter * 12, "# a note"]))
    lines.insert(0, choose(["", "Capture of Monday"]))
    text = choose(["\n", "\r\n", "\r"]).join(lines) + choose(["", "\n\n"])
    (tmp_path / "t").write_bytes(text.encode(choose(["utf-8", "utf-8-sig", "utf-16"])))
    assert_values(tracemill, "t", {"traces": traces, "plaintext": TEXTS})


@pytest.mark.parametrize("dtype", ["u1", "<i2", "<u4", "<f4", "<f8"])
def test_reads_back_what_it_writes(tracemill, tmp_path, dtype):
    traces = random_traces(dtype, (5, 9))
    extras = {"r1": np.arange(5), "r2": np.arange(5) / 4, "mask": random_traces("<i8", (5, 3))}
    np.savez(tmp_path / "t.npz", traces=traces, plaintext=TEXTS, key=TEXTS * 0, **extras)
    tracemill("convert", "t.npz", "t.csv", "--set", "input.samples=2:")
    expected = {"traces": traces[:, 2:], "plaintext": TEXTS, "key": TEXTS * 0, **extras}
    assert_values(tracemill, "t.csv", expected, **({"type": "float32"} if dtype == "<f4" else {}))


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{v}"),
        ("LECROYWR,1234,Waveform\nSegments,1,SegmentSize,20\nAmpl\n", "{v}"),
        ("Time,Channel A\n(us),(mV)\n\n", "{t},{v}"),
        ("x-axis,1\nsecond,Volt\n", "{t},{v}"),
        ("Model,MSO\nRecord Length,20\n\nLabel,\nTIME,CH1\n", "{t},{v}"),
        ("X,CH1,Start,Increment,\nSequence,Volt,-6e-4,1e-6\n", "{t},{v},"),
    ],
)
def test_a_file_for_each_trace(tracemill, tmp_path, header, line):
    traces = random_traces("f8", (3, 20))
    traces[1] = np.arange(20) % 7
    for number, trace in enumerate(traces.tolist()):
        lines = (line.format(t=t, v=f"{v:.17g}") for t, v in enumerate(trace))
        (tmp_path / f"C1--{number:05}.csv").write_text(header + "\n".join(lines))
    assert_values(tracemill, "C1*.csv", traces)


def test_units_under_the_names(tracemill, tmp_path):
    (tmp_path / "t").write_text("group,sample_0,sample_1\nclass,LSB,LSB\n1,5,6\n0,7,8\n")
    assert_values(tracemill, "t", {"traces": [[5, 6], [7, 8]], "group": [1, 0]})


def test_more_rows_than_the_index_holds(tracemill, tmp_path):
    traces = random_traces("u1", (70_000, 3))
    np.savetxt(tmp_path / "t", traces, "%d", ",")
    assert_reads(tracemill, traces[66_001:, 1:], "path = t", "traces = 66001:", "samples = 1:")


@pytest.mark.parametrize(
    ("text", "remedy", "keys", "expected"),
    [
        ("12,5\n11,25\n", "input.decimal", {"decimal": "comma"}, [[12.5, 11.25]]),
        ("12,5\n11,25\n", "input.decimal", {"decimal": "point"}, [[12, 5], [11, 25]]),
        ("1,234;7\n2,500;5\n", "input.decimal", {"decimal": "point"}, [[1234, 7], [2500, 5]]),
        ("0,1,2\n7,5,6\n", "input.header_lines", {"header_lines": 1}, [[7, 5, 6]]),
        ("time,a,b\n0,5,6\n1,7,8\n", "input.dataset", {"dataset": "b"}, [[6, 8]]),
        ("time,a,b\n0,5,6\n1,7,8\n", "input.transpose", {"transpose": 1}, [[5, 7], [6, 8]]),
        ("em0,em1,dc0,dc1\n4,3,2,1\n", "input.dataset", {"dataset": "dc"}, [[2, 1]]),
    ],
)
def test_what_is_ambiguous_takes_a_key(tracemill, tmp_path, text, remedy, keys, expected):
    (tmp_path / "t").write_text(text)
    assert remedy in refusal(tracemill, "t")
    assert_values(tracemill, "t", expected, **keys)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("5,2,3\n4,5,6\n\n7,8\n", "t:4: row 2 has 2 cells"),
        ("5,2,3\n4,5,6,7\n", "t:2: row 1 has 4 cells"),
        ("5,oops,3\n4,5,6\n", "t:1: column 1 holds 'oops'"),
        (",2,3,9\n4,5,6,1\n", "t:1: column 0"),
        ("5,(2),3\n4,5,6\n", "t:1: column 1 holds '(2)'"),
        ("5,2,3\n#N/A,5,6\n", "t:2: column 0"),
        ("5;0.5\n0,5;6\n", "t:2: column 0"),
        ('5,2,3\n"4,5,6\n', "never closed"),
        ("sample_1,sample_0\n1,2\n", "order"),
        ("pt,s0,s1\n1E+31,1,2\n", "spreadsheet"),
    ],
)
def test_bad_tables(tracemill, tmp_path, text, cause):
    (tmp_path / "t").write_text(text)
    assert cause in refusal(tracemill, "t")


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("", lambda text: text.hex()),
        ("Plaintexts\r\n", lambda text: "0x" + text.hex().upper()),
        ("", lambda text: text.hex(" ")),
        ("", lambda text: text.hex(" ", 4)),
        ("", lambda text: text.hex("-")),
        ("", lambda text: str(list(text))),
        ("", lambda text: "[" + " ".join(f"{byte:3}" for byte in text) + "]"),
        ("", lambda text: f'="{text.hex()}"'),
        ("", lambda text: ", ".join(map(hex, text)) + ","),
        ("", lambda text: ";".join(map(str, text))),
        ("n;ct;pt\n", lambda text: f"7;{text[::-1].hex()};{text.hex(' ')}"),
    ],
)
def test_hex_lists(tracemill, tmp_path, header, spell):
    np.save(tmp_path / "t.npy", random_traces(shape=(5, 9)))
    (tmp_path / "p").write_text(header + "\r\n".join(spell(bytes(text)) for text in TEXTS))
    (tmp_path / "k").write_text(spell(bytes(TEXTS[0])).split(";", 2 * len(header[:1]))[-1])
    expected = {"plaintext": TEXTS, "key": TEXTS[[0] * 5]}
    assert_values(tracemill, "t.npy", expected, plaintext="p", key="k")


@pytest.mark.parametrize("line", [0, 3])
@pytest.mark.parametrize(
    "damaged", [HEX[1][2:], HEX[0][1:], "1.23457E+31", "0", "123456789012345" + "0" * 17]
)
def test_hex_that_a_spreadsheet_damaged(tracemill, tmp_path, line, damaged):
    np.save(tmp_path / "t.npy", random_traces(shape=(4, 9)))
    (tmp_path / "p").write_text("\n".join([*HEX[:line], damaged, *HEX[line:]]))
    assert "spreadsheet" in refusal(tracemill, "t.npy", plaintext="p", traces=":4")
