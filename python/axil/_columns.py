"""Runs a model on Arrow columns: each row is one sample."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ._axil import Batcher, Dim, Error, Graph, Model, Value

Array = np.ndarray[Any, Any]


class Port(NamedTuple):
    """An input or an output, as rows see it."""

    name: str
    dtype: np.dtype[Any]
    axis: int  # Of the batch.
    sample: tuple[int | None, ...] | None  # The other axes, if their number is known.
    keys: list[Any] | None

    @staticmethod
    def of(value: Value, batch: int | Dim | None) -> "Port":
        shape = None if value.shape is None else list(value.shape)
        axis = shape.index(batch) if shape and isinstance(batch, Dim) and batch in shape else None
        axis = value.layout.batch_axis if axis is None else axis
        if value.sequence or value.dtype is None or shape == [] or axis is None:
            raise Error(f"{value.name!r} is not a tensor with a batch axis, so it has no rows")
        sizes = [size if isinstance(size, int) else None for size in shape or []]
        sample = None if shape is None else (*sizes[:axis], *sizes[axis + 1 :])
        return Port(value.name, value.dtype, axis, sample, None if value.keys is None else list(value.keys))

    @property
    def element_type(self) -> pa.DataType:
        """The nearest that Spark has: there, integers are signed and floats have at least 32 bits."""
        if self.dtype == object:
            return pa.string()
        for dtype in np.bool_, np.int8, np.int16, np.int32, np.int64, np.float32:
            if ("float" in self.dtype.name) == (dtype is np.float32) and np.can_cast(self.dtype, dtype):
                return pa.from_numpy_dtype(dtype)
        return pa.int64() if self.dtype == np.uint64 else pa.float64()

    @property
    def arrow_type(self) -> pa.DataType:
        if self.keys is not None:
            return pa.map_(pa.array(self.keys).type, self.element_type)
        if self.sample is None:
            raise Error(f"the rank of output {self.name!r} is unknown; give the inputs' shapes when loading")
        result = self.element_type
        for _ in self.sample:
            result = pa.list_(result)
        return result


def _running_count(flags: Array) -> Array:
    return np.concatenate([[0], np.cumsum(flags)])


class _Samples:
    """A column of numbers, strings or lists of them to any depth, as flat elements and each row's shape."""

    def __init__(self, column: pa.Array, port: Port) -> None:
        self._port = port
        self.present = np.ones(len(column), bool)  # A row with a null anywhere in it is not.
        ragged = np.zeros(len(column), bool)
        begin, end = np.arange(len(column)), np.arange(1, len(column) + 1)
        sizes = []
        while True:
            if column.null_count:
                nulls = _running_count(column.is_null().to_numpy(zero_copy_only=False))
                self.present &= nulls[end] == nulls[begin]
            if not (pa.types.is_list(column.type) or pa.types.is_large_list(column.type)):
                break
            offsets = column.offsets.to_numpy()
            lengths = np.append(np.diff(offsets), 0)
            changes = _running_count(lengths[1:] != lengths[:-1])
            ragged |= changes[np.maximum(end - 1, begin)] != changes[begin]
            sizes.append(np.where(end > begin, lengths[begin], 0))
            begin, end, column = offsets[begin], offsets[end], column.values
        if (ragged & self.present).any():
            raise Error(f"input {port.name!r} has a row whose inner arrays differ in length")
        self.shapes = np.array(sizes, np.int64).reshape(len(sizes), len(begin)).T
        self._begin = begin
        if column.null_count:
            column = column.fill_null(pa.scalar(0).cast(column.type))
        self._elements = column.to_numpy(zero_copy_only=False)

    def batch(self, rows: Array) -> Array:
        """The rows must have one shape."""
        port, shape = self._port, tuple(self.shapes[rows[0]].tolist())
        given = self._elements[self._begin[rows, None] + np.arange(math.prod(shape))]
        values: Array = given.astype(port.dtype, copy=False)
        if "int" in port.dtype.name and not np.array_equal(values, given):
            raise Error(f"input {port.name!r} is {port.dtype}, which cannot hold {given[values != given][0]}")
        return np.moveaxis(values.reshape(len(rows), *self._fitted(shape)), 0, port.axis)

    def _fitted(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """A flat row takes the input's shape, if that leaves no doubt."""
        wanted = self._port.sample
        if wanted is None or len(shape) == len(wanted) or len(shape) > 1:
            return shape
        count, fixed = math.prod(shape), math.prod(size for size in wanted if size is not None)
        fitted = tuple(count // max(fixed, 1) if size is None else size for size in wanted)
        if wanted.count(None) > 1 or math.prod(fitted) != count:
            sizes = ", ".join("?" if size is None else str(size) for size in wanted)
            raise Error(
                f"a row has {count} values for input {self._port.name!r}, whose samples are [{sizes}]"
            )
        return fitted


def _to_column(result: Any, port: Port, rows: int) -> pa.Array:
    if port.keys is not None:
        if len(result) != rows:
            raise Error(
                f"output {port.name!r} has {len(result)} maps for {rows} rows, so it has no batch axis"
            )
        return pa.array([list(row.items()) for row in result], port.arrow_type)
    if result.shape[port.axis] != rows:
        raise Error(f"output {port.name!r} is {list(result.shape)} for {rows} rows, so it has no batch axis")
    values = np.moveaxis(result, port.axis, 0)
    if values.dtype.kind not in "biuO":
        values = values.astype(port.element_type.to_pandas_dtype(), copy=False)
    column = pa.array(values.ravel(), port.element_type)
    for axis in range(values.ndim - 1, 0, -1):
        offsets = np.arange(math.prod(values.shape[:axis]) + 1) * values.shape[axis]
        column = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), column)
    return column


