"""The commands' usage and what they print."""

import json
import re

import numpy as np
import onnx
import pytest
from onnx import helper

import axil
from mxnet_support import dense, save_model, symbol
from support import SHAPES, identity, make_model, stem, unsupported, value


def rows(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


@pytest.fixture
def model(cli):
    return cli.write("model.onnx", stem())


@pytest.mark.parametrize(
    "line",
    [
        "",
        "fly",
        "info",
        "info a b",
        "info a --nope",
        "info a --dim N",
        "info a --dim N=-1",
        "info a --shape x=1,,3",
        "info a --layout x=NN",
        "run a --threads 0",
        "run a --top many",
        "run a --std 1,0,1",
        "bench a --seconds nan",
    ],
)
def test_bad_usage_is_status_2(cli, line):
    assert "--help" in cli.error(*line.split(), status=2)


def test_help_and_version(cli):
    assert "--labels" in cli("run", "--help").stdout
    assert cli("--version").stdout == f"axil {axil.__version__}\n"


def test_info_shows_formulas_until_sizes_are_given(cli, model):
    open_sizes = cli("info", model).stdout
    assert ["x", "float32", "[N, 3, H, W]", "NCHW"] in rows(open_sizes)
    assert ["Parameters", "216"] in rows(open_sizes)
    assert "depends on N, H, W" in open_sizes
    assert "features" not in open_sizes

    fixed = cli("info", model, "--all", "--dim", "N=2", "--dim", "H=9", "--dim", "W=11").stdout
    assert ["features", "float32", "[2, 8, 4, 5]", "NCHW"] in rows(fixed)
    assert re.search(r"Peak memory +[\d.]+ kB", fixed)
    assert "[N,H,W]" in cli.error("info", model, "--dim", "batch=1")


def test_info_breaks_a_long_formula_between_its_terms(cli):
    arguments = "info", SHAPES / "model.onnx", "--shape", "picture=N,3,H,W"
    lines = re.search("(?s)FLOPs(.*)Peak", cli(*arguments, "--all").stdout)[1].strip().splitlines()
    assert len(lines) > 1
    assert all(line.count("(") == line.count(")") for line in lines)
    assert " ".join(map(str.strip, lines)) == json.loads(cli(*arguments, "--json").stdout)["flops"]


def test_info_as_json(cli, model):
    arguments = "--json", "--all", "--shape", "x=B,3,9,9", "--output", "features"
    info = json.loads(cli("info", model, *arguments).stdout)
    (output,) = info["outputs"]
    assert (output["name"], output["shape"], output["layout"]) == ("features", ["B", 8, 4, 4], "NCHW")
    assert (info["parameters"], info["peak_memory"], info["unsupported"]) == (216, None, [])
    assert "x" in [tensor["name"] for tensor in info["values"]]


def test_info_shows_a_model_that_cannot_run(cli):
    assert re.search("(?s)Frobnicate.*Twiddle", cli("info", cli.write("m", unsupported())).stdout)


@pytest.mark.parametrize(
    "command",
    ["info --all", "info --json", "run --random", "run --random --top 1", "bench --profile --seconds 0"],
)
def test_names_cannot_steer_the_terminal(cli, command):
    name = "\x1b[2J\u202e\r"
    node = helper.make_node("Relu", [name], [f"{name}y"], name)
    done = cli(*command.split(), cli.write("m", make_model([node], [value(name, [name, 2])], [f"{name}y"])))
    assert "[2J" in done.stdout
    assert not re.search("[\x1b\u202e]", done.stdout + done.stderr)


def test_run_summarizes_outputs(cli):
    np.save(cli.folder / "x.npy", np.array([np.nan, *range(1, 10)], np.float32))
    printed = rows(cli("run", cli.write("m", identity(value("x", [10]))), "-i", "x.npy").stdout)
    assert printed[0] == ["x_out", "float32 [10]"]
    assert printed[1][:3] == ["nan", "1", "2"]
    assert printed[2] == ["min 1", "max 9", "mean 5", "1 NaN"]


def test_random_inputs_fit_the_given_ones_and_repeat(cli):
    source = identity(value("a", ["N", 2]), value("b", ["N", "T"], "int64"))
    np.save(cli.folder / "a.npy", np.zeros((3, 2), np.float32))
    first, second = (cli.outputs(source, "-i", "a.npy", "--random", "--dim", "T=50")["b_out"] for _ in "12")
    assert (first.shape, set(first.flat)) == ((3, 50), {0, 1})
    np.testing.assert_array_equal(first, second)
    assert 'Input "b" is random: int64 [3, 50]' in cli.notes


def ranking(cli, scores, *arguments, status=0):
    np.save(cli.folder / "x.npy", np.array(scores, np.float32))
    model = cli.write("m", identity(value("x", np.shape(scores))))
    done = cli("run", model, "-i", "x.npy", *arguments, status=status)
    return done.stderr if status else [row[:2] for row in rows(done.stdout)]


def test_top_ranks_each_sample(cli):
    assert ranking(cli, [[0.1, 0.7, 0.2], [5, np.nan, -1]], "--top", 2) == [
        ["x_out", "sample 0"],
        ["class 1", "70.0%"],
        ["class 2", "20.0%"],
        [""],
        ["x_out", "sample 1"],
        ["class 0", "5.0000"],
        ["class 2", "-1.0000"],
    ]
    assert "[1, 2, 2]" in ranking(cli, [[[1, 2], [3, 4]]], "--top", 2, status=1)


@pytest.mark.parametrize(
    "text", ["cat\nœuf, egg\n", "\ufeffcat\r\nœuf, egg\r\n", "cat\rœuf, egg", "cat \nœuf, egg\n\n\n"]
)
def test_labels_as_editors_save_them(cli, text):
    labels = cli.write("labels.txt", text.encode())
    assert ranking(cli, [0.25, 0.75], "--labels", labels)[1:] == [["œuf, egg", "75.0%"], ["cat", "25.0%"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"title\ncat\ndog\n", "3 labels"),
        ("cat\ndog\n".encode("utf-16-le"), "not UTF-8"),
        (b"\n", "no labels"),
    ],
)
def test_labels_that_do_not_fit(cli, content, cause):
    assert cause in ranking(cli, [0.25, 0.75], "--labels", cli.write("labels.txt", content), status=1)


