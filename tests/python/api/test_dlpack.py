import numpy as np
import pytest

import axil
from support import identity, value


class Foreign:
    """A tensor of another library, which speaks DLPack and nothing else."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "float32", "float64"])
def test_any_type_and_strides(dtype):
    model = axil.load(identity(value("x", None, dtype)))
    x = (np.arange(24) % 5).astype(dtype).reshape(2, 3, 4)
    for view in x, x.T, x[:, ::-1, 1::2], x[:0], x[0, 0, 1, ...], np.broadcast_to(x, (2, 2, 3, 4)):
        np.testing.assert_array_equal(model.run({"x": Foreign(view)})["x_out"], view, strict=True)


def test_nothing_is_copied():
    x = np.zeros((2, 3), np.float32)
    view = axil._axil.view_array("transpose", Foreign(x), {})
    assert np.shares_memory(view, x)


def test_a_wrong_type_is_refused():
    model = axil.load(identity(value("x", [1])))
    for dtype in np.float64, np.complex64:
        with pytest.raises(axil.Error, match='input "x"'):
            model.run({"x": Foreign(np.zeros(1, dtype))})


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e5m2"])
def test_pytorch(dtype):
    torch = pytest.importorskip("torch")
    x = torch.arange(6.0).reshape(2, 3).to(getattr(torch, dtype)).T.requires_grad_()
    y = axil.load(identity(value("x", None, dtype))).run({"x": x})["x_out"]
    assert (y.dtype.name, y.astype(float).tolist()) == (dtype, [[0, 3], [1, 4], [2, 5]])
