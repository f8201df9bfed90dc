"""com.microsoft against ONNX Runtime: files that its tools write, and the corners that these do not reach."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

import axil
from support import RANDOM, assert_close, normal, reference, resaved, value


def codes(dtype, *shape):
    """Signed ones have 7 bits, since ONNX Runtime's sums of larger products saturate on some CPUs."""
    return RANDOM.integers(*((0, 256) if dtype == np.uint8 else (-64, 64)), shape, dtype)


def assert_matches_onnx_runtime(source, inputs, tolerance=1e-4):
    """Plain, optimised, and as a saved file in both engines."""
    saved, expected = resaved(source), reference(source, inputs)
    onnx.checker.check_model(saved, full_check=True)
    models = [axil.load(source, optimize=False), axil.load(source), axil.load(saved)]
    for outputs in (*(model.run(inputs).values() for model in models), reference(saved, inputs)):
        for got, want in zip(outputs, expected, strict=True):
            if want.dtype.itemsize == 1:
                # ONNX Runtime orders the scaling in its own way, so a value near a tie may round apart.
                assert (got.dtype, got.shape) == (want.dtype, want.shape)
                np.testing.assert_allclose(got.astype(int), want, 0, 1)
                assert np.mean(got != want) < 0.02
            else:
                assert_close(got, want, tolerance)


def network(signature, nodes, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 17]> g {signature} {{ {nodes} }}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    for node in model.graph.node:
        node.name = node.output[0] + "_node"
    return model


def operators_of(model):
    return {node.op_type for node in model.graph.node}


class Samples(quantization.CalibrationDataReader):
    def __init__(self, *feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("activations", ["QUInt8", "QInt8"])
def test_static_quantiser(tmp_path, activations, per_channel):
    model = network(
        "(float[N,4,8,8] x, bool[1,1,4,4] m) => (float[N,5] y)",
        """c = Conv<pads=[1,1,1,1]>(x, w, b) l = LeakyRelu<alpha=0.2>(c) s = Sigmoid(c) g = Mul(l, s)
        a = Add(g, x) j = Concat<axis=1>(a, s) p = AveragePool<kernel_shape=[2,2], strides=[2,2]>(j)
        q = MaxPool<kernel_shape=[2,2], strides=[2,2]>(j) e = Where(m, p, q) v = GlobalAveragePool(e)
        f = Flatten(v) d = Gemm<transB=1>(f, u, t) y = Softmax(d)""",
        w=normal(4, 4, 3, 3) / 4, b=normal(4), u=normal(5, 8), t=normal(5),
    )  # fmt: skip
    inputs = {"x": normal(50, 4, 8, 8), "m": normal(1, 1, 4, 4) > 0}
    quantization.quantize_static(
        model, tmp_path / "q.onnx", Samples(inputs), quantization.QuantFormat.QOperator,
        per_channel=per_channel, reduce_range=True, activation_type=quantization.QuantType[activations],
        extra_options={"ForceQuantizeNoInputCheck": True},
    )  # fmt: skip
    model = onnx.load(tmp_path / "q.onnx")
    kinds = "Add AveragePool Concat GlobalAveragePool LeakyRelu Mul Sigmoid Softmax Where"
    assert operators_of(model) >= {"QGemm", *(f"QLinear{kind}" for kind in kinds.split())}

    # Each node gets ONNX Runtime's inputs, so that one step of rounding cannot grow on its way.
    names = [name for node in model.graph.node for name in node.output]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name != "y")
    known = dict(
        zip(
            (out.name for out in model.graph.output),
            reference(model.SerializeToString(), inputs),
            strict=True,
        )
    )
    known |= inputs | {weight.name: numpy_helper.to_array(weight) for weight in model.graph.initializer}
    for node in model.graph.node:
        assert_matches_onnx_runtime(*alone(node, known))
    assert_close(axil.load(tmp_path / "q.onnx").run(inputs)["y"], known["y"], 0.05)


