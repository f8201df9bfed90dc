"""Chooses the Model for each run: a part of it for fewer outputs, or another one for fed initializers."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from threading import Event
from typing import Any

import numpy as np

from .._axil import Model
from .._pickle import graph_of
from ._signature import Signature

MOST_PARTS = 8  # They share their weights.
MOST_FED_MODELS = 2  # Each has weights of its own.

# Gives the model for a set of outputs.
Parts = Callable[[frozenset[str]], Model]
# The initializers that are fed, with their shapes.
Fed = tuple[tuple[str, tuple[int | None, ...]], ...]


def parts_of(model: Model) -> Parts:
    every_output = frozenset(value.name for value in model.outputs)

    @lru_cache(MOST_PARTS)
    def part(names: frozenset[str]) -> Model:
        return model if names == every_output else model.with_outputs(names)

    return part


def parts_with_inputs(model: Model, fed: Fed) -> Parts:
    shapes = vars(model)["_origin"].options["shapes"] | dict(fed)
    return parts_of(graph_of(model, shapes=shapes).compile(**vars(model)["_options"]))


class Engine:
    def __init__(self, model: Model, signature: Signature) -> None:
        self._model = model
        self.signature = signature
        self._required = dict.fromkeys(value.name for value in model.inputs if not value.optional)
        self._output_names = [output.name for output in signature.outputs]
        self._defaulted_shapes = {
            argument.name: tuple(size if isinstance(size, int) else None for size in argument.shape)
            for argument in signature.defaulted_inputs
        }
        self._parts = parts_of(model)
        self._parts_with_inputs = lru_cache(MOST_FED_MODELS)(partial(parts_with_inputs, model))

    def __reduce__(self) -> tuple[type["Engine"], tuple[Model, Signature]]:
        return Engine, (self._model, self.signature)

    def run(self, names: Sequence[str] | None, feeds: Mapping[str, Any], cancel: Event | None) -> list[Any]:
        if isinstance(names, str):
            raise TypeError(f"the names of the outputs must be a list, as in [{names!r}]")
        if not self._required.keys() <= feeds.keys():
            missing = [name for name in self._required if name not in feeds]
            raise ValueError(f"the inputs {missing} are missing; the run was given {list(feeds)}")
        wanted = self._output_names if names is None or len(names) == 0 else names
        fed = self._fed_initializers(feeds)
        parts = self._parts_with_inputs(fed) if fed else self._parts
        results = parts(frozenset(wanted)).run(feeds, cancel=cancel)
        return [results[name] for name in wanted]

    def _fed_initializers(self, feeds: Mapping[str, Any]) -> Fed:
        if not self._defaulted_shapes:
            return ()
        return tuple(
            (name, self._defaulted_shapes[name] or (None,) * np.ndim(feeds[name]))
            for name in sorted(feeds)
            if name in self._defaulted_shapes
        )
