"""`axil.quantize`. ONNX Runtime runs both the original and the result."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import axil
from support import make_model, parsed, reference, value


def gaussian(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def perceptron(dtype="float32"):
    nodes = [
        helper.make_node("MatMul", ["x", "a"], ["p"], "first"),
        helper.make_node("Add", ["p", "bias"], ["q"]),
        helper.make_node("Relu", ["q"], ["r"]),
        helper.make_node("MatMul", ["r", "b"], ["y"], "second"),
    ]
    weights = {"a": gaussian(1, 160, 96) / 8, "bias": gaussian(2, 96), "b": gaussian(3, 96, 32) / 8}
    weights = {name: array.astype(dtype) for name, array in weights.items()}
    return make_model(nodes, [value("x", ["N", 160], dtype)], ["y"], weights)


def product(weights):
    return parsed(f"(float[N, {len(weights)}] x)", "y = MatMul(x, w)", {"w": weights})


def error(source, result, feed):
    """1 - cosine in the worse of the two engines. ONNX Runtime's optimiser is on."""
    want = reference(source, feed)[0].astype(np.float64).ravel()
    session = onnxruntime.InferenceSession(result)
    results = session.run(None, feed)[0], next(iter(axil.load(result).run(feed).values()))
    return max(1 - got.ravel() @ want / np.linalg.norm(got) / np.linalg.norm(want) for got in results)


def operators(path):
    return Counter(node.op_type for node in onnx.load(path).graph.node)


def stored(path):
    return [numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer]


def fused_operators(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path.with_name("fused.onnx"))
    onnxruntime.InferenceSession(path, options)
    return operators(options.optimized_model_filepath)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


def test_int8_is_small_and_near_and_says_how_near(out):
    samples = gaussian(4, 200, 160)
    report = axil.quantize(perceptron(), out, samples=samples)
    onnx.checker.check_model(out, full_check=True)
    assert (report.calibration_samples, report.held_out_samples) == (150, 50)
    assert report.bytes_after == out.stat().st_size < 0.33 * len(perceptron())
    assert error(perceptron(), out, {"x": gaussian(5, 64, 160)}) < 1e-3

    held_out = {"x": samples[3::4]}
    got, want = reference(out, held_out)[0], reference(perceptron(), held_out)[0]
    cosines = (got * want).sum(1) / np.linalg.norm(got, axis=1) / np.linalg.norm(want, axis=1)
    assert report.cosine == pytest.approx(cosines.mean(), abs=1e-5)
    assert report.top1_agreement == pytest.approx(np.mean(got.argmax(1) == want.argmax(1)))


def test_int8_cannot_saturate_and_keeps_samples_apart(out):
    axil.quantize(perceptron(), out, samples=gaussian(4, 16, 160))
    assert max(np.abs(array).max() for array in stored(out) if array.dtype == np.int8) == 64
    assert axil.read(out).independent_samples
    assert not fused_operators(out).keys() & {"MatMul", "Gemm", "FusedGemm"}


def test_convolutions_fuse_in_onnx_runtime(out):
    nodes = """a = Conv<pads=[1,1,1,1]>(x, u, bias) b = Relu(a)
               c = MaxPool<kernel_shape=[2,2], strides=[2,2]>(b)
               d = Conv(c, v) e = Add(d, c) f = Relu(e) g = Conv(f, v) y = GlobalAveragePool(g)"""
    weights = {"u": gaussian(1, 32, 16, 3, 3), "bias": gaussian(2, 32), "v": gaussian(3, 32, 32, 1, 1) / 6}
    weights["u"][0] = 0  # a dead filter, whose bias must survive
    model = parsed("(float[N, 16, 8, 8] x)", nodes, weights)
    axil.quantize(model, out, samples=iter(gaussian(4, 16, 1, 16, 8, 8)))
    assert error(model, out, {"x": gaussian(5, 4, 16, 8, 8)}) < 1e-3
    fused = fused_operators(out)
    assert (fused["QLinearConv"], fused["QLinearAdd"], fused["QuantizeLinear"]) == (3, 1, 1)


def test_an_outlying_channel_moves_into_the_weights(out):
    sizes = np.ones(64, np.float32)
    sizes[7] = 300  # With one scale for all, the other channels would round to 0.
    model = product(gaussian(1, 64, 32) / sizes[:, None])
    axil.quantize(model, out, samples=gaussian(2, 400, 64) * sizes)
    assert error(model, out, {"x": gaussian(3, 64, 64) * sizes}) < 5e-3


