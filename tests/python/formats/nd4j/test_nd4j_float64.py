"""DL4J trains in float64 on request, and ONNX Runtime has few kernels for that."""

import numpy as np
import onnx
import pytest

import axil
from nd4j_support import arrays, recorded
from support import assert_close, reference

CASE = "float64/series"


def test_convert_says_what_onnx_runtime_cannot_run_and_names_the_way(cli):
    model = cli.write("model.zip", recorded(f"{CASE}/model"))
    note = " ".join(cli("convert", model, "wide.onnx").stderr.split())
    assert "ONNX Runtime cannot run Conv or LSTM in float64" in note
    assert "--float32" in note
    [x], [want] = arrays(CASE, "in").values(), arrays(CASE, "out").values()
    assert_close(*axil.load(cli.folder / "wide.onnx").run({"input": x}).values(), want, 1e-9)

    for source, options in (model, []), ("wide.onnx", []), (model, ["--no-simplify"]):
        assert "float64" not in cli("convert", source, "narrow.onnx", "--float32", *options).stderr
        assert_close(*reference(cli.folder / "narrow.onnx", {"input": x.astype("f")}), want.astype("f"))
        weights = onnx.load(cli.folder / "narrow.onnx").graph.initializer
        assert onnx.TensorProto.DOUBLE not in {weight.data_type for weight in weights}
    assert "would replace" in cli.error("convert", "wide.onnx", "wide.onnx", "--float32")


def test_a_model_that_onnx_runtime_runs_in_float64_gets_no_note(cli):
    assert (
        "float64" not in cli("convert", cli.write("m.zip", recorded("dl4j/of_DOUBLE/model")), "m.onnx").stderr
    )


def test_save_warns_and_checks_float32_against_the_original(tmp_path):
    graph = axil.read(recorded(f"{CASE}/model"))
    with pytest.warns(UserWarning, match="cannot run Conv or LSTM in float64.*float32=True"):
        graph.save(tmp_path / "wide.onnx")
    with pytest.raises(axil.Error, match="nothing was written"):
        graph.save(tmp_path / "narrow.onnx", float32=True, tolerance=1e-12)
    assert graph.save(tmp_path / "narrow.onnx", float32=True, check=True).agree
    narrow = axil.read(tmp_path / "narrow.onnx")
    assert {each.dtype for each in narrow.inputs + narrow.outputs} == {np.dtype("f")}


def test_casts_and_random_numbers_are_narrowed_too(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17]> g (int64[N] x) => (double[N] y, double[3] noise) {
        wide = Cast<to = 11>(x)
        y = Atan(wide)
        noise = RandomUniform<dtype = 11, shape = [3], low = 2.0, high = 3.0>()
    }"""
    axil.read(onnx.parser.parse_model(text).SerializeToString()).save(tmp_path / "m.onnx", float32=True)
    y, noise = reference(tmp_path / "m.onnx", {"x": np.int64([1, 2])})
    assert_close(y, np.arctan(np.float32([1, 2])))
    assert noise.dtype == np.float32
    assert ((noise >= 2) & (noise <= 3)).all()
