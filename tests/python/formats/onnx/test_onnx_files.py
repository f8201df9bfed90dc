"""How ONNX files are laid out, and what is said of those that are wrong."""

import contextlib
import os
import resource

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node

import axil
from support import assert_close, identity, make_model, reference, resaved, stem, value

X = np.float32([1, -2, 3])


def giving(tensor=None, sparse=None):
    """A model whose output `w` is this initializer."""
    graph = helper.make_graph([], "g", [], [onnx.ValueInfoProto(name="w")], [tensor] if tensor else [])
    graph.sparse_initializer.extend([sparse] if sparse else [])
    return helper.make_model(graph).SerializeToString()


def parse(text):
    return onnx.parser.parse_model(text).SerializeToString()


STORED_TYPES = [
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (2, 4, 8, 16, 32, 64)),
    *("bool", "float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn"),
]


@pytest.mark.parametrize("size", [0, 5, 1001])
@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("name", STORED_TYPES)
def test_initializers_of_every_type(name, raw, size):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    array = np.random.default_rng(0).integers(-2, 2, size).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(dtype)
    tensor = numpy_helper.from_array(array, "w") if raw else helper.make_tensor("w", code, [size], array)
    got = axil.load(giving(tensor)).run()["w"]
    assert got.dtype == dtype
    assert got.tolist() == array.tolist()


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializer(indices):
    values = numpy_helper.from_array(np.float32([7, 8]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    assert axil.load(giving(sparse=sparse)).run()["w"].tolist() == [[0, 7, 0], [0, 0, 8]]


def test_sparse_index_out_of_range():
    values = numpy_helper.from_array(np.float32([7]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64([6])), [2, 3])
    with pytest.raises(axil.Error, match="index 6 is outside"):
        axil.load(giving(sparse=sparse))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [3], "raw_data": b"1234"}, "holds 4 bytes, but float32.3. needs 12"),
        ({"dims": [3], "float_data": [1, 2]}, "holds 2 values, but its shape needs 3"),
        ({"dims": [1 << 40], "float_data": [1]}, "too few values"),
        ({"dims": [1 << 40, 1 << 40]}, "too large"),
        ({"dims": [-1]}, "negative"),
    ],
)
def test_tensor_that_does_not_fit_its_shape(fields, message):
    with pytest.raises(axil.Error, match=f'tensor "w".*{message}'):
        axil.read(giving(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields)))


def external(location, **entries):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[3], data_location=TensorProto.EXTERNAL)
    for key, text in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(text))
    return giving(tensor)


def test_external_data(tmp_path, monkeypatch):
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights/all.bin").write_bytes(b"skip" + X.tobytes())
    (tmp_path / "model.onnx").write_bytes(external("./weights/all.bin", offset=4, length=12))
    monkeypatch.chdir(tmp_path)
    assert axil.load("model.onnx").run()["w"].tolist() == X.tolist()


