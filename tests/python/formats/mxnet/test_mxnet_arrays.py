"""axil.nd: shared memory and `out`, NDArray, and files of arrays."""

import inspect
import io
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import axil
from axil import nd
from mxnet_reference import aliasing
from mxnet_support import CORPUS, RECORDED
from support import needs_corpus

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def assert_same(got, want):
    np.testing.assert_array_equal(np.asarray(got), want, strict=True)


def test_swapaxes_has_the_signature_of_mxnet():
    assert str(inspect.signature(nd.swapaxes)) == "(data, dim1=0, dim2=0, out=None, name=None)"
    assert_same(nd.swapaxes(X), X)
    assert_same(nd.swapaxes(X, -1, 0), X.swapaxes(2, 0))


@pytest.mark.parametrize("expression", aliasing.SHARING + aliasing.COPYING)
def test_memory_is_shared_where_mxnet_shares_it(expression):
    assert aliasing.shares(nd, expression) == (expression in aliasing.SHARING)


def test_a_view_outlives_its_array():
    y = nd.array(X).reshape(-3, 0)[5]
    assert_same(y, X[1, 2])


def test_a_view_of_a_read_only_array_is_read_only():
    frozen = np.broadcast_to(X, X.shape)
    with pytest.raises(ValueError, match="read-only"):
        nd.NDArray(frozen).reshape(-1)[0] = 1
    nd.swapaxes(frozen, 0, 1)[0] = 1
    assert X[0, 0, 0] == 0


@pytest.mark.parametrize("op", ["identity", "BlockGrad", "Dropout", "add_n", "concat"])
def test_other_results_share_nothing_with_the_input(op):
    assert not np.shares_memory(np.asarray(getattr(nd, op)(X)), X)


def test_a_prepared_operator_reads_the_elements_of_each_call():
    x, y = np.ones((2, 3), np.float32), np.ones((4, 3), np.float32)
    for step in range(3):
        y += step
        np.testing.assert_array_equal(nd.FullyConnected(x, y, num_hidden=4, no_bias=True), x @ y.T)


@pytest.mark.parametrize("side", [2, 128])
def test_a_convolution_reads_the_weights_of_each_call(side):
    x, weights = nd.ones((1, 64, side, side)), nd.ones((64, 64, 1, 1))
    for value in 1, 2:
        weights[:] = value
        y = nd.Convolution(x, weights, kernel=(1, 1), num_filter=64, no_bias=True)
        np.testing.assert_array_equal(y, 64 * value)


def test_a_result_may_be_written_to_without_changing_the_next():
    for make, want in [(lambda: nd.ones(3), [1, 1, 1]), (lambda: nd.arange(3), [0, 1, 2])]:
        make()[:] = 7
        np.testing.assert_array_equal(make(), want)


def test_calls_that_differ_share_no_operator():
    def check(case):
        dtype, rows, axis, scalar = case
        x = np.arange(rows * 3, dtype=dtype).reshape(rows, 3)
        got = nd.sum(nd.NDArray(x) * scalar, axis=axis)
        np.testing.assert_array_equal(got, (x * scalar).sum(axis, dtype), strict=True)

    types = np.float32, np.float64
    cases = [(t, rows, axis, k) for t in types for rows in range(1, 30) for axis in (0, 1) for k in range(5)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, cases * 2))


def test_a_second_array_takes_the_precision_of_the_first():
    assert (nd.ones(2) + np.ones(2, np.float64)).dtype == np.float32


@pytest.mark.parametrize(
    "call",
    [
        lambda x: nd.relu(),
        lambda x: nd.relu(x, data=x),
        lambda x: nd.relu(x, axis=1),
        lambda x: nd.relu(x, None, None, None),
        lambda x: nd.concat(x, data=x),
    ],
)
def test_arguments_that_do_not_fit_the_signature_are_refused(call):
    with pytest.raises(TypeError):
        call(nd.ones(2))


def test_out_is_filled_and_returned():
    out = nd.zeros((4, 3, 2))
    assert nd.swapaxes(X, 0, 2, out=out) is out
    assert_same(out, X.swapaxes(0, 2))


def test_out_may_overlap_the_input():
    square = np.arange(64, dtype=np.float32).reshape(8, 8)
    x = nd.array(square)
    nd.swapaxes(x, 0, 1, out=x)
    assert_same(x, square.T)
    nd.split(x, 2, axis=0, out=[x[4:], x[:4]])
    assert_same(x, np.roll(square.T, 4, 0))


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros((2, 3, 4), np.float32), r"swapaxes.*out is float32\[2,3,4\].*float32\[4,3,2\]"),
        (np.zeros((4, 3, 2)), r"out is float64\[4,3,2\]"),
        (np.zeros((4, 3, 2), ">f4"), "byte order"),
        (np.broadcast_to(np.float32(0), (4, 3, 2)), "written to"),
        ([np.zeros((4, 3, 2), np.float32)] * 2, "2 arrays"),
    ],
)
def test_out_is_checked(out, message):
    with pytest.raises(axil.Error, match=message):
        nd.swapaxes(X, 0, 2, out=out)
    assert not np.any(out)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nd.swapaxes(X, 3), "swapaxes.*axis 3"),
        (lambda: nd.swapaxes(X, "first"), 'dim1 is "first", but must be an integer'),
        (lambda: nd.expand_dims(X), "axis must be given"),
        (lambda: nd.Activation(X, "gelu"), r"must be one of \[relu"),
        (
            lambda: nd.FullyConnected(X, np.ones((2, 5), np.float32), num_hidden=2),
            r"weight.*\[2,5\].*\[2,12\]",
        ),
        (lambda: nd.FullyConnected(X, np.ones((2, 12), np.float32), num_hidden=2), "bias is missing"),
        (lambda: nd.elemwise_add(X, X[:1]), r"rhs is \[1,3,4\], but must be \[2,3,4\]"),
        (lambda: nd.norm(X, ord=3), 'norm with ord "3" is not supported'),
    ],
)
def test_bad_calls_say_why(call, message):
    with pytest.raises(axil.Error, match=message):
        call()