def alone(node, arrays, fed=(0,)):
    """A model of one node, and its inputs. What is not fed is a weight."""
    inputs = {node.input[i]: arrays[node.input[i]] for i in fed}
    weights = [numpy_helper.from_array(arrays[name], name) for name in {*node.input} - {"", *inputs}]
    declared = [value(name, x.shape, x.dtype) for name, x in inputs.items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "test", declared, outputs, weights)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString(), inputs


@pytest.mark.parametrize("lengths", [None, [3, 5, 1]])
@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic_quantiser_on_an_lstm(tmp_path, per_channel, lengths):
    model = network(
        "(float[T,N,6] x) => (float[T,2,N,4] y, float[2,N,4] h, float[2,N,4] c)",
        f'y, h, c = LSTM<hidden_size=4, direction="bidirectional">(x, w, r, b{", n" if lengths else ""})',
        w=normal(2, 16, 6) / 2, r=normal(2, 16, 4) / 2, b=normal(2, 32), n=np.int32(lengths or []),
    )  # fmt: skip
    quantization.quantize_dynamic(model, tmp_path / "q.onnx", per_channel=per_channel, reduce_range=True)
    assert operators_of(onnx.load(tmp_path / "q.onnx")) == {"DynamicQuantizeLSTM"}
    assert_matches_onnx_runtime(str(tmp_path / "q.onnx"), {"x": normal(5, 3, 6)})


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_block_quantiser(bits, symmetric):
    model = network(
        "(int64[N,T] x) => (float[N,T,7] y)", "e = Gather(table, x) y = MatMul(e, w)",
        table=normal(10, 80), w=normal(80, 7),
    )  # fmt: skip
    kinds = {"MatMul": "MatMulNBits"} | ({"Gather": "GatherBlockQuantized"} if bits == 4 else {})
    quantiser = MatMulNBitsQuantizer(model, bits, 32, symmetric, op_types_to_quantize=tuple(kinds))
    quantiser.process()
    assert operators_of(quantiser.model.model) >= {*kinds.values()}
    source, inputs = quantiser.model.model.SerializeToString(), {"x": RANDOM.integers(0, 10, (2, 3))}
    assert_matches_onnx_runtime(source, inputs)
    assert "PackedMatMul" in [step.op for step in axil.load(source, optimize=False).profile(inputs)]


