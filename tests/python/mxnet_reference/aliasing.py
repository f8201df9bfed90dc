"""Which expressions share memory with the array `x` of shape (2, 3, 4) in MXNet 1.9.1.

usage: python -m mxnet_reference.aliasing    checks both lists against MXNet itself
"""

import operator

import numpy as np

SHARING = [
    "x.reshape(6, 4)",
    "x.reshape((0, -1))",
    "x.reshape(shape=(-1, 0), reverse=True)",
    "x.flatten(inplace=True)",
    "x.expand_dims(-1, inplace=True)",
    "x[:1].squeeze(inplace=True)",
    "x[:1].squeeze(0, inplace=True)",
    "x.detach()",
    "x.astype('float32', copy=False)",
    "x[0, 0].T",
    "x[1]",
    "x[-1]",
    "x[:]",
    "x[...]",
    "x[1:]",
    "x[::2]",
    "x[1, 1:]",
    "x[1, 2, 1:3]",
    "x[1, 2, 3]",
    "x[1][2][3]",
    "x[None, 1]",
    "x[1, ..., None]",
    "x[:1, 1:2, ::4]",
    "next(iter(x))",
    "operator.iadd(x, 1)",
    "operator.imod(x, 7)",
]
COPYING = [
    "nd.reshape(x, (6, 4))",
    "nd.flatten(x)",
    "nd.expand_dims(x, 0)",
    "nd.squeeze(x[:1])",
    "nd.swapaxes(x, 0, 0)",
    "nd.transpose(x, (0, 1, 2))",
    "nd.slice(x, (0,), (1,))",
    "nd.split(x, 2, axis=0)[0]",
    "nd.split(x, 1)",
    "nd.array(x)",
    "x.T",
    "x.flatten()",
    "x.expand_dims(0)",
    "x[:1].squeeze()",
    "x.swapaxes(0, 2)",
    "x.slice_axis(0, 0, 1)",
    "x.reshape_like(x)",
    "x.broadcast_to((2, 3, 4))",
    "x.astype('float32')",
    "x.astype('float64', copy=False)",
    "x.copy()",
    "x[::-1]",
    "x[:, 1]",
    "x[..., 0]",
    "x[1, ::2]",
    "x[1, :, 1:]",
    "x[[0]]",
    "x[nd.array([1])]",
    "operator.ipow(x, 2)",
]


def shares(nd, expression):
    """Whether writing to the result changes x."""
    x = nd.array(np.asfortranarray(np.arange(24).reshape(2, 3, 4)))
    result = eval(expression, {"nd": nd, "operator": operator, "x": x})
    result[:] = -1
    return bool((x.asnumpy() == -1).any())


if __name__ == "__main__":
    import mxnet

    wrong = [line for line in SHARING + COPYING if shares(mxnet.nd, line) != (line in SHARING)]
    assert not wrong, wrong
