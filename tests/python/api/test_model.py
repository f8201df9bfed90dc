"""Model.run: what it takes and what it gives."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

import axil
from support import assert_close, identity, reference, stem, value

X = np.random.default_rng(0).standard_normal((2, 3, 9, 7), np.float32)


def echo(given, declared, opset=21):
    return axil.load(identity(declared, opset=opset)).run({"x": given})["x_out"]


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: x[::-1, :, ::-2],
        lambda x: np.broadcast_to(x[:1, :1], x.shape),
        lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
        lambda x: x.astype(">f4"),
        misaligned,
        memoryview,
        lambda x: x.tolist(),
    ],
)
def test_takes_arrays_of_any_form(form):
    given = form(X)
    (want,) = reference(stem(), {"x": np.ascontiguousarray(given, np.float32)})
    assert_close(axil.load(stem()).run({"x": given})["y"], want)


@pytest.mark.parametrize(
    "dtype",
    [
        *map(np.dtype, "?bhilBHILefd"),
        *(getattr(ml_dtypes, name) for name in ("bfloat16", "int4", "uint4", "float8_e4m3fn", "float8_e5m2")),
    ],
)
def test_element_types_come_back(dtype):
    x = np.array([[0, 1, 2], [3, -4, 6]]).astype(dtype).T
    assert axil.read(identity(value("x", [3, 2], dtype))).inputs[0].dtype == dtype
    np.testing.assert_array_equal(echo(x, value("x", [3, 2], dtype)), x, strict=True)


@pytest.mark.parametrize(
    ("given", "dtype"),
    [(np.int32(7), "int32"), (7, "uint8"), (7, "float32"), (0.1, "float32"), (True, "bool")],
)
def test_scalars(given, dtype):
    np.testing.assert_array_equal(echo(given, value("x", [], dtype)), np.array(given, dtype), strict=True)


@pytest.mark.parametrize(("given", "dtype"), [(1.5, "int64"), (300, "uint8"), (np.float64(1), "float32")])
def test_scalars_are_not_changed_to_fit(given, dtype):
    with pytest.raises(axil.Error, match='input "x"'):
        echo(given, value("x", [], dtype))


def test_empty_arrays():
    assert echo(np.zeros((0, 3), np.float32), value("x", ["N", 3])).shape == (0, 3)


@pytest.mark.parametrize("dtype", [object, str])
def test_strings(dtype):
    words = [["", "größe"], ["a b", "猫"]]
    result = echo(np.array(words, dtype).T, value("x", [2, 2], object))
    assert (result.dtype, result.T.tolist()) == (object, words)


def test_sequences_are_lists():
    declared = helper.make_tensor_sequence_value_info("x", TensorProto.FLOAT, None)
    result = echo([X[0], X[1, 0]], declared)
    assert [item.tolist() for item in result] == [X[0].tolist(), X[1, 0].tolist()]
    assert echo([], declared) == []


def test_an_absent_optional_is_none():
    declared = helper.make_value_info("x", helper.make_optional_type_proto(value("x", [7]).type))
    assert echo(None, declared) is None
    np.testing.assert_array_equal(echo(X[0, 0, 0], declared), X[0, 0, 0])


def test_results_belong_to_the_caller():
    model, x = axil.load(identity(value("x", X.shape))), X.copy()
    references = sys.getrefcount(x)
    first = model.run({"x": x})["x_out"]
    model.run({"x": -x})["x_out"][:] = 0
    assert sys.getrefcount(x) == references
    x[:] = 0
    del model
    gc.collect()
    np.testing.assert_array_equal(first, X)


def test_threads_share_a_model():
    model = axil.load(stem())
    inputs = [{"x": X[:, :, :height]} for height in range(3, 10)] * 8
    with ThreadPoolExecutor(4) as pool:
        for given, result in zip(inputs, pool.map(model.run, inputs), strict=True):
            np.testing.assert_array_equal(result["y"], model.run(given)["y"])


def test_profile_names_the_nodes_of_the_file():
    steps = axil.load(stem()).profile({"x": X})
    assert any('Conv "stem"' in step.origins and step.flops > 0 for step in steps)
