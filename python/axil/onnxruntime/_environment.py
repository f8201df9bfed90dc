"""What a program can ask of the runtime as a whole."""

from typing import NoReturn

from .. import _axil
from ._errors import refuse

# The release of ONNX Runtime that this package is compared with. Programs read it to choose features.
__version__ = "1.32.0"

CPU_PROVIDER = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return __version__


def get_build_info() -> str:
    return f"Axil {_axil.__version__} on {_axil.simd_target()}, in the place of ONNX Runtime {__version__}"


def print_debug_info() -> None:
    print(get_build_info())


def set_seed(seed: int) -> NoReturn:
    refuse("set_seed", "give the model's random operators a seed attribute")


def set_default_logger_severity(severity: int) -> None:
    """Axil writes no log."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Axil writes no log."""


def enable_telemetry_events() -> None:
    """Axil has no telemetry."""


def disable_telemetry_events() -> None:
    """Axil has no telemetry."""


def preload_dlls(*args: object, **kwargs: object) -> None:
    """Axil needs no libraries for a GPU."""
