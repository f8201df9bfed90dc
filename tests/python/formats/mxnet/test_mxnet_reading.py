"""Finding a model's files, its inputs and its predictions, and explaining what is wrong with it."""

import io
import json
import tarfile
import zipfile

import numpy as np
import pytest

import axil
from mxnet_support import CORPUS, dense, in_onnxruntime, save_model, symbol
from support import needs_corpus, reference

GRAPH = symbol(dense(), ("SoftmaxOutput", "prob", ["fc", "prob_label"]))
X = np.array([[1, 2, 3]], np.float32)
SIGNATURE = json.dumps({"inputs": [{"data_name": "data", "data_shape": [1, 3, 1, 1]}]})


def weights(bias=0):
    return {
        "fc_weight": np.array([[1, 0, 0], [0, 1, 1]], np.float32),
        "fc_bias": np.full(2, bias, np.float32),
    }


def features(source, x=X, **options):
    return axil.load(source, outputs=["fc"], **options).run({"data": x})["fc"].tolist()


def described(values):
    return {x.name: tuple(map(str, x.shape)) for x in values}


@pytest.mark.parametrize(
    ("name", "bias"),
    [("net-symbol.json", 10), ("net", 10), ("", 10), ("net-0002.params", 2), ("net-10000.params", 10)],
)
def test_any_file_the_prefix_or_the_folder(name, bias, tmp_path):
    for epoch, value in [(2, 2), (9999, 9), (10000, 10)]:
        save_model(tmp_path / "net", GRAPH, weights(value), epoch)
    (tmp_path / "._net-symbol.json").write_bytes(b"\0\5\x16\7")
    assert features(tmp_path / name) == [[1 + bias, 5 + bias]]


def test_weights_can_be_named(tmp_path):
    save_model(tmp_path / "other", GRAPH, weights(1))
    path = save_model(tmp_path / "net", GRAPH, weights(2))
    for source in path, GRAPH:
        assert features(source, weights=tmp_path / "other-0000.params") == [[2, 6]]
    with pytest.raises(axil.Error, match='(?s)several MXNet models.*"net-symbol.json".*"other-symbol.json"'):
        axil.read(tmp_path)


def test_files_as_windows_and_mxnet_2_save_them(tmp_path):
    text = json.dumps(json.loads(GRAPH), indent=2).replace("\n", "\r\n")
    (tmp_path / "Net ü-SYMBOL.JSON").write_bytes(text.encode("utf-8-sig"))
    (tmp_path / "Synset.txt").write_bytes("cat\r\ndog\r\n".encode("utf-8-sig"))
    with (tmp_path / "net ü-0000.Params").open("wb") as file:
        np.savez(file, **{f"arg:{name}": x for name, x in weights().items()})
    for name in ["", "net ü", "Net ü-SYMBOL.JSON", "net ü-0000.Params"]:
        assert features(tmp_path / name) == [[1, 5]]
        assert axil.read(tmp_path / name).labels == ["cat", "dog"]


def pack(kind, files):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()
    with tarfile.open(
        fileobj=buffer, mode="w" if kind == tarfile.USTAR_FORMAT else "w:gz", format=kind
    ) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture
def params(tmp_path):
    save_model(tmp_path / "loose", GRAPH, weights())
    return (tmp_path / "loose-0000.params").read_bytes()


