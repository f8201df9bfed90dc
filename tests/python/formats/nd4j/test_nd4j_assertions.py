"""An Assert stops the runs that it stops in ND4J."""

import struct

import numpy as np
import pytest

import axil
from nd4j_support import arrays, cases, recorded
from support import assert_close, reference


def negated(case):
    inputs = arrays(case, "in")
    return inputs | {"x0": -inputs["x0"]}


@pytest.mark.parametrize("case", cases("samediff/assert"))
def test_an_assertion_fails_where_it_fails_in_nd4j(case, tmp_path):
    graph = axil.read(recorded(f"{case}/model"), outputs=list(arrays(case, "out")))
    graph.save(tmp_path / "model.onnx")
    runs = [
        (graph.compile(optimize=False).run, r'Assert "[\w/]+" failed'),
        (graph.compile().run, r'Assert "[\w/]+" failed'),
        (lambda inputs: reference(tmp_path / "model.onnx", inputs), "out of data bounds"),
    ]
    for run, message in runs:
        if recorded(f"{case}/negated") == b"passes":
            run(negated(case))
            continue
        with pytest.raises(Exception, match=message):
            run(negated(case))


def test_a_failure_is_the_inputs_fault_and_quotes_the_message():
    case = "samediff/assert_with_message"
    with pytest.raises(axil.InputError, match='Assert "Assert" failed: x must be positive'):
        axil.load(recorded(f"{case}/model")).run(negated(case))


def test_a_message_that_cannot_be_read_is_left_out():
    case, text = "samediff/assert_with_message", b"x must be positive"
    sound = recorded(f"{case}/model")
    other_order = sound.replace(
        struct.pack("<2q", 0, len(text)) + text, struct.pack(">2q", 0, len(text)) + text
    )
    assert other_order != sound
    assert "Assert" in {op.op_name for op in axil.read(other_order).to_ui_log().ops}
    model = axil.load(other_order)
    assert_close(*model.run(arrays(case, "in")).values(), *arrays(case, "out").values())
    with pytest.raises(axil.InputError, match=r'Assert "Assert" failed$'):
        model.run(negated(case))
    [name] = (name for name, value in axil.read(sound).weights().items() if value.dtype == np.dtype(object))
    with pytest.raises(axil.Error, match="an array of strings is damaged"):
        axil.read(other_order, outputs=[name])
