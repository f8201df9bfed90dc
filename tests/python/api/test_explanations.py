"""Formulas, constraints and costs as a Graph tells them, against what ONNX Runtime does."""

import numpy as np
import onnx
import pytest
from onnx import helper

import axil
from support import make_model, normal, parsed, reference, stem, value


def accepts(model, **inputs):
    try:
        reference(model, inputs)
    except Exception:
        return False
    return True


def pyramid(height):
    """Halves its input three times, and adds each level to the one before, as a detector does."""
    pool = "MaxPool<kernel_shape=[1, 1], strides=[2, 1]>"
    nodes = f"""a = {pool}(x) b = {pool}(a) c = {pool}(b)
        u = Resize(c, , twice) v = Add(b, u) w = Resize(v, , twice) y = Add(a, w)"""
    model = onnx.load_from_string(parsed("(float[1, 1, H, 1] x)", nodes, {"twice": np.float32([1, 1, 2, 1])}))
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = height
    return model.SerializeToString()


def test_the_rule_of_a_pyramid_is_one_sentence_and_exact():
    graph = axil.read(pyramid("H"))
    assert [each.text for each in graph.constraints] == [
        "H >= 1",
        "H is a multiple of 8 or up to 1 less, or at most 2",
    ]
    for height in range(1, 35):
        allowed = all(eval(each.formula, {"H": height}) for each in graph.constraints)
        assert allowed == accepts(pyramid("H"), x=normal(1, 1, height, 1)), height


def test_an_error_tells_the_rule():
    message = r'^input "x" is \[1,1,12,1\], but Add .*\[1,1,3,1\] and \[1,1,4,1\].*H is a multiple of 8'
    with pytest.raises(axil.InputError, match=message):
        axil.load(pyramid("H")).run({"x": normal(1, 1, 12, 1)})
    with pytest.raises(axil.InputError, match=message):
        axil.read(pyramid("H"), sizes={"H": 12})


def test_an_error_names_one_input_of_each_size():
    inputs = "(float[N, T] ids, float[N, T] types, float[N, T] mask)"
    model = axil.load(parsed(inputs, "a = Add(ids, types) y = Add(a, mask)"))
    with pytest.raises(axil.InputError) as caught:
        model.run({"ids": normal(4, 57), "types": normal(4, 57), "mask": normal(4, 50)})
    assert str(caught.value) == (
        'input "ids" is [4,57] and input "mask" is [4,50], but Add "y" needs [4,57] and [4,50] to broadcast'
    )


@pytest.mark.parametrize("name", ["unk__316", "DynamicDimension.1", "p2o.DynamicDimension.2"])
def test_a_made_up_name_is_shown_by_its_letter_and_still_works(name):
    model = stem(("batch", 3, name, 9))
    graph = axil.read(model)
    assert [str(size) for size in graph.inputs[0].shape] == ["batch", "3", "H", "9"]
    height = graph.outputs[0].shape[2]
    for symbol in ("H", name):
        assert height.evaluate({symbol: 11}) == height.substitute({symbol: 11}) == 5
        assert axil.read(model, sizes={symbol: 11}).outputs[0].shape[2] == 5
        assert graph.peak_memory({"batch": 1, symbol: 11}) >= 8 * 5 * 4 * 4


def test_a_solved_symbol_is_a_number_after_the_inputs():
    model = parsed(
        "(float[N, D] x)", "p = MatMul(x, w) y = Add(x, x)", {"w": normal(64, 2)}, outputs="(p, y)"
    )
    graph = axil.read(model)
    assert [each.formula for each in graph.constraints] == ["D == 64"]
    assert graph.inputs[0].shape == graph.values["x"].shape == (axil.Dim("N"), axil.Dim("D"))
    assert graph.outputs[1].shape == graph.compile().outputs[1].shape == (axil.Dim("N"), 64)
    assert graph.flops.symbols == ("N",)
    assert graph.peak_memory({"N": 1}) is not None


