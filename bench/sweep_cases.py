"""The one-node models that sweep.py times: at least one for each core operator that does work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSETS = {"": 24, "ai.onnx.ml": 3, "com.microsoft": 1}
# ONNX Runtime has no kernel for the later versions of these.
OLDER_OPSETS = dict.fromkeys(["RandomUniformLike", "RandomNormalLike", "RoiAlign", "MaxRoiPool"], 21)
FLOATS = ["float32", "float64", "float16", "bfloat16"]
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
TYPES = [*FLOATS, *INTEGERS, "bool", "string"]


def element_type(name: str) -> int:
    return TensorProto.DataType.Value({"float32": "FLOAT", "float64": "DOUBLE"}.get(name, name.upper()))


@dataclass
class Operand:
    """Random numbers, which are made only when their case runs."""

    shape: tuple[int, ...]
    low: float
    high: float
    dtype: str | None = None  # By default, the case's.
    is_stored: bool = False  # In the model, or else it is an input.

    def sample(self, case_type: str, rng: np.random.Generator) -> np.ndarray:
        name = self.dtype or case_type
        dtype = helper.tensor_dtype_to_np_dtype(element_type(name))
        if name == "string":
            return np.char.add("Word ", rng.integers(0, 1000, self.shape).astype(str)).astype(dtype)
        if name == "bool":
            return np.asarray(rng.random(self.shape) < 0.5)
        if name in FLOATS:
            return np.asarray(rng.uniform(self.low, self.high, self.shape)).astype(dtype)
        # Data is never 0, so it can divide, and is under 8, so it can shift.
        low, high = (self.low, self.high) if self.dtype else (1, 8)
        return np.asarray(rng.integers(low, high, self.shape)).astype(dtype)


def data(*shape: int, low: float = -2, high: float = 2, dtype: str | None = None) -> Operand:
    return Operand(shape, low, high, dtype)


def weight(*shape: int, low: float = -0.1, high: float = 0.1, dtype: str | None = None) -> Operand:
    return Operand(shape, low, high, dtype, is_stored=True)


def indices(size: int, *shape: int) -> Operand:
    return Operand(shape, 0, size, "int64")


class Case:
    """The first word of the name is the ONNX operator. An operand that is a list, a number or an array is
    stored as it is. The types are by default those that ONNX allows for the input at `typed_input`."""

    def __init__(
        self,
        name: str,
        *operands: Any,
        outputs: int = 1,
        domain: str = "",
        types: list[str] | None = None,
        typed_input: int = 0,
        **attributes: Any,
    ) -> None:
        self.name = name
        self.operands = operands
        inputs = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
        results = [f"y{i}" for i in range(outputs)]
        self.node = helper.make_node(name.split()[0], inputs, results, domain=domain, **attributes)
        self.opsets = OPSETS | {"": OLDER_OPSETS.get(self.node.op_type, OPSETS[""])}
        self.types = types or self._allowed_types(typed_input)

    def _allowed_types(self, position: int) -> list[str]:
        schema = onnx.defs.get_schema(self.node.op_type, self.opsets[self.node.domain], self.node.domain)
        allowed = schema.inputs[position].types
        spelled = {name: TensorProto.DataType.Name(element_type(name)).lower() for name in TYPES}
        return [name for name in TYPES if f"tensor({spelled[name]})" in allowed]

    def build(self, dtype: str, seed: int) -> tuple[bytes, dict[str, np.ndarray]]:
        """The model, and its inputs."""
        rng = np.random.default_rng(seed)
        feeds, stored = {}, []
        for name, operand in zip(self.node.input, self.operands, strict=True):
            if isinstance(operand, Operand) and not operand.is_stored:
                feeds[name] = operand.sample(dtype, rng)
            elif operand is not None:
                array = operand.sample(dtype, rng) if isinstance(operand, Operand) else np.asarray(operand)
                stored.append(numpy_helper.from_array(array, name))
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in self.node.output]
        graph = helper.make_graph([self.node], "case", inputs, outputs, stored)
        opsets = [helper.make_opsetid(*pair) for pair in self.opsets.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString(), feeds


Near = Callable[[int], int]  # Gives a seeded size near this one.
NO_TEXT = TYPES[:-1]
CODES = ["int8", "uint8"]


def elementwise(near: Near) -> Iterator[Case]:
    rows, columns = near(128), near(512)
    x, fractions = data(rows, columns), data(rows, columns, low=0.1, high=0.9)
    anywhere = """Abs Neg Sign Relu Floor Ceil Round Exp Sin Cos Tan Atan Sinh Cosh Tanh Asinh Erf Sigmoid
        Softplus Softsign LeakyRelu Elu Selu HardSigmoid HardSwish Gelu Swish Mish ThresholdedRelu Shrink
        IsNaN IsInf Not BitwiseNot"""
    yield from (Case(name, x) for name in anywhere.split())
    yield from (Case(name, fractions) for name in ["Reciprocal", "Sqrt", "Log", "Asin", "Acos", "Atanh"])
    yield Case("Acosh", data(rows, columns, low=1, high=9))
    yield Case("Sin large", data(rows, columns, low=-5e4, high=5e4), types=FLOATS[:2])
    yield Case("Gelu tanh", x, approximate="tanh")
    yield Case("Clip", x, weight(low=-1, high=0), weight(low=0, high=1))
    binary = """Add Sub Mul Div Pow Min Max PRelu Equal Less LessOrEqual And Or Xor BitwiseAnd BitwiseOr
        BitwiseXor"""
    yield from (Case(name, fractions, fractions) for name in binary.split())
    yield Case("Add outer", data(rows, 1), data(columns))
    yield Case("Mul short rows", data(rows * 128, 3), data(3))
    yield Case("Pow integer exponent", x, 3)
    yield Case("Mod floored", x, fractions, types=INTEGERS)
    yield Case("Mod truncated", x, fractions, fmod=1)
    yield Case("BitShift left", x, x, direction="LEFT")
    yield Case("BitShift right", x, x, direction="RIGHT")
    yield Case("Where", data(rows, columns, dtype="bool"), x, x, typed_input=1)
    for target in ["float32", "float16", "int32", "uint8", "bool"]:
        others = [name for name in NO_TEXT if name != target]
        yield Case(f"Cast to {target}", data(rows, columns, low=0), to=element_type(target), types=others)
    yield Case("RandomUniformLike", x, types=FLOATS[:3])
    yield Case("RandomNormalLike", x, types=FLOATS[:3])


def quantization(near: Near) -> Iterator[Case]:
    rows, side = near(256), near(28)
    x, scale = data(rows, 256), np.float32(0.05)
    per_row = weight(rows, low=0.01, dtype="float32")
    yield Case("QuantizeLinear", x, weight(low=0.05), np.int8(3), types=["float32", "float16", "bfloat16"])
    yield Case("QuantizeLinear rows", x, per_row, axis=0, types=["float32"])
    yield Case("QuantizeLinear blocks", x, weight(rows, 8, low=0.01), block_size=32, types=["float32"])
    yield Case("DynamicQuantizeLinear", x, outputs=3)
    yield Case("DequantizeLinear", x, scale)
    yield Case("DequantizeLinear rows", x, per_row, axis=0)
    yield Case("MatMulInteger", x, weight(256, 256))
    yield Case("MatMulInteger fed", x, data(256, 256))
    zero, image = weight(), data(1, 64, side, side)
    yield Case("QLinearMatMul", x, scale, zero, weight(256, 256), scale, zero, scale, zero)
    yield Case("ConvInteger", image, weight(64, 64, 3, 3))
    yield Case("ConvInteger depthwise", image, weight(64, 1, 3, 3), group=64)
    yield Case("QLinearConv", image, scale, zero, weight(64, 64, 3, 3), scale, zero, scale, zero)
    codes, scales = weight(512, 8, 16, low=0, high=256, dtype="uint8"), weight(512 * 8, low=0.01)
    packing = {"K": 256, "N": 512, "bits": 4, "block_size": 32, "domain": "com.microsoft"}
    for count in 1, 32:
        yield Case(f"MatMulNBits {count}", data(count, 256), codes, scales, types=FLOATS[::2], **packing)


def movement(near: Near) -> Iterator[Case]:
    rows, columns, side = near(256), near(256), near(48)
    x, image = data(rows, columns), data(1, 32, side, side)
    # Moving depends only on an element's width.
    widths = {"types": ["float32", "float16", "uint8", "int64", "string"]}
    yield Case("Reshape", x, [-1], **widths)
    yield Case("Transpose", x, **widths)
    yield Case("Transpose to channels last", data(1, 3, 3 * side, 3 * side), perm=[0, 2, 3, 1], **widths)
    yield Case("Slice reversed", x, [-1], [-columns - 1], [1], [-1], **widths)
    yield Case("Slice odd", x, [1], [columns], [1], [2], **widths)
    yield Case("Split", x, outputs=2, axis=1, num_outputs=2, **widths)
    yield Case("Expand", data(rows, 1), [rows, columns], **widths)
    yield Case("Tile", data(rows, 4), [2, 32], **widths)
    yield Case("SpaceToDepth", data(1, 8, 2 * side, 2 * side), blocksize=2, **widths)
    yield Case("Concat", x, x, axis=0, **widths)
    yield Case("Concat columns", data(rows * 64, 1), data(rows * 64, 1), axis=1, **widths)
    for mode in "constant", "reflect", "edge", "wrap":
        yield Case(f"Pad {mode}", image, [0, 0, 2, 2] * 2, mode=mode, types=widths["types"][:-1])
    yield Case("Trilu", x, **widths)
    yield Case("ReverseSequence", x, indices(rows, columns), **widths)
    yield Case("Gather rows", x, indices(rows, rows), **widths)
    yield Case("Gather elements", data(columns), indices(columns, rows, 128), **widths)
    yield Case("GatherElements", x, indices(rows, rows, columns), **widths)
    yield Case("GatherND", x, indices(min(rows, columns), 16 * rows, 2), **widths)
    yield Case("Compress", x, data(columns, dtype="bool"), axis=1, **widths)
    yield Case("OneHot", indices(columns, rows), columns, weight(2), typed_input=2, types=NO_TEXT)
    updates = data(rows, 64)
    yield Case("ScatterElements", x, indices(columns, rows, 64), updates, axis=1, **widths)
    yield Case("ScatterND", x, indices(rows, 64, 1), data(64, columns), **widths)
    for reduction in "add", "max":
        combining = {"reduction": reduction, "types": FLOATS + INTEGERS}
        yield Case(f"ScatterElements {reduction}", x, indices(rows, rows, 64), updates, **combining)
        yield Case(f"ScatterND {reduction}", x, indices(rows, 64, 1), data(64, columns), **combining)
    yield Case("NonZero", x, types=NO_TEXT)
    yield Case("Range", np.int64(0), data(low=50_000, high=60_000, dtype="int64"), 1, types=["int64"])


def numerics(near: Near) -> Iterator[Case]:
    rows, columns = near(128), near(512)
    x = data(rows, columns, low=0.9, high=1.1)
    for name in "ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax":
        yield Case(f"{name} last", x, [1])
        yield Case(f"{name} first", x, [0])
    yield Case("ReduceSum all", x)
    yield Case("ReduceSum short", data(rows * 128, 3), [1])
    yield from (Case(name, x, [1]) for name in ["ReduceL1", "ReduceL2", "ReduceLogSumExp"])
    yield Case("ArgMax last", x, axis=1)
    yield Case("ArgMin first", x, axis=0)
    yield Case("TopK few", x, [5], outputs=2)
    yield Case("TopK first", x, [5], axis=0, outputs=2)
    yield Case("TopK all", data(16, columns), [columns], outputs=2)
    yield Case("CumSum last", x, 1)
    yield Case("CumSum first", x, 0, reverse=1, exclusive=1)
    yield Case("Unique", data(rows * 64), outputs=4)
    yield Case("Det", data(rows, 8, 8))
    yield Case("Det large", data(rows, rows, low=-0.2, high=0.2))
    yield Case("DFT", data(32, 512, 2))
    yield Case("DFT prime", data(32, 251, 2))
    yield Case("STFT", data(1, 64 * rows, 1), 160, weight(400), 400)


def products(near: Near) -> Iterator[Case]:
    rows, side, steps = near(64), near(28), near(32)
    image = data(1, 32, side, side)
    yield Case("MatMul", data(rows, 256), weight(256, 256))
    yield Case("MatMul one row", data(1, 512), weight(512, 512))
    yield Case("MatMul one column", data(8 * rows, 512), weight(512, 1))
    yield Case("MatMul fed", data(4, rows, 64), data(4, 64, rows))
    yield Case("MatMul tiny", data(32 * rows, 3, 3), data(32 * rows, 3, 3))
    yield Case("Gemm", data(256, rows), weight(256, 256), weight(256), transA=1, transB=1, types=FLOATS)
    heads = data(1, 4, rows, 64)
    yield Case("Attention", heads, heads, heads)
    yield Case("Attention causal", heads, heads, heads, is_causal=1)
    yield Case("Attention one query", data(1, 8, 1, 64), data(1, 2, 8 * rows, 64), data(1, 2, 8 * rows, 64))
    yield Case("Conv", image, weight(32, 32, 3, 3), pads=[1] * 4)
    yield Case("Conv pointwise", image, weight(64, 32, 1, 1))
    yield Case("Conv depthwise", image, weight(32, 1, 3, 3), group=32)
    yield Case("Conv depthwise doubling", image, weight(64, 1, 3, 3), group=32)
    yield Case("Conv one channel", data(1, 1, 4 * side, 4 * side), weight(1, 1, 5, 5))
    yield Case("Conv 1-D", data(1, 32, 8 * rows), weight(32, 32, 5))
    yield Case("Conv 3-D", data(1, 8, 8, side, side), weight(8, 8, 3, 3, 3))
    yield Case("ConvTranspose", image, weight(32, 16, 4, 4), strides=[2, 2])
    yield Case("ConvTranspose depthwise", image, weight(32, 1, 4, 4), strides=[2, 2], group=32)
    yield Case("DeformConv", image, weight(16, 32, 3, 3), data(1, 18, side, side), pads=[1] * 4)

    def recurrent(name: str, gates: int, *rest: Any, directions: int = 1, **attributes: Any) -> Case:
        matrix = weight(directions, gates * 64, 64)
        return Case(name, data(steps, 4, 64), matrix, matrix, *rest, hidden_size=64, **attributes)

    yield recurrent("RNN", 1)
    yield recurrent("GRU", 3)
    yield recurrent("GRU linear first", 3, linear_before_reset=1)
    yield recurrent("LSTM", 4)
    yield recurrent("LSTM both ways", 4, directions=2, direction="bidirectional")
    yield recurrent("LSTM peepholes", 4, None, None, None, None, weight(1, 3 * 64))
    yield recurrent("LSTM clipped", 4, clip=1.0, activations=["HardSigmoid", "Relu", "Softsign"])


def layers(near: Near) -> Iterator[Case]:
    rows, side = near(128), near(48)
    x, image, channels = data(rows, 512), data(1, 32, side, side), weight(32, low=0.5, high=1)
    yield from (Case(name, x) for name in ["Softmax", "LogSoftmax", "Hardmax", "LpNormalization"])
    yield Case("Softmax first", x, axis=0)
    yield Case("LayerNormalization", x, weight(512), weight(512))
    yield Case("RMSNormalization", x, weight(512))
    yield Case("InstanceNormalization", image, channels, channels)
    yield Case("GroupNormalization", image, channels, channels, num_groups=8)
    yield Case("BatchNormalization", image, *[channels] * 4)
    yield Case("LRN", image, size=5)
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    yield from (Case(name, image, **window) for name in ["MaxPool", "AveragePool", "LpPool"])
    yield Case("MaxPool indices", image, outputs=2, **window)
    yield Case("MaxPool one channel", data(1, 1, 6 * side, 6 * side), **window)
    yield from (Case(name, image) for name in ["GlobalAveragePool", "GlobalMaxPool"])
    yield Case("Col2Im", data(1, 8 * 9, side * side), [side + 2] * 2, [3, 3], types=FLOATS)
    photo, pixels = data(1, 3, 8 * side, 8 * side), {"types": [*FLOATS, "uint8", "int8", "int32"]}
    for mode in "nearest", "linear", "cubic":
        small = data(1, 8, side, side)
        yield Case(f"Resize {mode} up", small, None, None, [1, 8, 100, 100], mode=mode, **pixels)
        yield Case(f"Resize {mode} down", photo, None, None, [1, 3, 64, 64], mode=mode, **pixels)
        yield Case(
            f"GridSample {mode}", small, data(1, side, side, 2, low=-1, high=1), mode=mode, types=FLOATS
        )
    yield Case("Resize antialiased", photo, None, None, [1, 3, 64, 64], mode="linear", antialias=1, **pixels)
    corners = np.sort(np.random.default_rng(0).uniform(0, side, (32, 2, 2)), axis=1).reshape(32, 4)
    boxes = corners.astype(np.float32)
    cells = {"output_height": 7, "output_width": 7, "types": ["float32"]}
    yield from (
        Case(f"RoiAlign {mode}", image, boxes, [0] * 32, mode=mode, **cells) for mode in ["avg", "max"]
    )
    yield Case("MaxRoiPool", image, np.pad(boxes, [(0, 0), (1, 0)]), pooled_shape=[7, 7], types=["float32"])
    yield Case("NonMaxSuppression", data(1, 8 * rows, 4), data(1, 4, 8 * rows), [50], np.float32([0.5]))


def forest(trees: int, depth: int, features: int) -> dict[str, Any]:
    """The attributes of a regressor of full trees, whose nodes are numbered as in a heap."""
    rng = np.random.default_rng(0)
    tree, node = np.divmod(np.arange(trees * (2 ** (depth + 1) - 1)), 2 ** (depth + 1) - 1)
    is_leaf = node >= 2**depth - 1
    return {
        "n_targets": 1,
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_modes": ["LEAF" if leaf else "BRANCH_LEQ" for leaf in is_leaf],
        "nodes_featureids": rng.integers(0, features, node.size),
        "nodes_values": rng.uniform(-1, 1, node.size),
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * node + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * node + 2),
        "target_treeids": tree[is_leaf],
        "target_nodeids": node[is_leaf],
        "target_ids": np.zeros_like(node[is_leaf]),
        "target_weights": rng.uniform(-1, 1, is_leaf.sum()),
    }


def tables_and_text(near: Near) -> Iterator[Case]:
    rows, ml, microsoft = near(2000), {"domain": "ai.onnx.ml"}, {"domain": "com.microsoft"}
    words, keys, text = data(rows), list(range(1000)), {"types": ["string"]}
    vocabulary = [f"Word {key}" for key in keys]
    yield Case("TreeEnsembleRegressor", data(rows // 8, 16), **forest(50, 6, 16), **ml)
    yield Case("LabelEncoder text", words, keys_strings=vocabulary, values_int64s=keys, **ml, **text)
    yield Case("LabelEncoder", data(8 * rows), keys_int64s=keys, values_int64s=keys, types=["int64"], **ml)
    yield Case("MurmurHash3", words, types=["int32", "string"], **microsoft)
    splitting = {"mark": 0, "mincharnum": 1, "pad_value": "#", "separators": [" "]}
    yield Case("Tokenizer", words, **splitting, **microsoft, **text)
    yield Case("StringConcat", words, words)
    yield Case("StringNormalizer", words, case_change_action="LOWER", locale="C")
    yield Case("RegexFullMatch", words, pattern=r"\w+ 1\d*")
    yield Case("StringSplit", words, outputs=2)
    grams = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "mode": "TF"}
    grams |= {"ngram_counts": [0], "ngram_indexes": keys}
    yield Case("TfIdfVectorizer", data(16, rows // 4), pool_int64s=keys, types=["int64"], **grams)
    yield Case("TfIdfVectorizer text", data(16, rows // 16), pool_strings=vocabulary, **grams, **text)


def control(near: Near) -> Iterator[Case]:
    steps = near(200)

    def body(inputs: str, outputs: str, *nodes: onnx.NodeProto) -> onnx.GraphProto:
        values = ([onnx.ValueInfoProto(name=name) for name in names.split()] for names in (inputs, outputs))
        return helper.make_graph(nodes, "body", *values)

    one_type = {"types": ["float32"]}
    double = helper.make_node("Add", ["state", "state"], ["next"])
    go_on = helper.make_node("Identity", ["going"], ["still"])
    loop = body("step going state", "still next", go_on, double)
    loop.input[0].type.CopyFrom(helper.make_tensor_type_proto(TensorProto.INT64, []))
    loop.input[1].type.CopyFrom(helper.make_tensor_type_proto(TensorProto.BOOL, []))
    yield Case("Loop", steps, True, data(64, low=0, high=0), body=loop, **one_type)
    add = helper.make_node("Add", ["state", "row"], ["next"])
    scan = body("state row", "next", add)
    yield Case("Scan", data(64), data(steps, 64), body=scan, num_scan_inputs=1, **one_type)
    branch = body("", "flag", helper.make_node("Not", ["x0"], ["flag"]))
    yield Case("If", data(), then_branch=branch, else_branch=branch)
    yield Case("SplitToSequence", data(steps, 64), **one_type)


def cases(seed: int) -> Iterator[Case]:
    """Seed 0 gives round sizes."""
    rng = np.random.default_rng(seed)

    def near(size: int) -> int:
        return round(size * rng.uniform(0.75, 1.3)) if seed else size

    for family in elementwise, quantization, movement, numerics, products, layers, tables_and_text, control:
        yield from family(near)
