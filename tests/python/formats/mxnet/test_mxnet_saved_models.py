"""Models as MXNet's own tools save them, read without shapes."""

import pytest

import axil
from mxnet_support import RECORDED, assert_matches, in_onnxruntime

MODELS = RECORDED["saved_models"]


def unpacked(name, folder):
    (folder / "m-symbol.json").write_text(MODELS[name]["symbol"])
    (folder / "m-0000.params").write_bytes(MODELS[name]["params"])
    return folder / "m-symbol.json"


@pytest.mark.parametrize("name", MODELS)
def test_matches_mxnet(name, tmp_path):
    inputs, want, tolerance = (MODELS[name][key] for key in ["inputs", "outputs", "tolerance"])
    graph = axil.read(unpacked(name, tmp_path))
    assert {x.name: len(x.shape) for x in graph.inputs} == {key: x.ndim for key, x in inputs.items()}
    for optimize in [False, True]:
        assert_matches(graph.compile(optimize=optimize).run(inputs), want, tolerance)
    assert_matches(in_onnxruntime(graph, inputs, tmp_path), want, tolerance)


def test_the_states_of_an_lstm_share_its_batch(tmp_path):
    graph = axil.read(unpacked("lstm_states", tmp_path))
    assert [tuple(map(str, x.shape)) for x in graph.inputs] == [("T", "N", "4"), *[("2", "N", "3")] * 2]


def test_a_quantised_model_multiplies_integers(tmp_path):
    name = "int8_smart_residual_network"
    steps = axil.load(unpacked(name, tmp_path)).profile(MODELS[name]["inputs"])
    assert sum(step.op == "IntegerGemm" for step in steps) == 8
