"""Overloads `axil serve` on loopback, while its model is replaced and clients misbehave.

    python bench/serve_soak.py [--minutes 10] [--threads 1]

Each second it sends twice as many requests as were answered in the second before. Every answer must be ONNX
Runtime's for one of the two models. It prints a row for each minute, and fails on a wrong or lost answer, a
crash, or memory that grows.
"""

import argparse
import asyncio
import gzip
import json
import random
import re
import socket
import statistics
import struct
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx.parser
import onnxruntime
from onnx import numpy_helper

AXIL = Path(__file__).resolve().parents[1] / "build/axil"
VOCABULARY, WIDTH, LAYERS = 1000, 1024, 4
QUEUE = 64
MOST_A_SECOND = 5000
SECONDS_BETWEEN_CHANGES = 4


def network(seed: int) -> bytes:
    """Takes tokens [N, T], and has 21 MB of weights."""
    layers = "".join(f" m{i} = MatMul(h{i}, w{i}) h{i + 1} = Tanh(m{i})" for i in range(LAYERS))
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 17]> soak (int64[N,T] tokens) => (float[N,8] y) {{
        h0 = Gather(table, tokens) {layers}
        mean = ReduceMean<axes=[1], keepdims=0>(h{LAYERS})
        y = MatMul(mean, head) }}"""
    )
    shapes = {"table": (VOCABULARY, WIDTH), "head": (WIDTH, 8)} | {
        f"w{i}": (WIDTH, WIDTH) for i in range(LAYERS)
    }
    numbers = np.random.default_rng(seed)
    for name, shape in shapes.items():
        weights = numbers.standard_normal(shape, np.float32) / 16
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    return model.SerializeToString()


@dataclass
class Question:
    name: str
    request: bytes
    answers: list[np.ndarray]  # Of each model. Empty for a request that must be refused.


def request_for(name: str, tokens: np.ndarray, form: str) -> bytes:
    given: dict[str, Any] = {"name": "tokens", "shape": tokens.shape, "datatype": "INT64"}
    given |= (
        {"parameters": {"binary_data_size": tokens.nbytes}} if form == "binary" else {"data": tokens.tolist()}
    )
    body, headers = json.dumps({"id": name, "inputs": [given]}).encode(), ""
    if form == "binary":
        body, headers = body + tokens.tobytes(), f"Inference-Header-Content-Length: {len(body)}\r\n"
    if form == "gzip":
        body, headers = gzip.compress(body), "Content-Encoding: gzip\r\n"
    return f"POST /v2/models/m/infer HTTP/1.1\r\nContent-Length: {len(body)}\r\n{headers}\r\n".encode() + body


def questions_for(models: list[bytes]) -> list[Question]:
    sessions = [onnxruntime.InferenceSession(model) for model in models]
    numbers = np.random.default_rng(0)
    questions = []
    for i in range(200):
        tokens = numbers.integers(
            0, VOCABULARY, (random.choice([1, 1, 2, 5]), random.choice([16, 48, 64, 1 + i]))
        )
        answers = [session.run(None, {"tokens": tokens})[0].ravel() for session in sessions]
        if i % 20 == 0:  # It passes every check until it runs, in a batch with good ones.
            tokens[-1, -1], answers = VOCABULARY, []
        questions.append(
            Question(str(i), request_for(str(i), tokens, ["json", "binary", "gzip"][i % 3]), answers)
        )
    return questions


class Soak:
    def __init__(self, port: int, questions: list[Question]) -> None:
        self.port = port
        self.questions = questions
        self.counts: Counter[str] = Counter()
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self.tasks: set[asyncio.Task[None]] = set()

    def begin(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.end)

    def end(self, task: asyncio.Task[None]) -> None:
        self.tasks.remove(task)
        if task.exception():
            self.counts["wrong"] += 1
            print(repr(task.exception()))

    async def ask(self) -> None:
        question = random.choice(self.questions)
        while self.idle and self.idle[-1][0].at_eof():  # The server closes those that rest for long.
            self.idle.pop()[1].close()
        reader, writer = (
            self.idle.pop() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
        )
        try:
            writer.write(question.request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))
        except (ConnectionError, asyncio.IncompleteReadError):
            self.counts["lost"] += 1
            writer.close()
            return
        if b"Connection: close" in head:
            writer.close()
        else:
            self.idle.append((reader, writer))
        self.counts[verdict(question, int(head.split()[1]), json.loads(body))] += 1

    async def misbehave(self) -> None:
        request = random.choice(self.questions).request
        oversized = b"POST /v2/models/m/infer HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"
        stalled = b"POST /v2/models/m/infer HTTP/1.1\r\nContent-Length: 9000000\r\n\r\n" + bytes(200_000)
        cut = random.randrange(len(request))
        damaged = request[:cut] + random.randbytes(1) + request[cut + 1 :]
        sent = random.choice(
            [b"", random.randbytes(300), request[:cut], damaged, request, request * 5, oversized, stalled]
        )
        _, writer = await asyncio.open_connection("127.0.0.1", self.port)
        if random.random() < 0.5:  # It will leave with a reset.
            linger = struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        writer.write(sent)
        await asyncio.sleep(random.choice([0, 0.01, 0.2, 12]))
        writer.transport.abort()
        self.counts["broken"] += 1

    async def overload(self, rate: int) -> None:
        """For a second. Requests leave on time, whether or not earlier ones are answered."""
        ticks = 50
        for tick in range(ticks):
            for _ in range(rate * (tick + 1) // ticks - rate * tick // ticks):
                self.begin(self.ask())
            if tick % 5 == 0:
                self.begin(self.misbehave())
            await asyncio.sleep(1 / ticks)


def verdict(question: Question, status: int, answer: dict[str, Any]) -> str:
    if status in (429, 503):
        return "shed"
    if not question.answers:
        assert status == 400 and "Gather" in answer["error"], answer
        return "refused"
    assert status == 200 and answer["id"] == question.name, answer
    got = np.float32(answer["outputs"][0]["data"])
    assert any(got.shape == want.shape and np.abs(got - want).max() < 1e-4 for want in question.answers), (
        answer
    )
    return "right"


def change_file(path: Path, models: list[bytes], turn: int) -> None:
    """By turns: a rename, a damaged file, and a write in place."""
    model = models[1 if turn % 3 == 0 else 0]
    if turn % 3 == 0:
        path.with_suffix(".new").write_bytes(model)
        path.with_suffix(".new").replace(path)
    else:
        path.write_bytes(model[: len(model) // 2] if turn % 3 == 1 else model)


def resident_megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1000


async def endure(
    soak: Soak, server: subprocess.Popen[bytes], path: Path, models: list[bytes], minutes: int
) -> list[float]:
    """The median of the server's memory in each minute."""
    columns = ["right", "refused", "shed", "lost", "wrong", "broken"]
    print(
        "| Minute |", " | ".join(columns), "| MB, median | MB, most |\n" + "|---" * (len(columns) + 3) + "|"
    )
    medians = []
    rate = 100
    for minute in range(minutes):
        samples = []
        at_start = soak.counts.copy()
        for second in range(60 * minute, 60 * minute + 60):
            if second % SECONDS_BETWEEN_CHANGES == 0:
                soak.begin(asyncio.to_thread(change_file, path, models, second // SECONDS_BETWEEN_CHANGES))
            before = soak.counts.copy()
            await soak.overload(rate)
            gained = soak.counts - before
            rate = min(max(2 * (gained["right"] + gained["refused"]), 100), MOST_A_SECOND)
            assert server.poll() is None, "the server has ended"
            samples.append(resident_megabytes(server.pid))
        medians.append(statistics.median(samples))
        row = [
            minute + 1,
            *((soak.counts - at_start)[name] for name in columns),
            round(medians[-1]),
            round(max(samples)),
        ]
        print("|", " | ".join(map(str, row)), "|", flush=True)
    await asyncio.wait(soak.tasks)
    return medians


def await_port(server: subprocess.Popen[bytes], log: Path) -> int:
    while not (ready := re.search(r"Ready at .*:(\d+)\n", log.read_text())):
        assert server.poll() is None, log.read_text()
        time.sleep(0.1)
    return int(ready[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--threads", default="1")
    options = parser.parse_args()
    random.seed(0)
    models = [network(0), network(1)]
    questions = questions_for(models)

    with tempfile.TemporaryDirectory() as scratch:
        path, log = Path(scratch, "m.onnx"), Path(scratch, "log")
        path.write_bytes(models[0])
        command = [
            AXIL,
            "serve",
            path,
            "--port",
            "0",
            "--threads",
            options.threads,
            "--max-queue",
            str(QUEUE),
        ]
        with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as server:
            try:
                soak = Soak(await_port(server, log), questions)
                medians = asyncio.run(endure(soak, server, path, models, options.minutes))
                metrics = urllib.request.urlopen(f"http://127.0.0.1:{soak.port}/metrics").read().decode()
            finally:
                server.terminate()

    print(
        dict(soak.counts), *re.findall(r"^axil_(?:reload|buffer|batch_size_[sc]).*", metrics, re.M), sep="\n"
    )
    assert server.returncode == 0 and soak.counts["wrong"] == soak.counts["lost"] == 0
    half = max(len(medians) // 2, 1)
    assert min(medians[-half:]) <= 1.1 * min(medians[:half]), "the memory grows"


if __name__ == "__main__":
    main()
