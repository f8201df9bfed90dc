"""ai.onnx.ml: what scikit-learn's converter writes, and the corners that it does not reach."""

import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DictionaryType, FloatTensorType, StringTensorType
from sklearn import ensemble, impute, linear_model, neighbors, preprocessing, svm, tree
from sklearn.feature_extraction import DictVectorizer, FeatureHasher, text
from sklearn.pipeline import make_pipeline

import axil
from support import assert_close, reference, resaved, value

RNG = np.random.default_rng(0)
X = RNG.standard_normal((403, 6), np.float32)
AMOUNT = X[:, 0] * X[:, 1] + X[:, 2]
TWO = np.where(AMOUNT > 0, 7, 3)
FOUR = np.array(["low", "mid", "high", "très"])[np.digitize(AMOUNT, [-1, 0, 1])]
GAPS = np.where(RNG.random(X.shape) < 0.1, np.nan, X)

# name: (estimator, features, targets)
ESTIMATORS = {
    "tree": (tree.DecisionTreeClassifier(), X, FOUR),
    "tree of one leaf": (tree.DecisionTreeRegressor(), X, np.ones(len(X))),
    "forest of two classes": (ensemble.RandomForestClassifier(11), X, TWO),
    "forest": (ensemble.ExtraTreesClassifier(9, max_depth=6), X, FOUR),
    "forest of two targets": (ensemble.RandomForestRegressor(17), X, np.stack([AMOUNT, X[:, 4]], 1)),
    "forest in float64": (ensemble.RandomForestRegressor(3), X.astype(np.float64), AMOUNT),
    "forest of integers": (ensemble.RandomForestRegressor(3), (X * 5).astype(np.int64), AMOUNT),
    "boosting of two classes": (ensemble.GradientBoostingClassifier(n_estimators=10), X, TWO),
    "boosting": (ensemble.GradientBoostingClassifier(n_estimators=5), X, FOUR),
    "boosting with gaps": (ensemble.HistGradientBoostingRegressor(max_iter=5), GAPS, AMOUNT),
    "logistic of two classes": (linear_model.LogisticRegression(), X, TWO),
    "logistic": (make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression()), X, FOUR),
    "ridge": (make_pipeline(impute.SimpleImputer(), linear_model.Ridge()), GAPS, AMOUNT),
    "normalizer": (make_pipeline(preprocessing.Normalizer("l1"), linear_model.Ridge()), X, AMOUNT),
    "one-hot": (preprocessing.OneHotEncoder(handle_unknown="ignore"), (X * 2).astype(np.int64), None),
    "ordinal": (preprocessing.OrdinalEncoder(), np.where(X > 0, "yes", "no").astype(object), None),
    "svc of two classes": (svm.SVC(kernel="poly"), X, TWO),
    "svc": (svm.SVC(kernel="sigmoid", decision_function_shape="ovo"), X, FOUR),
    "svc with two probabilities": (svm.SVC(kernel="linear", probability=True), X, TWO),
    "svc with probabilities": (svm.SVC(probability=True), X, FOUR),
    "svr far from the origin": (svm.SVR(gamma=0.5), X + 3000, AMOUNT),
    "one-class svm": (svm.OneClassSVM(), X, None),
}


def assert_same(got, want):
    if isinstance(want, list):
        assert [set(row) for row in got] == [set(row) for row in want]
        got, want = ([[row[key] for key in sorted(row)] for row in rows] for rows in (got, want))
        assert_close(np.array(got), np.array(want))
    elif want.dtype.kind == "f":
        assert_close(got, want)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def assert_matches_onnx_runtime(source, *feeds):
    """Plain, optimised, and as a saved file in both engines."""
    saved = resaved(source)
    onnx.checker.check_model(saved, full_check=True)
    models = [axil.load(source, optimize=False), axil.load(source), axil.load(saved)]
    for inputs in feeds:
        expected = reference(source, inputs)
        for outputs in (*(model.run(inputs).values() for model in models), reference(saved, inputs)):
            for got, want in zip(outputs, expected, strict=True):
                assert_same(got, want)


