"""What the tests of `axil serve` share: a server on a free port of loopback, and ways to talk to it."""

import http.client
import json
import re
import socket
import subprocess
import time
from dataclasses import dataclass

import numpy as np
from onnx.helper import make_node

from support import BUILD, make_model, parsed, value

DATATYPES = {"float32": "FP32", "int64": "INT64"}

LOOKUP = make_model(
    [make_node("Gather", ["table", "i"], ["y"])],
    [value("i", ["N"], "int64")],
    ["y"],
    {"table": np.float32([10, 20, 30])},
)
# Counts to n, so a request chooses how long it takes.
COUNTER = parsed(
    "(int64 n)",
    """y = Loop(n, yes, zero) <body = step (int64 i, bool go, float sum) => (bool again, float next) {
        again = Identity(go)
        next = Add(sum, one)
    }>""",
    {"yes": True, "zero": np.float32(0), "one": np.float32(1)},
)


def scaler(factor):
    return parsed("(float[N] x)", "y = Mul(x, factor)", {"factor": np.float32(factor)})


def request_for(**arrays):
    inputs = [(name, np.asarray(array)) for name, array in arrays.items()]
    return {
        "inputs": [
            {"name": name, "shape": x.shape, "datatype": DATATYPES[x.dtype.name], "data": x.ravel().tolist()}
            for name, x in inputs
        ]
    }


def post(body, model="m", headers="", length=None):
    """The bytes of a request for inference."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    size = len(body) if length is None else length
    head = f"POST /v2/models/{model}/infer HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n"
    return f"{head}{headers}\r\n".encode() + body


def eventually(condition):
    """Its first result that is true."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return result


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body, parse_constant=lambda word: 1 / 0)

    @property
    def data(self):
        """Of the first output."""
        assert self.status == 200, self.body
        return self.json()["outputs"][0]["data"]

    @property
    def refusal(self):
        return f"{self.status} {self.json()['error']}"


class Client:
    """One connection, on which a test may send any bytes."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=100)
        self.stream = self.socket.makefile("rb")

    def send(self, data):
        self.socket.sendall(data)
        return self

    def reply(self, has_body=True):
        version, status, _ = self.stream.readline().split(b" ", 2)
        assert version == b"HTTP/1.1"
        headers = http.client.parse_headers(self.stream)
        return Reply(int(status), headers, self.stream.read(int(headers.get("Content-Length", 0)) * has_body))

    def is_closed_by_server(self):
        return self.stream.read() == b""

    def close(self):
        self.stream.close()
        self.socket.close()


class Server:
    def __init__(self, folder, *arguments):
        self.clients = []
        self.log_file = folder / "server.log"
        with self.log_file.open("w") as log:
            command = [BUILD / "axil", "serve", *map(str, arguments), "--port", "0"]
            self.process = subprocess.Popen(command, cwd=folder, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self.clients:
            client.close()
        self.process.terminate()
        try:
            assert self.process.wait(100) == 0, self.log
        finally:
            self.process.kill()

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def port(self):
        return int(self.await_log(r"Listening on .*:(\d+)\n")[1])

    def await_log(self, pattern):
        def found():
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not has_ended, self.log
            return match

        return eventually(found)

    def ready(self):
        self.await_log("Ready at")
        return self

    def connect(self):
        self.clients.append(Client(self.port))
        return self.clients[-1]

    def send(self, data):
        """The reply to those bytes, on a connection of their own."""
        client = self.connect()
        reply = client.send(data).reply()
        client.close()
        return reply

    def get(self, path, headers="", host="localhost"):
        return self.send(f"GET {path} HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n".encode())

    def infer(self, model="m", **arrays):
        return self.send(post(request_for(**arrays), model))

    def metric(self, name):
        """`name` has its labels, and no axil_."""
        lines = self.get("/metrics").body.decode().splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines).get(f"axil_{name}", 0))
