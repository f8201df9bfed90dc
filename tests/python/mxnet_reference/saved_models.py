"""Small models as MXNet's own tools save them, with MXNet's results. Axil must read them without shapes."""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from .running import mx, run

sym, gluon = mx.sym, mx.gluon


def seeded(*shapes, scale=1):
    random = np.random.RandomState(len(shapes))
    return [(random.standard_normal(shape) * scale).astype("float32") for shape in shapes]


def initialized(symbol, **shapes):
    """Seeded weights, and statistics that are positive."""
    arguments, _, states = symbol.infer_shape(**shapes)
    weights = zip(symbol.list_arguments(), seeded(*arguments, scale=0.4), strict=True)
    statistics = zip(symbol.list_auxiliary_states(), seeded(*states, scale=0.1), strict=True)
    return (
        {name: mx.nd.array(x) for name, x in weights if name not in shapes},
        {name: mx.nd.array(np.exp(x)) for name, x in statistics},
    )


def saved(save, inputs, outputs, tolerance=1e-5):
    """`save` writes a checkpoint of epoch 0 for the prefix that it is given."""
    with tempfile.TemporaryDirectory() as folder:
        save(f"{folder}/m")
        symbol, params = Path(folder, "m-symbol.json").read_text(), Path(folder, "m-0000.params").read_bytes()
    return {"symbol": symbol, "params": params, "inputs": inputs, "outputs": outputs, "tolerance": tolerance}


def checkpoint(symbol, weights, states, inputs, tolerance=1e-5, outputs=None):
    outputs = outputs or run(symbol, inputs, weights | states)
    return saved(
        lambda prefix: mx.model.save_checkpoint(prefix, 0, symbol, weights, states),
        inputs,
        outputs,
        tolerance,
    )


class Block(gluon.HybridBlock):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, layers
        for layer in layers:
            self.register_child(layer)

    def hybrid_forward(self, backend, *inputs):
        return self.function(backend, *self.layers, *inputs)


def exported(block, *arrays):
    block.initialize(mx.init.Normal(0.5))
    block.hybridize()
    results = block(*map(mx.np.array if mx.npx.is_np_array() else mx.nd.array, arrays))
    results = results if isinstance(results, list | tuple) else [results]
    names = [f"data{index}" for index in range(len(arrays))] if len(arrays) > 1 else ["data"]
    outputs = dict(zip(block._cached_graph[1].list_outputs(), [y.asnumpy() for y in results], strict=True))
    return saved(block.export, dict(zip(names, arrays, strict=True)), outputs)


def several_inputs():
    def with_states(_, rnn, x, *states):
        y, states = rnn(x, list(states))
        return [y, *states]

    lstm = gluon.rnn.LSTM(3, 2, input_size=4)
    yield "lstm_states", exported(Block(with_states, lstm), *seeded((5, 2, 4), (2, 2, 3), (2, 2, 3)))
    gru = gluon.rnn.GRU(3, layout="NTC", bidirectional=True, input_size=4)
    yield "gru_states", exported(Block(with_states, gru), *seeded((2, 5, 4), (2, 2, 3)))

    def forecaster(f, dense, past, future, static, target, lengths):
        features = f.concat(past, future, dim=1)
        repeated = f.broadcast_like(static.expand_dims(1), features, lhs_axes=1, rhs_axes=1)
        x = dense(f.concat(features, repeated, target.expand_dims(-1), dim=-1))
        return f.SequenceMask(f.batch_dot(x, x, transpose_b=True), lengths, True, axis=1)

    series = seeded((2, 3, 2), (2, 1, 2), (2, 3), (2, 4))
    yield (
        "forecaster",
        exported(Block(forecaster, gluon.nn.Dense(3, flatten=False)), *series, np.float32([2, 4])),
    )