def optimised(source, folder):
    """The path of what ONNX Runtime's optimiser saves."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "fused.onnx")
    onnxruntime.InferenceSession(source, options)
    return options.optimized_model_filepath


def test_what_a_session_fuses(tmp_path):
    model = network(
        "(float[N,T,8] x) => (float[N,T,T] y)",
        """m = MatMul(x, w) a = Add(m, b) d = Div(a, root) e = Erf(d) p = Add(e, one) t = Mul(a, p)
        g = Mul(t, half) s = Add(g, x) n = LayerNormalization(s, b, b) i = Sigmoid(n) q = Mul(n, i)
        k = Transpose<perm=[0,2,1]>(q) z = MatMul(x, k) y = Mul(z, half)""",
        w=normal(8, 8), b=normal(8), root=np.float32(2**0.5), one=np.float32(1), half=np.float32(0.5),
    )  # fmt: skip
    path = optimised(model.SerializeToString(), tmp_path)
    fused = {"BiasGelu", "SkipLayerNormalization", "QuickGelu", "FusedMatMul"}
    assert operators_of(onnx.load(path)) >= fused
    assert_matches_onnx_runtime(path, {"x": normal(2, 3, 8)})


@pytest.mark.parametrize(
    "activation", ["Relu", "Tanh", "Sigmoid", "LeakyRelu<alpha=0.3>", "HardSigmoid<alpha=0.3, beta=0.4>"]
)
def test_a_fused_convolution(tmp_path, activation):
    model = network(
        "(float[N,2,5,5] x) => (float[N,3,3,3] y)",
        f"c = Conv(x, w) y = {activation}(c)",
        w=normal(3, 2, 3, 3),
    )
    path = optimised(model.SerializeToString(), tmp_path)
    assert operators_of(onnx.load(path)) == {"FusedConv"}
    assert_matches_onnx_runtime(path, {"x": normal(2, 2, 5, 5)})


@pytest.mark.parametrize(
    "activation", ["Relu", "Elu<alpha=0.5>", "Selu", "Softplus", "Softsign", "ThresholdedRelu", "HardSigmoid"]
)
def test_a_fused_product(tmp_path, activation):
    nodes = f"p = Gemm<transB=1>(x, w, b) y = {activation}(p)"
    model = network("(float[N,8] x) => (float[N,5] y)", nodes, w=normal(5, 8), b=normal(5))
    path = optimised(model.SerializeToString(), tmp_path)
    assert operators_of(onnx.load(path)) == {"FusedGemm"}
    assert_matches_onnx_runtime(path, {"x": normal(4, 8)})


def test_a_layout_for_one_cpu_is_explained():
    text = '<ir_version: 10, opset_import: ["" : 17]> g (float[1,8,4,4] x) => (float[] y) {{ y = {}(x, x) }}'
    with pytest.raises(axil.Error, match="ORT_ENABLE_EXTENDED"):
        axil.load(onnx.parser.parse_model(text.format("com.microsoft.nchwc.Conv")).SerializeToString())


f32, i32, u8, i8 = np.float32, np.int32, np.uint8, np.int8
X = normal(2, 3, 32)
QKV = [X, normal(32, 96) / 4, normal(96)]
IDS = i32([[1, 4, 2], [0, 3, 3]])
PADDING = i32([[1, 1, 1], [1, 1, 0]])
ANGLES = [np.cos(normal(9, 8)), np.sin(normal(9, 8))]
HEADS = {"num_heads": 2}
GROUPS = {"num_heads": 4, "kv_num_heads": 2}
GROUPED = [normal(2, 3, 64), X, normal(2, 3, 32)]
ONE_TOKEN = [x[:, :1] for x in GROUPED]
CACHE = [normal(2, 2, 4, 16), normal(2, 2, 4, 16)]
PROMPT = [*GROUPED, None, None, i32([2, 2]), i32(3)]
NEXT_TOKEN = [*ONE_TOKEN, *CACHE, i32([4, 4]), i32(5)]
NO_KEYS = [normal(2, 0, 32)] * 2
CAUSAL = HEADS | {"unidirectional": 1}
BYTES = [codes(u8, 2, 6, 6, 4), f32(0.1), u8(120)]

# name: (operator, inputs, outputs, attributes)
NODES = {
    "gelu": ("Gelu", [X], "y", {}),
    "fast gelu": ("FastGelu", [X, normal(32)], "y", {}),
    "quick gelu": ("QuickGelu", [X], "y", {}),
    "rms norm": ("SimplifiedLayerNormalization", [X, normal(32)], "y", {"domain": ""}),
    "skip norm": ("SkipLayerNormalization", [X, normal(3, 32), *normal(3, 32)], "y,,,s", {}),
    "skip rms norm": (
        "SkipSimplifiedLayerNormalization", [X, X * X, *normal(2, 32)], "y,,,s", {"epsilon": 0.1}),
    "embedding": (
        "EmbedLayerNormalization", [IDS, IDS % 2, *normal(3, 5, 8), *normal(2, 8), PADDING], "y,n,s", {}),
    "embedding at positions": (
        "EmbedLayerNormalization", [IDS, None, *normal(2, 5, 8), None, *normal(2, 8), None, IDS[:1]], "y,n",
        {}),
    "quantised embedding": (
        "QEmbedLayerNormalization",
        [IDS, IDS % 2, *codes(u8, 3, 5, 8), *codes(u8, 2, 8), PADDING, *np.abs(normal(5)), *codes(u8, 5)],
        "y,n", {}),
    "batch transposes": (
        "FusedMatMul", [normal(4, 2, 3), normal(4, 2, 5)], "y",
        {"transBatchA": 1, "transA": 1, "transBatchB": 1}),
    "attention": ("Attention", QKV, "y", HEADS),
    "attention with ends": ("Attention", [*QKV, i32([3, 2])], "y", HEADS),
    "attention with ends and starts": ("Attention", [*QKV, i32([3, 2, 1, 0])], "y", HEADS),
    "attention with flags": (
        "Attention", [*QKV, PADDING, None, normal(1, 2, 3, 3)], "y", HEADS | {"mask_filter_value": -2.0}),
    "attention with a full mask": (
        "Attention", [*QKV, i32([np.tri(3), np.eye(3)])], "y", HEADS | {"scale": 0.1}),
    "attention with a past": (
        "Attention", [*QKV, None, np.stack(CACHE)], "y,p", HEADS | {"unidirectional": 1}),
    "attention of two widths": ("Attention", QKV, "y", HEADS | {"qkv_hidden_sizes": [40, 40, 16]}),
    "quantised attention": (
        "QAttention",
        [codes(u8, 2, 3, 32), codes(i8, 32, 96), normal(96), f32(0.01), np.abs(normal(96)) / 99, PADDING,
        u8(128),
         codes(i8, 96) // 8], "y", HEADS),
    "cross attention": ("MultiHeadAttention", [X, *normal(2, 2, 3, 32), normal(96), PADDING], "y", HEADS),
    "cross attention with heads": ("MultiHeadAttention", [X, *CACHE, normal(96)], "y", HEADS),
    "heads with a past": (
        "MultiHeadAttention", [X, *normal(2, 2, 3, 32), None, None, normal(2, 1, 3, 7), *CACHE], "y,k,v",
        HEADS | {"unidirectional": 1}),
    "one causal query": ("MultiHeadAttention", [X[:, :1], *CACHE], "y", CAUSAL),
    "fewer causal queries than keys": ("MultiHeadAttention", [X, *normal(2, 2, 6, 32)], "y", CAUSAL),
    "more causal queries than keys": ("MultiHeadAttention", [X, *normal(2, 2, 2, 32)], "y", CAUSAL),
    "one causal query with a past": (
        "MultiHeadAttention", [X[:, :1], X, X, None, None, None, *CACHE], "y,k,v", CAUSAL),
    "groups on a prompt": ("GroupQueryAttention", PROMPT, "y,k,v", GROUPS),
    "groups in a window": ("GroupQueryAttention", NEXT_TOKEN, "y,k,v", GROUPS | {"local_window_size": 2}),
    "groups that look ahead": ("GroupQueryAttention", PROMPT, "y,k,v", GROUPS | {"causal": 0}),
    "groups with a cap and a bias": (
        "GroupQueryAttention", [*PROMPT, None, None, None, normal(2, 4, 3, 3)], "y,k,v",
        GROUPS | {"softcap": 0.7}),
    "groups with a smooth softmax": ("GroupQueryAttention", PROMPT, "y,k,v", GROUPS | {"smooth_softmax": 1}),
    "groups with sinks in a window": (
        "GroupQueryAttention", [*NEXT_TOKEN, None, None, None, None, normal(4)], "y,k,v",
        GROUPS | {"local_window_size": 2}),
    "groups with sinks, a cap and a bias": (
        "GroupQueryAttention", [*PROMPT, None, None, None, normal(1, 1, 3, 3), normal(4) + 2], "y,k,v",
        GROUPS | {"softcap": 0.7}),
    "groups at the positions of a first prompt": (
        "GroupQueryAttention", [*PROMPT, *ANGLES, np.int64(IDS)], "y,k,v", GROUPS | {"do_rotary": 1}),
    "groups at later positions": (
        "GroupQueryAttention", [*NEXT_TOKEN, *ANGLES, np.int64([[7], [2]])], "y,k,v",
        GROUPS | {"do_rotary": 1}),
    "groups on another layer's cache": (
        "GroupQueryAttention", [ONE_TOKEN[0], *NO_KEYS, *CACHE, i32([3, 3]), i32(4), *ANGLES], "y,k,v",
        GROUPS | {"do_rotary": 1}),
    "groups on another layer's prompt": (
        "GroupQueryAttention", [normal(2, 4, 64), *NO_KEYS, *CACHE, i32([3, 3]), i32(4)], "y", GROUPS),
    "groups of two lengths": (
        "GroupQueryAttention", [np.concatenate(ONE_TOKEN, 2), None, None,
        *(x * f32([1, 1, 0, 0])[:, None] for x in CACHE),
        i32([2, 1]), i32(3), *ANGLES], "y,k,v", GROUPS | {"do_rotary": 1}),
    "rotation": ("RotaryEmbedding", [X, np.int64(IDS), *ANGLES], "y", {}),
    "rotation from an offset": (
        "RotaryEmbedding", [CACHE[0], np.int64([3]), *ANGLES], "y", {"interleaved": 1}),
    "rotation of a part": (
        "RotaryEmbedding", [X, np.int64(IDS), *ANGLES], "y", {"num_heads": 1, "rotary_embedding_dim": 16}),
    "gemm to floats": (
        "QGemm", [codes(u8, 8, 3), f32(0.1), u8(9), codes(i8, 8, 5), f32(0.2), i8(1), i32([1, 2, 3, 4, 500])],
        "y",
        {"transA": 1, "alpha": 0.5}),
    "integer product": (
        "MatMulIntegerToFloat",
        [codes(u8, 2, 3, 8), codes(i8, 8, 5), f32(0.1), normal(5), u8(9), codes(i8, 5), normal(5)], "y", {}),
    "integer product with its scales swapped": (
        "MatMulIntegerToFloat", [codes(u8, 5, 8), codes(u8, 8, 5), normal(5), f32(0.1), u8(9), u8(3)],
        "y", {}),
    "product of int16": ("MatMulInteger16", [np.int16(X[0] * 999), np.int16(QKV[1] * 999)], "y", {}),
    "product of normal floats": (
        "MatMulBnb4", [X, codes(u8, 80), normal(3)], "y",
        {"K": 32, "N": 5, "block_size": 64, "quant_type": 1}),
    "product of an odd number of small floats": (
        "MatMulBnb4", [normal(2, 9), codes(u8, 32), normal(4)], "y",
        {"K": 9, "N": 7, "block_size": 16, "quant_type": 0}),
    "convolution with a sum and bounds": (
        "FusedConv", [normal(1, 2, 5, 5), normal(3, 2, 3, 3), normal(3), normal(1, 3, 3, 3)], "y",
        {"activation": "Clip", "activation_params": [-1.0, 2.0]}),
    "convolution with a hard swish": (
        "FusedConv", [normal(1, 2, 5, 5), normal(3, 2, 3, 3)], "y", {"activation": "HardSwish"}),
    "old transposed product": ("TransposeMatMul", [X, X], "y", {"transB": 1, "alpha": 0.5}),
    "maximum with channels last": (
        "NhwcMaxPool", BYTES[:1], "y", {"kernel_shape": [3, 2], "strides": [2, 1]}),
    "new axis": ("ExpandDims", [X, i32(-2)], "y", {}),
    "gathering by int32": ("GatherND", [X, i32([[1, 2], [0, 1]])], "y", {}),
    "grid": ("GridSample", [CACHE[0], normal(2, 3, 3, 2)], "y", {"mode": "bilinear"}),
    "triangle": ("Trilu", [X, np.int64(1)], "y", {"upper": 0}),
    "distances": ("CDist", [X[0], X[1]], "y", {"metric": "euclidean"}),
    "squared distances": ("CDist", [np.float64(X[0]), np.float64(X[1])], "y", {"metric": "sqeuclidean"}),
    "dynamic product": ("DynamicQuantizeMatMul", [X, codes(i8, 32, 5), f32(0.1), i8(2), normal(5)], "y", {}),
    "pool with channels last": (
        "QLinearAveragePool", [*BYTES, f32(0.07), u8(100)], "y",
        {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "count_include_pad": 1, "channels_last": 1}),
    "convolution with channels last": (
        "QLinearConv", [*BYTES, codes(i8, 3, 4, 2, 2), f32(0.01), i8(0), f32(0.13), u8(99)], "y",
        {"channels_last": 1}),
    "old softmax": ("QLinearSoftmax", [*BYTES, f32(1 / 256), u8(0)], "y", {"opset": 11, "axis": 2}),
    "blocks with float zeros": (
        "MatMulNBits", [X, codes(u8, 5, 2, 8), normal(10), normal(10) + 8, None, normal(5)], "y",
        {"K": 32, "N": 5, "bits": 4, "block_size": 16}),
    "gathering from bytes": (
        "GatherBlockQuantized", [codes(u8, 5, 16), IDS, normal(5, 2), codes(u8, 5, 1)], "y",
        {"block_size": 16}),
}  # fmt: skip


def node_model(op, arrays, outputs, attributes):
    names = ["" if x is None else f"x{i}" for i, x in enumerate(arrays)]
    node = helper.make_node(op, names, outputs.split(","), "node", **{"domain": "com.microsoft"} | attributes)
    return alone(node, dict(zip(names, map(np.asarray, arrays), strict=True)))


@pytest.mark.parametrize("name", NODES)
def test_node(name):
    assert_matches_onnx_runtime(*node_model(*NODES[name]))


@pytest.mark.parametrize("name", NODES)
def test_saving_keeps_a_fused_node_whole(name):
    source, inputs = node_model(*NODES[name])
    saved = resaved(source, standard=False)
    assert operators_of(onnx.load_from_string(saved)) == {NODES[name][0]}
    for got, want in zip(reference(saved, inputs), reference(source, inputs), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_saving_keeps_a_fused_node_whole_with_other_sizes_and_outputs(tmp_path):
    source = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
        g (float[N, 4] x, float[4] gain) => (float[N, 4] y)
        <float[4] b = {1, 2, 3, 4}, float[4] gain = {2, 2, 2, 2}>
        { inner = com.microsoft.BiasGelu(x, b)  y = Mul(inner, gain) }""").SerializeToString()
    feed = {"x": normal(3, 4)}
    (y,) = reference(source, feed)
    path = tmp_path / "saved.onnx"

    axil.read(source, sizes={"N": 3}).save(path, check=True)
    assert operators_of(onnx.load(path)) == {"BiasGelu", "Mul"}
    session = onnxruntime.InferenceSession(path)
    assert [end.shape for end in session.get_inputs() + session.get_outputs()] == [[3, 4], [3, 4]]

    axil.read(source, outputs=["inner"]).save(path, check=True)
    onnx.checker.check_model(path, full_check=True)
    assert operators_of(onnx.load(path)) == {"BiasGelu"}
    assert_close(reference(path, feed)[0], y / 2)


