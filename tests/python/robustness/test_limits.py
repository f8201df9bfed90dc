"""Each limit of docs/limits.md. The command has 1 GB and a second of CPU time in which to refuse."""

import gzip
import io
import itertools
import json
import os
import resource
import struct
import subprocess
import sys
import tarfile
import threading
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.helper import make_node as node

import axil
from mxnet_support import dense, symbol
from nd4j_support import zipped
from support import BUILD, endless_loop, make_model, reference, stem, value

X = value("x", [1])
MB = 1 << 20


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


def refusal(folder, content, *options, padded_to=None):
    (folder / "model").write_bytes(content)
    os.truncate(folder / "model", padded_to or len(content))
    command = [BUILD / "axil", "run", "model", "--random", "--threads", "1", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=capped)
    assert done.returncode == 1, done.stderr
    return done.stderr


def ints(*numbers):
    return np.array(numbers, np.int64)


def chain(first, count, step):
    """Nodes from `first` to "y". `step` makes those from one name to the next."""
    names = [first, *(f"t{i}" for i in range(count - 1)), "y"]
    return [each for pair in itertools.pairwise(names) for each in step(*pair)]


def field(number, content):
    length, size = bytearray(), len(content)
    while size >= 128:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + content


def with_graph(graph):
    return b"\x08\x08" + field(8, b"\x10\x11") + field(7, graph)


def high_rank():
    return make_model([node("Unsqueeze", ["x", "axes"], ["y"])], [X], ["y"], {"axes": np.arange(32)})


def deep_subgraphs():
    graph = b""
    for _ in range(5000):
        graph = field(1, field(5, field(6, graph)))
    return with_graph(graph)


def many_nodes():
    return with_graph(field(1, b"") * 4_000_000)