class Scorer:
    """Knows how rows map to a model's inputs and outputs. It holds no model."""

    def __init__(self, model: Graph | Model, inputs: Sequence[str], outputs: Sequence[str], batch_size: int):
        if batch_size < 1:
            raise Error(f"batch_size must be at least 1, not {batch_size}")
        sources = [_named(model.inputs, name, "input") for name in inputs]
        first = sources[0]
        batch = first.shape[first.layout.batch_axis or 0] if first.shape else None
        self.inputs = [Port.of(value, batch) for value in sources]
        self.outputs = [Port.of(_named(model.outputs, name, "output"), batch) for name in outputs]
        self._batch_size = batch_size
        # A model whose batch size is fixed gets each row that many times.
        self._copies = batch if isinstance(batch, int) else 1

    def score(self, model: Model, columns: Sequence[pa.Array]) -> list[pa.Array]:
        """A column for each output, from one for each input."""
        samples = [_Samples(column, port) for column, port in zip(columns, self.inputs, strict=True)]
        parts = [[pa.array([], port.arrow_type)] for port in self.outputs]
        places, done = np.full(len(columns[0]), -1), 0
        batcher = Batcher(model, self._batch_size, max_wait=0)
        for rows in self._requests(samples, self._batch_size if self._has_independent_rows(model) else 1):
            fed = np.repeat(rows, self._copies)
            results = batcher.run({p.name: x.batch(fed) for p, x in zip(self.inputs, samples, strict=True)})
            for port, part in zip(self.outputs, parts, strict=True):
                part.append(_to_column(results[port.name], port, len(fed))[: len(rows)])
            places[rows] = np.arange(done, done + len(rows))
            done += len(rows)
        order = pa.array(places, mask=places < 0)
        return [pa.concat_arrays(part).take(order) for part in parts]

    def _has_independent_rows(self, model: Model) -> bool:
        axes = model.batch_axes
        return all(axes.get(port.name) == port.axis for port in [*self.inputs, *self.outputs])

    @staticmethod
    def _requests(samples: list[_Samples], most_rows: int) -> Iterator[Array]:
        """The numbers of rows that have the same shapes, so that none needs padding."""
        present = np.flatnonzero(np.logical_and.reduce([x.present for x in samples]))
        shapes = np.hstack([x.shapes for x in samples])[present]
        order = np.lexsort([present, *shapes.T])
        starts = np.flatnonzero(np.diff(shapes[order], axis=0).any(axis=1)) + 1
        for rows in np.split(present[order], starts):
            for start in range(0, len(rows), most_rows):
                yield rows[start : start + most_rows]


def _named(values: list[Value], name: str, role: str) -> Value:
    for value in values:
        if value.name == name:
            return value
    raise Error(f"the model has no {role} {name!r}; its {role}s are {[value.name for value in values]}")
