"""Puts this package in the place of `onnxruntime`, for one process and its workers."""

import sys
import warnings
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from ._environment import __version__

# The modules that programs import by their full names.
SUBMODULES = (
    "",
    ".capi",
    ".capi._pybind_state",
    ".capi.onnxruntime_inference_collection",
    ".capi.onnxruntime_pybind11_state",
    ".transformers",
    ".transformers.io_binding_helper",
)


class Distribution(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        fields = f"Metadata-Version: 2.1\nName: onnxruntime\nVersion: {__version__}\n"
        return fields if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parent / path


class DistributionFinder(metadata.DistributionFinder):
    """For programs that ask `importlib.metadata` whether ONNX Runtime is installed."""

    def find_spec(self, *args: Any, **kwargs: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[Distribution]:
        if context is not None and context.name == "onnxruntime":
            yield Distribution()


def install() -> None:
    """Makes `import onnxruntime` give this package, here and in the workers that `multiprocessing` starts."""
    package = import_module(__package__)
    imported = sys.modules.get("onnxruntime")
    if imported is package:
        return
    if imported is not None:
        message = "ONNX Runtime has already been imported, and the modules that have imported it keep it"
        warnings.warn(message, stacklevel=2)
    for name in SUBMODULES:
        sys.modules["onnxruntime" + name] = import_module(__package__ + name)
    sys.meta_path.insert(0, DistributionFinder())
    # A spawned worker gets its parent's search path, but not its modules.
    sys.path.insert(0, str(Path(__file__).parent / "_path"))