def calling(depth, *leaf):
    """Calls a function of these nodes 2 ** depth times."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    bodies = [leaf] + [
        chain("x", 2, lambda a, b, i=i: [node(f"f{i}", [a], [b], domain="own")]) for i in range(depth)
    ]
    functions = [
        helper.make_function("own", f"f{i}", ["x"], ["y"], body, opsets) for i, body in enumerate(bodies)
    ]
    graph = helper.make_graph([node(f"f{depth}", ["x"], ["y"], domain="own")], "g", [X], [value("y", [1])])
    return helper.make_model(graph, opset_imports=opsets, functions=functions).SerializeToString()


def multiplying_functions():
    return calling(25, node("Neg", ["x"], ["y"]))


def multiplying_attributes():
    return calling(15, node("Constant", [], ["y"], value_floats=[1.0] * 20_000))


def multiplying_outputs(count=5):
    splits = [("split", f"s{i}", ["data"], {"num_outputs": 60_000}) for i in range(count)]
    graph = symbol(*splits, heads=[name for _, name, *_ in splits])
    return zipped({"m-symbol.json": graph, "model-shapes.json": '[{"name": "data", "shape": [1, 60000]}]'})


def multiplying_names():
    return multiplying_outputs(1000)


def deep_mxnet_subgraphs():
    graph = json.loads(symbol(("relu", "y", ["data"])))
    for _ in range(11):
        graph = {
            "nodes": [{"op": "_foreach", "name": "y", "inputs": [], "subgraphs": [graph]}],
            "heads": [[0, 0]],
        }
    return json.dumps(graph).encode()


def many_arrays():
    return struct.pack("<3Q", 0x112, 0, 1_000_001) + bytes(5_000_000)


def many_labels():
    return zipped({"m-symbol.json": symbol(("relu", "y", ["data"])), "synset.txt": "a\n" * 4_000_001})


def deep_formula():
    nodes = chain(
        "x",
        200,
        lambda a, b: [
            node("Concat", [a] * 3, [f"{b}*"], axis=2),
            node("MaxPool", [f"{b}*"], [b], kernel_shape=[1], strides=[4]),
        ],
    )
    return make_model(nodes, [value("x", [1, 1, "n"])], ["y"])


def unsettled_loops():
    """Each changes the size that it starts from, so it is built twice as often as the one around it."""
    nodes = [node("Identity", ["x"], ["y"])]
    for level in range(28):
        state = [
            value(f"{name}{level}", None, dtype)
            for name, dtype in (("i", "int64"), ("c", "bool"), ("s", "f"))
        ]
        nodes.append(node("Concat", ["y", f"s{level}"], [f"longer{level}"], axis=0))
        body = helper.make_graph(nodes, "body", state, [state[1], value(f"longer{level}", None)])
        nodes = [node("Loop", ["count", "", "x"], ["y"], body=body)]
    return make_model(nodes, [X], ["y"], {"count": np.array(2)})


def long_formula():
    inputs = [value(f"x{i}", [f"n{i}"]) for i in range(2001)]
    return make_model([node("Concat", [x.name for x in inputs], ["y"], axis=0)], inputs, ["y"])


def doubling_constant():
    nodes = chain("w", 45, lambda a, b: [node("Concat", [a, a], [b], axis=0)])
    return make_model(nodes, [], ["y"], {"w": np.ones(300, "f")})


def many_folded_constants():
    nodes = [node("ConstantOfShape", [f"s{i}"], [f"c{i}"]) for i in range(1000)]
    nodes.append(node("Concat", ["x", *(f"c{i}" for i in range(1000))], ["y"], axis=0))
    return make_model(nodes, [X], ["y"], {f"s{i}": ints(250_000 + i) for i in range(1000)})


def sparse_tensor():
    model = onnx.ModelProto.FromString(make_model([node("Add", ["x", "w"], ["y"])], [X], ["y"]))
    parts = numpy_helper.from_array(np.ones(1, "f"), "w"), numpy_helper.from_array(ints(0))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [1 << 28]))
    return model.SerializeToString()


def deflated_zeros(megabytes):
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)
    return block * megabytes + packer.flush()


def zip_of_zeros():
    """Stored as it is, and then relabelled as the deflated stream that it is."""
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        archive.writestr("configuration.json", deflated_zeros(900))
    content = bytearray(result.getvalue())
    for method in (8, content.rindex(b"PK\1\2") + 10):
        struct.pack_into("<H", content, method, zipfile.ZIP_DEFLATED)
        struct.pack_into("<I", content, method + 14, 900 * MB)
    return bytes(content)


def tar_of_zeros():
    entry = tarfile.TarInfo("m-0000.params")
    entry.size = 900 * MB
    return gzip.compress(entry.tobuf()) + gzip.compress(bytes(MB)) * 901


def huge_output():
    return make_model([node("Expand", ["x", "shape"], ["y"])], [X], ["y"], {"shape": ints(1 << 45)})


def huge_size():
    return make_model([node("Expand", ["x", "shape"], ["y"])], [X], ["y"], {"shape": ints(1 << 40, 1 << 40)})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (high_rank, "rank 33 is over the limit of 32"),
        (deep_subgraphs, "deeper than the limit of 32"),
        (many_nodes, "than the limit of 4000000"),
        (multiplying_functions, "more nodes than the limit of 1000000"),
        (multiplying_attributes, "more bytes than the limit of 268435456"),
        (multiplying_outputs, "than the limit of 50000"),
        (multiplying_names, "would unpack"),
        (deep_mxnet_subgraphs, "nested more than 10 deep"),
        (many_arrays, "over the limit of 1000000"),
        (many_labels, "than the limit of 4000000"),
        (deep_formula, "nested deeper than the limit of 100"),
        (unsettled_loops, "limit of 128 passes"),
        (long_formula, "limit of 2000 parts"),
        (doubling_constant, "bytes of memory are needed"),
        (many_folded_constants, "fold into"),
        (sparse_tensor, "would unpack"),
        (zip_of_zeros, "would unpack"),
        (tar_of_zeros, "would unpack"),
        (huge_output, "bytes of memory are needed"),
        (huge_size, "too large"),
    ],
    ids=lambda x: getattr(x, "__name__", ""),
)
def test_a_model_past_a_limit(tmp_path, make, cause):
    assert cause in refusal(tmp_path, make())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"[" * 1_000_000, "deeper than the limit of 128"),
        (lambda: b"[" + b"0," * 8_000_000 + b"0]", "more values than the limit of 8000000"),
        (lambda: json.dumps(dict.fromkeys(range(10_001))).encode(), "more keys than the limit of 10000"),
    ],
    ids=["depth", "values", "keys"],
)
@pytest.mark.parametrize("in_archive", [False, True], ids=["mxnet", "dl4j"])
def test_json_past_a_limit(tmp_path, make, cause, in_archive):
    content = b'{"nodes": ' + make() + b"}"
    if in_archive:
        content = zipped({"configuration.json": content})
    assert cause in refusal(tmp_path, content)


def test_one_constant_that_is_used_often_counts_once():
    constant = node("Constant", [], ["c"], value=numpy_helper.from_array(np.ones(100_000, "f")))
    model = axil.load(calling(10, constant, node("Add", ["x", "c"], ["y"])))
    np.testing.assert_array_equal(model.run({"x": [1.0]})["y"], np.full(100_000, 1025))


def test_a_long_formula_converts_on_a_small_stack(tmp_path):
    inputs = [value(f"x{i}", [f"n{i}"]) for i in range(600)]
    nodes = [
        node("Concat", [x.name for x in inputs], ["all"], axis=0),
        node("Shape", ["all"], ["size"]),
        node("ConstantOfShape", ["size"], ["y"]),
    ]
    graph = axil.read(make_model(nodes, inputs, ["y"]))
    before = threading.stack_size(256 << 10)
    with ThreadPoolExecutor() as pool:
        pool.submit(graph.save, tmp_path / "saved").result()
    threading.stack_size(before)
    assert reference(tmp_path / "saved", {x.name: np.ones(2, "f") for x in inputs})[0].shape == (1200,)


def test_json_that_is_too_long(tmp_path):
    assert "over the limit of 268435456 for JSON" in refusal(tmp_path, b'{"nodes": ', padded_to=257 * MB)


def test_a_picture_of_too_many_pixels(tmp_path):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIB4x", 16_000, 16_000, 8))
    (tmp_path / "p.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(b"")))
    assert "at most 250 megapixels" in refusal(tmp_path, stem(), "-i", "p.png")


def test_a_size_too_large_for_a_symbol():
    model = axil.load(make_model([node("Neg", ["x"], ["y"])], [value("x", ["N", 0])], ["y"]))
    with pytest.raises(axil.Error, match="limits of 0 and 2147483647"):
        model.run({"x": np.empty((1 << 31, 0), "f")})


def test_sparse_weights_of_mxnet(tmp_path):
    parts = {
        "format": np.array("row_sparse"),
        "data": np.ones((1, 2), "f"),
        "indices": ints(0),
        "shape": ints(1 << 28, 2),
    }
    np.savez(tmp_path / "weights.npz", **{f"arg:fc_weight/{name}": x for name, x in parts.items()})
    assert "would unpack" in refusal(tmp_path, symbol(dense()), "--weights", "weights.npz")


def widened(size, *nodes, dtype="f"):
    """`nodes` work on "wide", which is x repeated."""
    constants = {"size": ints(size)}
    return make_model(
        [node("Expand", ["x", "size"], ["wide"]), *nodes],
        [value("x", [1], dtype)],
        ["y"],
        constants,
        opset=18,
    )


def doubling_text():
    nodes = chain("w", 45, lambda a, b: [node("StringConcat", [a, a], [b])])
    return make_model(nodes, [], ["y"], {"w": np.array(["abc"], object)}, opset=20)


# None of these shows in the plan of the run.
GREEDY = {
    "plain kernel": lambda: widened(
        10_000_000,
        node("Concat", ["wide", "wide"], ["twice"], axis=0),  # or the cast would move above the Expand
        node("Cast", ["twice"], ["y"], to=onnx.TensorProto.FLOAT8E5M2),
        dtype="u1",
    ),
    "size from data": lambda: widened(5_000_000, node("NonZero", ["wide"], ["y"])),
    "stacked by a loop": lambda: endless_loop(stacking=True),
    "sequence": lambda: widened(1_000_000, node("SplitToSequence", ["wide"], ["y"])),
    "doubled text": doubling_text,
    "repeated text": lambda: make_model(
        [node("Expand", ["w", "size"], ["y"])],
        [],
        ["y"],
        {"w": np.array(["a" * MB], object), "size": ints(2000)},
    ),
    "window": lambda: make_model(
        [node("MaxPool", ["x"], ["y"], kernel_shape=[1 << 23, 1], pads=[(1 << 23) - 1, 0, 0, 0])],
        [value("x", [1, 1, 1, 1])],
        ["y"],
    ),
}


@pytest.mark.parametrize("name", GREEDY)
def test_the_memory_limit_holds_for(tmp_path, name):
    assert "over the limit of 50000000" in refusal(tmp_path, GREEDY[name](), "--memory-limit", "50")


def test_a_run_needs_no_more_than_its_peak_memory():
    nodes = [node("MatMul", ["x", "w"], ["a"]), node("MatMul", ["a", "w"], ["y"])]
    graph = axil.read(make_model(nodes, [value("x", [50, 64])], ["y"], {"w": np.eye(64, dtype="f")}))
    x = np.ones((50, 64), "f")
    model = graph.compile(memory_limit=2 * x.nbytes)
    for _ in range(3):
        np.testing.assert_array_equal(model.run({"x": x})["y"], x)
    with pytest.raises(axil.Error, match="over the limit"):
        graph.compile(memory_limit=2 * x.nbytes - 1).run({"x": x})


def test_attention_needs_no_room_for_a_copy_of_many_keys():
    keys = np.ones((1, 1, 100_000, 64), "f")
    inputs = {"q": keys[:, :, :8], "k": keys, "v": keys}
    declared = [value(name, x.shape) for name, x in inputs.items()]
    source = make_model([node("Attention", list(inputs), ["y"])], declared, ["y"], opset=23)
    np.testing.assert_allclose(axil.load(source, memory_limit=1 << 20).run(inputs)["y"], 1, rtol=1e-4)


def test_a_model_works_after_the_system_has_refused_it_memory(tmp_path):
    nodes = [node("Expand", ["x", "size"], ["y"])]
    (tmp_path / "m").write_bytes(make_model(nodes, [X, value("size", [1], "int64")], ["y"]))
    program = """if True:
        import resource, axil
        model = axil.load("m")
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        try:
            model.run({"x": [7.0], "size": [1 << 28]})
        except axil.Error as error:
            print("memory" in str(error), model.run({"x": [7.0], "size": [2]})["y"])
    """
    environment = {"PYTHONPATH": BUILD / "python", "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True
    )
    assert printed == "True [7. 7.]\n"