@pytest.mark.parametrize("kind", ["zip", tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("folder", ["", "./", "long" * 30 + "/"], ids=["root", "dot", "long"])
def test_archives(kind, folder, params, tmp_path):
    files = {"m-symbol.json": GRAPH, "._m-symbol.json": b"\0", "m-0001.params": params, "handler.py": b"pass"}
    files |= {"signature.json": SIGNATURE.encode(), "synset.txt": b"n01 cat\nn02 dog\n"}
    content = pack(kind, {folder + name: x for name, x in files.items()})
    (tmp_path / "model.bin").write_bytes(content)
    for source in tmp_path / "model.bin", content:
        graph = axil.read(source)
        assert (described(graph.inputs), graph.labels) == (
            {"data": ("N", "3", "1", "1")},
            ["n01 cat", "n02 dog"],
        )
        assert features(source, X.reshape(1, 3, 1, 1)) == [[1, 5]]
    with pytest.raises(axil.Error, match="truncated"):
        axil.read(content[:-20] if kind != tarfile.USTAR_FORMAT else content[:1500])


@pytest.mark.parametrize("names", [("symbol.json", "params"), ("mx-mod-symbol.json", "mx-mod-0000.params")])
def test_the_zip_within_an_archive_of_sagemaker(names, params):
    inner = pack("zip", {names[0]: GRAPH, names[1]: params, "manifest.json": b"{}", "meta.json": b"{}"})
    for content in inner, pack(tarfile.PAX_FORMAT, {"model_algo-1": inner}):
        assert features(content) == [[1, 5]]


def test_a_zip_beside_the_model_is_not_opened(params):
    files = {"m-symbol.json": GRAPH, "m-0000.params": params, "code.zip": b"PK\3\4 damaged"}
    assert features(pack(tarfile.PAX_FORMAT, files)) == [[1, 5]]


def test_a_manifest_picks_the_files(params):
    manifest = json.dumps({"Model": {"Symbol": "b-symbol.json", "Parameters": "best.params"}}).encode()
    files = {"a-symbol.json": b"{", "b-symbol.json": GRAPH, "b-0000.params": b"old", "best.params": params}
    assert features(pack("zip", {**files, "MANIFEST.json": manifest})) == [[1, 5]]


def test_the_command_prints_the_classes_of_the_synset(cli, tmp_path):
    save_model(tmp_path / "net", GRAPH, weights())
    cli.write("synset.txt", b"cat\ndog\n")
    np.save(tmp_path / "x.npy", X)
    printed = cli("run", "net", "-i", "x.npy", "--top", 1).stdout
    assert "dog" in printed
    assert "cat" not in printed


def test_the_input_follows_from_the_graph_and_weights(tmp_path):
    graph = axil.read(save_model(tmp_path / "net", GRAPH, weights()))
    assert graph.format == "MXNet 1.9.1"
    assert described([*graph.inputs, *graph.outputs]) == {"data": ("N", "3"), "prob_output": ("N", "2")}
    assert graph.parameter_count == 8


def test_an_input_of_another_rank_runs_too(tmp_path):
    assert features(save_model(tmp_path / "net", GRAPH, weights()), X.reshape(1, 1, 3, 1)) == [[1, 5]]


def test_convert_and_verify_follow_the_rank_of_their_inputs(cli, tmp_path):
    layer = ("FullyConnected", "fc", ["data", "fc_weight", "fc_bias"], {"num_hidden": 2, "flatten": False})
    path = save_model(tmp_path / "net", symbol(layer), weights())
    np.save(tmp_path / "x.npy", X.reshape(1, 1, 3))
    cli("verify", path, "-i", "x.npy")
    cli("convert", path, "net.onnx", "-i", "x.npy")
    (y,) = reference(str(tmp_path / "net.onnx"), {"data": np.tile(X, (2, 4, 1))})
    assert y.tolist() == [[[1, 5]] * 4] * 2
    (tmp_path / "samples").mkdir()
    (tmp_path / "x.npy").rename(tmp_path / "samples/x.npy")
    cli("verify", path, "net.onnx", "-i", "samples")


def test_a_forecaster_with_many_lags_converts_without_sizes(cli, tmp_path):
    lags = [*range(1, 30), 1100]
    slices = [("slice_axis", f"lag{k}", ["past"], {"axis": 1, "begin": -k - 3, "end": -k}) for k in lags]
    joined = ("Concat", "all", [*(f"lag{k}" for k in lags), "static", "dynamic"])
    stored = {**weights(), "fc_weight": np.ones((2, 3 * len(lags) + 5), np.float32)}
    path = save_model(tmp_path / "net", symbol(*slices, joined, dense(source="all")), stored)
    assert "same outputs" in cli("convert", path, "net.onnx").stdout


def test_a_model_that_begins_with_transforms_takes_bytes():
    graph = axil.read(
        symbol(("_image_resize", "small", ["data"], {"size": 2}), ("_image_to_tensor", "y", ["small"]))
    )
    assert (graph.inputs[0].dtype, len(graph.inputs[0].shape)) == (np.uint8, 4)


def test_channels_that_are_split_follow_from_the_weights_of_a_part(tmp_path):
    conv = ("Convolution", "conv", ["parts", "w"], {"kernel": (1, 1), "num_filter": 2, "no_bias": True})
    graph = symbol(("SliceChannel", "parts", ["data"], {"num_outputs": 5}), conv)
    path = save_model(tmp_path / "net", graph, {"w": np.ones((2, 3, 1, 1), np.float32)})
    assert described(axil.read(path).inputs) == {"data": ("N", "15", "H", "W")}


def test_convert_finds_the_one_size_that_a_dense_layer_takes(cli, tmp_path):
    graph = symbol(("Pooling", "pool", ["data"], {"kernel": (2, 2)}), dense(source="pool"))
    stored = {**weights(), "fc_weight": np.ones((2, 3 * 22 * 22), np.float32)}
    assert "[1,3,23,23]" in cli("convert", save_model(tmp_path / "net", graph, stored), "net.onnx").stdout


def test_an_operator_without_parameters_ignores_what_it_is_given():
    (y,) = axil.load(symbol(("ones_like", "y", ["data"], {"dtype": "int32"}))).run({"data": X}).values()
    np.testing.assert_array_equal(y, np.ones_like(X), strict=True)


def test_a_data_desc_overrides_that(tmp_path):
    desc = axil.DataDesc("data", (1, "B", 3), np.float64, "TNC")
    assert (desc.batch_axis, repr(desc)) == (1, "DataDesc[data,[1,B,3],float64,TNC]")
    (x,) = axil.read(symbol(("relu", "y", ["data"])), shapes=[desc]).inputs
    assert axil.DataDesc(x.name, x.shape, x.dtype, x.layout) == desc
    assert [axil.DataDesc("x", (1, 2), layout=layout).batch_axis for layout in [None, "HW"]] == [0, None]
    with pytest.raises(axil.Error, match="NCHW does not fit"):
        axil.DataDesc("x", (1, 2), layout="NCHW")


def test_weights_of_half_precision_follow_the_input(tmp_path):
    halves = {name: x.astype(np.float16) for name, x in weights().items()}
    assert features(save_model(tmp_path / "net", GRAPH, halves)) == [[1, 5]]


def test_a_graph_without_weights_can_be_inspected_but_not_run(tmp_path):
    graph = axil.read(GRAPH, shapes={"data": ("N", 7)})
    assert (graph.values["fc_weight"].shape, graph.parameter_count) == ((2, 7), 16)
    for use in graph.compile, lambda: in_onnxruntime(graph, {}, tmp_path):
        with pytest.raises(axil.Error, match="no .params file"):
            use()


def test_heads_that_need_labels_are_dropped():
    loss = ("elemwise_sub", "miss", ["fc", "wanted"]), ("MakeLoss", "loss", ["miss"])
    graph = axil.read(symbol(dense(), *loss, ("BlockGrad", "out", ["fc"]), heads=["loss", "out"]))
    assert [x.name for x in [*graph.inputs, *graph.outputs]] == ["data", "out_output"]


def test_a_lone_loss_gives_way_to_what_it_judges():
    graph = axil.read(
        symbol(dense(), ("elemwise_sub", "miss", ["fc", "label"]), ("MakeLoss", "loss", ["miss"]))
    )
    assert [x.name for x in [*graph.inputs, *graph.outputs]] == ["data", "fc_output"]


def test_a_label_stays_an_input_where_nothing_trains():
    assert [x.name for x in axil.read(symbol(("Concat", "y", ["noise", "label"]))).inputs] == [
        "noise",
        "label",
    ]


def test_bad_weights_are_all_listed(tmp_path):
    graph = symbol(dense("a"), dense("b", "a"), dense("c", "b"))
    stored = {f"{layer}_weight": np.ones((2, 2), np.float32) for layer in "abc"}
    stored |= {
        "a_bias": np.ones(2),
        "b_biases": np.ones(2),
        "c_bias": np.ones(3),
        "b_weight": np.ones((2, 5)),
    }
    path = save_model(tmp_path / "net", graph, stored)
    with pytest.raises(axil.Error) as error:
        axil.read(path)
    assert str(error.value).splitlines()[1:] == [
        "Missing weights (1):",
        '  "b_bias" (the file has "b_biases")',
        "Weights of the wrong shape (2):",
        '  "b_weight" is [2,5], but FullyConnected "b" needs [2,2]',
        '  "c_bias" is [3], but FullyConnected "c" needs [2]',
    ]
    assert axil.load(path, outputs=["a_output"]).run({"data": X[:, :2]})["a_output"].tolist() == [[4, 4]]


def test_a_bad_input_is_not_blamed_on_the_weights(tmp_path):
    with pytest.raises(axil.Error, match='FullyConnected "fc" needs 3 features'):
        axil.read(save_model(tmp_path / "net", GRAPH, weights()), shapes={"data": (1, 4)})


def test_gluon_parameters_are_listed_with_advice(tmp_path):
    path = tmp_path / "net.params"
    axil.nd.save(path, {"0.weight": np.ones((2, 3), np.float32), "0.bias": np.ones(2, np.float32)})
    for source, options in [(path, {}), (tmp_path, {}), (GRAPH, {"weights": path})]:
        with pytest.raises(
            axil.Error, match=r'(?s)save_parameters.*export\(\).*"0.weight" float32\[2,3\].*"0.bias"'
        ):
            axil.read(source, **options)


def test_weights_alone_ask_for_their_graph(params, tmp_path):
    (tmp_path / "lone-0003.params").write_bytes(params)
    with pytest.raises(axil.Error, match='no graph, and there is no "lone-symbol.json"'):
        axil.read(tmp_path / "lone-0003.params")


def test_unsupported_operators_are_named_together_and_only_if_needed():
    graph = symbol(
        ("relu", "a", ["data"]),
        ("Custom", "b", ["a"], {"op_type": "mine"}),
        ("tanh", "c", ["b"]),
        ("Frobnicate", "d", ["c"]),
        ("softmax", "e", ["d"], {"flavour": "mild"}),
    )
    with pytest.raises(axil.Error) as error:
        axil.load(graph)
    assert all(name in str(error.value) for name in ['Custom "mine"', "Frobnicate", '"flavour"'])
    assert axil.load(graph, outputs=["a"]).run({"data": -X})["a"].tolist() == [[0, 0, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GRAPH[:-30], "not an MXNet graph: parse error"),
        (b'{"layers": []}', 'not an MXNet graph: the list "nodes" is missing'),
        (GRAPH.replace(b"[3, 0, 0]", b"[7, 0, 0]"), "node 7 is used before it is defined"),
        (GRAPH.replace(b'"2"', b'"two"'), 'FullyConnected "fc": num_hidden is "two"'),
    ],
)
def test_damaged_graphs(content, message):
    with pytest.raises(axil.Error, match=message):
        axil.read(content)


def test_an_unknown_output_gets_a_suggestion():
    with pytest.raises(axil.Error, match='the nearest name is "prob_output"'):
        axil.read(GRAPH, outputs=["probs"])


@needs_corpus
@pytest.mark.parametrize(
    ("name", "inputs", "layout", "outputs"),
    [
        ("mtcnn-det1", {"data": ("N", "3", "H", "W")}, "NCHW", 2),
        ("mtcnn-det4", {"data": ("N", "15", "H", "W")}, "NCHW", 5),
        ("lffd-plate-small", {"data": ("N", "3", "H", "W")}, "NCHW", 6),
        ("squeezenet-v1.1", {"data": ("N", "3", "224", "224")}, "NCHW", 1),
        ("lstm-ptb", {"data": ("T", "N")}, "TN", 1),
        ("resnet-152", {"data": ("N", "C", "H", "W")}, "NCHW", 1),
        ("ssd-sagemaker-train", {"data": ("N", "C", "H", "W")}, "NCHW", 2),
        ("yolo3-mobilefacedet", {"data": ("N", "H", "W", "3")}, "NHWC", 3),
    ],
)
def test_inputs_of_the_corpus(name, inputs, layout, outputs):
    graph = axil.read(CORPUS / name)
    assert (described(graph.inputs), graph.inputs[0].layout, len(graph.outputs)) == (inputs, layout, outputs)


@needs_corpus
def test_info_tells_the_size_that_a_dense_layer_fixes(cli):
    assert "a square of 22 to 25" in cli("info", CORPUS / "mtcnn-det2").stdout


@needs_corpus
@pytest.mark.parametrize(
    ("name", "message"),
    [
        (
            "retinaface-mnet25/model",
            r'batchnorm0_moving_mean" \(the file has "mobilenet0_batchnorm0_running_mean"',
        ),
        ("gluon-save-parameters/mnist.params", "save_parameters"),
        ("deep3d", "DepthDot"),
        (
            "sockeye-transformer",
            r"(?s)(?=.*auto_regressive_bias)(?=.*variable_length_bias)(?=.*positional_encodings)",
        ),
    ],
)
def test_refusals_of_the_corpus(name, message):
    with pytest.raises(axil.Error, match=message):
        axil.load(CORPUS / name)
