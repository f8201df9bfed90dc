"""DL4J's masks and rnnTimeStep, as a user meets them. test_nd4j_models.py has the masks of each layer."""

import json
import pickle

import numpy as np
import pytest

import axil
from nd4j_support import arrays, cases, recorded
from support import assert_close, reference, stem

CALLS = [slice(0, 1), slice(1, 4), slice(4, 7)]


def shapes(values):
    return {each.name: str(each.shape) for each in values}


def calls_of(case):
    """The input and the recorded result of each call of rnnTimeStep."""
    [x], [y] = arrays(case, "in").values(), arrays(case, "out").values()
    return [
        (x[:, steps], y[:, steps]) if case.endswith("NWC") else (x[..., steps], y[..., steps])
        for steps in CALLS
    ]


def test_each_series_gets_a_mask_with_its_sizes():
    graph = axil.read(recorded("masks/attention_vertex/model"), masks=True, sizes={"N": 2})
    assert shapes(graph.inputs) == {
        "a": "(2, 3, T)",
        "a_mask": "(2, T)",
        "b": "(2, 3, T)",
        "b_mask": "(2, T)",
    }
    graph = axil.read(recorded("dl4j/series_vertices/model"), masks=True)
    assert list(shapes(graph.inputs)) == ["a", "a_mask", "b"]


def test_a_padded_sequence_gives_what_it_gives_alone_whatever_the_padding_holds():
    source = recorded("masks/last_of_both_NCW/model")
    x, mask = arrays("masks/last_of_both_NCW", "in").values()
    [want] = axil.load(source).run({"input": x[1:2, :, :3]}).values()
    x[1, :, 3:] = np.nan
    model = axil.load(source, masks=True)
    [got] = model.run({"input": x, "input_mask": mask}).values()
    assert_close(got[1:2], want)


def test_a_mask_of_another_length_is_refused():
    x, mask = arrays("masks/simple_rnn_NCW", "in").values()
    model = axil.load(recorded("masks/simple_rnn_NCW/model"), masks=True)
    with pytest.raises(axil.InputError, match="input_mask"):
        model.run({"input": x, "input_mask": mask[:, :5]})


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("case", cases("steps/"))
def test_a_session_gives_what_rnn_time_step_gave(case, optimize):
    session = axil.load(recorded(f"{case}/model"), states=True, optimize=optimize).session()
    for _ in range(2):
        for x, want in calls_of(case):
            assert_close(*session.run({"input": x}).values(), want)
        session.reset()


@pytest.mark.parametrize("case", ["steps/lstm_NCW", "steps/lstm_NWC"])
def test_a_single_step_needs_no_axis_for_time(case):
    session = axil.load(recorded(f"{case}/model"), states=True).session()
    [x], [want] = arrays(case, "in").values(), arrays(case, "out").values()
    time = 1 if case.endswith("NWC") else 2
    for step in range(3):
        assert_close(*session.run({"input": x.take(step, time)}).values(), want.take(step, time))


@pytest.mark.parametrize("case", cases("steps/"))
def test_a_converted_model_hands_its_state_to_the_caller(case, tmp_path):
    graph = axil.read(recorded(f"{case}/model"), states=True, sizes={"N": 4})
    graph.save(tmp_path / "model.onnx")
    names = [each.name for each in graph.inputs[1:]]
    assert [each.name for each in graph.outputs[1:]] == [f"{name}_out" for name in names]
    state = [np.zeros(each.shape, "f") for each in graph.inputs[1:]]
    for x, want in calls_of(case):
        got, *state = reference(tmp_path / "model.onnx", {"input": x, **dict(zip(names, state, strict=True))})
        assert_close(got, want)


def test_a_pickle_remembers_masks_and_states():
    model = axil.load(recorded("steps/wrapped_NCW/model"), masks=True, states=True)
    assert shapes(pickle.loads(pickle.dumps(model)).inputs) == {
        "input": "(N, 3, T)",
        "input_mask": "(N, T)",
        **{f"layer{layer}_{letter}": "(N, 4)" for layer in (0, 1) for letter in "hc"},
    }


@pytest.mark.parametrize(
    ("case", "masks", "states"),
    [
        ("dl4j/lstm_NCW", True, True),
        ("dl4j/classifier_conv1d", True, False),
        ("dl4j/classifier_bidirectional", True, False),
        ("dl4j/dense", False, False),
        (None, False, False),
    ],
)
def test_a_model_tells_what_it_has_and_refuses_the_rest(cli, case, masks, states):
    source = recorded(f"{case}/model") if case else stem()
    graph = axil.read(source)
    assert (graph.takes_masks, graph.has_states) == (masks, states)
    model = cli.write("model", source)
    text = cli("info", model).stdout
    described = json.loads(cli("info", model, "--json").stdout)
    assert (described["takes_masks"], described["has_states"]) == (masks, states)
    for option, has in {"masks": masks, "states": states}.items():
        assert (f"--{option}" in text) == has
        if has:
            assert f"--{option}" not in cli("info", model, f"--{option}").stdout
        else:
            assert f"{option} can be added only to a DL4J model" in cli.error("info", model, f"--{option}")


def test_every_command_takes_masks_and_states(cli):
    model = cli.write("model.zip", recorded("masks/last_of_lstm_NCW/model"))
    options = "--masks", "--states"
    cli("run", model, "--random", *options)
    cli("convert", model, "model.onnx", *options)
    cli("view", model, "-o", "model.html", *options)
    for other in [], ["model.onnx"], [model]:
        cli("verify", model, *other, *options)
