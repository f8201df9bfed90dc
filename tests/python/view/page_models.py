"""Small models and logs with the traits that make real ones hard to draw."""

import struct
import tempfile
from pathlib import Path

import flatbuffers
import numpy as np
from onnx import helper

import axil
from support import make_model, normal, stem, value

node = helper.make_node


def decoder(layers=30, width=16):
    """Named as exporters name a language model, with a mask for all layers and a cache for each."""
    weights = {"embedding": normal(100, width), "head": normal(width, 100), "axis": np.array([1])}
    inputs = [value("input_ids", ["batch", "tokens"], "int64"), value("mask", ["batch", "total"])]
    outputs = ["logits"]
    nodes = [
        node("Gather", ["embedding", "input_ids"], ["h0"], "/model/embed_tokens/Gather"),
        node("Log", ["mask"], ["bias"], "/model/Log"),
        node("Unsqueeze", ["bias", "axis"], ["biases"], "/model/Unsqueeze"),
    ]
    for i in range(layers):
        scope = f"/model/layers.{i}"
        for part in ("key", "value"):
            past, present = f"past_key_values.{i}.{part}", f"present.{i}.{part}"
            inputs.append(value(past, ["batch", "past", width]))
            outputs.append(present)
            weights[f"{part}{i}.w"] = normal(width, width)
            nodes += [
                node("MatMul", [f"h{i}", f"{part}{i}.w"], [f"{part}{i}"], f"{scope}/{part}/MatMul"),
                node("Concat", [past, f"{part}{i}"], [present], f"{scope}/{part}/Concat", axis=1),
            ]
        nodes += [
            node("Transpose", [f"present.{i}.key"], [f"k{i}"], f"{scope}/Transpose", perm=[0, 2, 1]),
            node("MatMul", [f"h{i}", f"k{i}"], [f"s{i}"], f"{scope}/MatMul"),
            node("Add", [f"s{i}", "biases"], [f"m{i}"], f"{scope}/Add"),
            node("Softmax", [f"m{i}"], [f"p{i}"], f"{scope}/Softmax"),
            node("MatMul", [f"p{i}", f"present.{i}.value"], [f"h{i + 1}"], f"{scope}/MatMul_1"),
        ]
    nodes.append(node("MatMul", [f"h{layers}", "head"], ["logits"], "/lm_head/MatMul"))
    return make_model(nodes, inputs, outputs, weights)


def wide_block(branches=70):
    """In /wide lie many short branches side by side, and at one end a long one that starts higher."""
    nodes = [node("Neg", [f"t{i}"], [f"t{i + 1}"], f"/stem/Neg_{i}") for i in range(3)]
    nodes += [node("Add", ["t3", f"w{i}"], [f"b{i}"], f"/wide/Add_{i}") for i in range(branches)]
    nodes += [node("Exp", [f"c{i}" if i else "t3"], [f"c{i + 1}"], f"/wide/Exp_{i}") for i in range(12)]
    nodes += [node("Sum", [*(f"b{i}" for i in range(branches)), "c12"], ["s0"], "/wide/Sum")]
    for part in "abcdef":
        first = len(nodes)
        for i in range(first, first + 3):
            nodes.append(node("Abs", nodes[-1].output, [f"s{i}"], f"/tail_{part}/Abs_{i}"))
    weights = {f"w{i}": normal(4) for i in range(branches)}
    return make_model(nodes, [value("t0", ["N", 4])], nodes[-1].output, weights)


def _table(builder, *fields):
    """Each field is (slot, kind, value), with a kind such as Int32."""
    builder.StartObject(max(slot for slot, _, _ in fields) + 1)
    for slot, kind, content in fields:
        getattr(builder, f"Prepend{kind}Slot")(slot, content, 0)
    return builder.EndObject()


def _array(builder, elements):
    elements = np.asarray(elements, np.float64)
    strides = [stride // elements.itemsize for stride in elements.strides]
    shape_info = builder.CreateNumpyVector(
        np.array([elements.ndim, *elements.shape, *strides, 0, 1, ord("c")])
    )
    data = builder.CreateByteVector(elements.tobytes())
    float64 = 6
    return _table(
        builder, (0, "UOffsetTRelative", shape_info), (1, "UOffsetTRelative", data), (2, "Int8", float64)
    )


def _name(builder, index, name):
    return _table(builder, (0, "Int32", index), (1, "UOffsetTRelative", builder.CreateString(name)))


def _histogram(builder, counts, edges):
    arrays = [
        (2, "UOffsetTRelative", _array(builder, [edges[:-1], edges[1:]])),
        (3, "UOffsetTRelative", _array(builder, counts)),
    ]
    custom_bins = 2
    return _table(builder, (0, "Int8", custom_bins), (1, "Uint32", len(counts)), *arrays)


def _event(kind, name, iteration, write, *contents):
    header, body = flatbuffers.Builder(64), flatbuffers.Builder(128)
    header.Finish(_table(header, (0, "Int8", kind), (2, "Int32", name), (4, "Int32", iteration)))
    body.Finish(write(body, *contents))
    return struct.pack(">II", len(header.Output()), len(body.Output())) + header.Output() + body.Output()


def training_log(curves, histograms):
    """A UI log. A curve is a list of values, and a series of histograms is {iteration: (counts, edges)}."""
    name_event, scalar_event, histogram_event = 0, 1, 4
    with tempfile.TemporaryDirectory() as folder:
        axil.read(stem()).to_ui_log().save(Path(folder) / "log")
        frames = [(Path(folder) / "log").read_bytes()]
    for index, name in enumerate([*curves, *histograms]):
        frames.append(_event(name_event, -1, 0, _name, index, name))
        frames += [_event(scalar_event, index, i, _array, y) for i, y in enumerate(curves.get(name, []))]
        for iteration, bins in histograms.get(name, {}).items():
            frames.append(_event(histogram_event, index, iteration, _histogram, *bins))
    return b"".join(frames)
