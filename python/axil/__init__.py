"""Axil runs, explains and converts neural networks.

>>> model = axil.load("model.onnx")
>>> outputs = model.run({"data": x})
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _pickle, nd  # noqa: F401
from ._axil import (
    Batcher,
    Cancelled,
    Comparison,
    Constraint,
    Culprit,
    DataDesc,
    Dim,
    Error,
    Generation,
    Graph,
    InputError,
    Layout,
    MemoryLimitError,
    Model,
    ModelError,
    QuantizeReport,
    Session,
    StepTiming,
    TensorType,
    UiHistogram,
    UiLog,
    UiOp,
    UiScalar,
    UiVariable,
    UnsupportedError,
    Value,
    Verification,
    __version__,
    from_tensor_proto,
    prepare_pixels,
    quantize,
    read,
    read_ui_log,
    simd_target,
    to_tensor_proto,
    verify,
    view,
)
from ._generator import Generator
from ._load import load
from ._ndarray import NDArray
from ._page import Page

__all__ = [
    "Batcher",
    "Cancelled",
    "Comparison",
    "Constraint",
    "Culprit",
    "DataDesc",
    "Dim",
    "Error",
    "Generation",
    "Generator",
    "Graph",
    "InputError",
    "Layout",
    "MemoryLimitError",
    "Model",
    "ModelError",
    "NDArray",
    "Page",
    "QuantizeReport",
    "Session",
    "StepTiming",
    "TensorType",
    "UiHistogram",
    "UiLog",
    "UiOp",
    "UiScalar",
    "UiVariable",
    "UnsupportedError",
    "Value",
    "Verification",
    "__version__",
    "from_tensor_proto",
    "load",
    "nd",
    "prepare_pixels",
    "quantize",
    "read",
    "read_ui_log",
    "simd_target",
    "to_tensor_proto",
    "verify",
    "view",
]

if TYPE_CHECKING:
    from . import onnxruntime as onnxruntime
    from . import spark as spark
else:

    def __getattr__(name: str) -> object:
        """These are imported on first use. `axil.spark` needs PySpark."""
        if name in ("onnxruntime", "spark"):
            return import_module(f"axil.{name}")
        raise AttributeError(f"module 'axil' has no attribute {name!r}")
