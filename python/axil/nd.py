"""MXNet's array operators, with its names and defaults. Each runs at once.

>>> x = axil.nd.arange(6).reshape(2, 3)
>>> axil.nd.swapaxes(x, dim1=0, dim2=1).shape
(3, 2)

The operators take NDArrays or NumPy's arrays. docs/mxnet.md lists them.
"""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from . import _axil
from ._ndarray import NDArray as NDArray
from ._ndarray import combine, operator
from ._operators import table, to_array


class _Namespace:
    """The operators whose names have this prefix, without it."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return operator(self._prefix + name)

    def __dir__(self) -> list[str]:
        return [name.removeprefix(self._prefix) for name in table() if name.startswith(self._prefix)]


contrib = _Namespace("_contrib_")
linalg = _Namespace("linalg_")


def __getattr__(name: str) -> Callable[..., Any]:
    return operator(name)


def __dir__() -> list[str]:
    return [*globals(), *table()]


def array(source: Any, ctx: object = None, dtype: Any = None) -> NDArray:
    """A copy. As in MXNet, its type is by default float32, unless `source` is an NDArray."""
    if dtype is None and not isinstance(source, NDArray):
        dtype = np.float32
    return NDArray(np.array(source, dtype, order="C", ndmin=1))


def full(
    shape: int | Iterable[int], val: float, ctx: object = None, dtype: Any = "float32", out: Any = None
) -> Any:
    return operator("_full")(shape, dtype=dtype, value=val, out=out)


def zeros(shape: int | Iterable[int], ctx: object = None, dtype: Any = "float32") -> Any:
    return full(shape, 0, dtype=dtype)


def ones(shape: int | Iterable[int], ctx: object = None, dtype: Any = "float32") -> Any:
    return full(shape, 1, dtype=dtype)


def _extreme(name: str, lhs: Any, rhs: Any) -> Any:
    return combine(name, name, *((rhs, lhs) if isinstance(lhs, Real) else (lhs, rhs)))


def maximum(lhs: Any, rhs: Any) -> Any:
    return _extreme("maximum", lhs, rhs)


def minimum(lhs: Any, rhs: Any) -> Any:
    return _extreme("minimum", lhs, rhs)


arange = operator("_arange")
eye = operator("_eye")


def load(fname: str | PathLike[str]) -> list[NDArray] | dict[str, NDArray]:
    """Reads a .params or .nd file of any version, as a dict if it has names. Sparse arrays become dense."""
    pairs = _axil.load_arrays(fname)
    if any(name for name, _ in pairs):
        return {name: NDArray(x) for name, x in pairs}
    return [NDArray(x) for _, x in pairs]


def save(fname: str | PathLike[str], data: Any) -> None:
    """Writes an array, a list of arrays or a dict of them to a file that MXNet opens."""
    if isinstance(data, Mapping):
        pairs = list(data.items())
    else:
        pairs = [("", x) for x in (data if isinstance(data, list | tuple) else [data])]
    _axil.save_arrays(fname, [(name, to_array(x)) for name, x in pairs])