def test_counts_of_one_mask_are_one_size_with_the_name_of_its_node():
    nodes = """mask = Greater(x, zero) other = Less(x, zero) turned = Transpose(mask)
        found = NonZero(mask) again = NonZero(turned) y = Add(found, again) rest = NonZero(other)"""
    graph = axil.read(parsed("(float[N, T] x)", nodes, {"zero": np.float32(0)}, outputs="(y, rest)"))
    assert [str(output.shape[1]) for output in graph.outputs] == ["found_nonzero", "rest_nonzero"]
    assert graph.data_sizes == {
        "found_nonzero": 'from NonZero "found"',
        "rest_nonzero": 'from NonZero "rest"',
    }
    assert graph.data_constraints == []


def merged_decoder():
    """Adds positions from a table of 20, after those in the cache or from the start."""
    nodes = """t = Shape<end=1>(x) p = Shape<end=1>(past) y, present = If(use_cache) <
        then_branch = cached () => (a, b) {
            stop = Add(p, t) rows = Slice(table, p, stop) sum = Add(x, rows) b = Concat<axis=0>(past, sum)
            turned = Transpose(table) a = MatMul(sum, turned) },
        else_branch = fresh () => (c, d) {
            first = Slice(table, zero, t) d = Add(x, first)
            flipped = Transpose(table) c = MatMul(d, flipped) }>"""
    inputs = "(float[T, 16] x, float[P, 16] past, bool use_cache)"
    return parsed(inputs, nodes, {"table": normal(20, 16), "zero": [0]}, outputs="(y, present)")


def test_shapes_and_limits_pass_through_if():
    graph = axil.read(merged_decoder())
    assert [(each.formula, each.branch) for each in graph.constraints] == [
        ("P + T <= 20", "if use_cache"),
        ("T <= 20", "unless use_cache"),
    ]
    assert graph.outputs[0].shape == (axil.Dim("T"), 20)
    assert graph.data_sizes == {str(graph.outputs[1].shape[0]): "P + T if use_cache, else T"}
    for past, fits in (15, True), (16, False):
        assert (
            accepts(merged_decoder(), x=normal(5, 16), past=normal(past, 16), use_cache=np.array(True))
            == fits
        )


def test_weights_that_branches_share_count_once():
    assert axil.read(merged_decoder()).parameter_count == 20 * 16


@pytest.mark.parametrize("tied", [True, False])
def test_a_tied_embedding_counts_once_although_it_is_stored_twice(tied):
    table = normal(50, 16)
    head = np.ascontiguousarray(table.T if tied else normal(16, 50))
    model = parsed(
        "(int64[T] ids)", "e = Gather(table, ids) y = MatMul(e, head)", {"table": table, "head": head}
    )
    assert axil.read(model).parameter_count == (800 if tied else 1600)


def test_packed_weights_count_as_their_values():
    node = helper.make_node(
        "MatMulNBits",
        ["x", "codes", "scales"],
        ["y"],
        domain="com.microsoft",
        K=48,
        N=5,
        bits=4,
        block_size=32,
    )
    constants = {"codes": np.ones((5, 2, 16), np.uint8), "scales": normal(10)}
    assert axil.read(make_model([node], [value("x", [1, 48])], ["y"], constants)).parameter_count == 48 * 5


def test_trees_count_their_thresholds_and_leaves():
    node = helper.make_node(
        "TreeEnsembleRegressor", ["x"], ["y"], domain="ai.onnx.ml", n_targets=1, nodes_treeids=[0] * 3,
        nodes_nodeids=[0, 1, 2], nodes_featureids=[0] * 3, nodes_modes=["BRANCH_LT", "LEAF", "LEAF"],
        nodes_values=[0.5, 0, 0], nodes_truenodeids=[1, 0, 0], nodes_falsenodeids=[2, 0, 0],
        target_treeids=[0, 0], target_nodeids=[1, 2], target_ids=[0, 0], target_weights=[1.0, 2.0],
    )  # fmt: skip
    model = onnx.load_from_string(make_model([node], [value("x", ["N", 1])], ["y"]))
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    assert axil.read(model.SerializeToString()).parameter_count == 3
