"""What SameDiff and DL4J files become, and how bad ones are refused."""

import json
import pickle
import re
import struct

import numpy as np
import pytest

import axil
from nd4j_support import CORPUS, arrays, cases, coefficients, parameters_of, recorded, unzipped, zipped
from support import ROOT, assert_close, identity, needs_corpus, reference, stem, value


def names(values):
    return [each.name for each in values]


def edited(case, edit):
    """A DL4J model whose configuration `edit` has changed."""
    entries = unzipped(recorded(f"{case}/model"))
    configuration = json.loads(entries["configuration.json"])
    edit(configuration)
    return zipped({**entries, "configuration.json": json.dumps(configuration)})


def assert_gives_recorded(model, case):
    model = axil.load(model)
    results = model.run(dict(zip(names(model.inputs), arrays(case, "in").values(), strict=True)))
    for got, want in zip(results.values(), arrays(case, "out").values(), strict=True):
        assert_close(got, want)


def test_a_training_graph_gives_its_prediction_and_asks_for_no_labels():
    graph = axil.read(recorded("training/model"))
    assert (names(graph.inputs), names(graph.outputs)) == (["features"], ["prediction"])
    assert str(graph.outputs[0].shape) == "(N, 3)"
    assert names(axil.read(recorded("training/model"), outputs=["loss"]).inputs) == ["features", "labels"]


@pytest.mark.parametrize("case", ["logits", "written_out", "softmax_beside_logits"])
def test_predictions_are_found_without_a_training_configuration(case):
    graph = axil.read(recorded(f"samediff/predicts_{case}/model"))
    assert (names(graph.inputs), names(graph.outputs)) == (["x0"], ["prediction"])


def test_a_loop_gives_its_exits_and_keeps_their_shapes():
    graph = axil.read(recorded("samediff/loop_4/model"))
    assert {each.name: str(each.shape) for each in graph.outputs} == {
        "while/exit": "()",
        "while/exit_1": "(N, 3)",
    }
    with pytest.raises(axil.Error, match='"while/body/tanh" has a value only inside a conditional or a loop'):
        axil.read(recorded("samediff/loop_4/model"), outputs=["while/body/tanh"])


def test_a_placeholder_that_was_given_no_shape_takes_any():
    results = axil.load(recorded("samediff/if_in_loop/model")).run(
        {"x0": np.float32(4), "x1": np.float32([1, 2])}
    )
    assert results["loop/exit_1"].tolist() == [1 * 9 + 2, 2 * 9 + 2]


@pytest.mark.parametrize(
    ("case", "shape", "layout"),
    [
        ("dense", "(N, 5)", "NC"),
        ("flat_picture", "(N, 40)", "NC"),
        ("lstm_NCW", "(N, 3, T)", "NCT"),
        ("lstm_NWC", "(N, T, 3)", "NTC"),
        ("depthwise_Same_NHWC", "(N, H, W, 2)", "NHWC"),
        ("embedding_sequence", "(N, T)", "NT"),
        ("keras_flatten_series", "(N, 4, 3)", "NTC"),
        ("keras_reshape_picture", "(N, 3, 4, 2)", "NHWC"),
        ("keras_permute_then_layer", "(N, T, 4)", "NTC"),
    ],
)
def test_the_layers_tell_the_shape_of_the_input(case, shape, layout):
    [each] = axil.read(recorded(f"dl4j/{case}/model")).inputs
    assert (str(each.shape), str(each.layout)) == (shape, layout)


def test_an_input_of_another_rank_is_taken_where_dl4j_takes_it():
    [x] = arrays("dl4j/flat_picture", "in").values()
    [got] = axil.load(recorded("dl4j/flat_picture/model")).run({"input": x.reshape(2, 2, 4, 5)}).values()
    assert_close(got, arrays("dl4j/flat_picture", "out")["#0"])


