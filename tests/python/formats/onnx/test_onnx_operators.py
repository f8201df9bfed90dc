"""What ONNX's conformance cases leave out: old opsets, symbolic sizes, and corners of operators."""

import numpy as np
import onnx.parser
import pytest
from onnx.helper import make_node

import axil
from support import assert_close, make_model, reference, resaved, value

SIZES = [{"N": 2, "H": 7, "W": 10}, {"N": 1, "H": 12, "W": 5}]
LAST = 2**63 - 1


def model_of(opset, constants, nodes, inputs="float[N,4,H,W] x"):
    """The result of `nodes` is y."""
    proto = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}]>'
        f"g ({inputs}) => (float[] y) {f'<{constants}>' if constants else ''} {{ {nodes} }}"
    )
    proto.graph.output[0].ClearField("type")
    return proto.SerializeToString()


def ints(**lists):
    return ", ".join(f"int64[{len(v)}] {name} = {{{','.join(map(str, v))}}}" for name, v in lists.items())


def floats(name, *shape):
    values = np.random.default_rng(len(name)).uniform(0.1, 1, shape)
    return f"float{list(shape)} {name} = {{{','.join(f'{v:.3f}' for v in values.flat)}}}"


ROIS = "float[2,4] r = {0.5,1,4,6.5, -3,2,30,2.2}, int64[2] i = {0,0}"
RNN_INPUT = "s = ReduceMean<axes=[3], keepdims=0>(x) t = Transpose<perm=[2,0,1]>(s)"

