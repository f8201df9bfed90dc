"""Each refusal says whether the input, the model, Axil or the memory is at fault."""

import pickle

import numpy as np
import pytest
from onnx import helper

import axil
from support import endless_loop, make_model, normal, stem, unsupported, value

LOOKUP = make_model(
    [helper.make_node("Gather", ["table", "i"], ["y"])],
    [value("i", [1], "int64")],
    ["y"],
    {"table": normal(3)},
)

CASES = {
    "missing input": (axil.InputError, lambda: axil.load(stem()).run({})),
    "wrong shape": (axil.InputError, lambda: axil.load(stem()).run({"x": normal(1, 4, 8, 8)})),
    "too small": (axil.InputError, lambda: axil.load(stem()).run({"x": normal(1, 3, 1, 1)})),
    "no array": (axil.InputError, lambda: axil.load(stem()).run({"x": object()})),
    "bad index": (axil.InputError, lambda: axil.load(LOOKUP).run({"i": [7]})),
    "unknown output": (axil.InputError, lambda: axil.read(stem(), outputs=["z"])),
    "unknown symbol": (axil.InputError, lambda: axil.read(stem(), sizes={"B": 1})),
    "negative size": (axil.InputError, lambda: axil.read(stem(), sizes={"N": -1})),
    "shape that cannot be": (axil.InputError, lambda: axil.read(stem(), shapes={"x": (1, 4, 8, 8)})),
    "no threads": (axil.InputError, lambda: axil.load(stem(), threads=0)),
    "no file": (axil.ModelError, lambda: axil.read("no such file.onnx")),
    "truncated": (axil.ModelError, lambda: axil.read(stem()[:200])),
    "inconsistent": (axil.ModelError, lambda: axil.read(stem((1, 4, 8, 8)))),
    "unknown operator": (axil.UnsupportedError, lambda: axil.load(unsupported())),
    "arena": (
        axil.MemoryLimitError,
        lambda: axil.load(stem(), memory_limit=1000).run({"x": normal(1, 3, 64, 64)}),
    ),
    "inside a node": (
        axil.MemoryLimitError,
        lambda: axil.load(endless_loop(stacking=True), memory_limit=100_000).run({"x": np.ones(1, "f")}),
    ),
    "timeout": (axil.Cancelled, lambda: axil.load(endless_loop()).run({"x": np.ones(1, "f")}, timeout=0.01)),
}


@pytest.mark.parametrize("name", CASES)
def test_kind(name):
    kind, call = CASES[name]
    with pytest.raises(axil.Error) as raised:
        call()
    assert type(raised.value) is kind
    assert type(pickle.loads(pickle.dumps(raised.value))) is kind
