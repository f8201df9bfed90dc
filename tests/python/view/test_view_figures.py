"""The page's figures for memory and weights, against the planner and NumPy."""

import json
import re

import numpy as np
import onnx
import pytest
from onnx import helper
from page_models import decoder
from playwright.sync_api import expect

import axil
from support import make_model, normal, parsed, stem, value

node = helper.make_node
RANDOM = np.random.default_rng(1)


def views():
    """Whether these views need copies depends on the sizes."""
    nodes = """
        e = Exp(x)
        t = Transpose<perm = [0, 2, 1]>(e)
        flat = Flatten<axis = 2>(t)
        odd = Slice(e, one, end, one, two)
        soft = Softmax(odd)
        s = Shape(x)
        first = Slice(e, zero, one, one)
        spread = Expand(first, s)
        rows = Flatten<axis = 2>(spread)
        y = Softmax(rows)
        z = Softmax(flat)
    """
    constants = {"zero": [0], "one": [1], "two": [2], "end": [2**31]}
    return parsed("(float[N, A, B] x)", nodes, constants, outputs="(y, z, soft, t)")


MEMORY_CASES = {
    "stem": (stem, [{"N": 2, "H": 101, "W": 21}, {"N": 1, "H": 3, "W": 3}]),
    "views": (views, [{"N": 3, "A": 50, "B": 70}, {"N": 1, "A": 1, "B": 70}, {"N": 9, "A": 30, "B": 1}]),
    "decoder": (
        lambda: decoder(layers=3),
        [
            {"batch": 2, "tokens": 33, "past": 7, "total": 40},
            {"batch": 1, "tokens": 1, "past": 99, "total": 100},
            {"batch": 1, "tokens": 50, "past": 0, "total": 50},
        ],
    ),
}


@pytest.mark.parametrize("case", MEMORY_CASES)
def test_memory_is_the_planners_figure(viewer, case):
    make, choices = MEMORY_CASES[case]
    model = make()
    viewer.open(model)
    for sizes in choices:
        for symbol in viewer.data["symbols"]:
            viewer.set(symbol["name"], sizes[symbol["name"]])
        planned = axil.read(model).peak_memory(sizes)
        expect(viewer.total("Memory").locator("..")).to_have_attribute(
            "title", re.compile(f"^{planned:,} bytes")
        )


def codes(*shape, dtype=np.int8):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def scales(*shape):
    return np.asarray(RANDOM.uniform(0.01, 0.02, shape), np.float32)


def per_channel():
    constants = {"w": codes(40, 500), "s": scales(40), "z": codes(40)}
    nodes = [node("DequantizeLinear", ["w", "s", "z"], ["d"], axis=0), node("MatMul", ["x", "d"], ["y"])]
    real = (constants["w"] - constants["z"][:, None].astype("f")) * constants["s"][:, None]
    return make_model(nodes, [value("x", [1, 40])], ["y"], constants), real


def table():
    constants = {"w": codes(50, 8, dtype=np.uint8), "s": scales(), "z": np.array(120, np.uint8)}
    nodes = [node("Gather", ["w", "x"], ["rows"]), node("DequantizeLinear", ["rows", "s", "z"], ["y"])]
    real = (constants["w"] - np.float32(120)) * constants["s"]
    return make_model(nodes, [value("x", ["N"], "int64")], ["y"], constants), real


def dynamic():
    constants = {"w": codes(16, 24), "s": scales(24), "z": codes(24)}
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["q", "qs", "qz"]),
        node("MatMulInteger", ["q", "w", "qz", "z"], ["sums"]),
        node("Cast", ["sums"], ["floats"], to=onnx.TensorProto.FLOAT),
        node("Mul", ["qs", "s"], ["unit"]),
        node("Mul", ["floats", "unit"], ["y"]),
    ]
    real = (constants["w"] - constants["z"].astype("f")) * constants["s"]
    return make_model(nodes, [value("x", ["N", 16])], ["y"], constants), real