def test_the_guard_leaves_the_harmful_layer_in_float(out):
    # The first product takes small differences of large numbers.
    half = gaussian(1, 32, 64)
    nodes = [
        helper.make_node("MatMul", ["x", "a"], ["p"], "fragile"),
        helper.make_node("Tanh", ["p"], ["q"]),
        helper.make_node("MatMul", ["q", "b"], ["y"], "sturdy"),
    ]
    weights = {"a": np.vstack([half, -half]), "b": gaussian(2, 64, 64)}
    model = make_model(nodes, [value("x", ["N", 64])], ["y"], weights)
    samples = 50 * np.tile(gaussian(3, 96, 32), 2) + gaussian(4, 96, 64) / 4
    report = axil.quantize(model, out, samples=samples[:64])
    assert list(report.float_layers) == ["fragile"]
    assert error(model, out, {"x": samples[64:]}) < 1e-3


def test_the_guard_judges_on_samples_that_it_did_not_calibrate_on(out):
    samples = gaussian(1, 16, 160)
    samples[3::4] *= 100
    with pytest.raises(axil.Error, match=r"nothing was written.*closest has 0\.\d+, with 1 of 2"):
        axil.quantize(perceptron(), out, samples=samples)
    assert not list(out.parent.iterdir())


def test_without_samples_only_weights_and_tables_are_quantised(out):
    weights = {"table": gaussian(1, 200, 64) * np.float32(range(1, 201))[:, None], "w": gaussian(2, 64, 64)}
    model = parsed("(int64[N] ids)", "rows = Gather(table, ids) y = MatMul(rows, w)", weights)
    report = axil.quantize(model, out)
    assert "only the weights" in report.notes[0]
    assert "QuantizeLinear" not in operators(out)
    assert report.bytes_after < 0.3 * len(model)
    assert error(model, out, {"ids": np.array([0, 1, 2])}) < 2e-4


def test_int4_gains_from_the_samples(out):
    model = product(gaussian(1, 160, 48))
    inputs = gaussian(2, 500, 12) @ gaussian(3, 12, 160) + gaussian(4, 500, 160) / 4
    axil.quantize(model, out, "int4")
    alone = error(model, out, {"x": inputs[400:]})
    axil.quantize(model, out, "int4", inputs[:400])
    assert error(model, out, {"x": inputs[400:]}) < alone / 4 < 1.5e-3


def test_int4_keeps_attention_whole_and_tied_weights_tied(out):
    nodes = """table = Transpose<perm=[1,0]>(head) x = Gather(table, ids) qkv = MatMul(x, w)
               mixed, present_key, present_value = com.microsoft.GroupQueryAttention
                   <num_heads=2, kv_num_heads=1>(qkv, "", "", past_key, past_value, last, total)
               logits = MatMul(mixed, head)"""
    inputs = """(int64[1, T] ids, float[1, 1, P, 32] past_key, float[1, 1, P, 32] past_value,
                 int32[1] last, int32 total)"""
    weights = {"head": gaussian(1, 64, 100), "w": gaussian(2, 64, 128) / 16}
    proto = onnx.load_from_string(parsed(inputs, nodes, weights, 21, "(logits, present_key, present_value)"))
    proto.opset_import.add(domain="com.microsoft", version=1)
    model = proto.SerializeToString()
    lengths = {"last": np.int32([11]), "total": np.array(12, np.int32)}
    samples = [{"ids": ids, **lengths} for ids in np.random.default_rng(0).integers(100, size=(17, 1, 12))]
    axil.quantize(model, out, "int4", samples[:16])
    kept = {"GroupQueryAttention": 1, "MatMulNBits": 2, "GatherBlockQuantized": 1, "Reshape": 1}
    assert operators(out) == kept
    empty = np.zeros((1, 1, 0, 32), np.float32)
    assert error(model, out, samples[16] | {"past_key": empty, "past_value": empty}) < 0.03


