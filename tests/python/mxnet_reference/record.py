"""Writes recorded.json.gz, so that the tests need no MXNet. CONTRIBUTING.md says how to run this."""

import tempfile
from pathlib import Path

import numpy as np

from . import recording
from .cases import CASES, RANDOM_CASES
from .random_cases import summary
from .running import load_symbol, load_weights, mx, run
from .saved_models import saved_models

sym = mx.sym


def parameters():
    """What MXNet says of each operator's arguments, for the operators that the cases use."""
    used = sorted({case.op for case in CASES + RANDOM_CASES})
    described = {op: mx.operator.get_operator_arguments(op) for op in used}
    return {
        op: dict(zip(arguments.names, arguments.types, strict=True)) for op, arguments in described.items()
    }


def loops():
    x, state, weight = sym.var("data"), sym.var("state"), sym.var("step_weight")

    def step(item, states):
        hidden = sym.tanh(sym.FullyConnected(item, weight, no_bias=True, num_hidden=3) + states[0])
        return [hidden, hidden * 2], [hidden]

    stacked, final = sym.contrib.foreach(step, x, [state])
    yield (
        "foreach",
        sym.Group([*stacked, *final]),
        {"data": (4, 2, 5), "state": (2, 3)},
        {"step_weight": (3, 5)},
    )

    def inner(rows, total):
        sums, last = sym.contrib.foreach(lambda item, s: (item + s, item + s), rows[0] * rows[1], total)
        return sums, last

    yield (
        "nested",
        sym.Group(sym.contrib.foreach(inner, [x, x + 1], state)),
        {"data": (2, 3), "state": (1,)},
        {},
    )

    stacked, final = sym.contrib.while_loop(
        lambda count, _: count < 3,
        lambda count, y: (y * x, [count + 1, y + x]),
        [sym.zeros(1), state],
        max_iterations=5,
    )
    written = sym.slice_axis(stacked, axis=0, begin=0, end=3)
    yield (
        "while",
        sym.Group([written, sym.shape_array(stacked), *final]),
        {"data": (2, 3), "state": (2, 3)},
        {},
    )

    for name, limit in [("then", -99), ("else", 99)]:
        chosen = sym.contrib.cond(sym.sum(x) > limit, lambda: x * state, lambda: state + 1)
        yield name, chosen, {"data": (2, 3), "state": (2, 3)}, {}


def recurrent():
    """The first state has a batch size of 0, which MXNet infers."""
    for name, cell in [("unrolled", mx.rnn.LSTMCell(3)), ("fused", mx.rnn.FusedRNNCell(3, 2, mode="gru"))]:
        outputs = cell.unroll(4, sym.var("data"), merge_outputs=True)[0]
        shapes = dict(zip(outputs.list_arguments(), outputs.infer_shape(data=(2, 4, 5))[0], strict=True))
        yield name, outputs, {"data": shapes.pop("data")}, shapes


def saved_bytes(arrays):
    with tempfile.TemporaryDirectory() as folder:
        mx.nd.save(f"{folder}/arrays", arrays)
        return Path(folder, "arrays").read_bytes()


def graphs():
    made = {}
    for name, symbol, shapes, weight_shapes in [*loops(), *recurrent()]:
        inputs = recording.model_inputs(shapes, 1)
        weights = {key: mx.nd.array(x) for key, x in recording.model_inputs(weight_shapes, 2).items()}
        params = saved_bytes({f"arg:{key}": x for key, x in weights.items()})
        made[name] = {
            "symbol": symbol.tojson(),
            "params": params,
            "inputs": inputs,
            "outputs": run(symbol, inputs, weights),
        }
    return made


def array_files():
    """Each file's bytes, and its arrays as MXNet sees them."""
    matrix = mx.nd.array([[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 0, 4]])
    types = ["float16", "float32", "float64", "int8", "uint8", "int32", "int64"]
    files = {
        "types": {dtype: matrix.astype(dtype) for dtype in types},
        "sparse": {
            f"{kind}{i}": (matrix * i).tostype(kind) for kind in ["csr", "row_sparse"] for i in [0, 1]
        },
    }
    made = {
        name: (saved_bytes(arrays), {key: x.asnumpy() for key, x in arrays.items()})
        for name, arrays in files.items()
    }
    with mx.np_shape(True):
        arrays = {
            "scalar": np.array(7, "float32"),
            "empty": np.zeros((0, 3), "float32"),
            "last": matrix.asnumpy(),
        }
        made["numpy"] = saved_bytes({key: mx.nd.array(x) for key, x in arrays.items()}), arrays
    return made


def corpus():
    made = {}
    for name, shapes in recording.TRAINED.items():
        symbol = load_symbol(recording.CORPUS / name / "model-symbol.json")
        weights = load_weights(recording.CORPUS / name / "model-0000.params")
        outputs = run(symbol, recording.model_inputs(shapes, 3), weights)
        made[name] = {key: (y.shape, recording.sample(y)) for key, y in outputs.items()}
    return made


def results(case):
    if case.op in ("_square_sum", "_sparse_retain"):  # These take only sparse arrays.
        first, *others = (mx.nd.array(x, dtype=x.dtype) for x in case.inputs().values())
        executor = sym.load_json(case.symbol()).bind(mx.cpu(), [first.tostype("row_sparse"), *others])
        return {"y_output": executor.forward()[0].asnumpy()}
    with mx.np_shape(case.numpy_mode):
        if case.op == "_npx_nonzero":  # A bound graph cannot give a shape that depends on data.
            return {"y_output": mx.npx.nonzero(*map(mx.np.array, case.inputs().values())).asnumpy()}
        return run(sym.load_json(case.symbol()), case.inputs(), {})


def distributions():
    mx.random.seed(0)
    return {case.name: {key: summary(y) for key, y in results(case).items()} for case in RANDOM_CASES}


if __name__ == "__main__":
    recording.save(
        {
            "operators": {case.name: results(case) for case in CASES},
            "distributions": distributions(),
            "parameters": parameters(),
            "graphs": graphs(),
            "saved_models": saved_models(),
            "files": array_files(),
            "corpus": corpus(),
        }
    )
