"""Who gets an answer, and what a malformed request gets."""

import contextlib
import json
import socket
import subprocess
from pathlib import Path

from support.program import ROOT, wait_until
from support.server import serving

API = json.loads((ROOT / "jobs/service/openapi.json").read_text())
HEADERS = b"Host: localhost\r\nAuthorization: Bearer TOKEN\r\n"


def refusal(response):
    return response.status, json.loads(response.body)["error"]


def test_every_request_needs_the_token(server):
    routes = [
        (m.upper(), p.replace("{id}", "1")) for p, methods in API["paths"].items() for m in methods
    ]
    files = [("GET", f"/{path.name}") for path in (ROOT / "jobs/http/page").iterdir()]
    for method, target in [*routes, *files, ("GET", "/"), ("GET", "/nowhere")]:
        for header in (None, "Bearer ", f"Bearer {server.token[:-1]}x", f"Basic {server.token}"):
            status, reason = refusal(server.request(method, target, Authorization=header))
            assert (status, "token" in reason) == (401, True), target
    assert server.url == f"http://127.0.0.1:{server.port}/?token={server.token}"
    page = server.request("GET", f"/?token={server.token}", Authorization=None)
    assert page.status == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert page.headers["Set-Cookie"] is None


def test_host_and_origin(tracemill):
    with serving(tracemill, "--host", "lab.example") as server:
        for host in ("localhost", "LOCALHOST:1", "127.0.0.1:9", "[::1]:80", "lab.example"):
            assert server.request("GET", "/", Host=host, Origin=f"http://{host}").status == 200
        for host in ("evil.example", "localhost.evil.example", "127.0.0.1.example", "192.0.2.1"):
            status, reason = refusal(server.request("GET", "/", Host=host))
            assert (status, "--host" in reason) == (403, True), host
        for origin in ("null", "http://evil.example", f"http://127.0.0.1:{server.port + 1}"):
            response = server.request("POST", "/api/jobs", '{"text": "[capture]"}', Origin=origin)
            assert (response.status, "Origin" in refusal(response)[1]) == (403, True), origin
        assert server.get("status")["jobs"] == []


def test_it_listens_on_loopback_only_with_a_new_token(tracemill, server):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listeners = [
        row[1] for row in sockets if row[3] == "0A" and row[1].endswith(f":{server.port:04X}")
    ]
    assert listeners == [f"0100007F:{server.port:04X}"]
    arguments = ("serve", "--listen", "127.0.0.2", "--port", server.port)
    with tracemill.start(*arguments, stdout=subprocess.PIPE, text=True) as other:
        said = [other.stdout.readline().split()[-1] for _ in range(3)]
        other.terminate()
    assert said == [
        str(tracemill.folder),
        f"http://127.0.0.2:{server.port}/?token={said[2]}",
        said[2],
    ]
    assert len(said[2]) == 32
    assert said[2] != server.token


def test_bad_usage(tracemill, server):
    (tracemill.folder / "file").touch()
    for arguments, words in [
        (("--port", server.port), "choose another with --port"),
        (("--port", 70000), "up to 65535"),
        (("--listen", "lab"), "give an address"),
        (("--host", "http://lab"), "one name"),
        (("missing",), "cannot serve"),
        (("file",), "name its folder"),
    ]:
        assert words in tracemill("serve", *arguments, status=2).stderr


def test_malformed_requests_get_4xx_and_a_reason(server):
    def post(body, target=b"/api/jobs"):
        return b"POST %s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s" % (
            target,
            HEADERS,
            len(body),
            body,
        )

    for request, status, words in [
        (b"garbage\r\n\r\n", 400, "no HTTP request"),
        (b"\x16\x03\x01\x02\x00\x01", 400, "not https"),
        (b"GET / nonsense\r\n\r\n", 400, ""),
        (b"GET / HTTP/1.1\r\nno colon\r\n\r\n", 400, ""),
        (b"GET / HTTP/1.1\r\n\r\n", 400, "Host"),
        (b"GET /" + b"a" * 33000 + b" HTTP/1.1\r\n\r\n", 414, ""),
        (b"GET / HTTP/1.1\r\nA: " + b"a" * 33000 + b"\r\n\r\n", 431, ""),
        (b"GET /api/status%00x HTTP/1.1\r\n" + HEADERS + b"\r\n", 400, "%00"),
        (b"GET /../../CMakeLists.txt HTTP/1.1\r\n" + HEADERS + b"\r\n", 404, "nothing at"),
        (b"GET /api/jobs/x HTTP/1.1\r\n" + HEADERS + b"\r\n", 400, "whole number"),
        (b"GET /api/jobs/1/cancel HTTP/1.1\r\n" + HEADERS + b"\r\n", 405, "use POST"),
        (b"DELETE / HTTP/1.1\r\n" + HEADERS + b"\r\n", 405, "use GET"),
        (b"POST /api/jobs HTTP/1.1\r\n" + HEADERS + b"Content-Length: -1\r\n\r\n", 400, ""),
        (
            b"POST /api/jobs HTTP/1.1\r\n" + HEADERS + b"Content-Length: 1048577\r\n\r\n",
            413,
            "1.0 MiB",
        ),
        (
            b"POST /api/jobs HTTP/1.1\r\n" + HEADERS + b"Transfer-Encoding: chunked\r\n\r\n",
            411,
            "Length",
        ),
        (post(b"[capture]"), 400, "JSON object"),
        (post(b"[]"), 400, "JSON object"),
        (post(b"[" * 100000), 400, "JSON object"),
        (post(b'{"text": "\\u0000"}'), 400, "JSON object"),
        (post(b'{"text": 1}'), 400, "give a string"),
        (post(b'{"set": [1]}'), 400, "give a string"),
        (post(b'{"id": 2}', b"/api/jobs/1/cancel"), 400, "twice"),
    ]:
        head, _, body = server.raw(request).decode().partition("\r\n\r\n")
        assert head.startswith(f"HTTP/1.1 {status} "), request[:60]
        assert body
        assert words in body
    assert server.get("status")["jobs"] == []


def test_connections_are_limited_and_silent_ones_keep_nobody_out(server):
    with contextlib.ExitStack() as open_ones:

        def connect():
            return open_ones.enter_context(
                socket.create_connection(("127.0.0.1", server.port), 120)
            )

        for _ in range(300):
            connect()
        statuses = []
        while 429 not in statuses:
            assert len(statuses) <= 256
            client = connect()
            client.sendall(
                b"HEAD / HTTP/1.1\r\n" + HEADERS.replace(b"TOKEN", server.token.encode()) + b"\r\n"
            )
            statuses.append(int(client.recv(4096).split()[1]))
        assert statuses == [200] * 256 + [429]
    wait_until(lambda: server.request("GET", "/").status == 200)
