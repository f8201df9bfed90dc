"""Python functions for the rows of the library's table of MXNet's operators."""

import ast
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from . import _axil

Array = np.ndarray[Any, Any]
_PLAIN = (int, float, str)


class Operator(NamedTuple):
    names: list[str]
    inputs: list[tuple[str, bool, bool]]  # The name, whether it is optional, and whether it is repeated.
    parameters: list[tuple[str, str | None]]  # The name, and the default as text unless it must be given.


class _Required:
    def __repr__(self) -> str:
        return "<required>"


@cache
def table() -> dict[str, Operator]:
    """By each name that an operator has."""
    return {name: op for op in map(Operator._make, _axil.operators()) for name in op.names}


def _value_of(text: str) -> object:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def _spell(value: Any) -> str:
    if isinstance(value, _PLAIN):
        return str(value)
    if isinstance(value, type | np.dtype):
        return str(np.dtype(value).name)
    if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0):
        return f"({', '.join(map(_spell, value))})"
    return str(value)


def signature(op: Operator) -> inspect.Signature:
    """MXNet's: the inputs, the parameters, then `out` and a `name` that is ignored."""
    parameter = inspect.Parameter
    kind: Any = parameter.POSITIONAL_OR_KEYWORD
    parameters = []
    for name, optional, repeated in op.inputs:
        default = None if optional else parameter.empty
        parameters.append(parameter(name, parameter.VAR_POSITIONAL if repeated else kind, default=default))
        kind = parameter.KEYWORD_ONLY if repeated else kind
    defaults = {name: _Required() if text is None else _value_of(text) for name, text in op.parameters}
    parameters += [
        parameter(name, kind, default=x) for name, x in {**defaults, "out": None, "name": None}.items()
    ]
    return inspect.Signature(parameters)


def to_array(value: Any) -> Array:
    """Python's own numbers and lists have no element type, and become float32 as in MXNet."""
    return np.asarray(value, None if hasattr(value, "dtype") else np.float32)


def view(name: str, array: Array, **parameters: Any) -> Array:
    """The result of an operator that only rearranges `array`, sharing its elements."""
    result = _axil.view_array(name, array, {key: _spell(value) for key, value in parameters.items()})
    if not array.flags.writeable:
        result.flags.writeable = False
    return result


def _target(out: Any) -> Array:
    array = np.asarray(out)
    if not (hasattr(out, "dtype") and array.flags.writeable and array.flags.aligned and array.dtype.isnative):
        raise _axil.Error(
            "out must be an array that can be written to, aligned and in this machine's byte order"
        )
    return array


def _binder(form: inspect.Signature) -> Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]]:
    """Gives a call's arguments by name, as `form.bind` does in several times as long."""
    parameters = form.parameters.values()
    in_order = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    repeated = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), None)
    keywords = {p.name for p in parameters} - {repeated}
    required = {p.name for p in parameters if p.default is p.empty} - {repeated}

    def bind(positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(in_order, positional, strict=False), **named)
        count = len(given)
        if repeated:
            given[repeated] = positional[len(in_order) :]
            count += len(given[repeated])
        if count != len(positional) + len(named) or not (
            named.keys() <= keywords and given.keys() >= required
        ):
            form.bind(*positional, **named)  # Raises the error.
        return given

    return bind


def function(op: Operator, name: str, wrap: type[Any]) -> Callable[..., Any]:
    """`wrap` is the class of the results, which holds a NumPy array as `_array`."""
    form = signature(op)
    bind = _binder(form)
    parameter_names = {key for key, _ in op.parameters}

    def call(*positional: Any, **named: Any) -> Any:
        given = bind(positional, named)
        inputs = [x for key, _, repeated in op.inputs for x in (given[key] if repeated else [given.get(key)])]
        arrays = [None if x is None else x._array if type(x) is wrap else to_array(x) for x in inputs]
        parameters = {key: _spell(value) for key, value in given.items() if key in parameter_names}
        out = given.get("out")
        if out is not None:
            _axil.invoke(
                name,
                arrays,
                parameters,
                [_target(x) for x in (out if isinstance(out, list | tuple) else [out])],
            )
            return out
        results = _axil.invoke(name, arrays, parameters, [])
        return wrap(results[0]) if len(results) == 1 else [wrap(result) for result in results]

    call.__name__ = call.__qualname__ = name
    call.__module__ = "axil.nd"
    call.__doc__ = f"MXNet's {name}."
    call.__signature__ = form  # type: ignore[attr-defined]
    return call