# name: (opset, constants, nodes). The shape of y must be a formula in N, H and W.
FORMULAS = {
    "reshape by shape": (
        13, ints(z=[0], two=[2], m=[-1]),
        "s = Shape(x) n = Slice(s, z, two) t = Concat<axis=0>(n, m) y = Reshape(x, t)"),
    "reshape with zeros": (13, ints(t=[0, 2, 2, -1]), "y = Reshape(x, t)"),
    "expand as PyTorch writes it": (
        13, ints(m=[-1], k=[3]),
        "s = Shape(x) t = Concat<axis=0>(k, s) r = Shape(t) o = ConstantOfShape<value=int64[1]{1}>(r)"
        "e = Equal(t, m) w = Where(e, o, t) y = Expand(x, w)"),
    "range": (
        13, "int64 a = {1}, int64 i = {3}, int64 d = {2}",
        "s = Shape(x) n = Gather(s, i) r = Range(a, n, d) y = Cast<to=1>(r)"),
    "slice attributes": (9, "", "y = Slice<starts=[1,-3], ends=[-1,1000], axes=[2,3]>(x)"),
    "slice backwards": (
        13, ints(s=[-2, -99], e=[0, -LAST], a=[2, 3], p=[-2, -1]), "y = Slice(x, s, e, a, p)"),
    "slice backwards to the largest integers": (
        10, ints(s=[-2, 3], e=[LAST, 2**31 - 1], a=[2, 3], p=[-2, -1]), "y = Slice(x, s, e, a, p)"),
    "dynamic slice": (9, ints(s=[1], e=[-1], a=[3]), "y = DynamicSlice(x, s, e, a)"),
    "affine": (8, "", "t = Affine<alpha=2.0, beta=0.5>(x) y = Scale<scale=3.0>(t)"),
    "image scaler": (8, "", "y = ImageScaler<scale=0.5, bias=[1.0,2.0,3.0,4.0]>(x)"),
    "crop by a border": (8, "", "y = Crop<border=[1,2,0,3]>(x)"),
    "crop to a size": (8, "", "y = Crop<border=[1,2,0,0], scale=[3,2]>(x)"),
    "parametric softplus": (8, "", "y = ParametricSoftplus<alpha=0.5, beta=3.0>(x)"),
    "scaled tanh": (8, "", "y = ScaledTanh<alpha=0.5, beta=3.0>(x)"),
    "old thresholded relu": (8, "", "y = ThresholdedRelu<alpha=0.5>(x)"),
    "old norm across channels": (8, "", "y = MeanVarianceNormalization<across_channels=1>(x)"),
    "old norm of the mean": (8, "", "y = MeanVarianceNormalization<normalize_variance=0>(x)"),
    "pad attributes": (9, "", "y = Pad<pads=[0,0,1,2,0,0,3,0], value=1.5>(x)"),
    "pad that crops": (18, ints(p=[-1, 2, 1, -2], a=[2, -1]), 'y = Pad<mode="edge">(x, p, , a)'),
    "uneven split": (18, "", "a, y = Split<axis=2, num_outputs=2>(x)"),
    "split attribute": (11, "", "a, y = Split<axis=1, split=[1,3]>(x)"),
    "squeeze attributes": (11, "", "t = Unsqueeze<axes=[0,-1]>(x) y = Squeeze<axes=[0]>(t)"),
    "tile": (13, ints(r=[2, 1, 1, 3]), "y = Tile(x, r)"),
    "flatten everything": (13, "", "y = Flatten<axis=4>(x)"),
    "depth to space": (13, "", 'y = DepthToSpace<blocksize=2, mode="CRD">(x)'),
    "clip attributes": (9, "", "y = Clip<min=-0.5>(x)"),
    "old softmax": (11, "", "y = LogSoftmax<axis=2>(x)"),
    "old hardmax": (11, "", "y = Hardmax<axis=2>(x)"),
    "old top k": (9, "", "y, i = TopK<k=3>(x)"),
    "reduce attribute": (11, "", "y = ReduceLogSumExp<axes=[-1,1], keepdims=0>(x)"),
    "upsample": (7, "", 'y = Upsample<mode="linear", scales=[1.0,1.0,2.0,1.5]>(x)'),
    "old resize": (10, "float[4] s = {1,1,0.6,2.5}", "y = Resize(x, s)"),
    "resize by a fraction": (13, "float[4] s = {1,1,1.3,0.7}", 'y = Resize<mode="linear">(x, , s)'),
    "resize to sizes": (
        13, ints(k=[1, 1, 2, 3]),
        's = Shape(x) t = Mul(s, k)'
        'y = Resize<mode="cubic", coordinate_transformation_mode="align_corners">(x, , , t)'),
    "same conv": (
        11, floats("w", 2, 2, 3, 2), 'y = Conv<auto_pad="SAME_LOWER", strides=[2,3], group=2>(x, w)'),
    "same transposed conv": (
        11, floats("w", 4, 1, 3, 4), 'y = ConvTranspose<auto_pad="SAME_UPPER", strides=[2,3]>(x, w)'),
    "padded transposed conv": (
        11, floats("w", 4, 1, 3, 2),
        "y = ConvTranspose<pads=[1,0,0,1], output_padding=[1,0], strides=[2,2]>(x, w)"),
    "pool that rounds up": (
        19, "", "y = AveragePool<kernel_shape=[3,2], strides=[2,3], pads=[1,0,1,1], ceil_mode=1>(x)"),
    "column-major indices": (
        12, "", "m, i = MaxPool<kernel_shape=[2,2], storage_order=1>(x) y = Cast<to=1>(i)"),
    "instance norm": (13, floats("s", 4), "y = InstanceNormalization(x, s, s)"),
    "group norm": (21, floats("s", 4), "y = GroupNormalization<num_groups=2>(x, s, s)"),
    "response norm": (13, "", "y = LRN<size=3, alpha=0.5>(x)"),
    "einsum of three": (13, floats("w", 4, 3), 'y = Einsum<equation="ncij,cd,neik->ndjk">(x, w, x)'),
    "einsum with an ellipsis": (13, "", 'y = Einsum<equation="...ij, ...kj">(x, x)'),
    "einsum of a diagonal": (13, floats("w", 4, 2, 4), 'y = Einsum<equation="cdc,nchw->wdn">(w, x)'),
    "gru with activations": (
        14, floats("w", 2, 9, 4) + "," + floats("rr", 2, 9, 3),
        RNN_INPUT + ' y = GRU<hidden_size=3, direction="bidirectional", linear_before_reset=1, clip=2.0,'
        'activations=["HardSigmoid","Tanh","Sigmoid","LeakyRelu"], activation_alpha=[0.3,0.1],'
        "activation_beta=[0.4]>(t, w, rr)"),
    "coupled lstm": (
        14, floats("w", 1, 8, 4) + "," + floats("rr", 1, 8, 2) + "," + floats("bbb", 1, 16),
        RNN_INPUT + ' y = LSTM<hidden_size=2, direction="reverse", input_forget=1>(t, w, rr, bbb)'),
    "sequence of known parts": (
        13, "int64 k = {-1}",
        "s = SplitToSequence<axis=1, keepdims=0>(x) a = SequenceAt(s, k) t = SequenceInsert(s, a)"
        "y = ConcatFromSequence<axis=-1, new_axis=1>(t)"),
    "scan": (
        16, "",
        "s = ReduceMax<axes=[2], keepdims=0>(x) last, y = Scan<num_scan_inputs=1, scan_input_axes=[2],"
        "scan_input_directions=[1], scan_output_axes=[-1], scan_output_directions=[1],"
        "body = b (float[] a, float[] e) => (float[] o, float[] p) { o = Add(a, e) p = Mul(o, s) }>(s, x)"),
    "grid sample": (
        16, ints(z=[0], two=[2], a=[1]),
        "s = Slice(x, z, two, a) g = Transpose<perm=[0,3,2,1]>(s)"
        'y = GridSample<padding_mode="reflection", align_corners=1>(x, g)'),
    "old roi align": (10, ROIS, "y = RoiAlign<output_height=2, output_width=3>(x, r, i)"),
    "roi pool": (
        13, "float[2,5] r = {0,1,1,7,9, 0,-3,2,30,3}",
        "y = MaxRoiPool<pooled_shape=[2,3], spatial_scale=0.5>(x, r)"),
    "fourier": (17, ints(a=[-1]), "t = Unsqueeze(x, a) y = DFT<axis=2, onesided=1>(t)"),
    "blocks with a remainder": (
        21, "float[2,2] s = {1,2,3,4}, int8[2,3] q = {1,2,3,4,5,6}",
        "y = DequantizeLinear<block_size=2>(q, s)"),
}  # fmt: skip

