"""The operators that draw random numbers, against the distributions of MXNet's draws."""

import numpy as np
import pytest

import axil
from axil import nd
from mxnet_reference.cases import RANDOM_CASES
from mxnet_reference.random_cases import DRAWS, shares
from mxnet_support import RECORDED, in_onnxruntime, symbol

# Two honest shares differ by a deviation of at most (2 * DRAWS) ** -0.5. Chance never gives seven.
TOLERANCE = 7 * (2 * DRAWS) ** -0.5


@pytest.mark.parametrize("case", RANDOM_CASES, ids=lambda case: case.name)
def test_draws_are_distributed_as_in_mxnet(case, tmp_path):
    inputs, want = case.inputs(), RECORDED["distributions"][case.name]
    graph = axil.read(case.symbol().encode(), shapes={name: x.shape for name, x in inputs.items()})
    inputs = {x.name: inputs[x.name] for x in graph.inputs}
    for got in graph.compile().run(inputs), in_onnxruntime(graph, inputs, tmp_path):
        assert list(got) == list(want)
        for name, y in want.items():
            assert (got[name].dtype.name, list(got[name].shape)) == (y["dtype"], y["shape"])
            np.testing.assert_allclose(shares(got[name], y["bounds"]), y["shares"], 0, TOLERANCE)


@pytest.mark.parametrize("op", ["random_uniform", "random_normal", "random_gamma", "random_poisson"])
def test_each_call_and_each_node_draws_anew(op):
    assert (getattr(nd, op)(shape=200).asnumpy() != getattr(nd, op)(shape=200).asnumpy()).any()
    twice = symbol((op, "a", [], {"shape": 200}), (op, "b", [], {"shape": 200}), heads=["a", "b"])
    first, second = axil.load(twice).run({}).values()
    assert (first != second).any()


def test_parameters_that_are_not_finite_end_the_search():
    odd = np.float32([np.nan, np.inf, -1, 0, 1e30])
    np.testing.assert_array_equal(nd.sample_poisson(odd), np.float32([np.nan, np.inf, 0, 0, 1e30]))
    assert np.isnan(nd.sample_gamma(odd, np.ones(5, "f")).asnumpy()[[0, 2]]).all()


def test_shuffling_and_choosing_without_replacement_repeat_nothing():
    rows = np.arange(100, dtype="f").reshape(50, 2)
    shuffled = nd.shuffle(rows).asnumpy()
    assert shuffled.tolist() != rows.tolist() == sorted(shuffled.tolist())
    assert sorted(nd._npi_choice(a=9, size=9, replace=False).asnumpy()) == list(range(9))
