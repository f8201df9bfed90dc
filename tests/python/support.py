"""What the Python tests share: paths, small ONNX models, and the command."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import axil

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SHAPES = ROOT / "examples/shapes"
SHARED = ROOT.parent / "shared"

needs_corpus = pytest.mark.skipif(not (SHARED / "corpus").is_dir(), reason="../shared/corpus is absent")

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def value(name, shape, dtype="float32"):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def make_model(nodes, inputs, outputs, constants=None, opset=17):
    """The bytes of a model. An output may be just a name."""
    outputs = [onnx.ValueInfoProto(name=out) if isinstance(out, str) else out for out in outputs]
    weights = [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    return model.SerializeToString()


def parsed(inputs, nodes, constants=None, opset=17, outputs="(y)"):
    """The bytes of a model that is written in ONNX's text syntax."""
    header = f'<ir_version: 10, opset_import: ["": {opset}]>'
    model = onnx.parser.parse_model(f"{header} test {inputs} => {outputs} {{ {nodes} }}")
    for name, array in (constants or {}).items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model.SerializeToString()


def identity(*inputs, opset=21):
    """Gives each input NAME back as NAME_out."""
    nodes = [helper.make_node("Identity", [x.name], [f"{x.name}_out"]) for x in inputs]
    return make_model(nodes, inputs, [f"{x.name}_out" for x in inputs], opset=opset)


def stem(shape=("N", 3, "H", "W")):
    """A 3x3 convolution with stride 2 from 3 to 8 channels, then a ReLU: x -> features -> y."""
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["features"], "stem", strides=[2, 2]),
        helper.make_node("Relu", ["features"], ["y"], "relu"),
    ]
    weights = np.random.default_rng(0).standard_normal((8, 3, 3, 3), np.float32)
    return make_model(nodes, [value("x", shape)], ["y"], {"w": weights})


def endless_loop(stacking=False):
    """Adds one to x for ever. If `stacking`, it keeps every sum."""
    inputs = [value("i", [], "int64"), value("go", [], "bool"), value("sum", [1])]
    outputs = [inputs[1], *[value("next", [1])] * (2 if stacking else 1)]
    body = helper.make_graph([helper.make_node("Add", ["sum", "one"], ["next"])], "body", inputs, outputs)
    loop = helper.make_node("Loop", ["", "true", "x"], ["last", "y"] if stacking else ["y"], body=body)
    return make_model([loop], [value("x", [1])], ["y"], {"true": np.array(True), "one": np.ones(1, "f")})


def unsupported():
    """Has two operators that no engine knows."""
    nodes = [helper.make_node("Frobnicate", ["x"], ["a"]), helper.make_node("Twiddle", ["a"], ["y"])]
    return make_model(nodes, [value("x", [2])], [value("y", [2])])


def reference(model, inputs):
    """The outputs of ONNX Runtime with its optimiser off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.intra_op_num_threads = 1  # Its quantised LSTM gives other results with more.
    return onnxruntime.InferenceSession(model, options).run(None, inputs)


def resaved(source, standard=True, **options):
    """The bytes that Axil writes for a model, by default with every operator translated."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "saved.onnx"
        axil.read(source).save(path, standard=standard, **options)
        return path.read_bytes()


def assert_close(got, want, tolerance=1e-4):
    """`tolerance` is a fraction of the largest expected value."""
    np.testing.assert_allclose(got, want, 0, tolerance * np.abs(want).max(), strict=True)


def python(script, **environment):
    """Runs a script in a process of its own, which can import what the tests can."""
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    return subprocess.run([sys.executable, "-c", script], env=variables, stdout=subprocess.PIPE, text=True)


def instruction_sets():
    """The names of those that this CPU can run, up to the limit that is set."""
    order = ["AVX3", "AVX2", "SSE4", "SCALAR"] if platform.machine() == "x86_64" else [axil.simd_target()]
    return order[order.index(axil.simd_target()) :]


class Cli:
    """Runs the `axil` command in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        (self.folder / name).write_bytes(content)
        return name

    def __call__(self, *arguments, status=0):
        command = [BUILD / "axil", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8", timeout=120)
        assert done.returncode == status, done.stderr
        return done

    def error(self, *arguments, status=1):
        """The message of a command that must fail, and print no result."""
        done = self(*arguments, status=status)
        assert done.stdout == ""
        return done.stderr

    def outputs(self, model, *arguments):
        """What `axil run` saves for a model's bytes. Its stderr is left in `notes`."""
        self.notes = self("run", self.write("model.onnx", model), *arguments, "-o", "out.npz").stderr
        with np.load(self.folder / "out.npz") as saved:
            return dict(saved)
