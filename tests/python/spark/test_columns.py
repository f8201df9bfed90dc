"""How rows become batches, which needs no Spark to test."""

import numpy as np
import onnx
import pyarrow as pa
import pytest
from onnx.helper import make_node
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

import axil
from axil._columns import Scorer
from support import identity, make_model, value


def score(model, *columns, batch_size=2, **options):
    model = axil.load(model, **options)
    scorer = Scorer(model, [x.name for x in model.inputs], [y.name for y in model.outputs], batch_size)
    results = scorer.score(model, [pa.array(x) for x in columns])
    assert [result.type for result in results] == [port.arrow_type for port in scorer.outputs]
    return [result.to_pylist() for result in results]


@pytest.mark.parametrize(
    ("shape", "dtype", "rows"),
    [
        (["N"], "float32", [1.5, None, 2.5, 3.0]),
        (["N"], "bool", [True, None, False]),
        (["N"], "object", ["é", None, ""]),
        (["N", "T"], "int64", [[2**60 + 1], [1, 2], None, [], [3], [4, 5], [6]]),
        (["N", "T"], "uint8", [[255], [0]]),
        (["N", "H", "W"], "float16", [[[1, 2], [3, 4]], None, [[5], [6]], [[7, 8], [9, 0]]]),
        ([3, 1], "float64", [[1], [2], None, [3], [4]]),
    ],
)
def test_rows_come_back_as_they_went(shape, dtype, rows):
    model, column = identity(value("x", shape, dtype)), pa.array(rows)
    for start in range(len(rows) + 1):
        assert score(model, column[start:]) == [rows[start:]]


def test_a_null_anywhere_in_a_row_gives_null():
    inputs = [value("a", ["N", 1, 2]), value("b", ["N", 1, 1])]
    model = make_model([make_node("Add", ["a", "b"], ["y"])], inputs, ["y"])
    a = [[[1, 2]], [[1, None]], [None], [[3, 4]], [[5, 6]]]
    assert score(model, a, [10, 10, 10, None, 20]) == [[[[11, 12]], None, None, None, [[25, 26]]]]


def test_flat_rows_take_the_shape_of_a_batch_that_is_not_first():
    model = make_model(
        [make_node("CumSum", ["x", "t"], ["y"])], [value("x", ["T", "N", 2])], ["y"], {"t": np.array(0)}
    )
    assert score(model, [[1, 2, 3, 4], [5, 6, 7, 8]], layouts={"x": "TNC"}) == [
        [[[1, 2], [4, 6]], [[5, 6], [12, 14]]]
    ]


def test_a_classifier_of_scikit_learn():
    x = np.float32([[0, 1], [1, 0], [0, 2], [3, 0]])
    classifier = LogisticRegression().fit(x, ["up", "right"] * 2)
    labels, maps = score(to_onnx(classifier, x).SerializeToString(), [*x.tolist(), None])
    assert labels == [*classifier.predict(x), None]
    np.testing.assert_allclose(
        [dict(row)["up"] for row in maps[:-1]], classifier.predict_proba(x)[:, 1], 1e-5
    )


@pytest.mark.parametrize(
    ("shape", "dtype", "rows", "message"),
    [
        (["N", 2, 2], "float32", [[1, 2, 3]], r"3 values for input 'x', whose samples are \[2, 2\]"),
        (["N", 2], "float32", [[1, 2, 3]], 'input "x"'),
        (["N", "H", "W"], "float32", [[[1], [2, 3], []]], "differ in length"),
        (["N"], "int8", [1, 300], "cannot hold 300"),
        (["N"], "int64", [0.5], "cannot hold 0.5"),
        ([], "float32", [1.0], "batch axis"),
    ],
)
def test_refusals(shape, dtype, rows, message):
    with pytest.raises(axil.Error, match=message):
        score(identity(value("x", shape, dtype)), rows)


@pytest.mark.parametrize("batch", ["N", 3])
def test_rows_do_not_mix(batch):
    nodes = [make_node("ReduceMax", ["x"], ["top"], keepdims=0), make_node("Div", ["x", "top"], ["y"])]
    model = make_model(nodes, [value("x", [batch, 2])], ["y"])
    assert score(model, [[100, 50], [1, 4], [8, 8]], batch_size=8) == [[[1, 0.5], [0.25, 1], [1, 1]]]


def test_an_output_with_more_maps_than_rows_is_refused():
    nodes = [
        make_node("Concat", ["x", "x"], ["twice"], axis=0),
        make_node("ZipMap", ["twice"], ["y"], domain="ai.onnx.ml", classlabels_int64s=[0, 1]),
    ]
    model = onnx.load_from_string(make_model(nodes, [value("x", ["N", 2])], ["y"]))
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    with pytest.raises(axil.Error, match="2 maps for 1 rows"):
        score(model.SerializeToString(), [[1, 2]])