# Here data decides the shape of y.
DATA_DEPENDENT = {
    "reshape by data": (
        13, ints(k=[0, 1, -1]),
        "m = ArgMax<axis=1>(x) b = ReduceMax<keepdims=0>(m) c = Div(b, b) t = Mul(k, c) y = Reshape(x, t)"),
    "slice backwards to an end that is data": (
        13, ints(s=[-2], k=[LAST], a=[3], p=[-1]),
        "m = ArgMax<axis=1>(x) b = ReduceMax<keepdims=0>(m) c = Div(b, b) e = Mul(k, c)"
        "y = Slice(x, s, e, a, p)"),
    "squeeze of whichever axes": (13, "", "t = Squeeze(x) y = Softmax(t)"),
    "branches of different rank": (
        13, ints(a=[0], one=[1]),
        "s = Shape(x) n = Gather(s, a) c = Equal(n, one) t = If(c) <"
        "then_branch = p () => (float[] u) { u = Squeeze(x, a) },"
        "else_branch = q () => (float[] v) { v = Neg(x) }>"
        "y = Transpose(t)"),
    "loop that grows": (
        13, "int64 n = {3}, bool go = {1}",
        "y = Loop(n, go, x) <body = b (int64 i, bool c, float[] a) => (bool d, float[] o)"
        "{ d = Identity(c) o = Concat<axis=2>(a, x) }>"),
    "sequence of many parts": (
        13, "int64 k = {3}",
        "s = SplitToSequence<axis=2>(x, k) t = SequenceErase(s)"
        "c = ConcatFromSequence<axis=2>(t) y = Relu(c)"),
    "unique": (11, "", "r = Round(x) y = Unique<sorted=0>(r)"),
}  # fmt: skip


