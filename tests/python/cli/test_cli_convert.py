"""`axil convert` and `axil verify`."""

import numpy as np
import onnx
from onnx import helper

from support import assert_close, make_model, reference, stem, unsupported, value


def chain(weights, names=("x", "y")):
    """x -> scaled -> shifted -> y"""
    nodes = [
        helper.make_node("Mul", [names[0], "a"], ["scaled"]),
        helper.make_node("Add", ["scaled", "b"], ["shifted"]),
        helper.make_node("Tanh", ["shifted"], [names[1]]),
    ]
    constants = dict(zip("ab", np.float32(weights), strict=True))
    return make_model(nodes, [value(names[0], ["N", 4])], [names[1]], constants)


def test_convert_checks_its_result(cli):
    done = cli("convert", cli.write("in.onnx", stem()), "out.onnx")
    assert "opset 17" in done.stdout
    assert "same outputs" in done.stdout
    feed = {"x": np.random.default_rng(0).standard_normal((2, 3, 6, 9), np.float32)}
    assert_close(reference(cli.folder / "out.onnx", feed)[0], reference(stem(), feed)[0])


def test_convert_fixes_a_size_but_not_in_place(cli):
    assert "lose" in cli.error("convert", cli.write("m.onnx", stem()), "m.onnx", "--dim", "N=2")
    cli("convert", "m.onnx", "out.onnx", "--dim", "N=2", "--dim", "H=9", "--opset", 13)
    model = onnx.load(cli.folder / "out.onnx")
    assert [d.dim_value for d in model.graph.output[0].type.tensor_type.shape.dim] == [2, 8, 4, 0]
    assert model.opset_import[0].version == 13
    assert (cli.folder / "m.onnx").read_bytes() == stem()


def test_a_result_that_cannot_be_checked_replaces_nothing(cli):
    """Sample indices are 0 or 1, and this table has one row."""
    nodes = [helper.make_node("Gather", ["table", "i"], ["y"])]
    model = make_model(nodes, [value("i", [50], "int64")], ["y"], {"table": np.ones((1, 2), np.float32)})
    assert "without the check" in cli.error("convert", cli.write("m.onnx", model), "m.onnx")
    cli.error("convert", "m.onnx", "m.onnx", "--no-check")
    assert [file.read_bytes() for file in cli.folder.iterdir()] == [model]
    np.save(cli.folder / "i.npy", np.zeros(50, np.int64))
    assert "same outputs" in cli("convert", "m.onnx", "out.onnx", "-i", "i.npy").stdout
    assert "not checked" in cli("convert", "m.onnx", "out.onnx", "--no-check").stdout


def test_convert_refuses(cli):
    assert "Frobnicate" in cli.error("convert", cli.write("m.onnx", unsupported()), "out.onnx")
    assert "cannot write" in cli.error("convert", cli.write("m.onnx", stem()), "missing/out.onnx")
    cli.error("convert", "m.onnx", status=2)
    assert not (cli.folder / "out.onnx").exists()


def test_verify_one_model(cli):
    assert "The outputs agree" in cli("verify", cli.write("m.onnx", stem())).stdout


def rounded_otherwise():
    """Its last bits change once the gain is folded into the weights."""
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["product"]),
        helper.make_node("Mul", ["product", "factor"], ["scaled"], "gain"),
        helper.make_node("Neg", ["scaled"], ["y"]),
    ]
    constants = {"w": np.linspace(1, 2, 64, dtype=np.float32)[None], "factor": np.float32(1.1)}
    return make_model(nodes, [value("x", [1, 1])], ["y"], constants)


def test_verify_names_the_tensor_and_the_rewrite(cli):
    cli.write("m.onnx", rounded_otherwise())
    shown = " ".join(cli("verify", "m.onnx", "--tolerance", 0, status=1).stdout.split())
    assert "Tensor scaled:" in shown
    assert 'Made by Mul "gain"' in shown
    assert "Changed by scale or shift of a product" in shown


def test_convert_keeps_back_a_result_that_differs(cli):
    cli.write("m.onnx", rounded_otherwise())
    assert "nothing was written" in cli.error("convert", "m.onnx", "out.onnx", "--tolerance", 0)
    assert not (cli.folder / "out.onnx").exists()


def test_info_shows_a_size_that_a_reshape_has_baked_in(cli):
    nodes = [helper.make_node("Reshape", ["x", "shape"], ["y"], "flatten")]
    model = make_model(nodes, [value("x", ["N", 4, 8])], ["y"], {"shape": np.array([1, 32])})
    shown = " ".join(cli("info", cli.write("m.onnx", model)).stdout.split())
    assert 'Constraints N == 1 Reshape "flatten"' in shown


def test_verify_pairs_by_position_if_names_differ(cli):
    cli.write("a.onnx", chain([2, 3]))
    shown = cli(
        "verify", "a.onnx", cli.write("b.onnx", chain([2, 3], ("data", "out"))), "--dim", "N=3"
    ).stdout
    assert "2 compared, 0 differ" in shown


def test_verify_finds_the_first_tensor_that_differs(cli):
    cli.write("a.onnx", chain([2, 0.5]))
    cli.write("b.onnx", chain([2, 0.51]))
    shown = cli("verify", "a.onnx", "b.onnx", status=1).stdout
    assert "2 compared, 1 differ" in shown
    assert "shifted" in shown
    assert "scaled" not in shown
    cli("verify", "a.onnx", "b.onnx", "--tolerance", "0.1")


def test_verify_does_not_overlook_a_nan(cli):
    cli.write("a.onnx", chain([2, 3]))
    assert "nan against" in cli("verify", "a.onnx", cli.write("b.onnx", chain([2, np.nan])), status=1).stdout