def test_a_graph_that_states_no_order_is_sorted_as_dl4j_sorts_it():
    model = edited("dl4j/branching", lambda configuration: configuration.pop("topologicalOrderStr"))
    assert_gives_recorded(model, "dl4j/branching")


@pytest.mark.parametrize("layout", ["NCW", "NWC"])
def test_the_weights_of_a_1d_convolution_are_read_as_their_release_ordered_them(layout):
    case = f"dl4j/conv1d_Same_{layout}"
    entries = unzipped(recorded(f"{case}/model"))
    configuration = json.loads(entries["configuration.json"])
    layer = configuration["confs"][0]["layer"]
    bias, weights = np.split(parameters_of(entries), [layer["nout"]])

    def saved(weights):
        row = np.concatenate([bias, weights.ravel()])[None]
        return zipped(
            {"configuration.json": json.dumps(configuration), "coefficients.bin": coefficients(row)}
        )

    assert_gives_recorded(saved(weights), case)  # M2
    layer["kernelSize"][1] = 1
    with pytest.raises(axil.Error, match=r"Convolution1DLayer saved by DL4J 1\.0\.0-beta7, M1"):
        axil.load(saved(weights))
    del layer["cnn2dDataFormat"]
    assert_gives_recorded(saved(weights.reshape(-1, layer["nin"], layer["nout"]).T), case)


def without(case, key):
    """A model without a setting that a later release added, and with its parameters as a row."""
    entries = unzipped(recorded(f"dl4j/{case}/model"))
    configuration = json.loads(
        entries["configuration.json"],
        object_hook=lambda fields: {k: v for k, v in fields.items() if k != key},
    )
    if entries.get("coefficients.bin"):
        entries["coefficients.bin"] = coefficients(parameters_of(entries)[None])
    return zipped({**entries, "configuration.json": json.dumps(configuration)})


@pytest.mark.parametrize(
    ("case", "key", "message"),
    [
        ("pools_Same_NCHW", "avgPoolIncludePadInDivisor", "beta4, whose averages left out the padding"),
        ("pools_Truncate_NCHW", "avgPoolIncludePadInDivisor", "beta4, whose averages left out the padding"),
        ("deconv2d_Same_NCHW", "cnn2dDataFormat", "shifted its result"),
        ("conv2d_Same_NCHW", "cnn2dDataFormat", "ignored its dilation"),
        ("prelu", "dataType", "mixed up its slopes"),
        ("locally_connected_2d", "format", "added its bias along the wrong axis"),
    ],
)
def test_a_layer_that_early_releases_computed_otherwise_is_refused(case, key, message):
    with pytest.raises(axil.Error, match=message):
        axil.load(without(case, key))


@pytest.mark.parametrize("case", ["deconv2d_Truncate_NCHW", "conv2d_Truncate_NCHW", "separable_Same_NCHW"])
def test_a_layer_that_early_releases_computed_alike_runs(case):
    assert_gives_recorded(without(case, "cnn2dDataFormat"), f"dl4j/{case}")


def test_yolos_boxes_as_releases_up_to_beta5_saved_them():
    boxes = {"dataBuffer": [1, 2, 3, 1.5], "shapeField": [2, 2], "orderingField": "c"}
    model = edited("dl4j/yolo", lambda root: root["confs"][0]["layer"].update(boundingBoxes=boxes))
    assert_gives_recorded(model, "dl4j/yolo")


def test_a_model_that_was_unpacked_edited_and_packed_again():
    entries = unzipped(recorded("dl4j/standardize/model"))
    entries["configuration.json"] = b"\xef\xbb\xbf" + entries["configuration.json"].replace(b"\n", b"\r\n")
    moved = {f"my model/{name}": content for name, content in entries.items()}
    assert_gives_recorded(
        zipped({**moved, "__MACOSX/my model/._configuration.json": b"\0"}), "dl4j/standardize"
    )