def inputs_of(sizes):
    return {
        "x": np.random.default_rng(0).standard_normal((sizes["N"], 4, sizes["H"], sizes["W"]), np.float32)
    }


@pytest.mark.parametrize("name", FORMULAS | DATA_DEPENDENT)
def test_saved_files_match_in_onnx_runtime(name):
    source = model_of(*(FORMULAS | DATA_DEPENDENT)[name])
    saved = resaved(source)
    for inputs in map(inputs_of, SIZES):
        assert_close(reference(saved, inputs)[0], reference(source, inputs)[0])


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("name", FORMULAS | DATA_DEPENDENT)
def test_matches_onnx_runtime(name, optimize):
    source = model_of(*(FORMULAS | DATA_DEPENDENT)[name])
    model = axil.load(source, optimize=optimize)
    for sizes in SIZES:
        (want,) = reference(source, inputs_of(sizes))
        assert_close(model.run(inputs_of(sizes))["y"], want)
        if name in FORMULAS:
            assert (
                tuple(d if isinstance(d, int) else d.evaluate(sizes) for d in model.outputs[0].shape)
                == want.shape
            )


A = np.arange(6, dtype=np.float32).reshape(2, 3) - 2

# ONNX Runtime starts at opset 7. name: (opset, constants, nodes, y for x = A)
ANCIENT = {
    "broadcast along an axis": (
        6,
        "float[2] b = {1,2}",
        "y = Mul<broadcast=1, axis=0>(x, b)",
        A * [[1], [2]],
    ),
    "reshape attribute": (1, "", "y = Reshape<shape=[3,-1], consumed_inputs=[0]>(x)", A.reshape(3, 2)),
    "cast by name": (1, "", 't = Cast<to="BOOL">(x) y = Cast<to="FLOAT">(t)', A != 0),
    "concat by default": (1, "", "y = Concat(x, x)", np.hstack([A, A])),
    "paddings": (1, "", "y = Pad<paddings=[0,1,0,0]>(x)", np.pad(A, [(0, 0), (1, 0)])),
    "tile of one axis": (1, "float n = {2}, float a = {0}", "y = Tile(x, n, a)", np.vstack([A, A])),
    "gemm": (6, "float[2] c = {1,2}", "y = Gemm<transB=1, broadcast=1>(x, x, c)", A @ A.T + [1, 2]),
    "dropout": (6, "", "y = Dropout<is_test=1, ratio=0.3>(x)", A),
}


@pytest.mark.parametrize("name", ANCIENT)
def test_opsets_before_7(name):
    *parts, want = ANCIENT[name]
    assert_close(axil.load(model_of(*parts, "float[2,3] x")).run({"x": A})["y"], np.float32(want))


@pytest.mark.parametrize("nodes", ["y = Reshape(x, t)", "y = ConstantOfShape(t)"])
def test_sizes_stay_known_beside_one_that_data_decides(nodes):
    nodes = f"n = Shape<end=1>(x) t = Concat<axis=0>(n, k, two) {nodes}"
    model = axil.load(model_of(15, ints(two=[2]), nodes, "float[N,6] x, int64[1] k"))
    assert model.outputs[0].shape[::2] == (axil.Dim("N"), 2)
    assert model.run({"x": np.ones((5, 6), np.float32), "k": np.int64([3])})["y"].shape == (5, 3, 2)


def test_loop_with_only_a_count_ignores_the_condition_of_its_body():
    body = "body = b (int64 i, bool c, float[] a) => (bool d, float[] o) { d = Not(c) o = Add(a, x) }"
    model = axil.load(model_of(13, "int64 n = {3}", f"y = Loop(n, , x) <{body}>", "float[2,3] x"))
    assert_close(model.run({"x": A})["y"], 4 * A)


