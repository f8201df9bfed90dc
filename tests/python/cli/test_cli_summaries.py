"""What the commands print for a model with many layers, inputs and outputs."""

import json
import re

import onnx
import pytest
from onnx import helper

import axil
from support import SHAPES, identity, make_model, normal, value

LAYERS = 30


@pytest.fixture
def decoder(cli):
    nodes, inputs, outputs, weights = [], [value("x0", ["N", "T", 8])], [f"x{LAYERS}"], {}
    for i in range(LAYERS):
        weights[f"w{i}"] = normal(8, 8) / 3
        nodes.append(
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"], f"/layers.{i}/proj/MatMul")
        )
        for part in "key", "value":
            past, present = f"past_key_values.{i}.{part}", f"present.{i}.{part}"
            inputs.append(value(past, ["N", "P", 8]))
            outputs.append(present)
            nodes.append(
                helper.make_node("Concat", [past, f"x{i}"], [present], f"/layers.{i}/{part}", axis=1)
            )
    model = onnx.load_from_string(make_model(nodes, inputs, outputs, weights))
    helper.set_model_props(model, {"licence": "Free. " * 100, **{f"note {i}": "a\nb" for i in range(50)}})
    return cli.write("decoder.onnx", model.SerializeToString())


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def assert_fits_a_screen(text):
    assert len(text.splitlines()) <= 40
    assert max(map(len, text.splitlines())) <= 120


def test_info_folds_families_and_fits_a_screen(cli, decoder):
    shown = cli("info", decoder).stdout
    assert_fits_a_screen(shown)
    assert "past_key_values.* 60 × float32 [N, P, 8]" in squeezed(shown)
    assert "present.* 60 × float32 [N, P + T, 8]" in squeezed(shown)
    assert "present.* → past_key_values.* 60 ×" in squeezed(shown)
    assert re.search(r"licence +Free\. .*…", shown)
    assert re.search(r"and \d+ more \(see --all\)", shown)


def test_all_and_json_keep_everything(cli, decoder):
    shown = cli("info", decoder, "--all").stdout
    assert all(part in shown for part in ("present.29.value", "note 49", "Free. " * 99))
    info = json.loads(cli("info", decoder, "--json").stdout)
    assert (len(info["inputs"]), len(info["metadata"])) == (2 * LAYERS + 1, 51)
    assert info["state"]["present.7.key"] == "past_key_values.7.key"


def test_info_fits_a_screen_whatever_the_names(cli):
    inputs = [value("名" * 70 + chr(ord("A") + i), ["size_" * 40, i + 1]) for i in range(26)]
    assert_fits_a_screen(cli("info", cli.write("m" * 200, identity(*inputs))).stdout)


def test_info_gives_flops_by_their_leading_terms(cli):
    shown = cli("info", SHAPES / "model.onnx", "--shape", "picture=N,3,H,W").stdout
    thousands = float(re.search(r"FLOPs +about ([\d.]+) k × N × H × W\n +Peak", shown)[1])
    exact = axil.read(SHAPES / "model.onnx", shapes={"picture": (1, 3, 512, 512)}).flops
    assert thousands * 1000 * 512 * 512 == pytest.approx(exact, rel=0.01)


def test_a_profile_starts_with_the_slowest_steps_and_adds_up_layers(cli, decoder):
    done = cli("bench", decoder, "--profile", "--seconds", 0, "--threads", 1)
    lines = squeezed(done.stdout)
    assert lines[2].startswith("Slowest steps 10 of ")
    shares = [float(re.search(r"([\d.]+)%", line)[1]) for line in lines[4:14]]
    assert shares == sorted(shares, reverse=True)
    assert re.search(r"100\.0%.* /layers\.\* \(30 ×\)", done.stdout)
    assert len(lines) < 50
    assert len(done.stderr.splitlines()) < 5
    assert cli("bench", decoder, "--all", "--seconds", 0).stdout.count("/proj/MatMul") >= LAYERS


def test_convert_tells_nodes_and_bytes(cli, decoder):
    lines = squeezed(cli("convert", decoder, "out.onnx").stdout)
    before, after = (cli.folder / name for name in (decoder, "out.onnx"))
    assert f"Nodes {3 * LAYERS} {len(onnx.load(after).graph.node)}" in lines
    (sizes,) = [re.findall(r"([\d.]+) kB", line) for line in lines if line.startswith("Bytes")]
    wanted = [before.stat().st_size / 1000, after.stat().st_size / 1000]
    assert list(map(float, sizes)) == pytest.approx(wanted, rel=0.01)
    assert any(line.startswith("present.* (worst of 60)") for line in lines)


def test_an_error_lists_only_a_few_inputs(cli, decoder):
    assert "and 56 more" in cli.error("run", decoder)
    with pytest.raises(axil.InputError, match="and 57 more are missing"):
        axil.load(cli.folder / decoder).run({})
