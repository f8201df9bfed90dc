"""Whole models against MXNet: samples of its results for the corpus, and all where they were exported."""

import os
from pathlib import Path

import numpy as np
import pytest

import axil
from mxnet_reference.recording import TRAINED, model_inputs, sample
from mxnet_support import CORPUS, RECORDED, assert_matches, in_onnxruntime
from support import needs_corpus

EXPORTED = os.environ.get("AXIL_MXNET_MODELS")
each_engine = pytest.mark.parametrize("engine", ["axil", "onnxruntime"])


def runner(graph, engine, folder):
    return graph.compile().run if engine == "axil" else lambda inputs: in_onnxruntime(graph, inputs, folder)


def in_order_of(want, got):
    """Detections are sorted by score, so rounding decides the order of those whose scores are all but equal.
    Puts such rows of `got` in the order that `want` has. Other models' outputs stay as they are."""
    names = [name for name, y in want.items() if y.ndim == 3 and y.shape[2] in (1, 4, 6)]
    widths = [want[name].shape[2] for name in names]
    if widths not in ([1, 1, 4], [6]):  # The class, the score and the box.
        return got
    scale = np.repeat([np.abs(want[name]).max() or 1 for name in names], widths)
    ours, theirs = (np.concatenate([side[name] for name in names], 2) for side in (got, want))
    for rows, wanted in zip(ours, theirs, strict=True):
        moved = np.flatnonzero((np.abs(rows - wanted) > 1e-4 * scale).any(1))
        np.testing.assert_allclose(rows[moved, 1], wanted[moved, 1], 0, 1e-4 * scale[1])
        spare = list(rows[moved])
        for place in moved:
            rows[place] = spare.pop(np.abs((spare - wanted[place]) / scale).max(1).argmin())
    return {**got, **dict(zip(names, np.split(ours, np.cumsum(widths)[:-1], 2), strict=True))}


@needs_corpus
@each_engine
@pytest.mark.parametrize("name", TRAINED)
def test_trained_models_of_the_corpus(name, engine, tmp_path):
    outputs = runner(axil.read(CORPUS / name), engine, tmp_path)(model_inputs(TRAINED[name], 3))
    assert list(outputs) == list(RECORDED["corpus"][name])
    for key, (shape, want) in RECORDED["corpus"][name].items():
        assert outputs[key].shape == tuple(shape)
        assert_matches({key: sample(outputs[key])}, {key: want})


@pytest.mark.skipif(not EXPORTED, reason="AXIL_MXNET_MODELS does not name a folder from export_models.py")
@each_engine
@pytest.mark.parametrize(
    "folder", sorted(Path(EXPORTED).iterdir()) if EXPORTED else [None], ids=lambda x: x and x.name
)
def test_exported_models(folder, engine, tmp_path):
    graph = axil.read(folder)
    run = runner(graph, engine, tmp_path)
    files = sorted(folder.glob("inputs-*.npz"))
    assert files
    for file in files:
        with np.load(file) as inputs, np.load(file.with_name(file.name.replace("inputs", "outputs"))) as want:
            got = run({x.name: inputs[x.name] for x in graph.inputs})
            assert_matches(in_order_of(dict(want), got), dict(want))
