"""Each model gives what real ND4J or DL4J gave: with and without rewrites, and in ONNX Runtime."""

import numpy as np
import pytest

import axil
from nd4j_support import CORPUS, arrays, cases, coefficients, parameters_of, recorded, unzipped, zipped
from support import needs_corpus, reference

# DL4J rounds every step of this one to 11 bits.
TOLERANCES = {"dl4j/of_HALF": 2e-3}
# Nothing in these tells the rank of the input.
SHAPES = {
    "dl4j/global_pool3d": {"input": ("N", "C", "D", "H", "W")},
    "masks/embedding_sequence_3": {"input": ("N", 1, "T")},
    "masks/pictures_in_series": {"b": ("N", 12, "T")},
}


def assert_matches(got, want, name, tolerance=1e-4):
    if got.dtype == np.float16:
        got = got.astype(np.float32)
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=name, strict=True)
    else:
        np.testing.assert_array_equal(got, want, name, strict=True)


def check(source, inputs, expected, folder, tolerance=1e-4, shapes=None, **options):
    by_position = "#0" in expected
    graph = axil.read(source, shapes=shapes, outputs=None if by_position else list(expected), **options)
    if by_position:
        inputs = {
            value.name: x.astype(value.dtype) for value, x in zip(graph.inputs, inputs.values(), strict=True)
        }
    inputs = {value.name: inputs[value.name] for value in graph.inputs}
    graph.save(folder / "model.onnx")
    runs = {
        "plain": graph.compile(threads=1, optimize=False).run(inputs).values(),
        "optimised": graph.compile(threads=1).run(inputs).values(),
        "converted": reference(folder / "model.onnx", inputs),
    }
    for way, results in runs.items():
        for got, (name, want) in zip(results, expected.items(), strict=True):
            assert_matches(got, want, f"{name}, {way}", tolerance)


@pytest.mark.parametrize("case", cases("samediff/") + cases("dl4j/") + ["training"])
def test_recorded(case, tmp_path):
    model = recorded(f"{case}/model")
    check(
        model, arrays(case, "in"), arrays(case, "out"), tmp_path, TOLERANCES.get(case, 1e-4), SHAPES.get(case)
    )


@pytest.mark.parametrize("case", cases("masks/"))
def test_recorded_with_masks(case, tmp_path):
    model = recorded(f"{case}/model")
    check(model, arrays(case, "in"), arrays(case, "out"), tmp_path, shapes=SHAPES.get(case), masks=True)


@needs_corpus
@pytest.mark.parametrize("case", cases("corpus/"))
def test_corpus(case, tmp_path):
    model = CORPUS / case.removeprefix("corpus/")
    if model.name == "CNN1dCharacterTestCase.zip":
        # M2.1 takes the weights of this older Convolution1DLayer as if it had saved them itself.
        entries = unzipped(model.read_bytes())
        model = zipped({**entries, "coefficients.bin": coefficients(parameters_of(entries))})
    check(model, arrays(case, "in"), arrays(case, "out"), tmp_path)
