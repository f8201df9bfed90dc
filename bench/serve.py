"""Races `axil serve` against FastAPI with ONNX Runtime, on loopback. Prints a Markdown table.

    python bench/serve.py MINILM.onnx [--only REGEX] [--seconds S] [--callers N]

It needs wrk, and `pip install fastapi 'uvicorn[standard]' orjson onnxruntime skl2onnx`. Every server gets the
same requests, and must first give ONNX Runtime's answer.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

BENCH = Path(__file__).resolve().parent
RANDOM = np.random.default_rng(0)
CORES = len(os.sched_getaffinity(0))
DATATYPES = {"float32": "FP32", "int64": "INT64"}
Feeds = dict[str, np.ndarray]

# wrk builds each request once, so that it takes little from the cores that it shares with the server.
WRK_SCRIPT = """
local requests = {}
function init(arguments)
  for body in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
function request() return requests[math.random(#requests)] end
function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3, errors)
end
"""


@dataclass
class Case:
    model: Path
    requests: list[Feeds]
    is_binary: bool = False

    def body(self, feeds: Feeds) -> str:
        inputs = [
            {"name": name, "shape": x.shape, "datatype": DATATYPES[x.dtype.name], "data": x.ravel().tolist()}
            for name, x in feeds.items()
        ]
        return json.dumps({"inputs": inputs, "parameters": {"binary_data_output": self.is_binary}})


@dataclass
class Result:
    rate: float
    p99: float  # in milliseconds


def sentences(model: Path, shortest: int, longest: int, is_binary: bool = False) -> Case:
    tokens = [
        RANDOM.integers(1000, 30000, (1, length)) for length in RANDOM.integers(shortest, longest + 1, 256)
    ]
    feeds = [
        {"input_ids": x, "attention_mask": np.ones_like(x), "token_type_ids": np.zeros_like(x)}
        for x in tokens
    ]
    return Case(model, feeds, is_binary)


def forest(folder: Path) -> Case:
    from skl2onnx import to_onnx
    from sklearn.datasets import load_breast_cancer
    from sklearn.ensemble import RandomForestClassifier

    rows, labels = load_breast_cancer(return_X_y=True)
    rows = rows.astype(np.float32)
    trees = RandomForestClassifier(100, random_state=0).fit(rows, labels)
    (folder / "forest.onnx").write_bytes(
        to_onnx(trees, rows[:1], options={"zipmap": False}).SerializeToString()
    )
    return Case(folder / "forest.onnx", [{"X": row[None]} for row in rows])


@contextmanager
def started(command: list[str | Path], sign: str, **options: Any) -> Iterator[str]:
    """Gives the first line of its log that has `sign` in it."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield next(line for line in process.stderr if sign in line)
        finally:
            process.terminate()


@contextmanager
def running(server: str, model: Path) -> Iterator[str]:
    """Gives the server's URL."""
    if server == "axil":
        with started([BENCH.parent / "build/axil", "serve", f"m={model}", "--port", "0"], "Ready at") as line:
            yield line.split()[-1]
        return

    processes, threads = (1, CORES) if server == "plain" else (CORES, 1)
    uvicorn = [
        sys.executable,
        "-m",
        "uvicorn",
        f"serve_fastapi:{server}",
        "--app-dir",
        BENCH,
        "--no-access-log",
    ]
    environment = os.environ | {"MODEL": str(model), "THREADS": str(threads)}
    port = 0
    with ExitStack() as stack:
        # With uvicorn's own --workers, one process may take all the connections. The kernel spreads them.
        for _ in range(processes):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port), reuse_port=True))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            port, descriptor = listener.getsockname()[1], listener.fileno()
            command = [*uvicorn, "--fd", str(descriptor)]
            stack.enter_context(started(command, "running on", env=environment, pass_fds=[descriptor]))
        yield f"http://127.0.0.1:{port}"


def check_answer(url: str, case: Case, want: np.ndarray) -> None:
    """`want` is the last output for the first request."""
    request = urllib.request.Request(
        url, case.body(case.requests[0]).encode(), {"Content-Type": "application/json"}
    )
    body = urllib.request.urlopen(request).read()
    got = (
        np.frombuffer(body[-want.nbytes :], "f")
        if case.is_binary
        else json.loads(body)["outputs"][-1]["data"]
    )
    np.testing.assert_allclose(got, want.ravel(), atol=1e-4)


def load(url: str, folder: Path, callers: int, seconds: int) -> Result:
    command = [
        "wrk",
        "-t1",
        f"-c{callers}",
        f"-d{seconds}s",
        "--timeout",
        "30s",
        "-s",
        folder / "load.lua",
        url,
    ]
    printed = subprocess.check_output([*command, "--", folder / "bodies"], text=True)
    rate, p99, errors = map(float, printed.split()[-3:])
    assert errors == 0, printed
    return Result(rate, p99)


def race(case: Case, folder: Path, callers: int, seconds: int) -> dict[str, Result]:
    (folder / "load.lua").write_text(WRK_SCRIPT)
    (folder / "bodies").write_text("\n".join(map(case.body, case.requests)))
    want = onnxruntime.InferenceSession(case.model).run(None, case.requests[0])[-1]
    results = {}
    for server in ("axil", "tuned") if case.is_binary else ("axil", "plain", "tuned"):
        with running(server, case.model) as root:
            url = f"{root}/v2/models/m/infer"
            check_answer(url, case, want)
            load(url, folder, callers, 1)
            results[server] = load(url, folder, callers, seconds)
    return results


def cell(results: dict[str, Result], server: str) -> str:
    if server not in results:
        return ""
    ratio = "" if server == "axil" else f" ({results['axil'].rate / results[server].rate:.1f}×)"
    return f"{results[server].rate:,.0f}{ratio}, {results[server].p99:.3g} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("minilm", type=Path, help="onnx/model.onnx of sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--only", default="")
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--callers", type=int, default=16)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cases = {
            "Forest of 100 trees, one row": lambda: forest(folder),
            "MiniLM, 16 tokens": lambda: sentences(options.minilm, 16, 16),
            "MiniLM, 16 tokens, binary": lambda: sentences(options.minilm, 16, 16, is_binary=True),
            "MiniLM, 8 to 40 tokens": lambda: sentences(options.minilm, 8, 40),
            "MiniLM, 128 tokens": lambda: sentences(options.minilm, 128, 128),
        }
        print("| Requests a second (Axil's lead), 99th percentile | Axil | FastAPI | FastAPI, tuned |")
        print("|---|---|---|---|")
        for name, make in cases.items():
            if re.search(options.only, name):
                results = race(make(), folder, options.callers, options.seconds)
                print(
                    "|",
                    " | ".join([name, *(cell(results, s) for s in ("axil", "plain", "tuned"))]),
                    "|",
                    flush=True,
                )


if __name__ == "__main__":
    main()