def numpy_mode():
    def attention(f, dense, norm, x, mask):
        q, k, v = f.np.split(dense(x), 3, axis=-1)
        scores = f.np.where(f.np.expand_dims(mask, 1) > 0, f.np.matmul(q, k.transpose(0, 2, 1)) / 2, -1e4)
        y = norm(f.npx.batch_dot(f.npx.softmax(scores), v))
        return (
            f.np.concatenate([y[:, 0], y.mean(axis=1) ** 2], axis=1),
            f.np.abs(y).sum(),
            f.np.argmax(y, axis=-1),
        )

    def pictures(f, conv, norm, pool, dense, x):
        y = pool(f.npx.relu(norm(conv(f.np.clip(x, -1, 1)))))
        return dense(1 - f.np.tile(y[:, ::2, 1:], (1, 2, 1, 1))) * f.np.full((), 2.0)

    def recurrent(f, lstm, x, *states):
        return f.np.maximum(lstm(x, list(states))[0], 0)[1:]

    nn = gluon.nn
    with mx.np_shape(True), mx.util.np_array(True):
        block = Block(attention, nn.Dense(6, flatten=False), nn.LayerNorm())
        yield "numpy_attention", exported(block, *seeded((2, 4, 3), (2, 4)))
        block = Block(pictures, nn.Conv2D(3, 3), nn.BatchNorm(), nn.MaxPool2D(), nn.Dense(2))
        yield "numpy_pictures", exported(block, *seeded((2, 2, 6, 6)))
        yield (
            "numpy_lstm",
            exported(
                Block(recurrent, gluon.rnn.LSTM(3, input_size=2)), *seeded((4, 2, 2), (1, 2, 3), (1, 2, 3))
            ),
        )


def rnn_checkpoints():
    for mode, fused, both in product(["lstm", "gru", "rnn_tanh"], [False, True], [False, True]):
        cell = mx.rnn.FusedRNNCell(2, 2, mode=mode, bidirectional=both)
        cell = cell if fused else cell.unfuse()
        symbol = cell.unroll(2, sym.var("data"), merge_outputs=True)[0]
        inputs = {"data": seeded((3, 2, 3))[0]}
        weights, _ = initialized(symbol, data=(3, 2, 3))

        def save(prefix, cell=cell, symbol=symbol, weights=weights):
            mx.rnn.save_rnn_checkpoint(cell, prefix, 0, symbol, weights, {})

        yield (
            f"checkpoint_{mode}{'_fused' * fused}{'_both' * both}",
            saved(save, inputs, run(symbol, inputs, weights)),
        )


def factorization_machine():
    x, v, w = sym.var("data", stype="csr"), sym.var("v", stype="row_sparse"), sym.var("w", stype="row_sparse")
    squares = sym.dot(sym.square(x), sym._internal._square_sum(v, axis=1, keepdims=True))
    terms = sym.concat(
        sym.broadcast_add(sym.dot(x, w), sym.var("w0")), 0.5 * sym.square(sym.dot(x, v)), dim=1
    )
    symbol = sym.LogisticRegressionOutput(terms.sum(axis=1, keepdims=True) - 0.5 * squares, name="out")
    data, factors, linear, offset = (np.maximum(x, 0) for x in seeded((3, 6), (6, 2), (6, 1), (1,)))
    weights = {
        "v": mx.nd.array(factors).tostype("row_sparse"),
        "w": mx.nd.array(linear).tostype("row_sparse"),
    }
    weights["w0"] = mx.nd.array(offset)
    arrays = {**weights, "data": mx.nd.array(data).tostype("csr"), "out_label": mx.nd.zeros((3, 1))}
    outputs = {"out_output": symbol.bind(mx.cpu(), arrays).forward()[0].asnumpy()}
    yield "factorization_machine", checkpoint(symbol, weights, {}, {"data": data}, outputs=outputs)


def conv(x, name, **settings):
    return sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=4, name=name, **settings)