def with_entries(**more):
    """A model with a NormalizerStandardize. An entry that is None is taken out."""
    entries = unzipped(recorded("dl4j/standardize/model")) | {f"{name}.bin": more[name] for name in more}
    return zipped({name: content for name, content in entries.items() if content is not None})


JAVA_OBJECT = b"\xac\xed\0\5"


@pytest.mark.parametrize("entry", ["preprocessor", "normalizer"])
def test_a_normaliser_that_only_java_can_apply_is_refused(cli, entry):
    model = cli.write("model.zip", with_entries(**{entry: JAVA_OBJECT}))
    with pytest.raises(axil.UnsupportedError, match=rf"{entry}\.bin.*normalizer=False"):
        axil.load(cli.folder / model)
    assert "--no-normalizer" in cli.error("run", model, "--random")
    cli("run", model, "--random", "--no-normalizer")


@pytest.mark.parametrize("entries", [{}, {"preprocessor": JAVA_OBJECT}, {"normalizer": JAVA_OBJECT}])
def test_any_normaliser_can_be_left_out_and_a_pickle_remembers_it(entries):
    [x] = arrays("dl4j/standardize", "in").values()
    [want] = axil.load(with_entries(normalizer=None)).run({"input": x}).values()
    assert not np.allclose(want, arrays("dl4j/standardize", "out")["#0"])
    model = axil.load(with_entries(**entries), normalizer=False)
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_close(*each.run({"input": x}).values(), want)


def test_a_pickle_from_before_the_option_keeps_its_normaliser_and_ignores_its_preprocessor():
    rebuild = axil._pickle.load_parcel  # which those pickles name
    _, (_, parcel, options) = axil.load(with_entries()).__reduce__()
    older = {name: value for name, value in parcel.options.items() if name != "normalizer"}
    model = rebuild(parcel._replace(source=with_entries(preprocessor=JAVA_OBJECT), options=older), options)
    [x] = arrays("dl4j/standardize", "in").values()
    assert_close(*model.run({"input": x}).values(), arrays("dl4j/standardize", "out")["#0"])


def test_an_array_is_read_by_its_strides(cli):
    """Beta4 saves the output of a CnnLossLayer with its channels innermost, and calls that order 'c'."""
    stored = np.arange(24, dtype="f").reshape(1, 3, 4, 2)
    want = stored.transpose(0, 3, 1, 2)
    saved = coefficients(stored.reshape(want.shape), strides=[24, 1, 8, 2])
    [got] = cli.outputs(identity(value("x", None)), "-i", cli.write("array.bin", saved)).values()
    np.testing.assert_array_equal(got, want)


def test_info_says_that_the_normaliser_is_applied(cli):
    title = cli(
        "info", cli.write("model.zip", recorded("dl4j/min_max_with_labels/model"))
    ).stdout.splitlines()[0]
    assert "with its NormalizerMinMaxScaler applied to the inputs and undone on the outputs" in title


@pytest.mark.parametrize(
    "case", ["samediff/loop_4", "samediff/nested_if_true", "dl4j/branching", "dl4j/conv2d_Same_NCHW"]
)
def test_every_command_takes_the_model(cli, case):
    model = cli.write("model.bin", recorded(f"{case}/model"))
    assert json.loads(cli("info", model, "--json").stdout)["unsupported"] == []
    cli("run", model, "--random")
    cli("convert", model, "model.onnx")
    cli("verify", model)
    cli("verify", model, "model.onnx")


def test_weights_are_saved_in_row_major_order(cli):
    cli("info", cli.write("model.fb", recorded("training/model")), "--weights-to", "weights.npz")
    saved = np.load(cli.folder / "weights.npz")["weights"]
    assert saved.flags.c_contiguous
    np.testing.assert_array_equal(saved, arrays("training", "weights")["weights"], strict=True)
    assert "would replace" in cli.error("info", "model.fb", "--weights-to", "model.fb")


