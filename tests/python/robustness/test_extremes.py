"""Inputs on which a rewrite or a spelt-out operator could change the answer, and work that could blow up."""

import numpy as np
import pytest

import axil
from support import normal, parsed, reference, resaved


def assert_every_way_gives(source, inputs, want, tolerance=1e-5):
    ways = {
        "plain": axil.load(source, optimize=False).run(inputs)["y"],
        "optimised": axil.load(source).run(inputs)["y"],
        "converted": reference(resaved(source), inputs)[0],
    }
    for way, got in ways.items():
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=way, strict=True)


@pytest.mark.parametrize("fill", [-np.inf, -1e9, -1e4])
@pytest.mark.parametrize("choice", ["m = Where(keep, d, fill)", "h = Not(keep) m = Where(h, fill, d)"])
def test_a_masked_key_may_hold_nan(choice, fill):
    source = parsed(
        "(float[T,8] q, float[T,8] k, float[T,8] v, bool[T] keep)",
        f"t = Transpose(k) d = MatMul(q, t) {choice} p = Softmax(m) y = MatMul(p, v)",
        {"fill": np.float32(fill)},
    )
    inputs = {"q": normal(20, 8), "k": normal(20, 8), "v": normal(20, 8), "keep": np.arange(20) % 7 > 0}
    inputs["k"][7] = np.nan
    (want,) = reference(source, inputs)
    assert np.isfinite(want).all()
    assert_every_way_gives(source, inputs, want)


@pytest.mark.parametrize("gain", [np.inf, 1e38])
def test_a_scale_that_weights_cannot_hold_is_not_folded(gain):
    gains = np.ones(600, np.float32)
    gains[0] = gain
    source = parsed(
        "(float[2,8] x)", "p = MatMul(x, w) y = Mul(p, g)", {"w": normal(8, 600) * 100, "g": gains}
    )
    inputs = {"x": normal(2, 8) * 1e-4}
    assert_every_way_gives(source, inputs, reference(source, inputs)[0])


@pytest.mark.parametrize("test", ["Greater", "GreaterOrEqual"])
def test_atan2_as_pytorch_spells_it(test):
    nodes = (
        f"s = Div(a, b) t = Atan(s) up = {test}(a, zero) p = Add(t, pi) m = Sub(t, pi) "
        "turned = Where(up, p, m) left = Less(b, zero) y = Where(left, turned, t)"
    )
    source = parsed("(float[N,1] a, float[N] b)", nodes, {"zero": np.float32(0), "pi": np.float32(np.pi)})
    values = np.float32([0, -0.0, 1, -1, 0.3, -7, np.inf, -np.inf, np.nan])
    assert_every_way_gives(source, {"a": values[:, None], "b": values}, np.arctan2(values[:, None], values))


def test_float16_steps_do_not_overflow_on_the_way():
    nodes = "p = Mul(x, x) v = ReduceMean<axes=[-1]>(p) s = Sqrt(v) y = Div(x, s)"
    x = normal(3, 64).astype(np.float16)
    x[:, 7] = 4000
    wide = x.astype(np.float64)
    want = (wide / np.sqrt((wide * wide).mean(-1, keepdims=True))).astype(np.float16)
    assert_every_way_gives(parsed("(float16[N,64] x)", nodes), {"x": x}, want, 1e-3)


def test_a_cast_to_float16_still_rounds():
    source = parsed("(float[N] x)", "h = Cast<to=10>(x) y = Cast<to=1>(h)")
    x = normal(50)
    np.testing.assert_array_equal(axil.load(source).run({"x": x})["y"], x.astype(np.float16))


@pytest.mark.parametrize("nodes", ["y = Cast<to=1>(x)", "e = Xor(x, c) y = Cast<to=1>(e)", "y = Not(x)"])
def test_any_byte_but_zero_is_true(nodes):
    odd, usual = np.uint8([255, 0, 2, 1]).view(bool), np.array([True, False, True, True])
    (want,) = reference(parsed("(bool[4] x)", nodes, {"c": usual}), {"x": usual})
    got = axil.load(parsed("(bool[4] x)", nodes, {"c": odd[[2, 1, 3, 0]]})).run({"x": odd})["y"]
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("attributes", ["is_causal=1", "is_causal=1, softcap=3.0"])
def test_causal_attention_needs_no_square_mask(attributes):
    source = parsed("(float[1,1,T,8] x)", f"y = Attention<{attributes}>(x, x, x)", opset=23)
    x = normal(1, 1, 3000, 8)
    got = axil.load(source, memory_limit=2 << 20).run({"x": x})["y"]
    np.testing.assert_allclose(got, reference(source, {"x": x})[0], 0, 1e-5)


def test_a_loop_appends_to_a_long_sequence_and_reads_it():
    """Copying the sequence in each turn would take far longer than the timeout."""
    body = (
        "b (int64 i, bool c, seq(int64) s) => (bool d, seq(int64) t) "
        "{ d = Identity(c) last = SequenceAt(s, minus) next = Add(last, i) t = SequenceInsert(s, next) }"
    )
    nodes = f'e = SequenceConstruct(minus) all = Loop<body = {body}>(n, "", e) y = SequenceAt(all, minus)'
    model = axil.load(parsed("(int64 n)", nodes, {"minus": np.int64(-1)}))
    assert model.run({"n": np.int64(100_000)}, timeout=60)["y"] == sum(range(100_000)) - 1
