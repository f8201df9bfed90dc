"""Times axil.nd beside MXNet's mx.nd on small and large arrays, and prints a Markdown table.

    PYTHONPATH=build/python python bench/race_nd.py MXNET_PYTHON [--sides 4 1024]

MXNet needs an old NumPy, so each engine runs in a process of its own, and they take turns. A time is the
least of the rounds' medians. MXNet only queues a call, so its time is that of a few calls and one wait.
"""

import argparse
import json
import subprocess
import sys
from typing import Any

import numpy as np
from race_mxnet import median_seconds

CALLS = [
    "x + y",
    "x * 2",
    "nd.elemwise_add(x, y, out=z)",
    "nd.relu(x)",
    "nd.exp(x)",
    "nd.sum(x, axis=1)",
    "nd.argmax(x, axis=1)",
    "nd.softmax(x)",
    "nd.dot(x, y)",
    "nd.concat(x, y, dim=1)",
    "nd.take(x, rows)",
    "nd.transpose(x)",
    "nd.zeros(x.shape)",
    "nd.FullyConnected(x, y, bias, num_hidden=len(y))",
    "nd.Convolution(image, filters, kernel=(3, 3), pad=(1, 1), num_filter=16, no_bias=True)",
    "nd.Pooling(image, kernel=(2, 2), stride=(2, 2))",
]
QUEUED = 8


def time_calls(nd: Any, wait: Any, side: int, seconds: float) -> list[float]:
    rng = np.random.RandomState(0)
    shapes = dict.fromkeys("xyz", (side, side))
    shapes |= {
        "bias": (side,),
        "image": (1, 16, max(side // 4, 4), max(side // 4, 4)),
        "filters": (16, 16, 3, 3),
    }
    names = {name: nd.array(rng.standard_normal(shape)) for name, shape in shapes.items()}
    names |= {"nd": nd, "rows": nd.array(rng.permutation(side))}

    def time_call(call: str) -> float:
        once = eval(f"lambda: {call}", names)

        def run() -> None:
            for _ in range(QUEUED):
                once()
            wait()

        return median_seconds(run, seconds) / QUEUED

    return [time_call(call) for call in CALLS]


def one_round(engine: str, side: int, seconds: float) -> list[float]:
    if engine == "axil":
        from axil import nd

        return time_calls(nd, lambda: None, side, seconds)

    import mxnet as mx

    return time_calls(mx.nd, mx.nd.waitall, side, seconds)


def measure(engine: str, side: int, options: argparse.Namespace) -> list[float]:
    python = sys.executable if engine == "axil" else options.mxnet_python
    command = [
        python,
        __file__,
        python,
        f"--sides={side}",
        f"--seconds={options.seconds}",
        f"--only={engine}",
    ]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mxnet_python", help="the python of an environment that has MXNet 1.9.1")
    parser.add_argument("--sides", type=int, nargs="+", default=[4, 1024], help="of the square arrays")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.05, help="for each call in each round")
    parser.add_argument("--only", choices=["axil", "mxnet"], help="print one round's seconds")
    options = parser.parse_args()
    if options.only:
        print(json.dumps(one_round(options.only, options.sides[0], options.seconds)))
        return

    print("| Call | Side | Axil, µs | MXNet, µs | Speed-up |\n|---|--:|--:|--:|--:|")
    for side in options.sides:
        rounds = [[measure(name, side, options) for name in ("axil", "mxnet")] for _ in range(options.rounds)]
        for call, ours, theirs in zip(CALLS, *np.min(rounds, axis=0) * 1e6, strict=True):
            print(f"| `{call}` | {side} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
