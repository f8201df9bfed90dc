"""ONNX Runtime's exceptions, and which of them stands for each of Axil's."""

from typing import NoReturn

from .._axil import Error, InputError, ModelError, UnsupportedError


class Fail(Error): ...


class InvalidArgument(Error): ...


class NoSuchFile(Error): ...


class NoModel(Error): ...


class EngineError(Error): ...


class RuntimeException(Error): ...


class InvalidProtobuf(Error): ...


class ModelLoaded(Error): ...


class NotImplemented(Error): ...


class InvalidGraph(Error): ...


class EPFail(Error): ...


class ModelLoadCanceled(Error): ...


class ModelRequiresCompilation(Error): ...


class NotFound(Error): ...


class DeviceReset(Error): ...


class InvalidModel(InvalidProtobuf, InvalidGraph, Fail):
    """ONNX Runtime raises one of these, by the stage at which it finds the fault."""


class UnsupportedModel(NotImplemented, InvalidGraph, Fail):
    """ONNX Runtime raises one of these, by what it knows of the operator."""


class BindingError(InvalidArgument, RuntimeError):
    """ONNX Runtime raises a plain RuntimeError for a run with an IOBinding."""


def translated(error: Error) -> Error:
    kinds = {InputError: InvalidArgument, ModelError: InvalidModel, UnsupportedError: UnsupportedModel}
    return kinds.get(type(error), Fail)(str(error))


def refuse(what: str, remedy: str) -> NoReturn:
    """For a request that would change a result, so that it cannot be ignored."""
    raise NotImplemented(f"Axil cannot honour {what}: {remedy}")  # noqa: F901