@pytest.mark.parametrize("bits", [4, 8])
def test_accuracy_level_4_rounds_the_activations_and_survives_saving(bits):
    whole = RANDOM.integers(-126, 127, (3, 64)).astype(f32)
    whole[:, ::32] = 127
    x = np.where(whole == 127, whole, whole + f32(0.3))
    weights = [codes(u8, 5, 2, 4 * bits), normal(10)]
    attributes = {"K": 64, "N": 5, "bits": bits, "block_size": 32}
    (want,) = reference(*node_model("MatMulNBits", [whole, *weights], "y", attributes))
    source, inputs = node_model("MatMulNBits", [x, *weights], "y", attributes | {"accuracy_level": 4})
    for model in axil.load(source), axil.load(source, optimize=False), axil.load(resaved(source)):
        assert_close(model.run(inputs)["y"], want, 1e-5)


@pytest.mark.parametrize("name", NODES)
def test_node_with_the_defaults_that_a_session_writes(tmp_path, name):
    source, inputs = node_model(*NODES[name])
    assert_matches_onnx_runtime(optimised(source, tmp_path), inputs)


@pytest.mark.parametrize(
    ("last", "total", "message"), [(7, 8, "fed back"), (4, 4, "index 4"), (-1, 4, "index 4")]
)
def test_groups_refuse_tokens_that_are_not_in_the_cache(last, total, message):
    arrays = [*ONE_TOKEN, *CACHE, i32([last, last]), i32(total)]
    names = [f"x{i}" for i in range(len(arrays))]
    node = helper.make_node("GroupQueryAttention", names, ["y", "k", "v"], domain="com.microsoft", **GROUPS)
    source, inputs = alone(node, dict(zip(names, map(np.asarray, arrays), strict=True)), range(len(arrays)))
    with pytest.raises(axil.Error, match=message):
        axil.load(source).run(inputs)