@pytest.mark.parametrize(
    ("nodes", "bad", "good"),
    [
        ("y = Gather(x, k)", 2, 1),
        ("i = Reshape(k, square) y = GatherElements(x, i)", -3, -2),
        ("y = GatherND(x, k)", 2, 1),
        ("r = Gather(x, zero) i = Reshape(k, square) y = ScatterND(x, i, r)", 2, 1),
        ("i = Reshape(k, square) u = Cast<to=1>(i) y = ScatterElements(x, i, u)", 2, 1),
        ("t = Concat<axis=0>(k, k) y = SoftmaxCrossEntropyLoss(x, t)", 3, 2),
        ("t = Concat<axis=0>(k, k, k) y = ReverseSequence(x, t)", 3, 2),
        ("t = Concat<axis=0>(k, k, k) y = ReverseSequence(x, t)", -1, 0),
        ("y = Div(k, k)", 0, 1),
        ("y = Mod(k, k)", 0, 1),
        ("s = Shape(x) y = Div(s, k)", 0, 1),
        ("y = Expand(x, k)", 2, 3),
        ("t = Concat<axis=0>(k, k) y = Tile(x, t)", -1, 2),
        ("t = Concat<axis=0>(k, k) y, z = Split(x, t)", 2, 1),
        ("y = Slice(x, zero, one, zero, k)", 0, 1),
        ("a = Squeeze(zero) b = Squeeze(one) d = Squeeze(k) y = Range(a, b, d)", 0, 1),
        ("t = Concat<axis=0>(k, k, k, k) y = Pad(x, t)", -2, 1),
        ("y = Unsqueeze(x, k)", 3, 2),
        ("y = ReduceSum(x, k)", 2, 1),
        ("d = Squeeze(k) y = OneHot(zero, d, square)", -1, 1),
        ("c = Cast<to=9>(square) t = Tile(c, k) y = Compress<axis=0>(x, t)", 2, 1),
        ("t = ConstantOfShape(k) y = Add(x, t)", 2, 3),
        ("t = ConstantOfShape(k) y = MatMul(x, t)", 2, 3),
        ("y = ConstantOfShape(k)", 2**62, 1),
        ("y = Reshape(x, k)", 5, 6),
        ("y = ConstantOfShape(k)", -1, 1),
        ("y, i = TopK(x, k)", 4, 3),
        ("s = SplitToSequence(x) y = SequenceAt(s, k)", 2, -2),
    ],
)
@pytest.mark.parametrize("optimize", [False, True])
def test_bad_data_names_the_node_and_leaves_the_model_usable(nodes, bad, good, optimize):
    constants = ints(zero=[0], one=[1], square=[1, 1])
    model = axil.load(model_of(13, constants, nodes, "float[2,3] x, int64[1] k"), optimize=optimize)
    with pytest.raises(axil.Error, match='"y"'):
        model.run({"x": A, "k": np.int64([bad])})
    assert model.run({"x": A, "k": np.int64([good])})["y"].size > 0


def test_text_is_unicode():
    node = make_node("StringNormalizer", ["x"], ["y"], case_change_action="UPPER", stopwords=["ÉTÉ"])
    model = axil.load(make_model([node], [value("x", ["N"], object)], ["y"]))
    assert model.run({"x": np.array(["été", "ärger", "да", ""], object)})["y"].tolist() == ["ÄRGER", "ДА", ""]


@pytest.mark.parametrize(
    ("nodes", "mean", "deviation"),
    [
        ("y = RandomNormal<shape=[20000], mean=3.0, scale=2.0, seed=1.0>()", 3, 2),
        ("y = RandomUniform<shape=[20000], low=-1.0, high=5.0, seed=2.5>()", 2, 3**0.5),
        ("p = ConstantOfShape<value=float[1]{0.2}>(n) y = Bernoulli<seed=3.0>(p)", 0.2, 0.4),
        ("l = Log(odds) y = Multinomial<sample_size=20000, seed=4.0>(l)", 1.6, 0.8),
    ],
)
def test_random_operators(nodes, mean, deviation):
    source = model_of(17, "int64[1] n = {20000}, float[1,3] odds = {1,0,4}", nodes, "")
    model = axil.load(source)
    first = model.run()["y"]
    # Five standard errors.
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=5 * deviation / 20000**0.5)
    assert not np.array_equal(model.run()["y"], first)
    assert np.array_equal(axil.load(source).run()["y"], first)


