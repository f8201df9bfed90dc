"""A value that goes into a run or comes out of one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import refuse
from ._types import CODES, tensor_type, to_dtype


def check_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        refuse(f"the device {device_type!r}", "it runs on the CPU, so use 'cpu'")


def describe(array: NDArray[Any]) -> str:
    return f"{array.dtype}{list(array.shape)}"


class OrtValue:
    """Holds an array, a list or None, and shares its memory."""

    def __init__(self, content: Any) -> None:
        self._content = content

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> "OrtValue":
        check_device(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: NDArray[Any], onnx_element_type: int) -> "OrtValue":
        """Reads the array's bits as elements of another type of the same width."""
        dtype = to_dtype(onnx_element_type)
        if dtype.itemsize != data.itemsize or dtype.name.startswith(
            ("int4", "uint4", "int2", "uint2", "float4")
        ):
            refuse(f"{data.dtype} as the bits of {dtype}", f"pass an array of {dtype} to ortvalue_from_numpy")
        return cls.ortvalue_from_numpy(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        check_device(device_type)
        return cls(np.zeros(shape, to_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any) -> "OrtValue":
        return cls.ortvalue_from_numpy(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._content, np.ndarray):
            raise RuntimeError("this OrtValue is not a tensor")
        return self._content

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        source = np.asarray(data)
        target = self.numpy()
        if source.dtype != target.dtype or source.size != target.size:
            raise RuntimeError(f"an OrtValue of {describe(target)} cannot take {describe(source)}")
        np.copyto(target, source.reshape(target.shape))

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        if self.is_tensor_sequence():
            return f"seq({tensor_type(self._content[0].dtype if self._content else None)})"
        return tensor_type(self.numpy().dtype)

    def element_type(self) -> int:
        return CODES[to_dtype(self.numpy().dtype).name]

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list) and all(isinstance(x, np.ndarray) for x in self._content)

    def is_sparse_tensor(self) -> bool:
        return False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()


def content_of(value: Any) -> Any:
    return value._content if isinstance(value, OrtValue) else value