@pytest.mark.parametrize("attributes", ["", ", softcap=2.0", ", smooth_softmax=1, local_window_size=2"])
def test_two_layers_with_one_cache_from_a_prompt_to_the_next_token(attributes):
    attend = f"com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2{attributes}>"
    model = network(
        "(float[1,T,64] q, float[1,T,32] x, float[1,E,32] none, float[1,2,P,16] past, int32[1] last, int32 n)"
        "=> (float[1,T,64] y, float[1,2,S,16] k)",
        f"a, k, v = {attend}(q, x, x, past, past, last, n) "
        f"y, k2, v2 = {attend}(a, none, none, k, v, last, n)",
    )
    model.opset_import.add(domain="com.microsoft", version=1)
    for tokens, past in (3, 0), (1, 3):
        inputs = {"q": normal(1, tokens, 64), "x": normal(1, tokens, 32), "past": normal(1, 2, past, 16)}
        total = np.array(tokens + past, i32)
        inputs |= {"none": normal(1, 0, 32), "last": total[None] - 1, "n": total}
        assert_matches_onnx_runtime(model.SerializeToString(), inputs)


def test_distances_between_near_points_far_from_the_origin():
    a, b = X[0] + 3000, X[1] + 3000
    source, inputs = node_model("CDist", [a, b], "y", {"metric": "euclidean"})
    assert_close(axil.load(source).run(inputs)["y"], np.linalg.norm(a[:, None] - b, axis=2))