def converted(name):
    estimator, features, targets = ESTIMATORS[name]
    np.random.seed(0)  # scikit-learn draws from it
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        estimator.fit(features[:200], None if targets is None else targets[:200])
        # With a score for each pair of classes, there is none for each label.
        model = to_onnx(estimator, features[:1], options={"zipmap": False} if name == "svc" else None)
    if features.dtype == np.float64 and name.startswith("forest"):
        model.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT  # as the operator says
    return model.SerializeToString(), features[200:]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn(name):
    source, rows = converted(name)
    assert_matches_onnx_runtime(source, {"X": rows}, {"X": rows[:1]})
    assert all(len(output) == 0 for output in axil.load(source).run({"X": rows[:0]}).values())


def test_a_leaf_that_is_listed_for_each_class():
    fitted = tree.DecisionTreeClassifier(max_depth=3).fit(X, FOUR)
    source = to_onnx(fitted, X[:1], options={"decision_leaf": True, "zipmap": False}).SerializeToString()
    assert axil.load(source).run({"X": X})["decision_leaf"].ravel().tolist() == fitted.apply(X).tolist()


def test_neighbours_by_cdist():
    fitted = neighbors.KNeighborsRegressor(3).fit(X[:200], AMOUNT[:200])
    source = to_onnx(fitted, X[:1], options={"optim": "cdist"}).SerializeToString()
    assert_matches_onnx_runtime(source, {"X": X[200:]})


SENTENCES = np.array(["The cat sat.", "A dog ran far, far away", "the dog sat", "Cats? No!"], object)


@pytest.mark.parametrize("options", [{}, {"separators": [" ", r"[.,?!]"]}])
@pytest.mark.parametrize("vectorizer", [text.CountVectorizer(), text.TfidfVectorizer(ngram_range=(1, 2))])
def test_a_text_pipeline(vectorizer, options):
    fitted = make_pipeline(vectorizer, linear_model.LogisticRegression()).fit(SENTENCES, [0, 1, 1, 0])
    types = [("X", StringTensorType([None, 1]))]
    model = to_onnx(fitted, initial_types=types, options={id(vectorizer): options | {"locale": "C"}})
    feeds = {"X": SENTENCES[:, None]}, {"X": np.array([["far CAT"], [""]], object)}
    assert_matches_onnx_runtime(model.SerializeToString(), *feeds)


def test_hashed_features():
    rows = SENTENCES.reshape(2, 2)
    fitted = FeatureHasher(8, input_type="string", dtype=np.float32).fit(rows)
    model = to_onnx(fitted, initial_types=[("X", StringTensorType([None, 2]))])
    assert_matches_onnx_runtime(model.SerializeToString(), {"X": rows})


def test_saved_trees_do_not_grow():
    source, _ = converted("forest of two targets")
    assert len(resaved(source)) <= len(source)


def test_trees_give_the_same_bits_however_rows_are_shared_out():
    source, rows = converted("forest of two targets")
    many = np.tile(rows, (100, 1))
    one_by_one = np.vstack([axil.load(source).run({"X": rows[i : i + 1]})["variable"] for i in range(9)])
    for threads in (1, 3):
        (y,) = axil.load(source, threads=threads).run({"X": many}).values()
        np.testing.assert_array_equal(y.reshape(100, -1)[:, :18], np.tile(one_by_one.ravel(), (100, 1)))


def test_zip_map_gives_dicts(cli):
    source, rows = converted("tree")
    model = axil.load(source)
    assert [output.keys for output in model.outputs] == [None, sorted(set(FOUR))]
    first = model.run({"X": rows})["output_probability"][0]
    assert cli.outputs(source, "--random")["output_probability"].shape == (1, len(first))


def test_dict_vectorizer_takes_a_dict():
    rows = [{"size": 2.0, "age": 1.0}, {"cost": 4.0}]
    types = [("X", DictionaryType(StringTensorType([1]), FloatTensorType([1])))]
    source = to_onnx(DictVectorizer().fit(rows), initial_types=types).SerializeToString()
    assert_matches_onnx_runtime(source, {"X": rows[0]}, {"X": {"cost": 1.5, "unknown": 3.0}})
    with pytest.raises(axil.Error, match='"X".*strings as keys'):
        axil.load(source).run({"X": {1: 2.0}})


