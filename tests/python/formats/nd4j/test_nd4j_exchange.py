"""UI logs, array streams and protobuf messages, between ND4J and Axil."""

import json
import os
import struct
import subprocess

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import axil
from nd4j_reference.record import build
from nd4j_support import recorded
from support import identity, make_model, stem, unsupported, value

TENSORS = {
    "float32": np.float32([[1, 0, -2]]),
    "int64": np.int64([[1, 0, -2]]),
    "int8": np.int8([[1, 0, -2]]),
    "float16": np.float16([[1, 0, -2]]),
    "bfloat16": np.array([[1, 0, -2]], ml_dtypes.bfloat16),
    "bool": np.array([[True, False, True]]),
}
SYMBOLIC = axil.TensorType("float16", ("N", 3, 0, None))


@pytest.fixture
def read_log(tmp_path):
    def read(content):
        (tmp_path / "read.log").write_bytes(content)
        return axil.read_ui_log(tmp_path / "read.log")

    return read


def described(log):
    """In the words of Exchange.java."""
    lines = [f"variable\t{variable.name}" for variable in log.variables]
    for op in log.ops:
        lists = map(",".join, (op.inputs, op.outputs, op.control_deps))
        lines.append("\t".join(["op", op.name, op.op_name, *lists, op.ui_label_extra]))
    return lines + [f"scalar\t{event.name}\t{event.iteration}\t{event.value!r}" for event in log.scalars]


def histograms(log):
    return [
        (h.name, h.timestamp, h.iteration, h.epoch, h.counts, h.lower, h.upper, h.labels)
        for h in log.histograms
    ]


@pytest.mark.parametrize("case", ["training", "logs"])
def test_a_log_holds_what_nd4j_reads_in_it(read_log, case):
    log = read_log(recorded(f"{case}/log"))
    assert described(log) == recorded(f"{case}/log.txt").decode().splitlines()
    assert not log.unfinished


def test_variables_and_histograms(read_log):
    variables = {variable.name: variable for variable in read_log(recorded("training/log")).variables}
    features = variables["features"]
    assert (features.kind, features.dtype, features.shape) == ("placeholder", np.float32, (-1, 4))
    assert (variables["weights"].kind, variables["prediction"].output_of_op) == ("variable", "softmax")

    log = read_log(recorded("logs/log"))
    assert [v.constant_value.tolist() for v in log.variables if v.name == "factors"] == [[2, 3]]
    assert histograms(log) == [
        ("spread", 1000, 1, 0, [4, 0, 7], [], [], ["a", "b", "c"]),
        ("spread", 2000, 2, 0, [4, 0, 7], [-1, 1, 3], [1, 3, 5], []),
        ("spread", 3000, 3, 1, [4, 0, 7], [0, 1, 10], [1, 10, 100], []),
    ]


