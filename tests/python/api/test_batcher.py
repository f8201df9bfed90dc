"""axil.Batcher, against ONNX Runtime on each request alone."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx.helper import make_node

import axil
from support import BUILD, assert_close, make_model, normal, reference, stem, value

TABLE = {"table": np.float32([10, 20, 30])}
LOOKUP = make_model([make_node("Gather", ["table", "i"], ["y"])], [value("i", ["N"], "int64")], ["y"], TABLE)
HOUR = 3600


def from_threads(batcher, requests):
    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(batcher.run, request, timeout=60) for request in requests]
    return [future.exception() or future.result() for future in futures]


both_ways = pytest.mark.parametrize("run_all", [from_threads, axil.Batcher.run_each])


@both_ways
@pytest.mark.parametrize("limits", [{}, {"max_batch": 3}, {"max_bytes": 3000}])
def test_each_request_gets_its_own_result(run_all, limits):
    requests = [{"x": normal(i % 5 + 1, 3, 5 + i % 2, 5)} for i in range(40)]
    results = run_all(axil.Batcher(axil.load(stem()), **limits), requests)
    for request, result in zip(requests, results, strict=True):
        assert_close(result["y"], reference(stem(), request)[0])


@both_ways
def test_samples_that_would_mix_are_not_joined_or_cut(run_all):
    model = make_model([make_node("Softmax", ["x"], ["y"], axis=0)], [value("x", ["N", 2])], ["y"])
    requests = [{"x": normal(i % 4 + 1, 2)} for i in range(12)]
    results = run_all(axil.Batcher(axil.load(model), max_batch=2), requests)
    for request, result in zip(requests, results, strict=True):
        assert_close(result["y"], reference(model, request)[0])


@both_ways
def test_an_input_with_no_batch_axis_must_be_the_same(run_all):
    inputs = [value("x", ["N", 2]), value("gain", [])]
    model = axil.load(make_model([make_node("Mul", ["x", "gain"], ["y"])], inputs, ["y"]))
    assert model.batch_axes == {"x": 0, "y": 0}
    requests = [{"x": np.float32([[i, 1]]), "gain": np.float32(i % 3)} for i in range(20)]
    results = run_all(axil.Batcher(model, max_wait=0.01), requests)
    assert [result["y"].tolist() for result in results] == [[[i * (i % 3), i % 3]] for i in range(20)]


@both_ways
def test_inputs_whose_batches_differ_in_size_keep_all_their_rows(run_all):
    model = make_model([make_node("Add", ["a", "b"], ["y"])], [value("a", ["N"]), value("b", ["M"])], ["y"])
    requests = [{"a": normal(n), "b": normal(m)} for n, m in [(1, 3), (2, 2), (3, 1), (2, 2), (1, 1)]]
    results = run_all(axil.Batcher(axil.load(model)), requests)
    for request, result in zip(requests, results, strict=True):
        assert_close(result["y"], request["a"] + request["b"])


@both_ways
def test_a_bad_request_fails_alone(run_all):
    indices = [[0], [2], [7], [1, 1], [[1]], [0.5], [1], [0, 0, 9], np.int64([])]
    requests = [{"i": i} for i in indices] + [{}, {"i": [2], "typo": [2]}, {"i": [2]}]
    model = axil.load(LOOKUP)
    results = run_all(axil.Batcher(model, max_wait=0.01), requests)
    got = [None if isinstance(result, axil.Error) else result["y"].tolist() for result in results]
    assert got == [[10], [30], None, [20, 20], None, None, [20], None, [], None, None, [30]]
    with pytest.raises(axil.Error) as alone:
        model.run(requests[2])
    assert str(results[2]) == str(alone.value)


@both_ways
def test_a_request_with_a_size_past_the_limit_fails_alone(run_all):
    model = axil.load(make_model([make_node("Neg", ["x"], ["y"])], [value("x", ["N", "M"])], ["y"]))
    bad, good = run_all(axil.Batcher(model), [{"x": np.zeros((2**31, 0), "f")}, {"x": np.float32([[1]])}])
    assert isinstance(bad, axil.InputError)
    assert good["y"].tolist() == [[-1]]


def test_requests_wait_for_each_other_until_the_batch_is_full():
    batcher = axil.Batcher(axil.load(LOOKUP), max_batch=4, max_wait=HOUR)
    results = from_threads(batcher, [{"i": [i % 3]} for i in range(8)])
    assert [result["y"].tolist() for result in results] == [[10 + 10 * (i % 3)] for i in range(8)]
    with pytest.raises(axil.Cancelled):
        batcher.run({"i": [0]}, timeout=0.05)


def test_the_others_go_on_when_the_first_is_cancelled():
    batcher = axil.Batcher(axil.load(LOOKUP), max_batch=3, max_wait=HOUR)
    cancel = threading.Event()
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(batcher.run, {"i": [0]}, cancel=cancel)
        time.sleep(0.05)
        second = pool.submit(batcher.run, {"i": [1]}, timeout=60)
        cancel.set()
        assert isinstance(first.exception(), axil.Cancelled)
        assert batcher.run({"i": [2, 2]}, timeout=60)["y"].tolist() == [30, 30]
        assert second.result()["y"].tolist() == [20]


def test_the_command_bounds_a_batch_by_its_working_memory(cli):
    """Each input has 24 kB, and each sample takes 144 MB on the way."""
    nodes = [
        make_node("Transpose", ["x"], ["row"], perm=[0, 2, 1]),
        make_node("Sub", ["x", "row"], ["distances"]),
        make_node("ReduceMax", ["distances"], ["y"], axes=[2]),
    ]
    model = cli.write("m.onnx", make_model(nodes, [value("x", ["N", 6000, 1])], ["y"]))
    assert axil.read(cli.folder / model).independent_samples
    for i in range(6):
        np.save(cli.folder / f"{i}.npy", normal(1, 6000, 1))
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, BUILD / "axil", "run", model, *cli.folder.glob("*.npy")]
    assert int(subprocess.check_output(command, cwd=cli.folder)) < 400_000


@pytest.mark.parametrize("limits", [{"max_batch": 0}, {"max_wait": -1}, {"max_wait": float("nan")}])
def test_senseless_limits_are_refused(limits):
    with pytest.raises(axil.Error, match=next(iter(limits))):
        axil.Batcher(axil.load(LOOKUP), **limits)
