"""On real Spark, with two executors in processes of their own."""

import os
import sys

import numpy as np
import pyspark
import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession, functions

import axil
from support import BUILD, SHAPES, assert_close, identity, reference, value


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", os.path.dirname(pyspark.__file__))
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(BUILD / "python"))
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # Starts sooner.
        builder = SparkSession.builder.master("local-cluster[2,1,2048]")
        with builder.config(
            map={"spark.ui.enabled": False, "spark.driver.host": "127.0.0.1"}
        ).getOrCreate() as session:
            yield session


def test_executors_give_the_rows_of_a_local_run(spark):
    pictures = np.random.default_rng(0).random((40, 3, 32, 32), np.float32)
    rows = [(i, None if i % 7 == 3 else x.ravel().tolist()) for i, x in enumerate(pictures)]
    df = spark.createDataFrame(spark.sparkContext.parallelize(rows, 4), "`row.id` int, pixels array<double>")
    model = axil.load(SHAPES / "model.onnx")
    scored = axil.spark.predict(df, model, inputs={"picture": "pixels"}, batch_size=4)
    assert scored.dtypes == [*df.dtypes, ("probabilities", "array<float>")]

    got = scored.collect()
    assert [row[:2] for row in got] == rows
    present = [i for i, pixels in rows if pixels]
    assert [row[0] for row in got if row.probabilities is not None] == present
    probabilities = np.float32([got[i].probabilities for i in present])
    assert_close(probabilities, model.run({"picture": pictures[present]})["probabilities"], 1e-6)
    assert_close(probabilities, reference(SHAPES / "model.onnx", {"picture": pictures[present]})[0])


def test_each_worker_loads_the_model_once_with_the_threads_of_its_task(spark):
    model = axil.load(identity(value("id", ["N"], "int64")), threads=7)
    scored = axil.spark.predict(spark.range(0, 80, numPartitions=8), model)
    shipment = axil.spark._ship(model, spark.sparkContext)
    assert axil.spark._ship(model, spark.sparkContext) is shipment

    def visit(batches):
        import pyarrow

        list(batches)
        loaded = shipment.value.model()
        loaded.visits = getattr(loaded, "visits", 0) + 1
        yield pyarrow.record_batch(
            {"pid": [os.getpid()], "visit": [loaded.visits], "threads": [loaded.threads]}
        )

    assert [tuple(row) for row in scored.collect()] == [(i, i) for i in range(80)]
    visits = (
        spark.range(0, 8, numPartitions=8).mapInArrow(visit, "pid long, visit long, threads long").collect()
    )
    assert {row.threads for row in visits} == {1}
    assert sum(row.visit == 1 for row in visits) == len({row.pid for row in visits}) < 8


def test_vectors_and_lists_of_columns_are_features(spark):
    graph = axil.read(identity(value("x", ["N", 2])))
    rows = [(Vectors.dense(1, 2), 5, 0.5), (Vectors.sparse(2, {1: 3}), None, 1.5), (None, 6, 2.5)]
    df = spark.createDataFrame(rows, ["v", "a", "b"]).coalesce(1)
    df = axil.spark.predict(df, graph, "v", {"x_out": "first"})
    df = axil.spark.predict(df, graph, ["a", functions.col("b").cast("decimal(4,1)")], {"x_out": "second"})
    added = [([1, 2], [5, 0.5]), ([0, 3], None), (None, [6, 2.5])]
    assert [tuple(row) for row in df.collect()] == [a + b for a, b in zip(rows, added, strict=True)]


def test_a_list_may_mix_numbers_booleans_vectors_and_arrays(spark):
    graph = axil.read(identity(value("x", ["N", "F"])))
    rows = [(0.5, True, Vectors.dense(1, 2), [[3], [4]]), (1.5, False, None, [[5], [6]])]
    df = spark.createDataFrame(rows, ["number", "flag", "vector", "nested"]).coalesce(1)
    for name, columns in {"all": df.columns, "scalars": df.columns[:2], "vectors": ["vector"] * 2}.items():
        df = axil.spark.predict(df, graph, columns, {"x_out": name})
    assert [row[4:] for row in df.collect()] == [
        ([0.5, 1, 1, 2, 3, 4], [0.5, 1], [1, 2, 1, 2]),
        (None, [1.5, 0], None),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no column 'picture'"),
        ({"inputs": {"image": "id"}}, "no input 'image'"),
        ({"inputs": "text"}, "cannot take a column of string"),
        ({"inputs": "id", "outputs": ["scores"]}, "no output 'scores'"),
        ({"inputs": "id", "outputs": {"probabilities": "ID"}}, "already a column 'ID'"),
        ({"inputs": "id", "batch_size": 0}, "at least 1"),
    ],
)
def test_mistakes_are_refused_before_any_task_runs(spark, options, message):
    with pytest.raises(axil.Error, match=message):
        axil.spark.predict(
            spark.range(1).withColumn("text", functions.lit("a")), SHAPES / "model.onnx", **options
        )
