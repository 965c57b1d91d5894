"""`tracemill mcp`, with the official SDK as its client and with messages that no client sends."""

import json
import subprocess

import numpy as np
from support.capture import KEY, capture
from support.program import PROGRAM, strict_json
from support.queue import worker

CLIENT = """
import asyncio, json, os, sys
from mcp import Client, StdioServerParameters

async def main():
    server = StdioServerParameters(command=PROGRAM, args=["mcp"], env=dict(os.environ))
    seen = {}
    async with Client(server) as client:
        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content
            assert json.loads(result.content[0].text) == result.structured_content
            seen[name] = result.structured_content
            return seen[name]

        seen["tools"] = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        await call("describe_traces", path="c.h5")
        await call("list_options", section="cpa")
        job = "[input]\\npath = c.h5\\n[cpa]\\n"
        await call("check_job", text=job)
        (first,) = (await call("submit_job", text=job))["ids"]
        await call("follow_job", id=first, wait=50)
        await call("read_result", job=first)
        await call("read_curve", job=first, section="cpa", array="best_r", row=1)
        endless = ["cpa.model=lastround_hd", "cpa.enumerate=1e14", "job.name=endless"]
        (second,) = (await call("submit_job", text=job, set=endless))["ids"]
        await call("cancel_job", id=second)
        ended = await client.call_tool("follow_job", {"id": second, "wait": 50})
        seen["cancelled"] = ended.structured_content["state"]
        refused = await client.call_tool("check_job", {"text": job + "modle = 1"})
        seen["refused"] = [refused.is_error, refused.content[0].text]
    print(json.dumps(seen))

asyncio.run(main())
"""


def test_the_sdk_takes_a_job_from_the_traces_to_its_curve(tracemill, peers):
    capture(tracemill, traces=500, samples=1000)
    with worker(tracemill):
        seen = strict_json(peers(f"PROGRAM = {str(PROGRAM)!r}\n{CLIENT}"))
    assert seen["tools"]["read_curve"]["required"] == ["section", "array"]
    assert "format" not in seen["tools"]["read_trace"]["properties"]
    assert not {"stream_events", "read_report"} & seen["tools"].keys()
    assert seen["describe_traces"] == tracemill.json("info", tracemill.folder / "c.h5")
    assert seen["list_options"]["sections"] == [tracemill.json("help", "cpa")]
    assert seen["check_job"]["status"] == "ok"
    assert seen["follow_job"]["state"] == "done"
    assert seen["read_result"]["results"]["cpa"]["key"] == KEY
    curve, whole = seen["read_curve"], tracemill.arrays("cpa")["best_r"][1]
    assert (len(curve["at"]), curve["length"]) == (200, 1000)
    assert curve["values"] == whole[curve["at"]].tolist()
    assert np.abs(whole).argmax() in curve["at"]
    assert seen["cancelled"] == "cancelled"
    assert seen["refused"][0]
    assert "did you mean model?" in seen["refused"][1]


def test_every_line_gets_its_answer(tracemill):
    def request(identity, method, **parameters):
        return {"jsonrpc": "2.0", "id": identity, "method": method, "params": parameters}

    def call(identity, name, arguments):
        return request(identity, "tools/call", name=name, arguments=arguments)

    messages = [
        request(1, "initialize", protocolVersion="2025-03-26"),
        request(2, "initialize", protocolVersion="1999-01-01"),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        [request("a", "ping"), {"jsonrpc": "2.0", "method": "notifications/cancelled"}],
        request(3, "resources/list"),
        call(4, "stream_events", {}),
        {"id": 5, "method": "ping"},
        [],
        "x" * (3 << 20),
        call(6, "describe_traces", {"path": "../t.npy"}),
        call(7, "read_trace", {"path": "t.npy", "index": 0, "format": "npy"}),
        call(8, "get_status", [1]),
        call(9, "get_status", None),
    ]
    lines = "{not json\n\n" + "\n".join(map(json.dumps, messages))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with tracemill.start("mcp", **pipes, text=True) as process:
        said, complaints = process.communicate(lines, 120)
    assert (process.returncode, complaints) == (0, "")
    garbled, old, unknown, batch, *errors, outside, binary, listed, status = map(
        strict_json, said.splitlines()
    )
    assert (garbled["id"], garbled["error"]["code"]) == (None, -32700)
    assert old["result"]["protocolVersion"] == "2025-03-26"
    assert unknown["result"]["protocolVersion"] == "2025-11-25"
    assert batch == [{"jsonrpc": "2.0", "id": "a", "result": {}}]
    codes = [(3, -32601), (4, -32602), (5, -32600), (None, -32600), (None, -32600)]
    assert [(answer["id"], answer["error"]["code"]) for answer in errors] == codes
    for answer, words in ((outside, "outside the folders"), (binary, "format"), (listed, "object")):
        assert answer["result"]["isError"]
        assert words in answer["result"]["content"][0]["text"]
    assert status["result"]["structuredContent"]["folders"] == [str(tracemill.folder)]


def answers_to(tracemill, *calls):
    """Each call is a tool and its arguments. The id comes last, as some clients put it."""
    messages = [
        {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
        | {"jsonrpc": "2.0", "id": identity}
        for identity, (name, arguments) in enumerate(calls)
    ]
    with tracemill.start(
        "mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        said = process.communicate("\n".join(map(json.dumps, messages)), 120)[0]
    return [strict_json(line) for line in said.splitlines()]


def test_a_request_that_cannot_be_read_is_refused_under_its_id(tracemill):
    answers = answers_to(
        tracemill,
        ("follow_job", {"id": 2**64}),
        ("describe_traces", {"path": 'a"}]\0\\'}),
        ("check_job", {"text": "[" * (3 << 20)}),
    )
    codes = [(answer["id"], answer["error"]["code"]) for answer in answers]
    assert codes == [(0, -32700), (1, -32700), (2, -32600)]


def test_a_whole_number_may_have_a_point(tracemill):
    np.save(tracemill.folder / "t.npy", np.arange(12.0).reshape(3, 4))
    calls = [("read_trace", {"path": "t.npy", "index": index}) for index in (1.0, 1.5)]
    whole, broken = (answer["result"] for answer in answers_to(tracemill, *calls))
    assert whole["structuredContent"]["curves"] == [{"values": [4, 5, 6, 7]}]
    assert "whole number" in broken["content"][0]["text"]


def test_a_whole_set_is_not_read_unasked(tracemill):
    np.save(tracemill.folder / "t.npy", np.zeros((3, 4)))
    calls = [("read_traces", {"path": "t.npy", **more}) for more in ({}, {"traces": "0:"})]
    unasked, asked = (answer["result"] for answer in answers_to(tracemill, *calls))
    assert '"traces" is missing' in unasked["content"][0]["text"]
    assert len(asked["structuredContent"]["curves"]) == 3
