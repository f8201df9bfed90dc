import pickle

import numpy as np
import pytest

import axil
from support import assert_close, normal, parsed, reference

WEIGHTS = {"w": normal(40, 200), "v": normal(200, 30)}
BRANCHES = """
    hidden = MatMul(x, w)
    sum = Add(x, other)
    chosen = If(flag) <then_branch = yes () => (float[] a) { a = MatMul(hidden, v) },
                       else_branch = no () => (float[] b) { r = Relu(hidden) b = MatMul(r, v) }>
    reshaped = Reshape(hidden, sizes)
    picked = Gather(hidden, index)
"""
NAMES = ["hidden", "sum", "chosen", "reshaped", "picked"]
SOURCE = parsed(
    "(float[N, 40] x, float[N, 40] other, bool flag, int64[R] sizes, int64 index)",
    BRANCHES,
    WEIGHTS,
    outputs=f"({', '.join(NAMES)})",
)
INPUTS = {
    "x": normal(3, 40),
    "other": normal(3, 40),
    "flag": np.array(False),
    "sizes": np.array([6, 10, 10]),
    "index": np.array(1),
}


@pytest.mark.parametrize("rows", [3, 1])
@pytest.mark.parametrize("names", [[name] for name in NAMES] + [NAMES[::-2]])
def test_a_part_gives_its_outputs_without_the_whole_model(names, rows):
    """One row breaks the file's claim that both inputs have N."""
    inputs = INPUTS | {"other": normal(rows, 40)}
    want = dict(zip(NAMES, reference(SOURCE, inputs), strict=True))
    part = axil.load(SOURCE).with_outputs(names)
    for model in part, pickle.loads(pickle.dumps(part)):
        got = model.run(inputs)
        assert list(got) == [value.name for value in model.outputs] == names
        for name in names:
            assert_close(got[name], want[name])


def test_a_part_needs_no_file_and_skips_the_other_steps(tmp_path):
    (tmp_path / "m.onnx").write_bytes(SOURCE)
    model = axil.load(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").write_bytes(b"")
    inputs = INPUTS | {"index": np.array(99)}
    with pytest.raises(axil.InputError, match="Gather"):
        model.run(inputs)
    want = np.maximum(INPUTS["x"] @ WEIGHTS["w"], 0) @ WEIGHTS["v"]
    assert_close(model.with_outputs(["chosen"]).run(inputs)["chosen"], want)
    assert not any("MatMul" in "".join(step.origins) for step in model.with_outputs(["sum"]).profile(inputs))


@pytest.mark.parametrize(("names", "message"), [([], "at least one"), (["w"], 'no output "w"')])
def test_only_outputs_can_be_chosen(names, message):
    with pytest.raises(axil.InputError, match=message):
        axil.load(SOURCE).with_outputs(names)
