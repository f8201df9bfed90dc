"""`axil.verify`, and the checks of `Graph.save`."""

import os

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import axil
from support import SHARED, needs_corpus, normal, parsed, stem


def written(signature, nodes, **constants):
    inputs, outputs = signature.split("=>")
    return parsed(inputs, nodes, constants, 19, outputs)


def branch(then, otherwise="b = Neg(x)", condition="c"):
    body = "() => (float[N] b)"
    return f"If<then_branch = t {body} {{ {then} }}, else_branch = e {body} {{ {otherwise} }}>({condition})"


GAIN = branch("b = Mul(x, gain)")

# The other inputs, nodes that use `gain` only for some of them, and the constant k.
GATES = {
    "equal": (", int64 rate", f"c = Equal(rate, k) y = {GAIN}", 16000),
    "cast": (", int32[1] rate", f"r = Cast<to=7>(rate) c = Equal(k, r) y = {GAIN}", 16000),
    "above": (", int64 rate", f"c = Greater(rate, k) y = {GAIN}", 8000),
    "below": (", float level", f"c = Less(level, k) y = {GAIN}", np.float32(-40)),
    "text": (", string mode", f"c = Equal(mode, k) y = {GAIN}", "loud"),
    "flag": (", bool c", f"y = {GAIN}", 0),
    "not flag": (", bool f", f"c = Not(f) y = {GAIN}", 0),
    "loudness": ("", f"m = ReduceMax<keepdims=0>(x) c = Greater(m, k) y = {GAIN}", np.float32(1000)),
    "size": ("", f"n = Size(x) c = Equal(n, k) y = {GAIN}", 1536),
    "long": ("", f"n = Shape(x) c = Greater(n, k) y = {GAIN}", 4096),
    "both": (", int64 a, int64 z", f"p = Equal(a, k) q = Equal(z, k) c = And(p, q) y = {GAIN}", 7),
    "nested": (
        ", int64 rate",
        f"n = Size(x) c = Equal(n, k) d = Equal(rate, k) y = {branch(f'b = {GAIN}', condition='d')}",
        300,
    ),
    "where": (", int64 rate", "c = Equal(rate, k) g = Mul(x, gain) y = Where(c, g, x)", 16000),
    "token": (", int64[N] ids", "c = Equal(ids, k) g = Mul(x, gain) y = Where(c, g, x)", 32000),
    "loop": (
        ", int64 n",
        "t = Sub(n, k) y = Loop<body = l (int64 i, bool go, float[N] a) => (bool on, float[N] b)"
        "{ on = Identity(go) b = Mul(a, gain) }>(t, , x)",
        1,
    ),
}


def gated(name, gain):
    inputs, nodes, k = GATES[name]
    return written(f"(float[N] x{inputs}) => (float[N] y)", nodes, k=k, gain=np.float32(gain))


@pytest.mark.parametrize("name", GATES)
def test_made_up_inputs_reach_each_branch(name):
    same = axil.verify(gated(name, 2), gated(name, 2))
    assert (same.agree, same.never_ran) == (True, [])
    assert not axil.verify(gated(name, 2), gated(name, 3)).agree


def test_a_branch_of_the_second_model_is_reached_too():
    plain = written("(float[N] x, int64 rate) => (float[N] y)", "y = Neg(x)")
    assert not axil.verify(plain, gated("equal", 2))


def test_given_inputs_stay_and_the_report_says_what_never_ran(cli):
    report = axil.verify(gated("equal", 2), gated("equal", 3), {"x": normal(5), "rate": 8000})
    assert report.agree
    assert report.samples == ['"x" [5], "rate" = 8000']
    assert report.never_ran == ['the then branch of If "y"']
    np.save(cli.folder / "rate.npy", np.int64(8000))
    cli.write("m.onnx", gated("equal", 2))
    for command in ["verify", "m.onnx"], ["convert", "m.onnx", "out.onnx"]:
        shown = cli(*command, "-i", "rate=rate.npy").stdout
        assert "the then branch of If" in shown
        assert "in the parts that ran" in shown


