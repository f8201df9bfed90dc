"""Long runs and large models. Prints Markdown tables.

    python bench/endurance.py [soak | scaling | large]...

`large` writes 5 GB to the temporary folder.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.helper import make_node as node

import axil

RANDOM = np.random.default_rng(0)
Nodes = list[onnx.NodeProto]


def megabytes(field: str) -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1000


def model_of(
    nodes: Nodes, shape: list[int | str], outputs: list[str], weights: list[onnx.TensorProto]
) -> bytes:
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
    graph = helper.make_graph(nodes, "g", [x], [onnx.ValueInfoProto(name=name) for name in outputs], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def weight(name: str, *shape: int) -> onnx.TensorProto:
    return numpy_helper.from_array(RANDOM.standard_normal(shape, np.float32) / 8, name)


def soak(folder: Path) -> None:
    """A convolution, attention and a size that depends on data, at more shapes than any cache holds."""
    nodes = [
        node("Conv", ["x", "w"], ["features"], pads=[1] * 4),
        node("Reshape", ["features", "rows"], ["keys"]),
        node("Transpose", ["keys"], ["queries"], perm=[0, 2, 1]),
        node("MatMul", ["queries", "keys"], ["scores"]),
        node("Softmax", ["scores"], ["shares"]),
        node("MatMul", ["shares", "queries"], ["mixed"]),
        node("MatMul", ["mixed", "v"], ["y"]),
        node("Relu", ["y"], ["positive"]),
        node("NonZero", ["positive"], ["places"]),
    ]
    weights = [
        weight("w", 64, 16, 3, 3),
        weight("v", 64, 4),
        numpy_helper.from_array(np.array([0, 0, -1]), "rows"),
    ]
    path = folder / "soak.onnx"
    path.write_bytes(model_of(nodes, ["N", 16, "H", "W"], ["y", "places"], weights))
    model, pixels = axil.load(path), RANDOM.standard_normal((3, 16, 12, 12), np.float32)

    def run(model: axil.Model) -> None:
        batch, height, width = RANDOM.integers(1, (4, 13, 13))
        model.run({"x": pixels[:batch, :, :height, :width]})

    print("| Resident memory, MB | After a tenth | After half | At the end |\n|---|--:|--:|--:|")
    for title, count, step in (
        ("100,000 runs at random shapes", 100_000, lambda: run(model)),
        ("1,000 loads, each run once", 1000, lambda: run(axil.load(path))),
    ):
        marks = []
        for done in range(1, count + 1):
            step()
            if done in (count // 10, count // 2, count):
                marks.append(f"{megabytes('VmRSS'):.1f}")
        print(f"| {title} | {' | '.join(marks)} |")


def chain(count: int) -> tuple[Nodes, list[str]]:
    kinds = [("MatMul", ["w"]), ("Add", ["b"]), ("Relu", []), ("Transpose", []), ("Transpose", [])]
    names = ["x", *(f"t{i}" for i in range(count))]
    steps = (kinds[i % len(kinds)] for i in range(count))
    return [node(op, [names[i], *rest], [names[i + 1]]) for i, (op, rest) in enumerate(steps)], names[-1:]


def elementwise_chain(count: int) -> tuple[Nodes, list[str]]:
    names = ["x", *(f"t{i}" for i in range(count))]
    return [node("Mul" if i % 2 else "Add", [names[i], "b"], [names[i + 1]]) for i in range(count)], names[
        -1:
    ]


def fan(count: int) -> tuple[Nodes, list[str]]:
    names = [f"t{i}" for i in range(count)]
    return [node("LeakyRelu", ["x"], [name], alpha=i / count) for i, name in enumerate(names)], names


def joined_fan(op: str, **attributes: int) -> Callable[[int], tuple[Nodes, list[str]]]:
    def make(count: int) -> tuple[Nodes, list[str]]:
        nodes, names = fan(count)
        return [*nodes, node(op, names, ["y"], **attributes)], ["y"]

    return make


# In a new process, and on a thread with a small stack.
MEASURE = """
import json, sys, threading, time, numpy as np, axil
from endurance import megabytes
def measure():
    before, start = megabytes("VmRSS"), time.process_time()
    model = axil.load(sys.argv[1], threads=1)
    print(json.dumps([time.process_time() - start, megabytes("VmHWM") - before]))
    model.run({"x": np.ones((2, 8), "f")})
    axil.read(sys.argv[1]).save("/dev/null")
threading.stack_size(256 << 10)
threading.Thread(target=measure).start()
"""


def scaling(folder: Path) -> None:
    print("| To load | 10,000 nodes | 100,000 nodes | Time | Memory |\n|---|--:|--:|--:|--:|")
    for title, make in {
        "A chain of layers": chain,
        "A chain of elementwise steps": elementwise_chain,
        "A fan of outputs": fan,
        "A fan into Concat": joined_fan("Concat", axis=1),
        "A fan into Sum": joined_fan("Sum"),
    }.items():
        costs = []
        for count in (10_000, 100_000):
            nodes, outputs = make(count)
            (folder / "m").write_bytes(
                model_of(nodes, ["N", 8], outputs, [weight("w", 8, 8), weight("b", 8)])
            )
            command = [sys.executable, "-c", MEASURE, folder / "m"]
            done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True)
            assert not done.stderr, done.stderr
            costs.append(json.loads(done.stdout))
        ratios = [f"{large / small:.1f}×" for small, large in zip(*costs, strict=True)]
        print(
            "|",
            " | ".join([title, *(f"{seconds:.2f} s, {size:.0f} MB" for seconds, size in costs), *ratios]),
            "|",
        )


def large(folder: Path) -> None:
    """Nine layers of 8192 by 8192, against NumPy."""
    side, layers = 8192, 9
    x = want = RANDOM.standard_normal((1, side), np.float32)

    def stored() -> Iterator[onnx.TensorProto]:
        nonlocal want
        with (folder / "weights").open("wb") as file:
            for layer in range(layers):
                matrix = (RANDOM.random((side, side), np.float32) - 0.5) / 26
                want = want @ matrix
                tensor = onnx.TensorProto(name=f"w{layer}", dims=matrix.shape, data_type=1, data_location=1)
                tensor.external_data.add(key="location", value="weights")
                tensor.external_data.add(key="offset", value=str(file.tell()))
                matrix.tofile(file)
                yield tensor

    names = ["x", *(f"t{i}" for i in range(layers))]
    nodes = [node("MatMul", [names[i], f"w{i}"], [names[i + 1]]) for i in range(layers)]
    (folder / "large.onnx").write_bytes(model_of(nodes, ["N", side], names[-1:], list(stored())))
    axil.read(folder / "large.onnx").save(folder / "converted.onnx")
    print("| Weights | GB | Largest error, as a share of the largest output |\n|---|--:|--:|")
    for name, data in (("large.onnx", "weights"), ("converted.onnx", "converted.onnx.data")):
        error = np.abs(axil.load(folder / name).run({"x": x})[names[-1]] - want).max() / np.abs(want).max()
        print(f"| {name} | {(folder / data).stat().st_size / 1e9:.2f} | {error:.1e} |")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("soak", "scaling", "large"):
        with tempfile.TemporaryDirectory() as scratch:
            {"soak": soak, "scaling": scaling, "large": large}[part](Path(scratch))
        print()