@pytest.fixture
def few_descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def save_in_many_files(folder):
    """A model that gives 0, 1, ..., 299, with a file for each number and an empty one."""
    weights = {f"w{i}": np.float32([i]) for i in range(300)} | {"empty": np.float32([])}
    content = make_model([make_node("Concat", list(weights), ["y"], axis=0)], [], ["y"], weights)
    options = {"save_as_external_data": True, "all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(onnx.load_from_string(content), folder / "model.onnx", **options)


@pytest.mark.usefixtures("few_descriptors")
def test_more_data_files_than_descriptors(tmp_path, monkeypatch):
    save_in_many_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    graph = axil.read("model.onnx")
    monkeypatch.chdir("/")
    assert graph.compile().run()["y"].tolist() == list(range(300))


@pytest.mark.usefixtures("few_descriptors")
def test_more_models_than_descriptors(tmp_path):
    (tmp_path / "model.onnx").write_bytes(stem())
    models = [axil.load(tmp_path / "model.onnx", threads=1) for _ in range(300)]
    newest = axil.read(tmp_path / "model.onnx")
    (tmp_path / "model.onnx").unlink()
    inputs = {"x": np.ones((1, 3, 5, 5), np.float32)}
    for model in models[0], newest.compile():
        assert_close(model.run(inputs)["y"], reference(stem(), inputs)[0])


@pytest.mark.usefixtures("few_descriptors")
def test_a_file_that_was_closed_is_not_taken_for_its_successor(tmp_path):
    path = tmp_path / "data"
    (tmp_path / "model.onnx").write_bytes(make_model([], [], ["w"], {"w": np.zeros(9999, np.float32)}))
    onnx.save(
        onnx.load(tmp_path / "model.onnx"),
        tmp_path / "model.onnx",
        save_as_external_data=True,
        location="data",
    )
    graphs = [axil.read(tmp_path / "model.onnx") for _ in range(300)]
    before = path.stat()
    path.write_bytes(np.ones(9999, np.float32).tobytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(axil.Error, match="has changed"):
        graphs[0].compile()


def test_external_data_in_a_store_of_links(tmp_path):
    store, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main/onnx"
    store.mkdir()
    snapshot.mkdir(parents=True)
    for name, blob, content in [("model.onnx", "a1", external("data")), ("data", "b2", X.tobytes())]:
        (store / blob).write_bytes(content)
        (snapshot / name).symlink_to(f"../../../blobs/{blob}")
    assert axil.load(snapshot / "model.onnx").run()["w"].tolist() == X.tolist()


@pytest.mark.parametrize(
    "location", ["../private", "a/../../private", "{root}/private", "link", "up/private"]
)
def test_external_data_stays_in_the_folder(tmp_path, location):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "private").write_bytes(X.tobytes())
    (folder / "link").symlink_to("../private")
    (folder / "up").symlink_to("..")
    (folder / "model.onnx").write_bytes(external(location.format(root=tmp_path)))
    with pytest.raises(axil.Error, match="outside the model's folder"):
        axil.read(folder / "model.onnx")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (external("gone"), "gone.*No such file"),
        (external("data", offset=4), "truncated"),
        (external("data", length=8), "8 bytes of data"),
        (external("data", offset=-1), "no count of bytes"),
    ],
)
def test_bad_external_data(tmp_path, model, message):
    (tmp_path / "data").write_bytes(X.tobytes())
    (tmp_path / "model.onnx").write_bytes(model)
    with pytest.raises(axil.Error, match=message):
        axil.read(tmp_path / "model.onnx")


def test_external_data_needs_a_path():
    with pytest.raises(axil.Error, match="from a path"):
        axil.read(external("data"))


def test_every_truncation_is_reported():
    whole = stem()
    for length in range(2, len(whole)):
        with pytest.raises(axil.Error, match="truncated"):
            axil.read(whole[:length])


def test_damaged_files_load_or_give_an_error():
    rng = np.random.default_rng(0)
    proto = onnx.load_from_string(stem())
    proto.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.ones((1, 3, 1, 1), np.float32), "w"))
    whole = np.frombuffer(proto.SerializeToString(), np.uint8)
    loaded = 0
    for _ in range(2000):
        damaged = whole.copy()
        damaged[rng.integers(len(whole))] = rng.integers(256)
        with contextlib.suppress(axil.Error):
            axil.read(damaged.tobytes())
            loaded += 1
    assert 0 < loaded < 2000


def test_nodes_in_any_order():
    nodes = [
        make_node("Add", ["a", "b"], ["y"]),
        make_node("Neg", ["a"], ["b"]),
        make_node("Abs", ["x"], ["a"]),
    ]
    assert axil.load(make_model(nodes, [value("x", [3])], ["y"])).run({"x": X})["y"].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([make_node("Neg", ["a"], ["y"]), make_node("Abs", ["y"], ["a"])], "depends on its own output"),
        ([make_node("Neg", ["x"], ["y"]), make_node("Abs", ["x"], ["y"])], '"y" is defined twice'),
        ([make_node("Neg", ["z"], ["y"], "flip")], 'Neg "flip".*nothing defines its input "z"'),
        ([make_node("Neg", ["x"], ["z"])], 'nothing defines the output "y"'),
        ([make_node("Add", ["x"], ["y"], "sum")], 'Add "sum".*input 1 is missing'),
        ([make_node("Softmax", ["x"], ["y"], axis="last")], '"axis" must be an integer'),
    ],
)
def test_malformed_graphs(nodes, message):
    with pytest.raises(axil.Error, match=message):
        axil.read(make_model(nodes, [value("x", [3])], ["y"]))


def test_initializers_that_are_also_inputs_are_weights():
    inputs = [value("x", [3]), value("w", [3])]
    graph = axil.read(make_model([make_node("Add", ["x", "w"], ["y"])], inputs, ["y"], {"w": X}))
    assert [x.name for x in graph.inputs] == ["x"]
    assert list(graph.values) == ["x", "w", "y"]