def test_arithmetic_and_methods():
    x = nd.array(X)
    assert_same((2 - x) * x[0] / 4 + X, (2 - X) * X[0] / 4 + X)
    assert_same(X - x**2, X - X**2)
    assert_same(x >= 5, (X >= 5).astype(np.float32))
    assert_same(x.reshape(0, -1).T.sum(axis=1), X.reshape(2, -1).sum(0))
    assert_same(nd.maximum(3, x).astype(np.int32), np.maximum(3, X).astype(np.int32))
    assert_same(x[nd.array([1, 0])], X[::-1])
    assert_same(nd.linalg.gemm2(nd.eye(3), nd.arange(3).reshape(3, 1)), X[0, :1, :3].T)
    row = x[1]
    row += 1
    assert_same(pickle.loads(pickle.dumps(x))[1], X[1] + 1)
    assert "box_nms" in dir(nd.contrib)


def test_new_arrays_are_float32():
    assert {x.dtype for x in [nd.array(np.arange(2)), nd.array([1]), nd.ones(2), nd.relu([1, -1])]} == {
        np.dtype("f4")
    }


def test_models_take_ndarrays():
    graph = RECORDED["graphs"]["then"]
    outputs = axil.load(graph["symbol"].encode()).run(
        {key: nd.array(x) for key, x in graph["inputs"].items()}
    )
    assert_same(*outputs.values(), *graph["outputs"].values())


def load(tmp_path, content):
    (tmp_path / "arrays").write_bytes(content)
    return nd.load(tmp_path / "arrays")


@pytest.mark.parametrize("name", RECORDED["files"])
def test_loads_what_mxnet_saved(name, tmp_path):
    content, want = RECORDED["files"][name]
    arrays = load(tmp_path, content)
    assert list(arrays) == list(want)
    for key, x in want.items():
        assert_same(arrays[key], x)


def test_saves_the_bytes_that_mxnet_saves(tmp_path):
    content, arrays = RECORDED["files"]["types"]
    nd.save(tmp_path / "out", {key: np.asfortranarray(x) for key, x in arrays.items()})
    assert (tmp_path / "out").read_bytes() == content


def test_lists_have_no_names(tmp_path):
    nd.save(tmp_path / "out", [X, nd.array([1, 2])])
    assert [x.shape for x in nd.load(tmp_path / "out")] == [(2, 3, 4), (2,)]


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    with pytest.raises(axil.Error, match="no arrays of string"):
        nd.save(tmp_path / "out", [X, np.array(["text"])])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    "lead", [struct.pack("<3I", 2, 1, 2), struct.pack("<Ii2q", 0xF993FAC8, 2, 1, 2)], ids=["V0", "V1"]
)
def test_early_versions(lead, tmp_path):
    (x,) = load(tmp_path, struct.pack("<3Q", 0x112, 0, 1) + lead + struct.pack("<3i2fQ", 2, 0, 0, 1.5, -2, 0))
    assert_same(x, np.array([[1.5, -2]], np.float32))


@needs_corpus
def test_the_version_0_file_of_mxnet():
    arrays = nd.load(next((CORPUS / "legacy-ndarray-v0").iterdir()))
    assert_same(arrays, np.tile(np.arange(128, dtype=np.float32), (6, 1)))


def test_numpy_files_of_mxnet_2(tmp_path):
    def npz(*unnamed, **named):
        np.savez(buffer := io.BytesIO(), *unnamed, **named)
        return buffer.getvalue()

    parts = {"data": [5.0, 6.0], "indices": [2, 0], "indptr": [0, 1, 2], "shape": [2, 3], "format": b"csr"}
    arrays = load(tmp_path, npz(x=X, **{f"m/{key}": part for key, part in parts.items()}))
    assert_same(arrays["x"], X)
    assert_same(arrays["m"], np.array([[0, 0, 5.0], [6, 0, 0]]))
    assert_same(load(tmp_path, npz(X, -X))[1], -X)


@pytest.mark.parametrize("name", ["csr1", "row_sparse1"])
def test_a_stale_shape_of_the_stored_elements_is_ignored(name, tmp_path):
    content, arrays = RECORDED["files"]["sparse"]
    storage, stored = (2, [4]) if name == "csr1" else (1, [2, 4])
    fresh, stale = (
        np.int32([storage, len(stored)]).tobytes() + np.int64(x).tobytes() for x in (stored, [0, *stored[1:]])
    )
    assert content.count(fresh) == 1
    assert_same(load(tmp_path, content.replace(fresh, stale))[name], arrays[name])


@pytest.mark.parametrize("name", ["types", "sparse"])
def test_every_truncation_is_refused(name, tmp_path):
    content = RECORDED["files"][name][0]
    for size in range(8, len(content), 3):
        with pytest.raises(axil.Error, match="truncated"):
            load(tmp_path, content[:size])