def residual_network():
    stem = sym.Activation(sym.BatchNorm(conv(sym.var("data"), "a", no_bias=True), fix_gamma=False), "relu")
    block = sym.Activation(stem + sym.BatchNorm(conv(stem, "b")), "relu")
    x = sym.concat(
        sym.clip(conv(block, "c", num_group=2), 0, 6),
        sym.LeakyReLU(conv(block, "d")),
        conv(block, "e") + conv(stem, "f"),
    )
    x = sym.Flatten(sym.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="avg"))
    x = sym.Activation(sym.FullyConnected(x, num_hidden=8), "relu")
    return sym.FullyConnected(x, num_hidden=4, no_bias=True), seeded((4, 3, 4, 4))[0]


def attention_network():
    x = sym.Embedding(sym.var("data"), input_dim=10, output_dim=4)
    projections = sym.FullyConnected(x, num_hidden=12, flatten=False)
    attention = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(projections, heads=2))
    y = sym.contrib.interleaved_matmul_selfatt_valatt(projections, attention, heads=2)
    y = (sym.FullyConnected(y, num_hidden=4, flatten=False) + x) * x
    y = sym.LeakyReLU(sym.FullyConnected(y, num_hidden=4, flatten=False), act_type="gelu")
    return y, np.arange(12, dtype="float32").reshape(4, 3) % 10


def recurrent_network():
    states = {"state": sym.zeros((1, 2, 4)), "state_cell": sym.zeros((1, 2, 4))}
    return sym.RNN(sym.var("data"), **states, state_size=4, num_layers=1, mode="lstm"), seeded((3, 2, 4))[0]


def plain_network():
    x = sym.Activation(conv(sym.var("data"), "a"), "relu")
    return conv(x, "b", no_bias=True, stride=(2, 2)), seeded((4, 3, 4, 4))[0]


def quantize(function, symbol, weights, states, x, **settings):
    batches = mx.io.NDArrayIter(x, batch_size=len(x))
    return function(
        symbol, weights, states, label_names=None, calib_data=batches, quantized_dtype="auto", **settings
    )


def for_mkldnn():
    """Quantised results agree to a few of their 127 steps, since the engines round in different places."""
    tools = mx.contrib.quantization
    for make in [residual_network, attention_network]:
        symbol, x = make()
        weights, states = initialized(symbol, data=x.shape)
        yield (
            f"fused_{make.__name__}",
            checkpoint(symbol.get_backend_symbol("MKLDNN"), weights, states, {"data": x}),
        )
        for name, settings in {
            "smart": {"calib_mode": "naive"},
            "full": {"calib_mode": "naive", "quantize_mode": "full", "quantize_granularity": "channel-wise"},
        }.items():
            model = quantize(tools.quantize_model_mkldnn, symbol, weights, states, x, **settings)
            yield f"int8_{name}_{make.__name__}", checkpoint(*model, {"data": x}, 0.04)

    symbol, x = plain_network()
    symbol = sym.FullyConnected(symbol, num_hidden=3)
    weights, states = initialized(symbol, data=x.shape)
    model = quantize(tools.quantize_model_mkldnn, symbol, weights, states, x, calib_mode="none")
    yield "int8_uncalibrated", checkpoint(*model, {"data": x}, 0.04)


def unfused_int8():
    """Floats are the reference, since MXNet misreads this convolution's range and fails on this LSTM."""
    for make in [plain_network, recurrent_network]:
        symbol, x = make()
        weights, states = initialized(symbol, data=x.shape)
        settings = {"calib_mode": "naive", "quantize_mode": "full"}
        model = quantize(mx.contrib.quantization.quantize_model, symbol, weights, states, x, **settings)
        outputs = dict(zip(model[0].list_outputs(), run(symbol, {"data": x}, weights).values(), strict=True))
        yield f"int8_{make.__name__}", checkpoint(*model, {"data": x}, 0.04, outputs)


def saved_models():
    mx.random.seed(0)
    families = [several_inputs, numpy_mode, rnn_checkpoints, factorization_machine, for_mkldnn, unfused_int8]
    return {name: model for family in families for name, model in family()}
