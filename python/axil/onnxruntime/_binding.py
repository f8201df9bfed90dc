"""Inputs and outputs that are named before a run."""

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import BindingError, InvalidArgument
from ._options import RunOptions
from ._types import to_dtype
from ._value import OrtValue, check_device, describe

if TYPE_CHECKING:
    from ._session import InferenceSession


def array_at(address: int, element_type: Any, shape: Sequence[int]) -> NDArray[Any]:
    """A view of the caller's memory, which must outlive the binding."""
    dtype = to_dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if not address:
        raise BindingError("the address of a buffer cannot be 0")
    memory = (ctypes.c_char * size).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class IOBinding:
    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._buffers: dict[str, OrtValue | None] = {}  # None for an output that each run allocates
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        check_device(device_type)
        self._inputs[name] = array_at(buffer_ptr, element_type, shape)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        check_device(device_type)
        if buffer_ptr is None:
            self._buffers[name] = None
        elif element_type is None or shape is None:
            raise ValueError("an output's buffer needs its element_type and shape")
        else:
            self._buffers[name] = OrtValue(array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._buffers[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [value.numpy().copy() if value.is_tensor() else value._content for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """There is no device to wait for."""

    def synchronize_outputs(self) -> None:
        """There is no device to wait for."""

    def _run(self, run_options: RunOptions | None) -> None:
        if not self._buffers:
            raise BindingError("no output is bound")
        try:
            results = self._session._axil_run(list(self._buffers), self._inputs, run_options)
        except (InvalidArgument, ValueError) as error:
            raise BindingError(str(error)) from None
        self._results = [self._store(*output) for output in zip(self._buffers, results, strict=True)]

    def _store(self, name: str, result: Any) -> OrtValue:
        buffer = self._buffers[name]
        if buffer is None:
            return OrtValue(result)
        target = buffer.numpy()
        if (target.dtype, target.shape) != (result.dtype, result.shape):
            raise BindingError(f"output {name!r} is {describe(result)}, but its buffer is {describe(target)}")
        np.copyto(target, result)
        return buffer
