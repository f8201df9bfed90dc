from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np

from ._operators import Array, function, table, to_array, view


@cache
def operator(name: str) -> Callable[..., Any]:
    if name not in table():
        raise AttributeError(f"there is no operator {name!r}")
    return function(table()[name], name, NDArray)


def combine(of_arrays: str, with_scalar: str, x: Any, y: Any, out: Any = None) -> Any:
    """By broadcasting, or with a number, which takes the type of x."""
    if isinstance(y, Real):
        return operator(f"_{with_scalar}_scalar")(x, float(y), out=out)
    return operator(f"broadcast_{of_arrays}")(x, y, out=out)


def _arithmetic(
    of_arrays: str, with_scalar: str, scalar_first: str
) -> tuple[Callable[[NDArray, Any], NDArray], ...]:
    """The methods for x op y, y op x, and x op= y."""

    def reflected(x: NDArray, y: Any) -> Any:
        return combine("", scalar_first, x, y) if isinstance(y, Real) else combine(of_arrays, "", y, x)

    return (
        lambda x, y: combine(of_arrays, with_scalar, x, y),
        reflected,
        lambda x, y: combine(of_arrays, with_scalar, x, y, out=x),
    )


def _comparison(name: str) -> Any:
    return lambda x, y: NotImplemented if y is None else combine(name, name, x, y)


class NDArray:
    """An array that behaves as MXNet's does. It shares its elements with the NumPy array that it is made of,
    and with `numpy.asarray` of it. Each operator is also a method: `x.swapaxes(0, 2)`. Operators copy. Only
    `reshape`, `inplace=True` and an index that picks one block of memory give an array that shares."""

    __slots__ = ("_array",)
    __array_priority__ = 100  # So that `numpy_array + x` comes here too.

    def __init__(self, source: Any) -> None:
        self._array = to_array(source)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._array.shape)

    @property
    def dtype(self) -> Any:
        return self._array.dtype

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    @property
    def T(self) -> Any:
        return self if self.ndim < 2 else self.transpose()

    def asnumpy(self) -> Array:
        """A copy."""
        return self._array.copy()

    def asscalar(self) -> Any:
        return self._array.item()

    def copy(self) -> NDArray:
        return NDArray(self.asnumpy())

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return self.cast(dtype) if copy or self.dtype != dtype else self

    def detach(self) -> NDArray:
        return NDArray(self._array)

    def reshape(self, *sizes: Any, **parameters: Any) -> Any:
        """Shares the elements. Takes a tuple or the sizes one by one, with MXNet's special sizes."""
        if sizes:
            parameters = dict(shape=sizes if len(sizes) > 1 else sizes[0], **parameters)
        return self._rearranged("reshape", "out" not in parameters, parameters)

    def flatten(self, inplace: bool = False, **parameters: Any) -> Any:
        return self._rearranged("flatten", inplace, parameters)

    def expand_dims(self, axis: int, inplace: bool = False, **parameters: Any) -> Any:
        return self._rearranged("expand_dims", inplace, {"axis": axis, **parameters})

    def squeeze(self, axis: Any = None, inplace: bool = False, **parameters: Any) -> Any:
        return self._rearranged("squeeze", inplace, {"axis": axis, **parameters})

    def _rearranged(self, name: str, shares: bool, parameters: dict[str, Any]) -> Any:
        return (
            NDArray(view(name, self._array, **parameters)) if shares else operator(name)(self, **parameters)
        )

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(operator(name), self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    @staticmethod
    def _index(key: Any) -> Any:
        """An NDArray holds positions, though usually as floats."""
        if isinstance(key, tuple):
            return tuple(map(NDArray._index, key))
        return np.asarray(key, np.int64) if isinstance(key, NDArray) else key

    def __getitem__(self, key: Any) -> NDArray:
        """As in NumPy, except that one element is an array of shape (1,), and scattered ones are copied."""
        keys = self._index(key if isinstance(key, tuple) else (key,))
        if not any(part is ... for part in keys):
            keys += (...,)  # Or NumPy would copy a single element.
        return NDArray(np.ascontiguousarray(self._array[keys]))

    def __setitem__(self, key: Any, value: Any) -> None:
        self._array[self._index(key)] = value

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[NDArray]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self._array)

    def __repr__(self) -> str:
        return f"{self._array}\n<NDArray {'x'.join(map(str, self.shape))} {self.dtype}>"

    def __neg__(self) -> Any:
        return self.negative()

    def __abs__(self) -> Any:
        return self.abs()

    __add__, __radd__, __iadd__ = _arithmetic("add", "plus", "plus")
    __sub__, __rsub__, __isub__ = _arithmetic("sub", "minus", "rminus")
    __mul__, __rmul__, __imul__ = _arithmetic("mul", "mul", "mul")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("div", "div", "rdiv")
    __mod__, __rmod__, __imod__ = _arithmetic("mod", "mod", "rmod")
    __pow__, __rpow__, _ = _arithmetic("power", "power", "rpower")  # In MXNet, `**=` makes a new array.
    __eq__, __ne__ = _comparison("equal"), _comparison("not_equal")
    __lt__, __le__ = _comparison("lesser"), _comparison("lesser_equal")
    __gt__, __ge__ = _comparison("greater"), _comparison("greater_equal")
    __hash__ = object.__hash__