def test_an_empty_output_is_named():
    model = written("(float[4] x) => (y)", "c = IsNaN(x) y = NonZero(c)")
    assert "stayed empty" in axil.verify(model).never_ran[0]


@needs_corpus
@pytest.mark.parametrize("side", ["then_branch", "else_branch"])
def test_damage_to_either_rate_of_silero_shows(side):
    path = SHARED / "corpus/onnx/silero_vad.onnx"
    assert axil.verify(path)
    model = onnx.load(path)
    choice = next(node for node in model.graph.node if node.op_type == "If")
    body = next(attribute.g for attribute in choice.attribute if attribute.name == side)
    for node in body.node:
        if node.op_type == "Constant" and len(node.attribute[0].t.dims) == 3:
            weight = node.attribute[0].t
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * np.float32(0.5)))
    assert not axil.verify(path, model.SerializeToString())


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_outputs_without_a_number_do_not_agree(poison, tmp_path):
    model = written("(float[4] x) => (float[4] y)", "y = Add(x, k)", k=np.float32(poison))
    assert not axil.verify(model).agree
    assert "all NaN" in axil.verify(model, model).outputs[0].mismatch
    with pytest.raises(axil.InputError, match="could not be checked"):
        axil.read(model).save(tmp_path / "out.onnx", check=True)
    assert not list(tmp_path.iterdir())


def test_a_model_that_needs_positive_inputs_gets_them():
    def mean_log(gain):
        nodes = "l = Log(x) m = ReduceMean(l) y = Mul(m, gain)"
        return written("(float[64] x) => (float[1] y)", nodes, gain=np.float32(gain))

    assert axil.verify(mean_log(2), mean_log(2))
    assert not axil.verify(mean_log(2), mean_log(3))


def test_a_mask_hides_no_difference():
    def masked(gain):
        nodes = "g = Mul(x, gain) y = Add(g, mask)"
        return written(
            "(float[2] x) => (float[2] y)", nodes, gain=np.float32(gain), mask=np.float32([0, -3e38])
        )

    assert not axil.verify(masked(2), masked(3))


def test_a_float16_output_does_not_loosen_the_others():
    def pair(gain):
        nodes = "h = Cast<to=10>(x) y = Mul(x, gain)"
        return written("(float[8] x) => (float16[8] h, float[8] y)", nodes, gain=np.float32(gain))

    assert [output.agrees for output in axil.verify(pair(2), pair(2.002)).outputs] == [True, False]


def test_the_report_measures_each_output():
    def shifted(shift):
        return written("(float[2,2] x) => (float[2,2] y)", "y = Add(x, k)", k=np.float32(shift))

    x = np.float32([[1, 2], [4, 1]])
    (y,) = axil.verify(axil.read(shifted([0, 0])), axil.load(shifted([2, 0])), {"x": x}).outputs
    other = x + np.float32([2, 0])
    assert (y.name, y.difference, y.top1_agreement) == ("y", 0.5, 0.5)
    assert y.cosine == pytest.approx(np.sum(x * other) / np.linalg.norm(x) / np.linalg.norm(other))


def test_the_tolerance_follows_the_noise_of_the_model(tmp_path):
    """The sine magnifies the rounding of its large argument."""
    w = normal(256, 256)

    def wave(weights):
        nodes = "p = MatMul(x, w) s = Mul(p, gain) y = Sin(s)"
        return written("(float[8,256] x) => (float[8,256] y)", nodes, w=weights, gain=np.float32(33.3))

    (y,) = axil.read(wave(w)).save(tmp_path / "out.onnx", check=True).outputs
    assert 1e-4 < y.difference < y.tolerance < 2e-2
    assert not axil.verify(wave(w), tmp_path / "out.onnx", tolerance=1e-4)
    assert not axil.verify(wave(w), wave(w * np.float32(1.0001)))


