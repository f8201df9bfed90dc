"""What happens around Axil: locales, links, full disks, signals, and files that change."""

import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.helper import make_node as node

import axil
from mxnet_support import dense, save_model, symbol
from nd4j_support import recorded, unzipped, zipped
from support import BUILD, assert_close, endless_loop, make_model, normal, value


def test_a_locale_with_a_decimal_comma_and_a_dotless_i(tmp_path):
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / "tr_TR"], check=True)
    (tmp_path / "mxnet").write_bytes(symbol(("LeakyReLU", "y", ["data"], {"slope": 0.125})))
    (tmp_path / "dl4j").write_bytes(recorded("dl4j/branching/model"))
    nodes = [
        node("Cast", ["text"], ["number"], to=1),
        node("Mul", ["number", "w"], ["y"]),
        node("Cast", ["y"], ["z"], to=8),
    ]
    (tmp_path / "onnx").write_bytes(
        make_model(nodes, [], ["z"], {"text": np.array(["1.5"], object), "w": np.full(1, 0.25, "f")})
    )
    program = """if True:
        import locale, numpy as np, axil
        print(locale.setlocale(locale.LC_ALL, "") and locale.localeconv()["decimal_point"])
        print(axil.load("mxnet").run({"data": [[-1.0]]})["y_output"], axil.load("onnx").run()["z"])
        for name in ("mxnet", "dl4j", "onnx"):
            axil.read(name).save("saved")
            print(open("saved", "rb").read().hex(), ascii(axil.view(name).html))
    """

    def lines_in(name):
        environment = {"PYTHONPATH": BUILD / "python", "LOCPATH": tmp_path, "LC_ALL": name}
        return subprocess.check_output(
            [sys.executable, "-c", program], cwd=tmp_path, env=environment
        ).splitlines()

    turkish = lines_in("tr_TR")
    assert turkish[:2] == [b",", b"[[-0.125]] ['0.375']"]
    assert turkish[2:] == lines_in("C")[2:]


def test_paths_with_spaces_and_other_letters(cli):
    folder = cli.folder / "Mes modèles 模型"
    folder.mkdir()
    weight = normal(2, 3)
    path = save_model(folder / "é t", symbol(dense()), {"fc_weight": weight, "fc_bias": np.zeros(2, "f")})
    np.save(folder / "ü 1.npy", x := normal(1, 3))
    cli("convert", path, folder / "ß 2.onnx")
    onnx.save(
        onnx.load(folder / "ß 2.onnx"),
        folder / "ß 2.onnx",
        save_as_external_data=True,
        location="ω 3",
        size_threshold=0,
    )
    cli("run", folder / "ß 2.onnx", "-i", folder / "ü 1.npy", "-o", folder / "ñ 4.npz")
    assert_close(np.load(folder / "ñ 4.npz")["fc_output"], x @ weight.T)


def test_mxnet_follows_no_link_out_of_its_folder(tmp_path):
    (tmp_path / "model").mkdir()
    path = save_model(
        tmp_path / "model/m", symbol(dense()), {"fc_weight": normal(2, 3), "fc_bias": normal(2)}
    )
    (tmp_path / "secret").write_text("one\ntwo\n")
    (tmp_path / "model/synset.txt").symlink_to(tmp_path / "secret")
    (tmp_path / "model/MANIFEST.json").symlink_to(tmp_path / "secret")
    assert axil.read(path).labels == axil.read(path.parent).labels == []

    params = tmp_path / "model/m-0000.params"
    params.symlink_to(params.rename(tmp_path / "elsewhere"))
    for source in (path, path.parent):
        with pytest.raises(axil.Error, match="link to outside the model's folder"):
            axil.read(source)
    assert axil.read(path, weights=params).parameter_count == 8


@pytest.mark.parametrize("top", ["", "./", "top/", "top\\"])
def test_a_manifest_picks_the_weights_under_a_top_folder_too(tmp_path, top):
    for epoch in (1, 2):
        save_model(
            tmp_path / "m",
            symbol(dense(size=1)),
            {"fc_weight": np.zeros((1, 1), "f"), "fc_bias": np.full(1, epoch, "f")},
            epoch,
        )
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    files["MANIFEST.json"] = '{"Model": {"Symbol": "m-symbol.json", "Parameters": "m-0001.params"}}'
    files |= {"._m-symbol.json": "macOS", "signature.json": '{"of": "another tool"}', "synset.txt": "a\rb\r"}
    graph = axil.read(zipped({top + name: content for name, content in files.items()}))
    assert graph.compile().run({"data": [[1.0]]})["fc_output"] == 1
    assert graph.labels == ["a", "b"]


def test_a_dl4j_model_that_windows_has_packed_again():
    content = recorded("dl4j/branching/model")
    again = zipped({f"top\\{name.upper()}": x for name, x in unzipped(content).items()})
    assert axil.read(again).parameter_count == axil.read(content).parameter_count > 0


def test_an_overwritten_file_is_not_needed_for_an_input_of_another_rank(tmp_path):
    weight, bias = normal(100, 300), normal(100)
    model = axil.load(
        save_model(tmp_path / "m", symbol(dense(size=100)), {"fc_weight": weight, "fc_bias": bias})
    )
    (tmp_path / "m-0000.params").write_bytes(b"gone")
    x = normal(2, 3, 100)
    assert_close(model.run({"data": x})["fc_output"], x.reshape(2, 300) @ weight.T + bias)


def test_an_overwritten_file_is_not_needed_for_a_subgraph_that_waits_for_a_rank(tmp_path):
    weight = normal(100, 100)
    body = [node("MatMul", ["row", "w"], ["result"])]
    graph = helper.make_graph(
        body, "body", [value("row", None)], [value("result", None)], [numpy_helper.from_array(weight, "w")]
    )
    content = make_model(
        [node("Scan", ["x"], ["y"], body=graph, num_scan_inputs=1)], [value("x", None)], ["y"]
    )
    (tmp_path / "m").write_bytes(content)
    model = axil.load(tmp_path / "m")
    (tmp_path / "m").write_bytes(b"gone")
    x = normal(3, 100)
    assert_close(model.run({"x": x})["y"], x @ weight)


@pytest.mark.parametrize("out", ["old.onnx", "model.onnx"])
def test_a_full_disk_leaves_the_output_of_convert_as_it_was(cli, out):
    content = make_model([node("Add", ["x", "w"], ["y"])], [value("x", [1])], ["y"], {"w": normal(10_000)})
    files = {cli.write(name, content): content for name in ("old.onnx", "model.onnx")}
    done = subprocess.run(
        [BUILD / "axil", "convert", "model.onnx", out],
        cwd=cli.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert done.returncode == 1 and f'cannot write "{out}"' in done.stderr
    assert {path.name: path.read_bytes() for path in cli.folder.iterdir()} == files


@pytest.mark.parametrize("out", ["old.onnx", "model.onnx"])
@pytest.mark.parametrize(
    "blow", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda x: x.name
)
def test_a_killed_convert_leaves_its_output_as_it_was(cli, out, blow):
    """The check of the result never ends."""
    files = {cli.write(name, endless_loop()): endless_loop() for name in ("old.onnx", "model.onnx")}
    with subprocess.Popen(
        [BUILD / "axil", "convert", "model.onnx", out],
        cwd=cli.folder,
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in (signal.SIGHUP, signal.SIGINT)],
    ) as process:
        while len(os.listdir(cli.folder)) == 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(blow)
    assert process.returncode == -blow
    left = {path.name: path.read_bytes() for path in cli.folder.iterdir()}
    assert left.items() >= files.items() if blow == signal.SIGKILL else left == files