@pytest.mark.parametrize(("size", "reason"), [(1e6, "overflow"), (1e-7, "underflow")])
def test_float16_keeps_in_float32_what_it_cannot_hold(out, size, reason):
    weights = {"a": gaussian(1, 64, 256), "b": gaussian(2, 256, 8) * np.float32(size)}
    model = parsed("(float[N, 64] x)", "p = MatMul(x, a) q = Relu(p) y = MatMul(q, b)", weights)
    report = axil.quantize(model, out, "float16")
    assert report.float_layers == {"b": f"it would {reason}"}
    assert report.bytes_after < 0.6 * len(model)
    assert error(model, out, {"x": gaussian(3, 4, 64)}) < 1e-6


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_float32_widens_and_narrows(out, dtype):
    axil.quantize(perceptron(dtype), out, "float32")
    assert {array.dtype for array in stored(out)} == {np.dtype("float32")}
    feed = {"x": gaussian(4, 4, 160)}
    np.testing.assert_allclose(reference(out, feed)[0], reference(perceptron(), feed)[0], atol=5e-3)
    axil.quantize(perceptron(dtype), out, samples=gaussian(4, 32, 160).astype(dtype))
    assert error(perceptron(), out, feed) < 1e-3


def test_float32_undoes_float16(out):
    halves = out.with_name("halves.onnx")
    axil.quantize(perceptron(), halves, "float16")
    with pytest.raises(axil.InputError, match="already have 16 bits"):
        axil.quantize(halves, out, "float16")
    axil.quantize(halves, out, "float32")
    assert {array.dtype for array in stored(out)} == {np.dtype("float32")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": gaussian(1, 7, 160)}, "at least 8, but there are 7"),
        ({"samples": []}, "too few samples"),
        ({"samples": gaussian(1, 9, 5)}, 'sample 1: .*"x".*160'),
        ({"samples": [gaussian(1, 8, 160), np.full((1, 160), np.nan, "f")]}, 'sample 9: .*"x" holds NaN'),
        ({"samples": [{"z": gaussian(1, 8, 160)}]}, '"z"'),
        ({"min_cosine": 0.9}, "needs samples"),
        ({"min_cosine": 99}, "from 0 to 1"),
        ({"to": "int2"}, "expected int8, int4"),
    ],
)
def test_bad_input_is_named(out, options, message):
    with pytest.raises(axil.InputError, match=message):
        axil.quantize(perceptron(), out, **options)
    assert not out.exists()


@pytest.mark.parametrize("to", ["int8", "int4"])
def test_neither_the_source_nor_a_quantised_model_is_touched(out, to):
    axil.quantize(perceptron(), out, to)
    before = out.read_bytes()
    with pytest.raises(axil.InputError, match="already quantised"):
        axil.quantize(out, out.with_name("twice.onnx"))
    with pytest.raises(axil.InputError, match="would replace"):
        axil.quantize(out, out, "float32")
    assert out.read_bytes() == before


@pytest.mark.parametrize("to", ["int8", "int4"])
def test_weights_that_layers_share_are_stored_once(out, to):
    nodes = "a = MatMul(x, w) b = Tanh(a) c = MatMul(b, w) d = Tanh(c) y = MatMul(d, w)"
    model = parsed("(float[N, 128] x)", nodes, {"w": gaussian(1, 128, 128) / 12})
    report = axil.quantize(model, out, to, gaussian(2, 32, 128))
    assert report.narrowed_layers == 3
    assert sum(array.size > 4096 for array in stored(out)) == 1


def sandwich(middle, groups):
    nodes = f"""a = Conv(x, u) b = Conv<group={groups}>(a, w) c = Relu(b) d = Conv(c, v)
                y = GlobalAveragePool(d)"""
    weights = {"u": gaussian(1, 32, 32, 1, 1), "w": middle, "v": gaussian(2, 32, 32, 1, 1)}
    return parsed("(float[N, 32, 6, 6] x)", nodes, weights)


def test_a_depthwise_convolution_between_bytes_is_quantised(out):
    model = sandwich(gaussian(3, 32, 1, 3, 3), 32)
    report = axil.quantize(model, out, samples=1 + gaussian(4, 32, 32, 6, 6))
    assert report.narrowed_layers == fused_operators(out)["QLinearConv"] == 3
    assert error(model, out, {"x": 1 + gaussian(5, 4, 32, 6, 6)}) < 1e-3


def uneven_sandwich(activation, last):
    """The depthwise layer reads channels of very different sizes, and its weights make up for them."""
    sizes = np.geomspace(1, 1 / 100, 32, dtype=np.float32).reshape(32, 1, 1, 1)
    nodes = f"a = Conv(x, u, bias) b = {activation} c = Conv<group=32>(b, w) y = Conv(c, v)"
    weights = {"u": gaussian(1, 32, 32, 1, 1) * sizes / 3, "bias": gaussian(2, 32) * sizes.ravel()}
    weights |= {"w": gaussian(3, 32, 1, 3, 3) / sizes, "v": last, "low": np.float32(0), "high": np.float32(6)}
    return parsed("(float[N, 32, 6, 6] x)", nodes, weights)