TEXTS = np.array([["the cat,  sat", ""], ["très\nbien; a b", "日本語 ok"]], object)


def assert_equals_onnx_runtime(source, inputs):
    (want,) = reference(source, inputs)
    np.testing.assert_array_equal(axil.load(source).run(inputs)["y"].astype(want.dtype), want, strict=True)
    np.testing.assert_array_equal(reference(resaved(source), inputs)[0], want, strict=True)


@pytest.mark.parametrize("mark", [0, 1])
@pytest.mark.parametrize(
    "rules",
    [
        {"tokenexp": "[a-z]+"},
        {"tokenexp": r"\pL|\pL+", "mincharnum": 3},
        {"tokenexp": r"\b\w*"},
        {"tokenexp": "nowhere"},
        {"tokenexp": "."},
        {"separators": [""]},
        {"separators": [" ", "[,;]"]},
        {"separators": [r"\s+"], "mincharnum": 3},
        {"separators": [r"\b"]},
    ],
)
def test_tokenizer(rules, mark):
    attributes = {"mark": mark, "mincharnum": 1, "pad_value": "#"} | rules
    for texts in TEXTS, TEXTS[1]:
        assert_equals_onnx_runtime(*node_model("Tokenizer", [texts], "y", attributes))


@pytest.mark.parametrize("attributes", [{}, {"positive": 0, "seed": -2}])
@pytest.mark.parametrize("keys", [TEXTS, IDS - 2, np.int64(IDS) - 2, X, np.float64(X)])
def test_murmur_hash(keys, attributes):
    assert_equals_onnx_runtime(*node_model("MurmurHash3", [keys], "y", attributes))


def test_gelu_variants_that_onnx_runtime_has_no_cpu_kernel_for():
    def run(op, *arrays, engine=lambda source, inputs: list(axil.load(source).run(inputs).values())):
        return engine(*node_model(op, arrays, "y", {}))[0]

    x, w, bias = QKV
    assert_close(run("GemmFastGelu", x, w, bias), run("FastGelu", x @ w, bias, engine=reference))
    left, right = np.split(x @ w + bias, 2, -1)
    assert_close(run("BiasSplitGelu", x @ w, bias), left * run("Gelu", right.copy(), engine=reference))


@pytest.mark.parametrize(
    ("name", "attribute"),
    [
        ("attention", "do_rotary"),
        ("groups on a prompt", "sliding_window_cache"),
        ("blocks with float zeros", "weight_prepacked"),
    ],
)
def test_what_cannot_be_honoured_is_refused(name, attribute):
    *parts, attributes = NODES[name]
    with pytest.raises(axil.Error, match=f"with {attribute}"):
        axil.load(node_model(*parts, attributes | {attribute: 1})[0])
