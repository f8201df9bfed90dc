"""Timeouts, cancellation and Ctrl-C. Each model here would run for minutes or for ever."""

import os
import signal
import threading

import numpy as np
import pytest
from onnx.helper import make_node as node

import axil
from support import endless_loop, make_model, stem, value

ONE = {"x": np.ones(1, "f")}


def on_broadcast(op, *shapes, **attributes):
    """One operator, whose inputs are x repeated."""
    names = [f"in{i}" for i in range(len(shapes))]
    nodes = [node("Expand", ["x", f"{name}_shape"], [name]) for name in names]
    constants = {f"{name}_shape": np.array(shape) for name, shape in zip(names, shapes, strict=True)}
    return make_model(
        [*nodes, node(op, names, ["y"], **attributes)], [value("x", [1])], ["y"], constants, opset=23
    )


LONG = {
    "loop": endless_loop(),
    "product": on_broadcast("MatMul", (5000, 5000), (5000, 5000)),
    "convolution": on_broadcast("Conv", (1, 1, 2000, 2000), (1, 1, 1000, 1000)),
    "pool": on_broadcast("MaxPool", (1, 1, 2_000_000), kernel_shape=[1_000_000]),
    "depthwise": on_broadcast("Conv", (1, 2, 2_000_000), (2, 1, 1_000_000), group=2),
    "recurrence": on_broadcast("RNN", (5000, 1, 1), (1, 4000, 1), (1, 4000, 4000), hidden_size=4000),
    "determinant": make_model(  # of a triangle, as a matrix of ones is soon seen to be singular
        [
            node("Expand", ["x", "shape"], ["ones"]),
            node("Trilu", ["ones"], ["lower"], upper=0),
            node("Det", ["lower"], ["y"]),
        ],
        [value("x", [1])],
        ["y"],
        {"shape": np.array([4000, 4000])},
    ),
    "prime transform": on_broadcast("DFT", (1, 1_000_003, 1)),
}


@pytest.mark.parametrize("name", LONG)
@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 3}, {"optimize": False}], ids=str)
def test_a_timeout_stops_even_one_long_step(name, options):
    with pytest.raises(axil.Cancelled, match="time limit of 0.1 s"):
        axil.load(LONG[name], **options).run(ONE, timeout=0.1)


def test_an_event_cancels_a_run_on_any_thread():
    model, cancel, raised = axil.load(endless_loop()), threading.Event(), []

    def run():
        with pytest.raises(axil.Error, match="cancelled") as error:
            model.run(ONE, cancel=cancel)
        raised.append(error.type)

    other = threading.Thread(target=run)
    other.start()
    threading.Timer(0.1, cancel.set).start()
    run()
    other.join()
    assert raised == [axil.Cancelled] * 2


@pytest.mark.parametrize("name", ["loop", "convolution"])
def test_ctrl_c(name):
    model = axil.load(LONG[name], threads=2)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        model.run(ONE)
    signal.signal(signal.SIGINT, before)


def test_loading_has_a_timeout_too():
    for call in (axil.read, axil.load, lambda source, timeout: axil.read(source).compile(timeout=timeout)):
        with pytest.raises(axil.Cancelled):
            call(stem(), timeout=0)
    model = axil.load(stem(), timeout=1000)
    assert model.run({"x": np.ones((1, 3, 3, 3), "f")}, timeout=1000)["y"].shape == (1, 8, 1, 1)


@pytest.mark.parametrize("timeout", [-1, float("nan")])
def test_a_timeout_that_is_no_time(timeout):
    with pytest.raises(axil.Error, match="a timeout cannot be"):
        axil.load(endless_loop()).run(ONE, timeout=timeout)