def single(op, x, outputs=("y",), opset=3, **attributes):
    """One node, whose input is like the array or of the type `x`."""
    node = helper.make_node(op, ["x"], outputs, "node", domain="ai.onnx.ml", **attributes)
    x = (
        value("x", ["N", *x.shape[1:]], x.dtype)
        if isinstance(x, np.ndarray)
        else helper.make_value_info("x", x)
    )
    graph = helper.make_graph([node], "test", [x], [onnx.ValueInfoProto(name=name) for name in outputs])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def stumps(modes, tracks_true=0, **changes):
    """Tree i compares feature 0 with 1, and gives target i % 6 the weight i + 1 if true."""
    count = len(modes)
    return {
        "nodes_treeids": np.repeat(range(count), 3),
        "nodes_nodeids": [5, 9, 7] * count,
        "nodes_featureids": [0] * 3 * count,
        "nodes_modes": [name for mode in modes for name in (f"BRANCH_{mode}", "LEAF", "LEAF")],
        "nodes_values": [1.0] * 3 * count,
        "nodes_truenodeids": [9, 0, 0] * count,
        "nodes_falsenodeids": [7, 0, 0] * count,
        "nodes_missing_value_tracks_true": [tracks_true] * 3 * count,
        "target_treeids": list(range(count)),
        "target_nodeids": [9] * count,
        "target_ids": [i % 6 for i in range(count)],
        "target_weights": [i + 1.0 for i in range(count)],
        "n_targets": 6,
    } | changes


MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
EDGES = np.float32([[0], [1], [2], [np.nan], [np.inf], [-np.inf]] * 2)
WORDS = np.array(["b", "z", "a", ""], object)
NUMBERS = np.int64([[2, 0, 5], [1, 1, -1]])
WEIGHTS = [0.5, -1.0, 0.25, 2.0, 0.0, 1.0]

# name: (operator, x, attributes)
NODES = {
    "every mode": ("TreeEnsembleRegressor", EDGES, stumps(MODES)),
    "missing values": ("TreeEnsembleRegressor", EDGES, stumps(MODES, 1)),
    "least": ("TreeEnsembleRegressor", EDGES, stumps(MODES * 2, aggregate_function="MIN")),
    "most": ("TreeEnsembleRegressor", EDGES, stumps(MODES * 2, aggregate_function="MAX")),
    "average": ("TreeEnsembleRegressor", EDGES, stumps(MODES * 2, aggregate_function="AVERAGE")),
    "softmax of all but zeros": (
        "TreeEnsembleRegressor", EDGES, stumps(MODES, post_transform="SOFTMAX_ZERO")),
    "words to numbers": ("CategoryMapper", WORDS, {"cats_strings": ["a", "b"], "cats_int64s": [4, 2]}),
    "numbers to words": (
        "CategoryMapper", NUMBERS, {"cats_strings": ["a", "b"], "cats_int64s": [1, 2],
        "default_string": "?"}),
    "first label encoder": ("LabelEncoder", WORDS, {"classes_strings": ["a", "b"], "opset": 1}),
    "float keys": (
        "LabelEncoder", EDGES, {"keys_floats": [-0.0, np.nan], "values_int64s": [4, 2], "opset": 4}),
    "imputed integers": ("Imputer", NUMBERS, {"imputed_value_int64s": [7, 8, 9], "replaced_value_int64": 1}),
    "largest norm": ("Normalizer", np.float32([[1, -4, 2], [0, 0, 0]]), {"norm": "MAX"}),
    "euclidean norm": ("Normalizer", NUMBERS, {"norm": "L2"}),
    "cut features": ("FeatureVectorizer", NUMBERS, {"inputdimensions": [2]}),
    "filled features": ("FeatureVectorizer", NUMBERS, {"inputdimensions": [5]}),
    "linear svm": ("SVMRegressor", X, {"coefficients": WEIGHTS, "rho": [0.5], "kernel_params": [0.0] * 3}),
}  # fmt: skip


