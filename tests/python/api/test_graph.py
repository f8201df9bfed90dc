"""axil.read, and what a Graph tells."""

import numpy as np
import pytest
from onnx import helper

import axil
from support import SHAPES, assert_close, identity, make_model, reference, stem, unsupported, value


def test_describes_inputs_and_outputs():
    graph = axil.read(stem())
    (x,), (y,) = graph.inputs, graph.outputs
    assert (x.name, x.dtype, x.layout) == ("x", np.float32, axil.Layout.NCHW)
    assert x.shape == (axil.Dim("N"), 3, axil.Dim("H"), axil.Dim("W"))
    assert repr(x) == "Value('x', float32, (N, 3, H, W), NCHW)"
    assert y.shape[2].symbols == ("H",)
    assert [y.shape[2].evaluate({"H": h}) for h in (3, 4, 5, 224)] == [1, 1, 2, 111]
    assert {"x", "features", "y"} <= set(graph.values)


def test_tells_the_cost():
    graph, sizes = axil.read(stem()), {"N": 2, "H": 9, "W": 9}
    results = 2 * 8 * 4 * 4
    assert graph.parameter_count == 8 * 27
    assert results * 2 * 27 <= graph.flops.evaluate(sizes) <= results * (2 * 27 + 2)
    assert graph.peak_memory() is None
    assert graph.peak_memory(sizes) >= results * 4


def test_constraints_are_formulas_with_a_cause():
    node = helper.make_node("Reshape", ["x", "shape"], ["y"], "rows")
    graph = axil.read(make_model([node], [value("x", ["T"])], ["y"], {"shape": np.array([-1, 32])}))
    assert [str(constraint) for constraint in graph.constraints] == ["T % 32 == 0"]
    assert "rows" in graph.constraints[0].cause


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: memoryview(path.read_bytes())])
def test_takes_paths_and_bytes(form):
    assert axil.read(form(SHAPES / "model.onnx")).inputs[0].name == "picture"


def test_options_replace_what_the_file_declares():
    graph = axil.read(stem(), shapes={"x": ("B", np.int64(3), 9, None)}, outputs=["features"])
    assert [(out.name, out.shape[:3]) for out in graph.outputs] == [("features", (axil.Dim("B"), 8, 4))]
    assert axil.read(identity(value("x", [5, 2, 3])), layouts={"x": "tnc"}).inputs[0].layout.batch_axis == 1


def test_load_takes_the_options_of_both_steps():
    x = np.random.default_rng(0).standard_normal((1, 3, 5, 5), np.float32)
    model = axil.load(stem(), outputs=["features", "y"], threads=1, optimize=False)
    results = model.run({"x": x})
    assert (list(results), model.threads) == (["features", "y"], 1)
    assert_close(results["y"], reference(stem(), {"x": x})[0])


def test_unknown_rank_is_none():
    assert axil.read(identity(value("x", None))).inputs[0].shape is None


def test_a_graph_that_cannot_run_can_be_read():
    assert len(axil.read(unsupported()).unsupported) == 2


def test_dims_compute_like_integers():
    h = axil.Dim("H")
    formula = (2 * h + 7) // 3 - h % 4 + (10 - h) * h
    for n in range(20):
        assert formula.evaluate({"H": n}) == formula.substitute({"H": n})
        assert formula.evaluate({"H": n}) == (2 * n + 7) // 3 - n % 4 + (10 - n) * n
    assert (h + 1) - h == 1
    assert {h + 1: "found"}[1 + h] == "found"
    with pytest.raises(axil.Error, match="H"):
        h.evaluate({"W": 1})


def test_layouts():
    assert axil.Layout("nchw") == axil.Layout.NCHW == "NCHW"
    assert (axil.Layout.NTC.axis("C"), axil.Layout.NTC.axis("H")) == (2, None)
    assert (bool(axil.Layout.UNDEFINED), str(axil.Layout.UNDEFINED)) == (False, "undefined")
    with pytest.raises(axil.Error):
        axil.Layout("NCC")