def test_output_never_replaces_the_model_or_a_result_on_failure(cli, model):
    assert "would replace" in cli.error("run", model, "--random", "-o", f"./{model}")
    assert "would replace" in cli.error("bench", model, "--trace", model)
    assert (cli.folder / model).read_bytes() == stem()
    cli.error("run", model, "-o", cli.write("out.npz", b"earlier"))
    assert (cli.folder / "out.npz").read_bytes() == b"earlier"


@pytest.mark.parametrize(
    "line",
    ["convert", "convert --to uilog", "run --random -o", "bench --trace", "view -o", "info --weights-to"],
)
def test_output_never_replaces_another_file_of_the_model(cli, line):
    weights = {"fc_weight": np.ones((2, 3), np.float32), "fc_bias": np.ones(2, np.float32)}
    save_model(cli.folder / "net", symbol(dense()), weights)
    onnx.save(
        onnx.load_from_string(stem()),
        cli.folder / "split.onnx",
        save_as_external_data=True,
        location="split.data",
        size_threshold=0,
    )
    command, *options = line.split()
    for model, part in [
        ("net", "net-0000.params"),
        ("net-symbol.json", "net-symbol.json"),
        ("split.onnx", "split.data"),
    ]:
        before = (cli.folder / part).read_bytes()
        assert "would replace" in cli.error(command, model, *options, part)
        assert (cli.folder / part).read_bytes() == before


def test_info_does_not_say_that_an_input_cannot_be_empty(cli):
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"])]
    weights = {"w": np.ones((1, 1, 1, 11), np.float32)}
    model = cli.write("wide.onnx", make_model(nodes, [value("x", [1, 1, "H", "W"])], ["y"], weights))
    assert re.findall(r"\w >= \d+", cli("info", model).stdout) == ["W >= 11"]
    assert "H >= 1" in cli("info", model, "--json").stdout


def test_bench_profiles_and_traces(cli):
    done = cli(
        "bench", SHAPES / "model.onnx", "--profile", "--trace", "t.json", "--seconds", 0, "--threads", 1
    )
    assert "3 runs, 1 thread," in done.stdout
    assert re.search(r"Median +[\d.]+ [µm]?s", done.stdout)
    assert 'Conv "conv3"' in done.stdout

    events = json.loads((cli.folder / "t.json").read_text())["traceEvents"]
    assert any('Conv "conv3"' in event["args"]["nodes"] for event in events)
    assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)
