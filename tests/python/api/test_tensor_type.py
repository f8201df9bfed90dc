import copy

import ml_dtypes
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper

import axil
from axil import TensorType
from support import stem

DTYPES = [
    np.float32,
    np.float16,
    np.int64,
    np.uint8,
    np.bool_,
    np.object_,
    ml_dtypes.bfloat16,
    ml_dtypes.int4,
]
SIZES = st.none() | st.integers(0, 2**63 - 1) | st.text(min_size=1, max_size=60)


def with_length(message):
    length, size = b"", len(message)
    while size >= 128:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return length + bytes([size]) + message


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(DTYPES), st.none() | st.lists(SIZES, max_size=6))
def test_bytes_are_those_of_onnx(dtype, shape):
    proto = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
    expected, ours = proto.SerializeToString(), TensorType(dtype, shape)
    assert (ours.dtype, ours.shape) == (dtype, None if shape is None else tuple(shape))
    assert ours.to_proto() == expected
    assert ours.to_proto(delimited=True) == with_length(expected)
    assert TensorType.from_proto(expected) == ours
    assert TensorType.from_proto(with_length(expected), delimited=True) == ours
    assert TensorType.from_proto_stream(with_length(expected) * 3) == [ours] * 3
    if shape is not None:
        expected, other = proto.tensor_type.shape.SerializeToString(), TensorType(dtype)
        assert ours.shape_to_proto() == expected
        assert ours.shape_to_proto(delimited=True) == with_length(expected)
        other.set_shape_from_proto(with_length(expected), delimited=True)
        assert other == ours


def test_an_absent_shape_is_not_a_scalar():
    absent, scalar = TensorType("float32"), TensorType("float32", ())
    assert absent != scalar
    assert (str(absent), str(scalar)) == ("float32", "float32[]")
    with pytest.raises(axil.Error, match="would mean a scalar"):
        absent.shape_to_proto()


def test_changing():
    original = TensorType("float32", ("N", 3, None))
    changed = copy.copy(original)
    changed.dtype = np.int8
    changed.set_size(-1, "W")
    assert (str(original), repr(changed)) == ("float32[N,3,?]", "TensorType('int8', ('N', 3, 'W'))")
    changed.shape = [0]
    assert changed.shape == (0,)
    changed.clear_shape()
    assert changed.shape is None


def test_the_element_type_may_be_unknown():
    proto = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [2])
    ours = TensorType.from_proto(proto.SerializeToString())
    proto.tensor_type.ClearField("elem_type")
    ours.clear_dtype()
    assert (ours.dtype, str(ours), repr(ours)) == (None, "?[2]", "TensorType(None, (2,))")
    assert ours.to_proto() == proto.SerializeToString()
    assert TensorType.from_proto(proto.SerializeToString()) == ours == copy.copy(ours)
    assert TensorType.from_proto(b"") == TensorType()

    with pytest.raises(axil.Error, match="axis 0"):
        ours.merge(TensorType("int8", (3,)))
    assert ours.dtype is None
    ours.merge(TensorType("int8"))
    ours.merge(TensorType(None, ("N",)))
    assert ours == TensorType("int8", (2,))


def test_of_a_value_of_a_graph():
    graph = axil.read(stem(("N", 3, "H", 9)))
    assert TensorType.of(graph.outputs[0]) == TensorType(
        "float32", ("N", 8, str(graph.outputs[0].shape[2]), 4)
    )


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        (None, ("N", 3), ("N", 3)),
        (("N", 3), None, ("N", 3)),
        ((None, "C", 5, "H", None), ("N", 3, "W", "T", None), ("N", 3, 5, "H", None)),
    ],
)
def test_merging(first, second, merged):
    ours = TensorType("float32", first)
    ours.merge(TensorType("float32", second))
    assert ours.shape == merged


@pytest.mark.parametrize(
    ("dtype", "shape", "message"),
    [("int32", None, "element types"), ("float32", (), "ranks"), ("float32", (1, 4), "axis 1")],
)
def test_a_conflict_changes_nothing(dtype, shape, message):
    ours = TensorType("float32", (None, 3))
    with pytest.raises(axil.Error, match=message):
        ours.merge(TensorType(dtype, shape))
    assert ours.shape == (None, 3)


@pytest.mark.parametrize(
    ("dtype", "shape", "message"),
    [
        ("complex64", None, "complex64"),
        ("float32", (-1,), "-1"),
        ("float32", ("",), "empty"),
        ("float32", (1.5,), "float"),
        ("float32", "NCHW", "tuple"),
    ],
)
def test_bad_parts(dtype, shape, message):
    with pytest.raises(axil.Error, match=message):
        TensorType(dtype, shape)


def test_bad_bytes():
    tensor = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [2, "N"])
    good = tensor.SerializeToString()
    for data, delimited, message in [
        (helper.make_tensor_type_proto(onnx.TensorProto.COMPLEX64, [2]).SerializeToString(), False, "omplex"),
        (helper.make_sequence_type_proto(tensor).SerializeToString(), False, "sequence"),
        (helper.make_map_type_proto(onnx.TensorProto.INT64, tensor).SerializeToString(), False, "map"),
        (good[:-1], False, "truncated"),
        (b"", True, "truncated"),
        (with_length(good)[:-1], True, "truncated"),
        (with_length(good) + b"x", True, "1 more bytes"),
    ]:
        with pytest.raises(axil.Error, match=message):
            TensorType.from_proto(data, delimited)
