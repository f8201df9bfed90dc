"""A model's inputs, outputs and descriptions, as ONNX Runtime shows them: in the file's own words."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._axil import Dim, Graph, Value, onnx_signature
from ._options import SessionOptions
from ._types import tensor_type

Size = int | str | None
Shapes = dict[str, list[Size | Dim]]

NO_VERSION = 2**63 - 1


@dataclass(eq=False)
class NodeArg:
    name: str
    type: str
    _shape: tuple[Size, ...]

    @property
    def shape(self) -> list[Any]:
        """A number, a name or None for each axis. The list is the caller's own."""
        return list(self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass(eq=False)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class Declaration(NamedTuple):
    name: str
    dtype: np.dtype[Any] | None
    shape: list[Size] | None
    denotations: list[str]

    def overrides(self, options: SessionOptions) -> dict[int, int]:
        """The sizes that the options give to its free axes, by axis."""
        sizes = {}
        for axis, (size, denotation) in enumerate(zip(self.shape or (), self.denotations, strict=True)):
            if isinstance(size, str) and size in options._sizes_by_name:
                sizes[axis] = options._sizes_by_name[size]
            elif not isinstance(size, int) and denotation.lower() in options._sizes_by_denotation:
                sizes[axis] = options._sizes_by_denotation[denotation.lower()]
        return sizes

    def sizes(self, options: SessionOptions) -> tuple[Size, ...]:
        overrides = self.overrides(options)
        return tuple(overrides.get(axis, size) for axis, size in enumerate(self.shape or ()))


def declarations(fields: dict[str, Any], role: str) -> list[Declaration]:
    return [Declaration(*declared) for declared in fields[role]]


def overridden_shapes(graph: Graph, options: SessionOptions) -> Shapes:
    """The shapes of the inputs that the options' free dimension overrides change."""
    shapes: Shapes = {}
    for declared, value in zip(declarations(onnx_signature(graph), "inputs"), graph.inputs, strict=True):
        overrides = declared.overrides(options)
        if overrides and value.shape and not value.sequence:
            shapes[value.name] = [overrides.get(axis, size) for axis, size in enumerate(value.shape)]
    return shapes


def type_of(declared: Declaration, value: Value) -> str:
    name = tensor_type(declared.dtype if value.dtype is None else value.dtype)
    if value.keys is not None:
        key = "string" if value.keys and isinstance(value.keys[0], str) else "int64"
        name = f"map({key},{name})"
    has_a_map_per_row = value.keys is not None and len(value.shape or ()) == 2
    if value.sequence or has_a_map_per_row:
        name = f"seq({name})"
    return f"optional({name})" if value.optional else name


def spellings(inputs: list[Declaration], graph: Graph, options: SessionOptions) -> dict[Size | Dim, Size]:
    """How each of the inputs' sizes is shown, by Axil's symbol and by the file's name."""
    shown: dict[Size | Dim, Size] = {}
    for declared, value in zip(inputs, graph.inputs, strict=True):
        axes = zip(declared.shape or (), value.shape or (), declared.sizes(options), strict=False)
        for stated, found, size in axes:
            shown[found] = size
            if isinstance(stated, str) and stated.isidentifier():  # "?" may stand for several sizes
                shown[stated] = size
    return shown


def completed(declared: tuple[Size, ...], value: Value, shown: dict[Size | Dim, Size]) -> tuple[Size, ...]:
    """An output's sizes: a number where Axil finds one, else what the file states, else an input's size."""
    stated = tuple(shown.get(size, size) if isinstance(size, str) else size for size in declared)
    found = tuple(size if isinstance(size, int) else shown.get(size) for size in value.shape or ())
    if len(stated) != len(found):
        return stated or found
    return tuple(
        known if size is None or isinstance(known, int) else size
        for size, known in zip(stated, found, strict=True)
    )


class Signature:
    def __init__(self, graph: Graph, options: SessionOptions) -> None:
        fields = onnx_signature(graph)
        self.inputs = [
            NodeArg(value.name, type_of(declared, value), () if value.sequence else declared.sizes(options))
            for declared, value in zip(declarations(fields, "inputs"), graph.inputs, strict=True)
        ]
        self.defaulted_inputs = [
            NodeArg(declared.name, tensor_type(declared.dtype), declared.sizes(options))
            for declared in declarations(fields, "defaulted_inputs")
        ]
        shown = spellings(declarations(fields, "inputs"), graph, options)
        self.outputs = []
        for declared, value in zip(declarations(fields, "outputs"), graph.outputs, strict=True):
            is_tensor = not value.sequence and value.keys is None
            shape = completed(declared.sizes(options), value, shown) if is_tensor else ()
            self.outputs.append(NodeArg(value.name, type_of(declared, value), shape))
        self.metadata = ModelMetadata(
            producer_name=fields["producer"],
            graph_name=fields["graph_name"],
            domain=fields["domain"],
            description=fields["description"],
            graph_description=fields["graph_description"],
            version=NO_VERSION if fields["version"] is None else fields["version"],
            custom_metadata_map=graph.metadata,
        )