@pytest.mark.parametrize("name", NODES)
def test_node(name):
    op, x, attributes = NODES[name]
    assert_matches_onnx_runtime(single(op, x, **attributes), {"x": x})


def test_a_target_without_a_vote_gets_its_base_value():
    """As the specification says. ONNX Runtime leaves it at 0."""
    (votes,) = reference(single("TreeEnsembleRegressor", EDGES, **stumps(MODES)), {"x": EDGES})
    model = axil.load(single("TreeEnsembleRegressor", EDGES, **stumps(MODES, base_values=WEIGHTS)))
    assert_close(model.run({"x": EDGES})["y"], votes + np.float32(WEIGHTS))


def test_probit_is_exact():
    x = np.float32([[0], [0.001], [0.3], [0.5], [0.975], [1]])
    model = axil.load(single("LinearRegressor", x, coefficients=[1.0], post_transform="PROBIT"))
    want = [-np.inf, -3.090232, -0.524401, 0, 1.959964, np.inf]  # from a table of the normal distribution
    np.testing.assert_allclose(model.run({"x": x})["y"].ravel(), want, atol=2e-5)


@pytest.mark.parametrize("attributes", [{}, {"map_form": "SPARSE", "max_map": 6, "cast_to": "TO_INT64"}])
def test_cast_map(attributes):
    numbers = helper.make_map_type_proto(
        TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    )
    assert_matches_onnx_runtime(single("CastMap", numbers, **attributes), {"x": {4: 1.5, 0: -2.0, 2: 7.0}})


def test_an_unknown_category_is_an_error_if_the_model_says_so():
    model = axil.load(single("OneHotEncoder", WORDS, cats_strings=["a", "b"], zeros=0))
    with pytest.raises(axil.Error, match='OneHotEncoder "node"'):
        model.run({"x": WORDS})
    assert model.run({"x": WORDS[:1]})["y"].tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"nodes_truenodeids": [5, 0, 0]}, "cycle"),
        ({"nodes_truenodeids": [6, 0, 0]}, "no node 6"),
        ({"nodes_nodeids": [5, 9, 9]}, "two nodes 9"),
        ({"nodes_featureids": [1, 0, 0]}, "at least 2 features"),
        ({"nodes_featureids": [-1, 0, 0]}, "feature -1"),
        ({"nodes_values": [1.0]}, "nodes_values"),
        ({"target_ids": [6]}, "target 6"),
        ({"base_values": [1.0, 2.0]}, "2 base values"),
    ],
)
def test_broken_trees_are_refused(changes, cause):
    with pytest.raises(axil.Error, match=f'"node".*{cause}'):
        axil.load(single("TreeEnsembleRegressor", EDGES, **stumps(["LT"], **changes)))


def membership(dtype):
    """One tree, which gives a third for 2, 4 and missing values, and else two thirds."""
    tensors = {"nodes_splits": [0], "membership_values": [2, 4, np.nan], "leaf_weights": [1 / 3, 2 / 3]}
    return single(
        "TreeEnsemble", EDGES.astype(dtype), opset=5, n_targets=1, tree_roots=[0], nodes_featureids=[0],
        nodes_modes=numpy_helper.from_array(np.uint8([6])), nodes_missing_value_tracks_true=[1],
        nodes_truenodeids=[0], nodes_trueleafs=[1], nodes_falsenodeids=[1], nodes_falseleafs=[1],
        leaf_targetids=[0, 0], **{name: numpy_helper.from_array(np.array(v, dtype)) for name,
        v in tensors.items()},
    )  # fmt: skip


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_membership(dtype):
    for source in (membership(dtype), resaved(membership(dtype))):
        y = axil.load(source).run({"x": np.array([[1], [2], [3], [4], [np.nan]], dtype)})["y"]
        np.testing.assert_array_equal(y.ravel(), (np.array([2, 1, 2, 1, 1]) / 3).astype(dtype), strict=True)
