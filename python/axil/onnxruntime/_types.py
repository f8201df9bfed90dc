"""ONNX's names and codes for element types."""

from typing import Any

import numpy as np

from .._axil import TensorType

# Each type's code, its name in ONNX, and its name in Axil.
ELEMENT_TYPES = (
    (1, "float", "float32"),
    (2, "uint8", "uint8"),
    (3, "int8", "int8"),
    (4, "uint16", "uint16"),
    (5, "int16", "int16"),
    (6, "int32", "int32"),
    (7, "int64", "int64"),
    (8, "string", "object"),
    (9, "bool", "bool"),
    (10, "float16", "float16"),
    (11, "double", "float64"),
    (12, "uint32", "uint32"),
    (13, "uint64", "uint64"),
    (16, "bfloat16", "bfloat16"),
    (17, "float8e4m3fn", "float8_e4m3fn"),
    (18, "float8e4m3fnuz", "float8_e4m3fnuz"),
    (19, "float8e5m2", "float8_e5m2"),
    (20, "float8e5m2fnuz", "float8_e5m2fnuz"),
    (21, "uint4", "uint4"),
    (22, "int4", "int4"),
    (23, "float4e2m1", "float4_e2m1fn"),
    (24, "float8e8m0", "float8_e8m0fnu"),
    (25, "uint2", "uint2"),
    (26, "int2", "int2"),
)
CODES = {name: code for code, _, name in ELEMENT_TYPES}
TENSOR_TYPES = {name: f"tensor({onnx_name})" for _, onnx_name, name in ELEMENT_TYPES}
NAMES: dict[object, str] = {key: name for table in (CODES, TENSOR_TYPES) for name, key in table.items()}


def to_dtype(element_type: Any) -> np.dtype[Any]:
    """Takes one of ONNX's codes, a name such as "tensor(float)", or one of NumPy's types."""
    dtype = TensorType(NAMES.get(element_type, element_type)).dtype
    if dtype is None:
        raise ValueError("an element type is needed")
    return dtype


def tensor_type(dtype: np.dtype[Any] | None) -> str:
    """As in "tensor(float)"."""
    return "tensor(undefined)" if dtype is None else TENSOR_TYPES[to_dtype(dtype).name]
