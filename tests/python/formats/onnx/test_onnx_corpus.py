"""Real models by other people, against ONNX Runtime."""

import json

import numpy as np
import pytest

import axil
from support import SHARED, needs_corpus, reference

CORPUS = SHARED / "corpus/onnx"
CASES = json.loads((CORPUS / "inputs.json").read_text()) if CORPUS.is_dir() else {}
# Two quantisation steps; a logarithm near zero.
TOLERANCES = {"cnn96_int8_qdq.onnx": 7e-2, "basic_pitch_nmp.onnx": 1e-3}


def make_input(spec, rng):
    if "value" in spec:
        return np.full(spec["shape"], spec["value"], spec["dtype"])
    values = (
        rng.integers(0, spec["high"], spec["shape"]) if "high" in spec else rng.standard_normal(spec["shape"])
    )
    return np.asarray(values, spec["dtype"])


@needs_corpus
@pytest.mark.parametrize("case", CASES)
def test_matches_onnx_runtime(case):
    path = CORPUS / case.partition(":")[0]
    rng = np.random.default_rng(0)
    inputs = {name: make_input(spec, rng) for name, spec in CASES[case].items()}
    for got, want in zip(axil.load(path).run(inputs).values(), reference(path, inputs), strict=True):
        # ONNX Runtime's sigmoid is off by 1e-7, which is all there is of some scores.
        largest = np.abs(want).max(initial=1e-2)
        np.testing.assert_allclose(got, want, 0, TOLERANCES.get(path.name, 1e-4) * largest, strict=True)
