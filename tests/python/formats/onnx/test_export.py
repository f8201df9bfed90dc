"""Saved models pass ONNX's checker, and give ONNX Runtime the original's numbers."""

import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper

import axil
from mxnet_support import symbol
from support import BUILD, make_model, normal, reference, stem, unsupported, value


def parse(text, opset=17):
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}]> g {text}'
    ).SerializeToString()


def assert_same(got, want, message=""):
    for a, b in zip(got, want, strict=True):
        largest = np.abs(b[np.isfinite(b)]).max(initial=1e-2)
        tolerance = 1e-2 if b.dtype == np.float16 else 1e-4  # float16 has three digits
        np.testing.assert_allclose(a, b, 0, tolerance * largest, err_msg=message, strict=True)


@pytest.fixture
def saved(tmp_path):
    """Saves a model, checks it on each set of inputs, and returns it."""

    def save(model, *feeds, **options):
        path = tmp_path / "saved.onnx"
        axil.read(model).save(path, **options)
        onnx.checker.check_model(path, full_check=True)
        for feed in feeds:
            want = reference(model, feed)
            assert_same(reference(path, feed), want)
            assert_same(axil.load(path).run(feed).values(), want)
        return onnx.load(path)

    return save


def operators(model):
    return [node.op_type for node in model.graph.node]


