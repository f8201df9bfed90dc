"""graph.independent_samples, checked against what ONNX Runtime gives for a batch and for each sample."""

import numpy as np
import pytest

import axil
from support import parsed, reference

WEIGHTS = np.random.default_rng(1).standard_normal((4, 4), np.float32)
CONSTANTS = {
    "w": WEIGHTS,
    "zero": np.int64(0),
    "one": np.int64(1),
    "first": np.int64([0]),
    "second": np.int64([1]),
    "last": np.int64([-1]),
    "rows": np.int64([-1, 4]),
    "back": np.int64([-1, 3, 4]),
    "swapped": np.int64([3, -1, 4]),
    "far": np.int64([10**9]),
    "start": np.int64([-1000]),
}
SIZES = "s = Shape(x) n = Gather(s, zero) t = Gather(s, one) i = Range(zero, n, one) "
FLAT_LOOKUP = SIZES + (
    "j = Range(zero, t, one) c = Unsqueeze(i, second) m = Mul(c, t) {} r = Reshape(x, rows) y = Gather(r, p)"
)
LOOP = (
    "y = Loop<body = b (int64 i, bool c, float[N,3,4] h) => (bool d, float[N,3,4] g) "
    '{{ d = Identity(c) g = Softmax<axis={}>(h) }}>(one, "", x)'
)

INDEPENDENT = {
    "dense layer": "h = MatMul(x, w) y = Softmax(h)",
    "joined axes": "r = Reshape(x, rows) h = MatMul(r, w) y = Reshape(h, back)",
    "batch second": "t = Transpose<perm=[1,0,2]>(x) r = Reshape(t, rows) h = Relu(r) y = Reshape(h, swapped)",
    "attention": "t = Transpose<perm=[0,2,1]>(x) s = MatMul(x, t) p = Softmax(s) y = MatMul(p, x)",
    "class token": "s = Shape(x) z = ConstantOfShape(s) y = Concat<axis=1>(z, x)",
    "own rows": FLAT_LOOKUP.format("p = Add(m, j)"),
    "slice to 1e9": "y = Slice(x, first, far, first)",
    "loop": LOOP.format(2),
}
MIXING = {
    "loudest value": "top = ReduceMax(x) y = Sub(x, top)",
    "softmax over the batch": "y = Softmax<axis=0>(x)",
    "running sum": "y = CumSum(x, zero)",
    "dynamic quantisation": "y, scale, point = DynamicQuantizeLinear(x)",
    "reshape across samples": "t = Transpose<perm=[1,0,2]>(x) y = Reshape(t, back)",
    "reversed": "y = Slice(x, last, start, first, last)",
    "batch size as a number": SIZES + "f = Cast<to=1>(n) y = Div(x, f)",
    "place in the batch": SIZES + "f = Cast<to=1>(i) t2 = Transpose(x) y = Add(t2, f)",
    "a neighbour's rows": FLAT_LOOKUP.format("k = Sub(j, one) p = Add(m, k)"),
    "first sample": "h = Slice(x, first, second, first) y = Add(x, h)",
    "loop": LOOP.format(0),
}


def differs_from_alone(source):
    x = np.random.default_rng(0).standard_normal((5, 3, 4), np.float32)
    (together,) = reference(source, {"x": x})
    alone = [reference(source, {"x": sample[None]})[0] for sample in x]
    return not np.allclose(together, np.concatenate(alone, together.shape.index(5)), atol=1e-6)


@pytest.mark.parametrize(("cases", "expected"), [(INDEPENDENT, True), (MIXING, False)])
def test_the_proof_agrees_with_the_results(cases, expected):
    for name, nodes in cases.items():
        source = parsed("(float[N,3,4] x)", nodes, CONSTANTS)
        assert differs_from_alone(source) != expected, name
        assert axil.read(source).independent_samples == expected, name
        assert axil.load(source).independent_samples == expected, name


def test_each_input_may_name_the_batch_in_its_own_way():
    assert axil.read(parsed("(float[A,4] x, float[B,4] z)", "y = Add(x, z)")).independent_samples


def test_a_fixed_batch_is_not_proved():
    assert not axil.read(parsed("(float[2,4] x)", "y = Relu(x)")).independent_samples