@pytest.mark.parametrize("activation", ["Relu(a)", "Clip(a, low, high)"])
def test_the_channels_between_convolutions_are_equalised_at_no_cost(out, activation):
    model = uneven_sandwich(activation, gaussian(4, 32, 32, 1, 1))
    report = axil.quantize(model, out, samples=gaussian(5, 64, 32, 6, 6))
    assert report.narrowed_layers == 3
    assert error(model, out, {"x": gaussian(6, 8, 32, 6, 6)}) < 1.5e-3
    assert "Mul" not in operators(out)


def test_equalised_layers_still_fit_when_the_guard_leaves_some_in_float(out):
    model = uneven_sandwich("Relu(a)", gaussian(4, 32, 32, 1, 1))
    samples = gaussian(5, 64, 32, 6, 6)
    cosine = axil.quantize(model, out, samples=samples).cosine
    report = axil.quantize(model, out, samples=samples, min_cosine=1 - 0.9 * (1 - cosine))
    assert report.float_layers and report.narrowed_layers
    assert error(model, out, {"x": gaussian(6, 8, 32, 6, 6)}) < 1.5e-3


def test_the_first_layer_takes_a_picture_as_bytes(out):
    nodes = """a = Conv<strides=[2,2]>(x, u) b = Relu(a) c = MaxPool<kernel_shape=[2,2]>(b)
               d = Conv<group=32>(c, w) e = Conv(d, v) y = GlobalAveragePool(e)"""
    weights = {"u": gaussian(1, 32, 3, 3, 3), "w": gaussian(2, 32, 1, 3, 3), "v": gaussian(3, 32, 32, 1, 1)}
    model = parsed("(float[N, 3, 16, 16] x)", nodes, weights)
    axil.quantize(model, out, samples=gaussian(4, 32, 3, 16, 16))
    fused = fused_operators(out)
    assert (fused["QLinearConv"], fused["QuantizeLinear"], fused["DequantizeLinear"]) == (3, 1, 1)
    assert error(model, out, {"x": gaussian(5, 4, 3, 16, 16)}) < 1e-3


def test_progress_is_told_and_can_stop_the_work(out):
    told = []
    axil.quantize(perceptron(), out, samples=gaussian(4, 8, 160), progress=lambda *call: told.append(call))
    assert (told[0], told[-1]) == (("samples run", 1, 8), ("layers rounded", 2, 2))
    out.unlink()
    with pytest.raises(ZeroDivisionError):
        axil.quantize(perceptron(), out, samples=gaussian(4, 8, 160), progress=lambda *_: 1 / 0)
    assert not out.exists()


def test_a_convolution_left_in_float_stays_so_in_onnx_runtime(out):
    weights = gaussian(3, 32, 32, 1, 1)
    weights[0, 0] = -np.inf  # rules it out
    nodes = "a = Conv(x, u) b = Conv(a, w) c = Relu(b) y = Conv(c, u)"
    model = parsed("(float[N, 32, 6, 6] x)", nodes, {"u": np.abs(gaussian(1, 32, 32, 1, 1)), "w": weights})
    report = axil.quantize(model, out, samples=np.abs(gaussian(4, 32, 32, 6, 6)))
    assert (report.narrowed_layers, len(report.float_layers)) == (2, 1)
    assert fused_operators(out)["QLinearConv"] == 1  # The last gives floats.


def test_without_samples_the_guard_uses_a_made_up_input(out):
    # The outputs come from the small weights, which the one large row would round to 0.
    fragile = gaussian(1, 64, 64)
    fragile[0] = 1e4
    mask = np.float32(np.arange(64) > 0)
    nodes = "a = Mul(x, mask) b = Tanh(a) c = MatMul(b, fragile) d = Tanh(c) y = MatMul(d, w)"
    model = parsed("(float[N, 64] x)", nodes, {"mask": mask, "fragile": fragile, "w": gaussian(2, 64, 64)})
    assert len(axil.quantize(model, out).float_layers) == 1
    assert error(model, out, {"x": gaussian(3, 8, 64)}) < 1e-3
