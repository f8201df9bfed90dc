"""Translates element types between ONNX, NumPy and PyTorch."""

from importlib import import_module
from typing import Any

from .._session import InferenceSession
from .._types import to_dtype


class TypeHelper:
    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return to_dtype(ort_type).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return getattr(import_module("torch"), to_dtype(ort_type).name)

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        arguments = ort_session.get_inputs() + ort_session.get_outputs()
        return {argument.name: to_dtype(argument.type).type for argument in arguments}
