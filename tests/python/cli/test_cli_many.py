import contextlib
import json
import os
import pty
import subprocess

import numpy as np
import pytest
from onnx.helper import make_node
from PIL import Image

from support import BUILD, SHAPES, assert_close, endless_loop, identity, make_model, reference, stem, value


def lines(done):
    return [json.loads(line, parse_constant=pytest.fail) for line in done.stdout.splitlines()]


def save_all(folder, arrays):
    folder.mkdir()
    for i, array in enumerate(arrays):
        np.save(folder / f"{i:02}.npy", array)


@pytest.mark.parametrize("batch", [1, 4, 16])
def test_each_file_gets_its_own_result_in_order(cli, batch):
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal((1 + i % 2, 3, 5 + i % 3, 5), np.float32) for i in range(11)]
    save_all(cli.folder / "in", arrays)
    results = lines(cli("run", cli.write("m.onnx", stem()), "in", "--batch", batch))
    assert [result["file"] for result in results] == [f"in/{i:02}.npy" for i in range(11)]
    for result, x in zip(results, arrays, strict=True):
        assert_close(np.float32(result["outputs"]["y"]), reference(stem(), {"x": x})[0])


def test_a_model_that_mixes_its_samples_runs_each_file_alone(cli):
    """The first and the last file get the same result in a batch, so no trial of those would tell."""
    nodes = [make_node("ReduceMax", ["x"], ["top"], keepdims=0), make_node("Div", ["x", "top"], ["y"])]
    save_all(cli.folder / "in", [np.float32([[i]]) for i in (8, 2, 8)])
    done = cli("run", cli.write("m.onnx", make_model(nodes, [value("x", ["N", 1])], ["y"])), "in")
    assert [result["outputs"] for result in lines(done)] == [{"y": [[1]]}] * 3


def test_bad_files_cost_the_others_nothing(cli):
    table = {"table": np.float32([10, 20, 30])}
    model = make_model(
        [make_node("Gather", ["table", "i"], ["y"])], [value("i", ["N"], "int64")], ["y"], table
    )
    save_all(cli.folder / "in", [np.array(x) for x in ([2], [7], [0.5], [[1]], [0, 1])])
    cli.write("in/02b.npy", b"\x93NUMPY")
    cli.write("in/.DS_Store", b"hidden")
    (cli.folder / "in/loop").symlink_to(".")
    done = cli("run", cli.write("m.onnx", model), "in", "absent.npy", status=1)
    results = lines(done)
    assert [r.get("outputs") for r in results] == [{"y": [30]}, *[None] * 4, {"y": [10, 20]}, None, None]
    assert all(r["file"] in done.stderr and r["error"] for r in results if "outputs" not in r)
    assert "6 of 8 files failed" in done.stderr


def test_the_batch_axis_need_not_be_first_and_other_inputs_are_shared(cli):
    inputs = [value("shift", [1]), value("x", [2, "N", 3])]
    model = cli.write("m.onnx", make_model([make_node("Add", ["x", "shift"], ["y"])], inputs, ["y"]))
    arrays = [np.arange(6, dtype=np.float32).reshape(2, 1, 3) * i for i in range(3)]
    save_all(cli.folder / "in", arrays)
    np.save(cli.folder / "shift.npy", np.float32([0.5]))
    results = lines(cli("run", model, "-i", "x=in", "-i", "shift.npy", "--layout", "x=TNC"))
    assert [r["outputs"]["y"] for r in results] == [(x + 0.5).tolist() for x in arrays]


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.float32([0.1, np.nan, -np.inf]), '[0.1,"NaN","-Infinity"]'),
        (np.uint64([2**64 - 1]), "[18446744073709551615]"),
        (np.array([True]), "[true]"),
        (np.zeros(0, np.int8), "[]"),
    ],
)
def test_every_element_is_valid_json(cli, array, text):
    np.save(cli.folder / "é\x1b.npy", array)
    done = cli("run", cli.write("m.onnx", identity(value("x", ["N"], array.dtype))), "é\x1b.npy")
    assert done.stdout == f'{{"file":"\\u00e9\\u001b.npy","outputs":{{"x_out":{text}}}}}\n'


def test_a_list_as_windows_saves_it(cli):
    Image.open(SHAPES / "picture.png").convert("RGB").resize((90, 90)).save(cli.folder / "a star.JPG")
    cli.write("list.txt", f'\ufeffa star.JPG \t\r\n \r\n"{SHAPES / "picture.png"}"\r\n'.encode())
    done = cli(
        "run", SHAPES / "model.onnx", "--list", "list.txt", "--top", 2, "--labels", SHAPES / "labels.txt"
    )
    assert [[best["label"] for best in r["top"]["probabilities"][0]][:1] for r in lines(done)] == [
        ["star"]
    ] * 2
    assert len(done.stderr.splitlines()) == 1


def test_refusals(cli):
    (cli.folder / "empty").mkdir()
    assert "no files" in cli.error("run", SHAPES / "model.onnx", "empty")
    assert "absent.txt" in cli.error("run", SHAPES / "model.onnx", "--list", "absent.txt")
    assert "-o saves one run" in cli.error("run", SHAPES / "model.onnx", "empty", "-o", "x.npz", status=2)


def test_a_terminal_gets_a_progress_bar():
    terminal, stderr = pty.openpty()
    command = [BUILD / "axil", "run", SHAPES / "model.onnx", "--list", "-", "--batch", "2"]
    paths = f"{SHAPES / 'picture.png'}\n" * 3
    done = subprocess.run(
        command,
        input=paths,
        text=True,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={"TERM": "xterm"},
        check=True,
    )
    os.close(stderr)
    shown = b""
    with contextlib.suppress(OSError):  # That is how a terminal ends.
        while chunk := os.read(terminal, 4096):
            shown += chunk
    os.close(terminal)
    assert len(lines(done)) == 3
    assert b"2 of 3 files" in shown
    assert shown.endswith(b"\r\x1b[K")


def test_stray_files_are_skipped_and_counted(cli):
    save_all(cli.folder / "in", [np.float32([1]), np.float64([2])])
    (cli.folder / "in/00.npy").rename(cli.folder / "in/00")
    for name, content in {"Thumbs.db": b"\xd0\xcf\x11\xe0", "BMW.txt": b"BMW" * 20, "_SUCCESS": b""}.items():
        cli.write(f"in/{name}", content)
    os.mkfifo(cli.folder / "in/pipe")
    model = cli.write("m.onnx", identity(value("x", ["N"])))
    done = cli("run", model, "in")
    assert [result["outputs"]["x_out"] for result in lines(done)] == [[1], [2]]
    assert "Skipped 4 files" in done.stderr
    assert "converted from float64" in done.stderr

    cli.write("in/lost.JPG", b"")
    assert "1 of 3 files failed" in cli("run", model, "in", status=1).stderr


def test_a_file_that_takes_too_long_fails_alone(cli):
    save_all(cli.folder / "in", [np.float32([1])] * 2)
    model = cli.write("m.onnx", endless_loop())
    results = lines(cli("run", model, "in", "--timeout", 0.5, status=1))
    assert ["time limit" in result["error"] for result in results] == [True, True]
    for command in "run", "bench", "verify":
        assert "time limit" in cli(command, model, "-i", "in/00.npy", "--timeout", 0.2, status=1).stderr