def test_outputs_that_cannot_be_checked_closely_share_one_line():
    outputs = ", ".join(f"float[8,256] y{i}" for i in range(5))
    nodes = "p = MatMul(x, w) s = Mul(p, gain) " + " ".join(f"y{i} = Sin(s)" for i in range(5))
    model = written(f"(float[8,256] x) => ({outputs})", nodes, w=normal(256, 256), gain=np.float32(3.3e6))
    (line,) = axil.verify(model).never_ran
    assert 'outputs "y0", "y1" and 3 more' in line


def test_a_chaotic_model_converts_and_says_what_was_not_checked(tmp_path):
    """The argument of the sine is so large that its rounding decides the result."""
    w = normal(256, 256)

    def wave(weights):
        nodes = "p = MatMul(x, w) s = Mul(p, gain) y = Sin(s)"
        return written("(float[8,256] x) => (float[8,256] y)", nodes, w=weights, gain=np.float32(3.3e6))

    report = axil.read(wave(w)).save(tmp_path / "out.onnx", check=True)
    assert report.outputs[0].difference > 0.1
    assert "rounding alone" in report.never_ran[0]
    assert not axil.verify(wave(w), wave(w * np.float32(1.0001)))


@needs_corpus
def test_a_variance_that_cancels_is_noise(tmp_path):
    """On these inputs, ONNX Runtime is six times as far from the plain result as Axil is."""
    assert axil.read(SHARED / "corpus/onnx/magika_standard_v3_3.onnx").save(tmp_path / "m.onnx", check=True)


def test_the_reference_of_a_large_model_is_not_rewritten(tmp_path):
    """Folding the gain into w changes the last bits of y, unless both sides fold it."""
    nodes = "p = MatMul(x, w) y = Mul(p, gain) big = MatMul(a, a)"
    signature = "(float[1,1] x, float[1024,1024] a) => (float[1,64] y, float[1024,1024] big)"
    graph = axil.read(written(signature, nodes, w=normal(1, 64), gain=np.float32(1.1)))
    assert graph.flops > 1e9
    assert graph.save(tmp_path / "out.onnx", check=True).outputs[0].difference > 0


@pytest.mark.parametrize(
    "options", [{"sizes": {"N": 1}}, {"shapes": {"x": (1, 3, 8, 8)}}, {"outputs": ["features"]}]
)
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_a_narrowed_model_does_not_replace_its_source(tmp_path, options, link):
    path = out = tmp_path / "m.onnx"
    path.write_bytes(stem())
    if link:
        link(path, out := tmp_path / "link.onnx")
    with pytest.raises(axil.InputError, match="lose"):
        axil.read(path, **options).save(out)
    assert path.read_bytes() == out.read_bytes() == stem()


def test_a_file_keeps_what_an_export_would_drop(tmp_path):
    path = tmp_path / "m.onnx"
    path.write_bytes(written("(float[2] x, float k) => (float[2] y)", "y = Add(x, k)", k=np.float32(1)))
    with pytest.raises(axil.InputError, match="default values"):
        axil.read(path).save(path)
    model = onnx.load_from_string(stem())
    model.training_info.add()
    onnx.save(model, path)
    with pytest.raises(axil.InputError, match="training"):
        axil.read(path).save(path)


def test_saving_in_place_is_checked_and_spares_external_data(tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(onnx.load_from_string(stem()), path, save_as_external_data=True, location="w", size_threshold=0)
    weights = (tmp_path / "w").read_bytes()
    with pytest.raises(axil.InputError, match="being read"):
        axil.read(path).save(tmp_path / "w")
    assert axil.read(path).save(tmp_path / "new.onnx") is None
    assert axil.read(path).save(path).agree
    assert (tmp_path / "w").read_bytes() == weights


def test_sample_inputs_fit_those_that_are_given():
    graph = axil.read(written("(float[N,2] x, int64[N] i) => (y, z)", "y = Neg(x) z = Neg(i)"))
    x = normal(5, 2)
    samples = graph.sample_inputs({"x": x})
    np.testing.assert_array_equal(samples["x"], x)
    assert graph.compile().run(samples)["z"].shape == (5,)