def shape_of(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def test_names_versions_and_formulas(saved):
    model = saved(stem(), {"x": normal(2, 3, 7, 8)})
    assert (model.producer_name, model.ir_version, model.opset_import[0].version) == ("axil", 8, 17)
    assert [(node.name, *node.input, *node.output) for node in model.graph.node] == [
        ("stem", "x", "w", "features"),
        ("relu", "features", "y"),
    ]
    assert shape_of(model.graph.input[0]) == ["N", 3, "H", "W"]
    for info in (*model.graph.value_info, *model.graph.output):
        assert [eval(str(dim), {"N": 2, "H": 7, "W": 10}) for dim in shape_of(info)] == [2, 8, 3, 4]


def test_metadata_is_kept(saved):
    source = onnx.load_from_string(stem())
    source.doc_string, source.domain, source.model_version = "Finds cats.", "org.example", 7
    source.graph.doc_string = "One layer."
    helper.set_model_props(source, {"labels": "cat,dog", "licence": "MIT"})
    model = saved(source.SerializeToString())
    assert (model.doc_string, model.domain, model.model_version) == ("Finds cats.", "org.example", 7)
    assert (model.graph.name, model.graph.doc_string) == ("test", "One layer.")
    assert model.metadata_props == source.metadata_props


def test_the_opset_rises_only_if_it_must(saved):
    model = parse("(int32[N] x) => (int32[N] y) <int32 m = {6}> { y = BitwiseAnd(x, m) }", 21)
    assert saved(model, {"x": np.arange(9, dtype=np.int32)}).opset_import[0].version == 18
    with pytest.raises(axil.Error, match=r'BitwiseAnd "y".*needs opset 18'):
        saved(model, opset=17)
    with pytest.raises(axil.Error, match="opsets 13 to"):
        saved(model, opset=12)


def test_outputs_that_are_inputs_constants_or_twins(saved):
    text = """(float[N] x) => (float[N] a, float[N] b, float[N] c, float[2] k, float[N] x)
              <float[2] k = {1, 2}> { a = Identity(x) b = Relu(x) c = Relu(x) }"""
    assert [out.name for out in saved(parse(text), {"x": normal(3)}).graph.output] == list("abckx")


def test_shape_arithmetic_vanishes_where_numbers_say_it(saved):
    text = """(float[N,T,12] x) => (float[N,S,3,4] y)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] last = {-1}, int64[2] heads = {3, 4}> {
        inner = Slice(x, one, last, one)
        front = Shape<end=2>(inner)
        target = Concat<axis=0>(front, heads)
        y = Reshape(inner, target) }"""
    assert operators(saved(parse(text), {"x": normal(2, 5, 12)}, {"x": normal(1, 2, 12)})) == [
        "Slice",
        "Reshape",
    ]


def test_sizes_divide_as_they_did(saved):
    text = """(float[N] x) => (int64[1] rest, int64[1] part) <int64[1] five = {5}, int64[1] three = {3}> {
        n = Shape(x) d = Sub(five, n) rest = Mod(d, three) part = Div(d, three) }"""
    saved(parse(text), *({"x": normal(n)} for n in range(12)))


def test_sizes_from_data(saved):
    text = "(float[N,6] x, int64[3] s) => (float[A,B,C] y) { r = Reshape(x, s) y = Transpose(r) }"
    saved(parse(text), *({"x": normal(4, 6), "s": np.array(s)} for s in ([2, 3, 4], [0, -1, 2])))


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_nodes_whose_rank_comes_at_run_time(saved, opset):
    squeeze = "Squeeze<axes=[0]>(x)" if opset < 13 else "Squeeze(x, zero)"
    text = f"""(float[1,2,N] x, bool c) => (float y) <int64[1] zero = {{0}}> {{
        v = If(c) <then_branch = t () => (float[2,N] a) {{ a = {squeeze} }},
                   else_branch = e () => (float[1,2,N] b) {{ b = Neg(x) }}>
        s = Softmax<axis=0>(v) m = Mul(s, v) y = ReduceMax<keepdims=0>(m) }}"""
    saved(parse(text, opset), *({"x": normal(1, 2, 3), "c": np.array(c)} for c in (True, False)), opset=18)


def test_a_branch_that_cannot_run_still_fails(saved, tmp_path):
    text = """(float[3] x, bool c) => (float[3] y) <int64[1] four = {4}> {
        y = If(c) <then_branch = t () => (float[] a) { a = Neg(x) },
                   else_branch = e () => (float[] b) { b = Reshape(x, four) }> }"""
    saved(parse(text), {"x": normal(3), "c": np.array(True)})
    with pytest.raises(Exception, match="out of data bounds"):
        reference(tmp_path / "saved.onnx", {"x": normal(3), "c": np.array(False)})


def test_a_loop_that_grows(saved):
    text = """(float[N] x, int64 n) => (float[M] y, float[K] sums) <bool yes = {1}> {
        y, sums = Loop(n, yes, x) <body = b (int64 i, bool go, float[A] v) => (bool on, float[B] w, float s) {
            w = Concat<axis=0>(v, x) s = ReduceSum<keepdims=0>(w) on = Identity(go) }> }"""
    saved(parse(text), {"x": normal(2), "n": np.array(3)})


WEIGHTS = normal(64, 128)
GROWING = {
    "broadcast": (
        "r = Expand(w, big) t = Neg(r) y = MatMul(x, t)",
        {"w": WEIGHTS, "big": np.array([9, 64, 128])},
    ),
    "wider type": ("t = Cast<to=1>(w) y = MatMul(x, t)", {"w": WEIGHTS.astype(np.float16)}),
    "tied": ("h = MatMul(x, w) t = Transpose(w) y = MatMul(h, t)", {"w": WEIGHTS}),
    "quantised": (
        "t = DequantizeLinear<axis=1>(w, s) y = MatMul(x, t)",
        {"w": (WEIGHTS * 30).astype(np.int8), "s": normal(128)},
    ),
}


@pytest.mark.parametrize("kind", GROWING)
def test_folding_never_grows_a_file(saved, kind):
    text, constants = GROWING[kind]
    nodes = onnx.parser.parse_graph(f"g () => () {{ {text} }}").node
    model = make_model(nodes, [value("x", ["N", 64])], ["y"], constants)
    assert saved(model, {"x": normal(2, 64)}).ByteSize() < len(model) + 500


def test_folding_that_costs_nothing_is_kept(saved):
    nodes = [helper.make_node("Transpose", ["w"], ["t"]), helper.make_node("MatMul", ["x", "t"], ["y"])]
    model = make_model(nodes, [value("x", ["N", 128])], ["y"], {"w": WEIGHTS})
    assert operators(saved(model, {"x": normal(2, 128)})) == ["MatMul"]


def test_a_model_replaces_its_own_file(tmp_path):
    path, feed = tmp_path / "model.onnx", {"x": normal(1, 3, 5, 5)}
    path.write_bytes(stem())
    graph = axil.read(path)
    graph.save(path)
    assert onnx.load(path).producer_name == "axil"
    assert_same(reference(path, feed), reference(stem(), feed))
    assert_same(graph.compile().run(feed).values(), reference(stem(), feed))


def test_a_refusal_leaves_the_old_file(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(b"old")
    with pytest.raises(axil.Error, match=r"(?s)Frobnicate.*Twiddle"):
        axil.read(unsupported()).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_an_input_without_a_name_is_refused(tmp_path):
    graph = axil.read(symbol(("relu", "y", [""])))
    with pytest.raises(axil.Error, match="needs a name for each input"):
        graph.save(tmp_path / "model.onnx")


def check_random_graph(path):
    onnx.checker.check_model(path, full_check=True)
    model = onnx.load(path)
    described = {info.name: info for info in (*model.graph.value_info, *model.graph.output)}
    made = [name for node in model.graph.node for name in node.output]
    outputs = [out.name for out in model.graph.output]
    model.graph.output.extend(described[name] for name in made if name not in outputs)
    for file in path.parent.glob(f"{path.stem}.*.npz"):
        arrays = dict(np.load(file))
        feed = {x.name: arrays[x.name] for x in model.graph.input}
        sizes = {
            dim: size
            for x in model.graph.input
            for dim, size in zip(shape_of(x), feed[x.name].shape, strict=True)
            if isinstance(dim, str)
        }
        # ONNX Runtime refuses or mishandles empty tensors in many operators.
        formulas = [
            [evaluate(dim, sizes) for dim in shape_of(x)] for x in (*model.graph.input, *model.graph.output)
        ]
        if any(0 in shape or None in shape for shape in formulas):
            continue
        results = reference(model.SerializeToString(), feed)
        assert [list(result.shape) for result in results] == formulas[len(feed) :], file.name
        assert_same(results[: len(outputs)], [arrays[name] for name in outputs], file.name)
        yield


def evaluate(formula, sizes):
    try:
        return eval(str(formula), {"broadcast": lambda a, b: b if a == 1 else a}, sizes)
    except NameError:
        return None


def test_random_graphs_in_onnx_runtime(tmp_path):
    subprocess.run([BUILD / "random_graphs", "0", "300", "--write", tmp_path], check=True)
    assert sum(1 for path in tmp_path.glob("*.onnx") for _ in check_random_graph(path)) > 400


def test_saving_spares_external_data_and_a_model_that_is_cut(tmp_path):
    nodes = [helper.make_node("Mul", ["x", "w"], ["z"]), helper.make_node("Relu", ["z"], ["y"])]
    model = onnx.load_from_string(make_model(nodes, [value("x", [300])], ["y"], {"w": normal(300)}))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for outputs, name in [(None, "weights"), (["z"], "model.onnx")]:
        with pytest.raises(axil.Error, match="would replace a file that is being read"):
            axil.read(tmp_path / "model.onnx", outputs=outputs).save(tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
