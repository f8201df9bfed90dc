"""Every operator against the results that were recorded from MXNet."""

import ast
import json
import re
import runpy

import numpy as np
import pytest

import axil
from axil._operators import signature, table
from mxnet_reference.cases import CASES, RANDOM_CASES
from mxnet_support import RECORDED, assert_matches, in_onnxruntime, symbol
from support import ROOT

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
TOLERANCE = 1e-5


def read(case, inputs):
    """The first input's sizes are symbols, except for those of 1."""
    described = [axil.DataDesc(name, x.shape, x.dtype) for name, x in inputs.items()]
    if inputs:
        shape = [size if size == 1 else f"S{axis}" for axis, size in enumerate(described[0].shape)]
        described[0] = axil.DataDesc("data0", shape, described[0].dtype)
    graph = axil.read(case.symbol().encode(), shapes=[x for x in described if x.name in needed(case)])
    return graph, {x.name: inputs[x.name] for x in graph.inputs}


def needed(case):
    return ["data0"] if case.op.endswith("Output") or case.op == "Softmax" else case.inputs()


@each_case
def test_runs_at_once(case):
    results = getattr(axil.nd, case.op)(*case.inputs().values(), **case.arguments)
    want = RECORDED["operators"][case.name]
    arrays = results if isinstance(results, list) else [results]
    assert_matches(dict(zip(want, map(np.asarray, arrays), strict=True)), want, case.tolerance)


@each_case
def test_runs_in_a_graph(case):
    graph, inputs = read(case, case.inputs())
    for optimize in [False, True]:
        assert_matches(
            graph.compile(optimize=optimize).run(inputs), RECORDED["operators"][case.name], case.tolerance
        )


@each_case
def test_converts(case, tmp_path):
    inputs, want = case.inputs(), RECORDED["operators"][case.name]
    if case.op == "Deconvolution":  # ONNX Runtime has it only in float32.
        inputs, want = ({key: x.astype(np.float32) for key, x in side.items()} for side in (inputs, want))
    assert_matches(in_onnxruntime(*read(case, inputs), tmp_path), want, case.tolerance)


def test_every_operator_has_a_case():
    tried = {table()[case.op].names[0] for case in CASES + RANDOM_CASES}
    in_models_only = {"_foreach", "_while_loop", "_cond", "WarpCTC"}
    for model in RECORDED["saved_models"].values():
        tried |= {node["op"] for node in json.loads(model["symbol"])["nodes"]}
    assert {op.names[0] for op in table().values()} - tried == in_models_only


# MXNet describes the first two with the parameters of other operators. The third's inputs vary.
MISDESCRIBED = {"_linspace", "_npi_concatenate", "_contrib_quantized_fully_connected"}


@pytest.mark.parametrize("name", sorted(RECORDED["parameters"].keys() - MISDESCRIBED))
def test_parameters_have_the_order_and_defaults_of_mxnet(name):
    ours = signature(table()[name]).parameters
    theirs = RECORDED["parameters"][name]
    if name.startswith("_np"):  # No program passes the arrays of these by name.
        theirs = {key: text for key, text in theirs.items() if not text.startswith("NDArray")}
    arrays_first = sorted(theirs, key=lambda key: not theirs[key].startswith(("NDArray", "Symbol")))
    assert [key for key in ours if key in theirs] == arrays_first
    for key, description in theirs.items():
        if found := re.search(r"default=(.*)", description):
            default = ast.literal_eval(found[1])
            if isinstance(default, str) and default and not default[0].isalpha():
                default = ast.literal_eval(default)
            if default in (None, "None", []):
                assert ours[key].default in (None, ()), key
            else:
                value = np.ravel(ours[key].default).tolist()
                assert value == pytest.approx(np.ravel(default).tolist()), key


@pytest.mark.parametrize("name", RECORDED["graphs"])
def test_graphs_with_loops_branches_and_inferred_sizes(name, tmp_path):
    recorded = RECORDED["graphs"][name]
    (tmp_path / "weights").write_bytes(recorded["params"])
    shapes = {key: [None] * x.ndim for key, x in recorded["inputs"].items()}
    graph = axil.read(recorded["symbol"].encode(), tmp_path / "weights", shapes)
    assert_matches(graph.compile().run(recorded["inputs"]), recorded["outputs"], TOLERANCE)
    assert_matches(in_onnxruntime(graph, recorded["inputs"], tmp_path), recorded["outputs"], TOLERANCE)


# MXNet 1.9.1 cannot run what follows on a CPU, so the expected values come from what it can.


def test_same_pooling_keeps_a_window_for_every_stride():
    x = np.array([[[1, 5, 2, 0, 3, -1, -2]]], np.float32)
    y = axil.nd.Pooling(x, kernel=3, stride=2, pooling_convention="same")
    assert y.asnumpy().tolist() == [[[5, 3, 3, -2]]]


def test_channels_last_convolution_is_the_transposed_one():
    case = next(case for case in CASES if case.name == "Convolution-1")
    x, weight = (array.transpose(0, 2, 3, 1) for array in case.inputs().values())
    y = axil.nd.Convolution(x, weight, **case.arguments, layout="NHWC").asnumpy()
    assert_matches({"y_output": y.transpose(0, 3, 1, 2)}, RECORDED["operators"][case.name], TOLERANCE)


def test_a_layout_of_more_axes_than_the_input_has():
    with pytest.raises(axil.Error, match="axis 1 is out of range for rank 1"):
        axil.nd.Pooling(np.ones(3, "f"), kernel=(2, 2), layout="NHWC")


def test_rnn_stops_at_each_sequence_length():
    case = next(case for case in CASES if case.name == "RNN-1")
    x, *rest = case.inputs().values()
    padded = np.concatenate([x, x])
    y, *states = axil.nd.RNN(padded, *rest, np.array([3, 3]), **case.arguments, use_sequence_length=True)
    want = RECORDED["operators"][case.name]
    assert_matches(dict(zip(want, map(np.asarray, [y[:3], *states]), strict=True)), want, TOLERANCE)


def test_multicast_widens_or_narrows():
    pair = np.ones(2, np.float16), np.ones(2, np.float32)
    for narrow, dtype in [(False, np.float32), (True, np.float16)]:
        assert [y.dtype for y in axil.nd.amp_multicast(*pair, num_outputs=2, cast_narrow=narrow)] == [
            dtype
        ] * 2


@pytest.mark.parametrize("spelling", ["(2, 2)", "(2,2)", "[2, 2]", "(2L, 2L)", " ( 2 , 2 , ) "])
def test_tuples_in_every_spelling(spelling):
    graph = axil.read(symbol(("Pooling", "y", ["data"], {"kernel": spelling})), shapes={"data": (1, 1, 5, 4)})
    assert graph.outputs[0].shape == (1, 1, 4, 3)


def test_the_list_in_the_docs_is_current():
    script = runpy.run_path(ROOT / "scripts/list_mxnet_operators.py")
    assert script["PAGE"].read_text() == script["page"](), "run scripts/list_mxnet_operators.py"