@pytest.mark.parametrize("size", [-1, None, "?", "None"])
def test_sizes_without_a_name_are_independent(size):
    model = axil.load(identity(value("x", [size, size])))
    assert len({str(dim) for dim in model.inputs[0].shape}) == 2
    assert model.run({"x": np.ones((2, 3), np.float32)})["x_out"].shape == (2, 3)


def test_declared_output_shapes_are_ignored():
    model = make_model([make_node("Neg", ["x"], ["y"])], [value("x", [3])], [value("y", [1, 7])])
    assert axil.read(model).outputs[0].shape == (3,)


def test_all_that_is_unsupported_is_listed_at_once():
    nodes = [
        make_node("Relu", ["x"], ["a"], leak=0.5),
        make_node("Pad", ["x", "pads"], ["b"], mode="mirror"),
        make_node("Cast", ["x"], ["c"], to=TensorProto.COMPLEX64),
        make_node("Neg", ["x", "x"], ["d"]),
        make_node("Twiddle", ["a", "b", "c", "d"], ["y"], domain="com.example"),
    ]
    graph = axil.read(make_model(nodes, [value("x", [3])], ["y"], {"pads": np.int64([1, 1])}))
    with pytest.raises(axil.Error) as error:
        graph.compile()
    for what in (
        'Relu with attribute "leak"',
        'Pad with mode "mirror"',
        "Cast with element type complex64",
        "Neg with 2 inputs",
        "com.example.Twiddle",
    ):
        assert what in str(error.value)


def test_an_opset_from_the_future_is_refused():
    with pytest.raises(axil.Error, match="opset 1000"):
        axil.load(make_model([make_node("Neg", ["x"], ["y"])], [value("x", [3])], ["y"], opset=1000))


@pytest.mark.parametrize(
    ("imported", "op"),
    [("", "com.microsoft.Gelu"), ("", "ai.onnx.ml.Binarizer"), ("ai.onnx.ml", "Softmax")],
)
def test_a_domain_that_is_not_imported(imported, op):
    opsets = f'["{imported}" : {1 if imported else 12}]'
    source = parse(
        f"<ir_version: 7, opset_import: {opsets}> g (float[1,3,1] x) => (float[1,3,1] y) {{ y = {op}(x) }}"
    )
    inputs = {"x": np.float32([[[-1], [0], [2]]])}
    (want,) = reference(source, inputs)
    assert_close(axil.load(source).run(inputs)["y"], want)
    assert_close(reference(resaved(source), inputs)[0], want)


def test_an_ort_file_is_told_what_it_is(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    onnxruntime.InferenceSession(stem(), options)
    with pytest.raises(axil.Error, match=r"ONNX Runtime's own \.ort format"):
        axil.read((tmp_path / "model.ort").read_bytes())


HEADER = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>'
LOCAL = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'


def test_functions():
    model = parse(f"""{HEADER}
        g (float[N] x) => (float[] y, float[] z) {{ y = local.Twice<slope = 0.5>(x)  z = local.Leak(x) }}
        {LOCAL} Twice<slope>(a) => (b) {{ t = local.Leak<slope: float = @slope>(a)  b = Add(t, t) }}
        {LOCAL} Leak<slope: float = 0.25>(a, low) => (b) {{
            t = LeakyRelu<alpha: float = @slope>(a)
            b = Clip(t, low)
        }}""")
    outputs = axil.load(model).run({"x": X})
    assert outputs["y"].tolist() == [2, -2, 6]
    assert outputs["z"].tolist() == [1, -0.5, 3]


def test_recursive_functions_are_refused():
    with pytest.raises(axil.Error, match="call themselves"):
        axil.read(
            parse(f"""{HEADER} g (float[N] x) => (float[] y) {{ y = local.F(x) }}
                {LOCAL} F(a) => (b) {{ b = local.F(a) }}""")
        )


def test_functions_that_unfold_without_bound_are_refused():
    doubling = "".join(
        f"{LOCAL} F{i}(a) => (b) {{ t = local.F{i + 1}(a) b = local.F{i + 1}(t) }}" for i in range(30)
    )
    with pytest.raises(axil.Error, match="more nodes than the limit"):
        axil.read(parse(f"{HEADER} g (float[N] x) => (float[] y) {{ y = local.F0(x) }} {doubling}"))


def test_nesting_is_bounded():
    model = onnx.load_from_string(make_model([], [value("c", [], "bool")], ["c"]))
    graph = model.graph
    for _ in range(40):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
    graph.name = "innermost"
    with pytest.raises(axil.Error, match="deeper than the limit"):
        axil.read(model.SerializeToString())