def test_a_long_row_of_slices_keeps_its_formulas_short():
    nodes = []
    for i in range(12):
        nodes += [
            make_node("Shape", [f"x{i}"], [f"size{i}"]),
            make_node("Sub", [f"size{i}", "three"], [f"end{i}"]),
            make_node("Slice", [f"x{i}", "one", f"end{i}"], [f"x{i + 1}"]),
        ]
    weights = {"one": np.int64([1]), "three": np.int64([3])}
    model = axil.load(make_model(nodes, [value("x0", ["T"])], ["x12"], weights))
    for length in (0, 2, 47, 60):
        x = want = np.arange(length, dtype=np.float32)
        for _ in range(12):
            want = want[1 : len(want) - 3]
        np.testing.assert_array_equal(model.run({"x0": x})["x12"], want)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_letter_case_follows_the_locale(locale):
    node = make_node("StringNormalizer", ["x"], ["y"], case_change_action="LOWER", locale=locale)
    source, inputs = make_model([node], [value("x", [1], object)], ["y"]), {"x": np.array(["ÉCOLE"], object)}
    want = reference(source, inputs)[0].tolist()
    assert (
        axil.load(source).run(inputs)["y"].tolist() == reference(resaved(source), inputs)[0].tolist() == want
    )


def collecting(step):
    """A loop of n turns, in which `step` takes the sequence a to o. Each turn has the new tensor t."""
    return model_of(
        16,
        "bool go = {1}, int64 zero = {0}, int64 two = {2}",
        "first = SequenceConstruct(x) s = Loop(n, go, first) <body = b (int64 i, bool c, seq(float[1]) a) => "
        f"(bool d, seq(float[1]) o) {{ d = Identity(c) f = Cast<to=1>(i) t = Add(x, f) {step} }}>"
        "y = ConcatFromSequence<axis=0>(s)",
        "float[1] x, int64 n",
    )


APPENDING = {
    "once": "o = SequenceInsert(a, t)",
    "twice": "p = SequenceInsert(a, t) o = SequenceInsert(p, x)",
    "in a branch": "m = Mod(i, two) even = Equal(m, zero) o = If(even) <"
    "then_branch = p () => (seq(float[1]) u) { u = SequenceInsert(a, t) },"
    "else_branch = q () => (seq(float[1]) v) { v = Identity(a) }>",
    "in an inner loop": "o = Loop(two, go, a) <body = inner (int64 j, bool e, seq(float[1]) u) => "
    "(bool g, seq(float[1]) v) { g = Identity(e) v = SequenceInsert(u, t) }>",
}
READING = {
    "at the front": "o = SequenceInsert(a, t, zero)",
    "before it appends": "e = SequenceAt(a, i) u = Add(e, t) o = SequenceInsert(a, u)",
    "after it appends": "p = SequenceInsert(a, t) e = SequenceAt(p, zero) o = SequenceInsert(p, e)",
    "anew": "o = SequenceConstruct(t)",
}


@pytest.mark.parametrize("turns", [0, 5])
@pytest.mark.parametrize("name", APPENDING | READING)
def test_a_sequence_that_a_loop_carries(name, turns):
    source, inputs = collecting((APPENDING | READING)[name]), {"x": np.float32([0.5]), "n": np.array(turns)}
    assert_close(axil.load(source).run(inputs)["y"], reference(source, inputs)[0])


@pytest.mark.parametrize("name", APPENDING)
def test_appending_takes_linear_time(name):
    """A fraction of a second, where a copy of the sequence in each turn would take minutes."""
    inputs = {"x": np.float32([0.5]), "n": np.array(50_000)}
    assert axil.load(collecting(APPENDING[name])).run(inputs, timeout=30)["y"].max() > 49_998