def convolution():
    constants = {"w": codes(6, 3, 3, 3), "s": scales(6), "z": np.zeros(6, np.int8)}
    constants |= {"xs": np.array(0.5, "f"), "xz": np.array(3, np.uint8)}
    nodes = [node("QLinearConv", ["x", "xs", "xz", "w", "s", "z", "xs", "xz"], ["y"])]
    real = constants["w"] * constants["s"].reshape(6, 1, 1, 1)
    return make_model(nodes, [value("x", [1, 3, 8, 8], "uint8")], ["y"], constants), real


def four_bits():
    """A row has 40 values, so its second block is mostly filling."""
    constants = {"w": codes(10, 2, 16, dtype=np.uint8), "s": scales(10, 2)}
    nodes = [
        node("MatMulNBits", ["x", "w", "s"], ["y"], domain="com.microsoft", K=40, N=10, bits=4, block_size=32)
    ]
    nibbles = np.stack([constants["w"] & 15, constants["w"] >> 4], -1).reshape(10, 2, 32)
    real = ((nibbles - np.float32(8)) * constants["s"][..., None]).reshape(10, 64)[:, :40]
    model = onnx.load_from_string(make_model(nodes, [value("x", [1, 40])], ["y"], constants))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString(), real


@pytest.mark.parametrize("make", [per_channel, table, dynamic, convolution, four_bits])
def test_statistics_of_quantized_weights_are_of_their_values(make):
    model, real = make()
    data = json.loads(re.search(r'"application/json">(.*?)</script>', axil.read(model).view().html)[1])
    [weight] = [tensor for tensor in data["written"]["tensors"] if tensor["name"] == "w"]
    found = [weight["statistics"][key] for key in ("min", "max", "mean", "deviation")]
    assert found == pytest.approx(
        [real.min(), real.max(), real.mean(dtype=float), real.std(dtype=float)], 1e-4
    )
    assert weight["quantized"] and sum(weight["statistics"]["bins"]) == real.size


def test_the_panel_says_whether_statistics_are_of_values_or_of_codes(viewer):
    model, real = four_bits()
    viewer.open(model).find("w")
    expect(viewer.details).to_contain_text("Of the 400 values that its codes stand for")
    expect(viewer.fact("Zeros")).to_have_text(f"{(real == 0).sum()} ({(real == 0).mean():.1%})")

    unscaled = [node("MatMulInteger", ["x", "w"], ["y"])]
    viewer.open(make_model(unscaled, [value("x", [1, 8], "int8")], ["y"], {"w": codes(8, 8)})).find("w")
    expect(viewer.details).to_contain_text("Of the integers as they are stored")


def test_a_branch_has_its_own_limits_and_shares_its_weights(viewer):
    """As in a merged decoder: one branch adds positions from a table of 50, and both transpose one weight."""
    nodes = """
        y = If(use_table) <
            then_branch = with_table () => (a) {
                s = Shape<end = 1>(x)
                positions = Slice(table, zero, s)
                placed = Add(x, positions)
                wa = Transpose(w)
                a = MatMul(placed, wa)
            },
            else_branch = without () => (b) {
                wb = Transpose(w)
                b = MatMul(x, wb)
            }
        >
        found = NonZero(use_table)
    """
    constants = {"table": normal(50, 20), "w": normal(30, 20), "zero": [0]}
    viewer.open(
        parsed("(float[T, 20] x, bool[1] use_table)", nodes, constants, outputs="(y, found)")
    ).show_all()
    expect(viewer.label("placed")).to_contain_text("float32 [T, 20]")
    expect(viewer.section("Sizes that depend on data")).to_contain_text("from NonZero")
    viewer.set("T", 60)
    expect(viewer.page.get_by_role("alert")).to_contain_text("T <= 50 if use_table")
    expect(viewer.total("FLOPs")).not_to_have_text("–")
    viewer.press("Fold all")
    expect(viewer.card("else_branch")).to_contain_text("600 parameters")
    expect(viewer.total("Parameters")).to_have_text("1.6 k")
