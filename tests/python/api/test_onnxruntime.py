"""The same calls go to ONNX Runtime and to axil.onnxruntime."""

import pickle
import queue
import sys
import threading
import weakref

import numpy as np
import onnx
import onnxruntime as real
import pytest
from onnx import helper

import axil.onnxruntime as ours
from support import (
    ROOT,
    assert_close,
    endless_loop,
    identity,
    normal,
    parsed,
    python,
    stem,
    unsupported,
    value,
)

both = pytest.mark.parametrize("ort", [real, ours], ids=["real", "ours"])
X = normal(2, 4)
WEIGHTS = {"w": normal(4, 3), "bias": normal(3)}


def layer(ir_version=10):
    """y = x w + bias, and z = -x. The bias is an input with a default."""
    source = parsed(
        "(float[unk__7, 4] x, float[3] bias)",
        "product = MatMul(x, w) y = Add(product, bias) z = Neg(x)",
        WEIGHTS,
        outputs="(float[unk__7, 3] y, z)",
    )
    model = onnx.load_from_string(source)
    model.ir_version = ir_version
    if ir_version < 4:
        model.graph.input.append(value("w", [4, 3]))
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    return model.SerializeToString()


def maps():
    nodes = [
        helper.make_node("DictVectorizer", ["d"], ["row"], domain="ai.onnx.ml", string_vocabulary=["a", "b"]),
        helper.make_node("ZipMap", ["x"], ["y"], domain="ai.onnx.ml", classlabels_int64s=[3, 5]),
    ]
    number = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
    by_text = helper.make_map_type_proto(onnx.TensorProto.STRING, number)
    rows = helper.make_sequence_type_proto(helper.make_map_type_proto(onnx.TensorProto.INT64, number))
    inputs = [helper.make_value_info("d", by_text), value("x", [None, 2])]
    graph = helper.make_graph(
        nodes, "maps", inputs, [helper.make_value_info("y", rows), value("row", [1, 2])]
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def signature(session):
    lists = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    return [[(argument.name, argument.type, argument.shape) for argument in part] for part in lists]


def errors(ort):
    return ort.capi.onnxruntime_pybind11_state


TYPES = ["float64", "float16", "bfloat16", "float8_e4m3fn", "int8", "uint64", "bool", "object"]
SOURCES = {
    "layer": layer(),
    "old": layer(3),
    "maps": maps(),
    "types": identity(*[value(name, [2], name) for name in TYPES]),
    "sizes": identity(value("a", ["?", None, -1, "batch size"]), value("b", []), value("c", None)),
    "named": parsed("(float[N, 2] x)", "y = Neg(x)", outputs="(float[rows, columns] y)"),
    "sequence": parsed("(seq(float[2]) s)", "y = Identity(s)", outputs="(seq(float[2]) y)"),
    "optional": parsed("(optional(float[2]) o)", "y = OptionalHasElement(o)", outputs="(bool y)"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_signatures(name):
    assert signature(ours.InferenceSession(SOURCES[name])) == signature(real.InferenceSession(SOURCES[name]))


@pytest.mark.parametrize("described", [False, True])
def test_metadata(described):
    model = onnx.load_from_string(stem())
    if described:
        model.producer_name, model.domain, model.doc_string, model.model_version = "me", "org", "ß", 7
        model.graph.doc_string = "a stem"
        helper.set_model_props(model, {"character": "a\n字"})
    got, want = (ort.InferenceSession(model.SerializeToString()).get_modelmeta() for ort in (ours, real))
    assert vars(got) == {name: getattr(want, name) for name in dir(want) if not name.startswith("_")}


@pytest.mark.parametrize("names", [None, [], ["z"], ("z", "y"), ["y", "y"]])
@pytest.mark.parametrize("feeds", [{"x": X}, {"x": X.tolist()}, {"x": X, "bias": normal(3)}])
def test_runs(names, feeds, tmp_path):
    (tmp_path / "m.onnx").write_bytes(layer())
    session = ours.InferenceSession(tmp_path / "m.onnx")
    assert session._model_path == str(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").unlink()
    for given in feeds, {"x": X}:
        got = session.run(names, given)
        assert isinstance(got, list)
        for pair in zip(got, real.InferenceSession(layer()).run(names, given), strict=True):
            assert_close(*pair)


def test_outputs_that_are_not_asked_for_are_not_computed():
    source = parsed("(float[4] x, int64 i)", "y = Neg(x) z = Gather(x, i)", outputs="(y, z)")
    assert_close(ours.InferenceSession(source).run(["y"], {"x": X[0], "i": np.array(9)})[0], -X[0])


@both
def test_errors(ort, tmp_path):
    session = ort.InferenceSession(layer())
    with pytest.raises(ValueError, match="missing"):
        session.run(None, {})
    for names, feeds in [
        (["product"], {"x": X}),
        (None, {"x": X, "w": WEIGHTS["w"]}),
        (None, {"x": X.astype("float64")}),
        (None, {"x": X.T}),
        (None, {"x": X, "bias": normal(1)}),
    ]:
        with pytest.raises(errors(ort).InvalidArgument):
            session.run(names, feeds)
    with pytest.raises(errors(ort).NoSuchFile):
        ort.InferenceSession(tmp_path / "absent.onnx")
    with pytest.raises(errors(ort).InvalidProtobuf):
        ort.InferenceSession(layer()[:50])
    with pytest.raises(errors(ort).InvalidGraph):
        ort.InferenceSession(unsupported())
    with pytest.raises(TypeError):
        ort.InferenceSession(7)


@both
@pytest.mark.parametrize(("way", "key"), [("name", "unk__7"), ("denotation", "DATA_BATCH")])
def test_free_dimension_overrides(ort, way, key):
    options = ort.SessionOptions()
    getattr(options, f"add_free_dimension_override_by_{way}")(key, 2)
    options.add_free_dimension_override_by_name("unused", 5)
    session = ort.InferenceSession(layer(), options)
    assert [x.shape for x in session.get_inputs() + session.get_outputs()] == [[2, 4], [2, 3], [2, 4]]
    for feeds in {}, {"bias": normal(3)}:
        assert_close(session.run(["z"], {"x": X} | feeds)[0], -X)
        with pytest.raises(errors(ort).InvalidArgument):
            session.run(None, {"x": X[:1]} | feeds)


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_the_same_defaults(name):
    got, want = getattr(ours, name)(), getattr(real, name)()
    for key in dir(want):
        if not key.startswith("_") and not callable(default := getattr(want, key)):
            assert getattr(got, key) == getattr(default, "value", default), key


def test_threads_and_the_saved_model(tmp_path):
    options = ours.SessionOptions()
    options.intra_op_num_threads = 3
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    assert ours.InferenceSession(layer(), options)._axil_engine._model.threads == 3
    saved = real.InferenceSession(tmp_path / "saved.onnx")
    assert_close(saved.run(["y"], {"x": X})[0], X @ WEIGHTS["w"] + WEIGHTS["bias"])


def test_what_would_change_a_result_is_refused():
    for call in [
        lambda: ours.SessionOptions().register_custom_ops_library("ops.so"),
        lambda: ours.SessionOptions().add_initializer("w", ours.OrtValue.ortvalue_from_numpy(X)),
        lambda: ours.OrtValue.ortvalue_from_numpy(X, "cuda"),
        lambda: ours.set_seed(1),
    ]:
        with pytest.raises(errors(ours).NotImplemented, match="cannot honour"):
            call()


@both
def test_providers(ort):
    with pytest.warns(UserWarning, match="CUDA"):
        session = ort.InferenceSession(layer(), providers=["CUDAExecutionProvider"])
    session.disable_fallback()
    session.set_providers([("CPUExecutionProvider", {"arena_extend_strategy": "kSameAsRequested"})])
    assert session.get_providers() == list(session.get_provider_options()) == ["CPUExecutionProvider"]


def test_terminate_stops_a_run_from_another_thread():
    options = ours.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(errors(ours).Fail, match="cancelled"):
        ours.InferenceSession(endless_loop()).run(None, {"x": X[0, :1]}, options)


@both
def test_terminate_holds_until_it_is_cleared(ort):
    options = ort.RunOptions()
    options.terminate = True
    session = ort.InferenceSession(layer())
    with pytest.raises(errors(ort).Fail):
        session.run(None, {"x": X}, options)
    options.terminate = False
    assert_close(session.run(["z"], {"x": X}, options)[0], -X)


@both
def test_io_binding(ort):
    session = ort.InferenceSession(layer())
    x, z = X.copy(), np.empty_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("z", "cpu", 0, onnx.TensorProto.FLOAT, z.shape, z.ctypes.data)
    binding.bind_output("y")
    x *= 2
    session.run_with_iobinding(binding)
    assert_close(z, -2 * X)
    assert_close(binding.copy_outputs_to_cpu()[1], 2 * X @ WEIGHTS["w"] + WEIGHTS["bias"])
    binding.bind_ortvalue_output("z", ort.OrtValue.ortvalue_from_shape_and_type([1, 4], np.float32))
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)


@both
def test_ort_values(ort):
    x = ort.OrtValue.ortvalue_from_numpy(np.zeros_like(X))
    x.update_inplace(X)
    session = ort.InferenceSession(layer())
    (z,) = session.run_with_ort_values(["z"], {"x": x})
    assert (z.shape(), z.data_type(), z.element_type(), z.device_name()) == (
        [2, 4],
        "tensor(float)",
        1,
        "cpu",
    )
    assert_close(z.numpy(), -X)
    assert_close(session.run(["z"], {"x": z})[0], X)


def test_run_async():
    answers = queue.Queue()
    session = ours.InferenceSession(layer())
    session.run_async(["z"], {"x": X}, lambda *answer: answers.put(answer), "mine")
    results, user_data, message = answers.get(timeout=30)
    assert_close(results[0], -X)
    assert (user_data, message) == ("mine", "")
    session.run_async(["q"], {"x": X}, lambda *answer: answers.put(answer), None)
    assert '"q"' in answers.get(timeout=30)[2]


class Labelled(ours.InferenceSession):
    def __init__(self, source, label):
        super().__init__(source, providers=["CUDAExecutionProvider", "CPUExecutionProvider"])
        self.label = label


@pytest.mark.filterwarnings("error")
def test_a_subclass_can_be_pickled_and_is_freed_at_once():
    session = Labelled(layer(), "first")
    session.run(["z"], {"x": X})
    copy = pickle.loads(pickle.dumps(session))
    assert (copy.label, signature(copy)) == ("first", signature(session))
    assert_close(copy.run(["y"], {"x": X, "bias": np.zeros(3, "f")})[0], X @ WEIGHTS["w"])
    model = weakref.ref(session._axil_engine._model)
    del session
    assert model() is None


PROGRAM = """
import importlib.metadata, importlib.util, multiprocessing, sys
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from onnxruntime.transformers.io_binding_helper import TypeHelper

def report():
    assert importlib.util.find_spec("onnxruntime") is not None
    assert importlib.metadata.distribution("onnxruntime").files is None
    assert TypeHelper.ort_type_to_numpy_type("tensor(double)").__name__ == "float64"
    print(onnxruntime.__name__, issubclass(InvalidArgument, sys.modules["axil"].Error), flush=True)

if __name__ == "__main__":
    print(sys.argv[1:], flush=True)
    report()
    worker = multiprocessing.get_context("spawn").Process(target=report)
    worker.start()
    worker.join()
"""


def test_a_program_and_its_workers_get_axil(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "axil.onnxruntime", str(tmp_path / "program.py"), "--", "-m", "x"]
    lines = python(f"import subprocess; subprocess.run({command})").stdout.splitlines()
    assert lines == ["['--', '-m', 'x']", "axil.onnxruntime True", "axil.onnxruntime True"]


def test_importing_alone_shadows_nothing():
    assert sys.modules["onnxruntime"] is real is not ours


def test_the_snippets_of_the_page_run():
    script = f"""
import os, re
os.chdir({str(ROOT)!r})
for snippet in re.findall("```python\\n(.*?)```", open("docs/onnxruntime.md").read(), re.DOTALL):
    exec(snippet)
print(onnxruntime.__name__)
"""
    assert python(script).stdout == "axil.onnxruntime\n"