def test_weights_have_the_names_that_their_format_gives_them():
    assert list(axil.read(stem()).weights()) == ["w"]
    w = axil.read(recorded("dl4j/dense/model")).weights()
    assert list(w) == ["0_W", "0_b", "2_W", "3_W", "3_b"]
    hidden = np.tanh(np.tanh(arrays("dl4j/dense", "in")["#0"] @ w["0_W"] + w["0_b"]) @ w["2_W"])
    odds = np.exp(hidden @ w["3_W"] + w["3_b"])
    assert_close(odds / odds.sum(1, keepdims=True), arrays("dl4j/dense", "out")["#0"])


def test_unsupported_operators_are_listed_together():
    with pytest.raises(axil.Error, match=r"(?s)dropout.*matrix_inverse"):
        axil.load(recorded("refused/operators"))


def test_a_users_own_layer_is_named_and_what_precedes_it_still_runs():
    model = edited(
        "dl4j/dense", lambda root: root["confs"][2]["layer"].update({"@class": "com.example.DenseLayer"})
    )
    with pytest.raises(
        axil.Error, match=r"the user's own Java class com\.example\.DenseLayer, which only Java can run"
    ):
        axil.load(model)
    assert axil.load(model, outputs=["layer0"]).run({"input": np.ones((1, 5), "f")})["layer0"].shape == (1, 4)


def resized(size):
    return edited("dl4j/dense", lambda root: root["confs"][3]["layer"].update(nout=size))


def with_entry(name, change):
    entries = unzipped(recorded("dl4j/standardize/model"))
    return zipped({**entries, name: change(entries[name])})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: recorded("refused/empty"), "is an empty SameDiff graph"),
        (lambda: recorded("training/model")[:-200], "is truncated or damaged"),
        (lambda: b"SDNB" + struct.pack(">iqqq", 1, 32, 0, 32), r"newer \.sdnb container"),
        (lambda: zipped({"model.sdnb": b"SDNB" + bytes(28)}), r"newer \.sdz container"),
        (lambda: zipped({"shard0": b"SDNB" + bytes(28)}), r"newer \.sdz container"),
        (lambda: recorded("training/log"), "UI log, which holds no weights"),
        (lambda: recorded("arrays/FLOAT"), "is an ND4J array, not a model"),
        (lambda: resized(1), "holds 44 parameters, but the layers need 40"),
        (lambda: resized(2**30), "holds 44 parameters, but the layers up to this one need at least"),
        (lambda: resized("many"), 'the setting "nout" must be a whole number'),
        (lambda: edited("dl4j/dense", lambda root: root["confs"].clear()), "it has no layers"),
        (
            lambda: edited("dl4j/branching", lambda root: root["vertexInputs"].update(left=["out"])),
            "does not come before",
        ),
        (lambda: with_entry("configuration.json", lambda text: text[:-9]), "is not JSON"),
        (lambda: with_entry("configuration.json", lambda _: "[" * 10**5), "nested deeper than"),
        (lambda: with_entry("coefficients.bin", lambda data: data[:-1]), r"coefficients\.bin.* is truncated"),
        (lambda: with_entry("normalizer.bin", lambda _: b"\xac\xed\0\5"), "serialised Java object"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(make, message):
    with pytest.raises(axil.Error, match=message):
        axil.read(make())


@pytest.mark.parametrize(
    "case", ["training", "samediff/nested_loop", "samediff/tensor_array_in_loop", "samediff/conv2d"]
)
def test_a_damaged_graph_is_read_or_refused(case):
    sound = np.frombuffer(recorded(f"{case}/model"), np.uint8)
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(400):
        damaged = sound.copy()
        damaged[random.integers(len(sound), size=3)] = random.choice([0, 1, 2, 4, 127, 255], 3)
        try:
            axil.read(damaged.tobytes()).weights()
        except axil.Error:
            refused += 1
    assert 0 < refused < 400


def documented(heading):
    section = (ROOT / "docs/nd4j.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return set(
        re.findall(r"`(\w+)`", "\n".join(line for line in section.splitlines() if line.startswith("|")))
    )


def test_the_documented_layers_are_those_that_dl4j_has_written():
    texts = (unzipped(recorded(f"{case}/model"))["configuration.json"].decode() for case in cases("dl4j/"))
    pattern = r'"org\.deeplearning4j\.[\w.]*?(?:layers|graph|preprocessors?)\.(?:\w+\.)*(\w+)"'
    written = {name for text in texts for name in re.findall(pattern, text)}
    assert documented("DL4J layers") == written - {"LayerVertex", "GaussianReconstructionDistribution"}


def test_the_documented_operators_are_those_that_nd4j_has_written():
    graphs = (axil.read(recorded(f"{case}/model")) for case in cases("samediff/"))
    assert documented("SameDiff operators") == {
        op.op_name for graph in graphs for op in graph.to_ui_log().ops
    }


@needs_corpus
@pytest.mark.parametrize("name", ["SyntheticCNN", "SyntheticBidirectionalRNNGraph"])
def test_the_outputs_that_come_with_the_corpus(cli, name):
    def load(role):
        [array] = cli.outputs(relay, "-i", CORPUS / f"dl4j/{name}_{role}_100b6.bin").values()
        return array

    relay = identity(value("x", None))
    model = CORPUS / f"dl4j/{name}_100b6.bin"
    x, want = load("Input"), load("Output")
    cli("run", model, "-i", CORPUS / f"dl4j/{name}_Input_100b6.bin", "-o", "direct.npz")
    cli("convert", model, "converted.onnx")
    [direct] = np.load(cli.folder / "direct.npz").values()
    [converted] = reference(cli.folder / "converted.onnx", {axil.read(model).inputs[0].name: x})
    assert_close(direct, want, 1e-5)
    assert_close(converted, want, 1e-5)


@needs_corpus
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("CustomLayerExample_100b3_double.bin", "the user's own Java class"),
        ("CustomLayerExample_100b6_half.bin", "the user's own Java class"),
        (
            "080_CNN_1.zip",
            "needs 2028 features, not 2352",
        ),  # Its preprocessor makes 2352, and DL4J refuses it too.
    ],
)
def test_the_corpus_models_that_cannot_run(name, message):
    with pytest.raises(axil.Error, match=message):
        axil.load(CORPUS / "dl4j" / name)


