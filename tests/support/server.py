"""A running `tracemill serve`, and a client for it that shares nothing with the page."""

import contextlib
import http.client
import io
import json
import signal
import socket
import subprocess
import tempfile
import urllib.parse

import numpy as np
from support.program import strict_json


class Events:
    """Server-sent events. HTTP/1.0 spares the reader the chunks."""

    def __init__(self, server, receive_bytes=None, **arguments):
        self.socket = socket.socket()
        self.socket.settimeout(120)
        if receive_bytes:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_bytes)
        self.socket.connect(("127.0.0.1", server.port))
        query = urllib.parse.urlencode({**arguments, "token": server.token})
        self.socket.sendall(f"GET /api/events?{query} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        self.lines = self.socket.makefile("r", encoding="utf-8")
        self.status = int(self.lines.readline().split()[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lines.close()
        self.socket.close()

    def next(self, kind, condition=lambda data: True):
        for line in self.lines:
            if line == f"event: {kind}\n":
                data = strict_json(self.lines.readline().removeprefix("data: "))
                if condition(data):
                    return data
        raise AssertionError("the stream has ended")


class Server:
    def __init__(self, process):
        lines = []
        while not lines or lines[-1] != "}\n":
            lines.append(process.stdout.readline())
            assert lines[-1], "the server did not start"
        started = json.loads("".join(lines))
        self.process = process
        self.url, self.port, self.token = started["url"], started["port"], started["token"]

    def request(self, method, target, body=None, **headers):
        """The response, read into `body`. A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        with contextlib.closing(connection):
            connection.request(method, target, body, {k: v for k, v in headers.items() if v})
            response = connection.getresponse()
            response.body = response.read()
        return response

    def fetch(self, route, status=200, **arguments):
        query = urllib.parse.urlencode(arguments, doseq=True)
        response = self.request("GET", f"/api/{route}?{query}")
        assert response.status == status, response.body
        return response

    def get(self, route, **arguments):
        return strict_json(self.fetch(route, **arguments).body)

    def refusal(self, route, status=400, **arguments):
        return strict_json(self.fetch(route, status, **arguments).body)["error"]

    def array(self, route, **arguments):
        """The array, and its description."""
        response = self.fetch(route, format="npy", **arguments)
        return np.load(io.BytesIO(response.body)), strict_json(response.headers["Tracemill-Info"])

    def post(self, route, status=200, **members):
        response = self.request("POST", f"/api/{route}", json.dumps(members))
        assert response.status == status, response.body
        return strict_json(response.body)

    def events(self, receive_bytes=None, **arguments):
        return Events(self, receive_bytes, **arguments)

    def raw(self, request):
        """Everything that the server says to these bytes."""
        with socket.create_connection(("127.0.0.1", self.port), 120) as connection:
            connection.sendall(request.replace(b"TOKEN", self.token.encode()))
            connection.shutdown(socket.SHUT_WR)
            answer = b""
            with contextlib.suppress(ConnectionResetError):
                while more := connection.recv(65536):
                    answer += more
        return answer


@contextlib.contextmanager
def serving(tracemill, *arguments):
    """It must also stop cleanly, which under the sanitizers means with nothing leaked."""
    with tempfile.TemporaryFile("w+") as messages:
        options = {"stdout": subprocess.PIPE, "stderr": messages, "text": True}
        with tracemill.start("serve", "--port", 0, "--json", *arguments, **options) as process:
            try:
                yield Server(process)
            finally:
                process.send_signal(signal.SIGTERM)
                rest = process.communicate(timeout=120)[0]
                messages.seek(0)
                assert (process.returncode, rest, messages.read()) == (128 + signal.SIGTERM, "", "")
