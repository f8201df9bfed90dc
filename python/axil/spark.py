"""Scores a Spark DataFrame. docs/spark.md describes it.

>>> scored = axil.spark.predict(df, "model.onnx", inputs={"x": "features"})
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import TypeAlias
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyspark import Broadcast, SparkContext, TaskContext
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_type

from ._axil import Error, Graph, Model, read
from ._columns import Port, Scorer
from ._pickle import load_parcel

__all__ = ["predict"]

Source: TypeAlias = str | Column | Sequence[str | Column]


def predict(
    df: DataFrame,
    model: Model | Graph | str | PathLike[str],
    inputs: Mapping[str, Source] | Source | None = None,
    outputs: Mapping[str, str] | Sequence[str] | str | None = None,
    batch_size: int = 256,
) -> DataFrame:
    """Adds a column for each of the model's outputs. A row with a null in its inputs gets nulls.

    `inputs` maps the model's inputs to columns, by default to those of the same names. A list of columns is
    one row of features. `outputs` chooses outputs, or maps them to the names of their columns.
    """
    if not isinstance(model, Model | Graph):
        model = read(model)
    if isinstance(model, Graph) and model.unsupported:
        raise Error(f"the model cannot run: {'; '.join(model.unsupported)}")
    sources, names = _sources(model, inputs), _names(df, model, outputs)
    scorer = Scorer(model, list(sources), list(names), batch_size)
    fed = [_column(df, sources[port.name], port) for port in scorer.inputs]
    added = [types.StructField(names[port.name], from_arrow_type(port.arrow_type)) for port in scorer.outputs]
    shipment = _ship(model, df.sparkSession.sparkContext)
    kept = len(df.columns)

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            columns = batch.columns[:kept] + scorer.score(shipment.value.model(), batch.columns[kept:])
            yield pa.RecordBatch.from_arrays(columns, [f"_{i}" for i in range(len(columns))])

    # Columns travel under their positions, as their names may repeat or hold dots.
    schema = [*df.schema, *added]
    numbered = [types.StructField(f"_{i}", f.dataType, f.nullable, f.metadata) for i, f in enumerate(schema)]
    wide = df.select("*", *fed).toDF(*(f"_{i}" for i in range(kept + len(fed))))
    return wide.mapInArrow(score, types.StructType(numbered)).toDF(*(field.name for field in schema))


class _Shipment:
    """What is broadcast. A worker process keeps it from task to task, and with it the loaded model."""

    def __init__(self, model: Model | Graph) -> None:
        self._parcel = vars(model)["_origin"].pack()
        self._options = vars(model).get("_options", {})
        self._model: Model | None = None

    def model(self) -> Model:
        if self._model is None:
            task = TaskContext.get()
            self._model = load_parcel(self._parcel, {**self._options, "threads": task.cpus() if task else 1})
            del self._parcel
        return self._model


_shipped: WeakKeyDictionary[Model | Graph, tuple[SparkContext, "Broadcast[_Shipment]"]] = WeakKeyDictionary()


def _ship(model: Model | Graph, context: SparkContext) -> "Broadcast[_Shipment]":
    if model not in _shipped or _shipped[model][0] is not context:
        _shipped[model] = context, context.broadcast(_Shipment(model))
    return _shipped[model][1]


def _sources(model: Model | Graph, inputs: Mapping[str, Source] | Source | None) -> dict[str, Source]:
    required = [value.name for value in model.inputs if not value.optional]
    if not required:
        raise Error("the model has no input for the rows to fill")
    if inputs is None or isinstance(inputs, Mapping):
        given = dict(inputs or {})
        return given | {name: name for name in required if name not in given}
    if len(required) > 1:
        raise Error(f"the model has the inputs {required}, so `inputs` must map each to its column")
    return {required[0]: inputs}


def _names(
    df: DataFrame, model: Model | Graph, outputs: Mapping[str, str] | Sequence[str] | str | None
) -> dict[str, str]:
    chosen = [outputs] if isinstance(outputs, str) else outputs or [value.name for value in model.outputs]
    names = dict(chosen) if isinstance(chosen, Mapping) else {name: name for name in chosen}
    taken = {column.lower() for column in df.columns}
    for output, name in names.items():
        if name.lower() in taken:
            raise Error(
                f"there is already a column {name!r}; choose another, as in outputs={{{output!r}: ...}}"
            )
        taken.add(name.lower())
    return names


def _column(df: DataFrame, source: Source, port: Port) -> Column:
    """Numbers, strings, or arrays of them."""
    if not isinstance(source, str | Column):
        return _features(df, [_column(df, part, port) for part in source], port)
    if isinstance(source, str):
        if source.split(".")[0].strip("`").lower() not in (name.split(".")[0].lower() for name in df.columns):
            raise Error(f"there is no column {source!r} for input {port.name!r}; there are {df.columns}")
        source = df["`" + source.replace("`", "``") + "`" if source in df.columns else source]

    whole = df.select(source).schema[0].dataType
    if isinstance(whole, VectorUDT):
        return functions.when(source.isNotNull(), vector_to_array(source))
    element, depth = _nesting(whole)
    if not isinstance(
        element, types.StringType if port.dtype == object else types.NumericType | types.BooleanType
    ):
        raise Error(f"input {port.name!r} cannot take a column of {whole.simpleString()}")
    if isinstance(element, types.DecimalType):
        plain = "bigint" if element.scale == 0 and element.precision < 19 else "double"
        return _cast(source, plain, depth)
    return source


def _features(df: DataFrame, parts: list[Column], port: Port) -> Column:
    """One row from several columns: stacked if they are the input's slices, and otherwise end to end."""
    if not parts:
        raise Error(f"the list of columns for input {port.name!r} is empty")
    elements, depths = zip(*(_nesting(field.dataType) for field in df.select(*parts).schema), strict=True)
    # Spark finds a common type for any numbers, but not for numbers and booleans.
    parts = [
        _cast(part, "tinyint", depth) if isinstance(element, types.BooleanType) else part
        for part, element, depth in zip(parts, elements, depths, strict=True)
    ]
    if len(set(depths)) == 1 and (port.sample is None or len(port.sample) > depths[0]):
        return functions.array(*parts)
    return functions.concat(*(_flat(part, depth) for part, depth in zip(parts, depths, strict=True)))


def _nesting(kind: types.DataType) -> tuple[types.DataType, int]:
    """The type of the elements, and how many arrays lie around them."""
    depth = 0
    while isinstance(kind, types.ArrayType):
        kind, depth = kind.elementType, depth + 1
    return kind, depth


def _cast(column: Column, element: str, depth: int) -> Column:
    return column.cast("array<" * depth + element + ">" * depth)


def _flat(column: Column, depth: int) -> Column:
    for _ in range(1, depth):
        column = functions.flatten(column)
    return column if depth else functions.array(column)