@needs_corpus
def test_random_inputs_take_the_square_that_a_dense_layer_forces(cli):
    assert "[1, 3, 28, 28]" in cli("run", CORPUS / "dl4j/050_CNN_1.zip", "--random").stderr


@needs_corpus
def test_the_corpus_graphs_that_nd4j_no_longer_runs():
    """These came from TensorFlow, so its definitions give the expected values."""

    def run(name, **inputs):
        graph = axil.read(CORPUS / "samediff" / name)
        return graph.compile().run(inputs), graph.weights()

    results, _ = run("cond_true.fb")
    assert_close(results["cond/Merge"], np.linspace(1, 5, 5, dtype="f"))

    vector = np.float32([0.5, 2])
    results, w = run("non2d_1.fb", scalar=np.float32(3), vector=vector)
    assert_close(results["output"], (3 + vector + vector.sum())[None] @ w["someweight"])

    results, w = run("scatter_nd_update.fb")
    w["in_0"][w["in_1"][:, 0]] = w["in_2"]
    assert_close(results["ScatterNdUpdate"], w["in_0"])


@needs_corpus
@pytest.mark.parametrize(
    ("name", "output"), [("LenetMnistSD.zip", "out"), ("sameDiffExampleInference.fb", "softmax")]
)
def test_the_training_graphs_of_the_corpus_ask_for_no_labels(name, output):
    graph = axil.read(CORPUS / "samediff" / name)
    assert (len(graph.inputs), names(graph.outputs)) == (1, [output])