def test_a_log_that_ends_within_a_record_gives_all_before_it(read_log):
    content = recorded("training/log")
    ends = [0]
    while ends[-1] < len(content):
        ends.append(ends[-1] + 8 + sum(struct.unpack_from(">II", content, ends[-1])))
    whole = described(read_log(content))
    for length in range(ends[-2], ends[-1]):
        log = read_log(content[:length])
        assert (described(log), log.unfinished) == (whole[:-1], length > ends[-2])
    log = read_log(content[: ends[1] // 2])
    assert (log.ops, log.unfinished) == ([], True)


def test_a_damaged_log_is_read_or_refused(read_log):
    sound = np.frombuffer(recorded("logs/log"), np.uint8)
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(500):
        damaged = sound.copy()
        damaged[random.integers(len(sound), size=2)] = random.choice([0, 1, 4, 127, 255], 2)
        try:
            read_log(damaged.tobytes())
        except axil.Error:
            refused += 1
    assert 0 < refused < 500
    with pytest.raises(axil.Error, match="is not a SameDiff UI log"):
        read_log(stem())


@pytest.mark.parametrize("case", ["training", "logs"])
def test_a_log_is_saved_as_it_was_read(read_log, tmp_path, case):
    log = read_log(recorded(f"{case}/log"))
    log.save(tmp_path / "copy")
    copy = axil.read_ui_log(tmp_path / "copy")
    assert (described(copy), histograms(copy)) == (described(log), histograms(log))


def built_log():
    return axil.UiLog(
        inputs=["x"],
        outputs=["y"],
        variables=[
            axil.UiVariable("x", "placeholder", "float32", (-1, 2), inputs_for_op=["scale"]),
            axil.UiVariable("k", "constant", "float32", (2,), constant_value=[2, 3]),
            axil.UiVariable("y", output_of_op="scale"),
        ],
        ops=[axil.UiOp("scale", "multiply", ["x", "k"], ["y"], ["warm_up"], "größer")],
        scalars=[axil.UiScalar("loss", 0.25, iteration=3)],
        histograms=[axil.UiHistogram("spread", [4, 7], labels=["a", "b"], timestamp=1000, epoch=2)],
    )


def test_a_log_can_be_built(tmp_path):
    built_log().save(tmp_path / "built")
    log = axil.read_ui_log(tmp_path / "built")
    assert described(log)[3:] == ["op\tscale\tmultiply\tx,k\ty\twarm_up\tgrößer", "scalar\tloss\t3\t0.25"]
    assert histograms(log) == [("spread", 1000, 0, 2, [4, 7], [], [], ["a", "b"])]
    x, k, y = log.variables
    assert (x.kind, x.dtype, x.shape, x.inputs_for_op) == ("placeholder", np.float32, (-1, 2), ["scale"])
    assert (k.constant_value.tolist(), y.output_of_op, y.shape) == ([2, 3], "scale", None)
    with pytest.raises(axil.Error, match="a list of names, but got str"):
        axil.UiOp("scale", "multiply", "xk")
    with pytest.raises(axil.Error, match='not "weight"'):
        axil.UiVariable("w", "weight")


def test_convert_writes_a_log_with_the_shape_formulas(cli):
    cli("convert", cli.write("model.onnx", stem()), "model.log", "--to", "uilog")
    log = axil.read_ui_log(cli.folder / "model.log")
    formula = "[N, 8, " + ", ".join(map(str, axil.read(stem()).outputs[0].shape[2:])) + "]"
    assert described(log)[-2:] == [
        f"op\tstem\tConv\tx,w\tfeatures\t\t{formula}",
        f"op\trelu\tRelu\tfeatures\ty\t\t{formula}",
    ]
    assert {v.name: v.kind for v in log.variables} == {
        "x": "placeholder",
        "w": "variable",
        "features": "array",
        "y": "array",
    }
    assert (log.inputs, log.outputs) == (["x"], ["y"])
    assert "holds no weights" in cli.error("run", "model.log", "--random")
    assert "would replace" in cli.error("convert", "model.onnx", "model.onnx", "--to", "uilog")
    assert "onnx or uilog" in cli.error("convert", "model.onnx", "x", "--to", "pdf", status=2)


def branching_onnx():
    """Its nodes have no names, and its branches use the same name for their results."""
    body = helper.make_graph([helper.make_node("Neg", ["x"], ["t"])], "body", [], [value("t", [2])])
    node = helper.make_node("If", ["c"], ["y"], then_branch=body, else_branch=body)
    return make_model([node], [value("c", [], "bool"), value("x", [2])], ["y"])


@pytest.mark.parametrize(
    "make",
    [
        branching_onnx,
        unsupported,
        lambda: recorded("samediff/nested_loop/model"),
        lambda: recorded("dl4j/branching/model"),
    ],
)
def test_the_log_of_any_model_has_unique_names_and_no_loose_edges(make):
    log = axil.read(make()).to_ui_log()
    variables = {variable.name: variable for variable in log.variables}
    assert len(variables) == len(log.variables)
    assert len({op.name for op in log.ops}) == len(log.ops) > 1
    for op in log.ops:
        assert all(op.name in variables[name].inputs_for_op for name in op.inputs)
        assert [variables[name].output_of_op for name in op.outputs] == [op.name] * len(op.outputs) != []


def test_view_takes_a_log(cli):
    cli("view", cli.write("training.log", recorded("training/log")), "-o", "page.html")
    assert json.dumps("losses/totalLoss") in (cli.folder / "page.html").read_text()


STREAM_TYPES = {
    "DOUBLE": "f8",
    "FLOAT": "f4",
    "HALF": "f2",
    "BFLOAT16": ml_dtypes.bfloat16,
    "LONG": "i8",
    "INT": "i4",
}
STREAM_TYPES |= {
    "SHORT": "i2",
    "BYTE": "i1",
    "UBYTE": "u1",
    "UINT16": "u2",
    "UINT32": "u4",
    "UINT64": "u8",
    "BOOL": "?",
}
MATRIX = np.arange(6.0).reshape(2, 3)
STREAMS = {name: MATRIX.astype(dtype) for name, dtype in STREAM_TYPES.items()}
STREAMS |= {"columns": MATRIX, "view": MATRIX[:, 1], "scalar": np.array(2.5, "f")}


@pytest.mark.parametrize(("name", "want"), STREAMS.items(), ids=STREAMS)
def test_run_reads_what_nd4j_write_wrote(cli, name, want):
    model = identity(value("x", want.shape, want.dtype))
    got = cli.outputs(model, "-i", cli.write("x.bin", recorded(f"arrays/{name}")))["x_out"]
    assert got.tolist() == want.tolist()


def test_a_truncated_stream_is_refused(cli):
    model = cli.write("model.onnx", identity(value("x", [2, 3])))
    assert "is truncated" in cli.error("run", model, "-i", cli.write("x.bin", recorded("arrays/FLOAT")[:-1]))


def test_types_have_the_bytes_that_nd4j_gives_them():
    assert axil.TensorType.from_proto(recorded("messages/type")) == SYMBOLIC
    assert SYMBOLIC.to_proto() == recorded("messages/type")
    assert SYMBOLIC.shape_to_proto() == recorded("messages/shape")


@pytest.mark.parametrize("name", TENSORS)
def test_tensors_of_nd4j_and_of_onnx(name):
    want = TENSORS[name]
    with_metadata = numpy_helper.from_array(want, "t")
    with_metadata.metadata_props.add(key="in ONNX", value="this is field 16")
    for message in (recorded(f"messages/{name}"), with_metadata.SerializeToString()):
        label, got = axil.from_tensor_proto(message)
        assert (label, got.dtype, got.tolist()) == ("t", want.dtype, want.tolist())
    assert (
        numpy_helper.to_array(onnx.load_tensor_from_string(axil.to_tensor_proto(want))).tolist()
        == want.tolist()
    )
    if name in ("float16", "bfloat16", "bool", "int8"):
        assert axil.to_tensor_proto(want, "t", nd4j=True) == recorded(f"messages/{name}")


def test_a_type_that_nd4j_lacks_is_refused():
    with pytest.raises(axil.Error, match="cannot hold int4"):
        axil.to_tensor_proto(np.zeros(2, ml_dtypes.int4))


@pytest.mark.skipif(
    "AXIL_TEST_ND4J" not in os.environ, reason="set AXIL_TEST_ND4J to fetch ND4J with Maven and run it"
)
def test_real_nd4j_reads_what_axil_writes(read_log, tmp_path):
    logs = {"model.log": axil.read(stem()).to_ui_log(), "training.log": read_log(recorded("training/log"))}
    logs["built.log"] = built_log()
    for name, log in logs.items():
        log.save(tmp_path / name)
    messages = {f"{name}.tensor": axil.to_tensor_proto(array, nd4j=True) for name, array in TENSORS.items()}
    messages |= {"a.type": SYMBOLIC.to_proto(), "a.shape": SYMBOLIC.shape_to_proto()}
    for name, message in messages.items():
        (tmp_path / name).write_bytes(message)
    subprocess.run([*build(tmp_path), "Exchange", *logs, *messages], cwd=tmp_path, check=True)

    def seen(name):
        return " ".join((tmp_path / f"{name}.txt").read_text().split())

    for name, log in logs.items():
        assert (tmp_path / f"{name}.txt").read_text().splitlines() == described(log)
    assert seen("a.shape") == 'dim { dim_param: "N" } dim { dim_value: 3 } dim { dim_value: 0 } dim { }'
    assert seen("a.type") == f"tensor_type {{ elem_type: FLOAT16 shape {{ {seen('a.shape')} }} }}"
    assert (
        seen("float16.tensor") == "dims: 1 dims: 3 data_type: 10 half_val: 15360 half_val: 0 half_val: 49152"
    )
    assert seen("bool.tensor") == "dims: 1 dims: 3 data_type: 9 bool_val: true bool_val: false bool_val: true"
    assert seen("int8.tensor") == r'dims: 1 dims: 3 data_type: 3 raw_data: "\001\000\376"'
