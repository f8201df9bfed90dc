"""What `axil view` writes, and where."""

import json
import os
import re
import time
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

import axil
from support import SHAPES, make_model, stem, value


def test_the_page_holds_no_weights_and_no_folder(cli):
    def page(size):
        weights = np.random.default_rng(0).standard_normal((size, size), np.float32)
        product = helper.make_node("MatMul", ["x", "w"], ["y"])
        cli.write("model.onnx", make_model([product], [value("x", [1, size])], ["y"], {"w": weights}))
        return axil.view(cli.folder / "model.onnx").html

    assert len(page(1000)) - len(page(10)) < 500
    assert cli.folder.name not in page(10)


def test_weights_that_a_branch_folds_away_are_still_counted(cli):
    def branch(name, rows):
        weights = numpy_helper.from_array(np.ones((rows, 4), np.float32))
        nodes = [
            helper.make_node("Constant", [], [f"{name}_w"], value=weights),
            helper.make_node("Transpose", [f"{name}_w"], [f"{name}_t"]),
            helper.make_node("MatMul", ["x", f"{name}_t"], [name]),
        ]
        return helper.make_graph(nodes, name, [], [value(name, [1, rows])])

    choice = helper.make_node("If", ["c"], ["y"], then_branch=branch("a", 5), else_branch=branch("b", 7))
    model = make_model([choice], [value("c", [], "bool"), value("x", [1, 4])], ["y"])
    cli("view", cli.write("model.onnx", model), "-o", "page.html")
    page = (cli.folder / "page.html").read_text("utf-8")
    data = json.loads(re.search(r'"application/json">(.*?)</script>', page)[1])
    counts = {x["name"]: x.get("parameters") for x in data["written"]["tensors"]}
    assert (counts["a_w"], counts["b_w"]) == (20, 28)


def test_python_and_the_command_give_the_same_page(cli):
    assert cli("view", SHAPES / "model.onnx", "-o", "command.html").stdout == ""
    axil.read(SHAPES / "model.onnx").view().save(cli.folder / "python.html")
    assert (cli.folder / "command.html").read_bytes() == (cli.folder / "python.html").read_bytes()


def test_without_a_name_the_page_is_opened(cli, monkeypatch):
    opener = cli.folder / "xdg-open"
    opener.write_text('#!/bin/sh\nprintf %s "$1" > draft && mv draft opened\n')
    opener.chmod(0o755)
    monkeypatch.setenv("PATH", f"{cli.folder}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cli.folder / "my cache"))
    monkeypatch.delenv("BROWSER", raising=False)
    model = cli.write("$(touch x); a.onnx", stem())

    page = Path(cli("view", model).stdout.strip())
    assert page.parent == cli.folder / "my cache/axil" and page.read_text("utf-8").startswith(
        "<!doctype html>"
    )
    for _ in range(3000):
        if not (cli.folder / "opened").exists():
            time.sleep(0.01)
    assert (cli.folder / "opened").read_text() == str(page)

    monkeypatch.setenv("BROWSER", "no-such-browser")
    assert "Open the page in a browser" in cli("view", model).stderr


def test_bad_input_writes_no_page(cli):
    model = cli.write("model.onnx", stem())
    assert "would replace" in cli.error("view", model, "-o", model)
    assert "not a model" in cli.error("view", cli.write("notes.txt", b"hello"), "-o", "page.html")
    assert "no input" in cli.error("view", model, "--shape", "z=1", "-o", "page.html")
    assert "cannot write" in cli.error("view", model, "-o", "missing/page.html")
    assert not (cli.folder / "page.html").exists()
