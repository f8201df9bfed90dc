"""Cases for the operators on arrays."""

from itertools import product

import numpy as np

from .case import case, given, uniform, whole


def functions():
    anywhere = """identity BlockGrad abs negative sign relu sigmoid softsign reciprocal square cbrt rcbrt
        exp expm1 erf sin cos tan arctan sinh cosh tanh arcsinh degrees radians _contrib_div_sqrt_dim
        zeros_like ones_like shape_array size_array flatten argmax_channel"""
    for op in anywhere.split():
        case(op, (2, 5))
    for op in ["sqrt", "rsqrt", "log", "log2", "log10", "log1p", "arccosh"]:
        case(op, uniform(1, 9, 2, 5))
    for op in ["arcsin", "arccos", "arctanh"]:
        case(op, uniform(-0.9, 0.9, 2, 5))
    for op in ["floor", "ceil", "trunc", "fix", "round", "rint", "logical_not"]:
        case(op, given([[-2.5, -1.5, -0.5, -0.7, 0], [0.49999997, 0.5, 1.5, 2.5, 2.7]]))
    for op in ["abs", "square", "sign", "floor", "logical_not"]:
        case(op, whole(-4, 5, 2, 5, dtype="int32"))
    case("clip", (2, 5), a_min=-0.3, a_max=0.6)
    case("clip", whole(-4, 5, 2, 5, dtype="int32"), a_min=-1, a_max=2)
    for scalar in [1, 2]:
        case("smooth_l1", (2, 5), scalar=scalar)
    for dtype in ["int32", "int64", "uint8", "float16", "float64"]:
        case("Cast", uniform(0, 99, 2, 3), dtype=dtype)
    case("amp_cast", (2, 3), dtype="float16")
    case("amp_cast", whole(0, 9999, 2, 3, dtype="int32"), dtype="float16")
    case("log2", given(2 ** np.arange(24), "int32"))
    case("log10", given(10 ** np.arange(8), "int32"))
    case("amp_multicast", (2, 3), (3,), num_outputs=2)
    case("cast_storage", (2, 3), stype="default")


def arithmetic():
    small, other = whole(-3, 4, 3, 4), whole(-3, 4, 2, 1, 4)
    for name in ["add", "sub", "mul", "div"]:
        case(f"elemwise_{name}", (2, 3), (2, 3))
        case(f"broadcast_{name}", (2, 1, 3), (2, 1))
        case(f"broadcast_{name}", whole(-9, 9, 2, 3, dtype="int32"), whole(1, 4, 1, 3, dtype="int32"))
    for name in ["plus", "minus", "rminus", "mul", "div", "rdiv"]:
        case(f"_{name}_scalar", (2, 3), scalar=-2.5)
        case(f"_{name}_scalar", whole(1, 9, 2, 3, dtype="int32"), scalar=2.5, is_int=False)
        case(f"_{name}_scalar", whole(1, 9, 2, 3, dtype="int32"), scalar=7)
    shared = """mod maximum minimum hypot equal not_equal greater greater_equal lesser lesser_equal
        logical_and logical_or logical_xor"""
    for name in shared.split():
        case(f"_{name}", small, small)
        case(f"broadcast_{name}", small, other)
        case(f"_{name}_scalar", small, scalar=-2)
        case(f"_{name}_scalar", whole(-3, 4, 3, 4, dtype="int32"), scalar=1.5, is_int=False)
    case("broadcast_mod", whole(-9, 9, 3, 4, dtype="int32"), whole(-3, 4, 3, 4, dtype="int32"))
    case("_rmod_scalar", small, scalar=-5)
    case("_power", uniform(0.1, 3, 2, 3), (2, 3))
    case("broadcast_power", uniform(0.1, 3, 2, 3), (1, 3))
    case("_power_scalar", (2, 3), scalar=3)
    case("_rpower_scalar", (2, 3), scalar=3)
    case("add_n", (2, 3), (2, 3), (2, 3), num_args=3)
    case("where", whole(-1, 2, 3, 3), (3, 3), (3, 3))
    case("where", given([1, 0, 2]), (3, 3), (3, 3))


def reductions():
    x = (2, 3, 4)
    for op in ["sum", "mean", "prod", "max", "min"]:
        case(op, x)
        case(op, x, axis=(0, -1), keepdims=True)
        case(op, x, axis=1, exclude=True)
    case("sum", x, axis=(), keepdims=True)
    case("sum", x, axis=(0, 1, 2), exclude=True)
    case("sum", whole(0, 9, *x, dtype="int32"), axis=-2)
    for op in ["nansum", "nanprod"]:
        case(op, given([[2, np.nan, 3], [np.nan, np.nan, np.nan]]), axis=1)
    case("norm", x)
    case("norm", x, ord=1, axis=1, keepdims=True)
    case("cumsum", x)
    case("cumsum", x, axis=1, dtype="float64")
    for op in ["argmax", "argmin"]:
        case(op, x)
        case(op, x, keepdims=True)
        case(op, whole(0, 3, *x), axis=1)
        case(op, whole(0, 3, *x, dtype="int32"), axis=-1, keepdims=True)
    case("argmax_channel", x)
    for op in ["sort", "argsort"]:
        case(op, x)
        case(op, x, axis=1, is_ascend=False)
        case(op, (2, 3), axis=None)
    for kind in ["indices", "value", "both", "mask"]:
        case("topk", x, ret_typ=kind)
        case("topk", x, ret_typ=kind, k=2, axis=1, is_ascend=True, dtype="int32")
        case("topk", x, ret_typ=kind, k=3, axis=None)
    case("topk", x, k=0)


def products():
    for a, b in product([False, True], repeat=2):
        flags = {"transpose_a": a, "transpose_b": b}
        left, right = (4, 2) if a else (2, 4), (3, 4) if b else (4, 3)
        case("dot", left, right, **flags)
        case("dot", (4, 2, 3) if a else (2, 3, 4), (2, 1, 4) if b else (4, 2, 1), **flags)
        case("batch_dot", (2, *left), (2, *right), **flags)
        case("_linalg_gemm2", (2, *left), (2, *right), alpha=0.5, **flags)
    case("dot", (4,), (4,))
    case("dot", (2, 4), (4,))
    case("batch_dot", (2, 2, 1, 4), (2, 2, 4, 3))
    case("linalg_gemm2", (2, 3, 2, 4), (4, 3, 2, 5), axis=0)
    case("linalg_gemm2", (2, 3, 2, 4), (4, 3, 2, 5), axis=-4)
    case("linalg_gemm", (2, 4), (3, 4), (2, 3), transpose_b=True, alpha=2, beta=-0.5)
    attention = "_contrib_interleaved_matmul_"
    for heads in [1, 2]:
        case(f"{attention}selfatt_qk", (3, 2, 12), heads=heads)
        case(f"{attention}selfatt_valatt", (3, 2, 12), (2 * heads, 3, 3), heads=heads)
        case(f"{attention}encdec_qk", (3, 2, 4), (5, 2, 8), heads=heads)
        case(f"{attention}encdec_valatt", (5, 2, 8), (2 * heads, 3, 5), heads=heads)


def shapes():
    x = (2, 3, 4)
    for shape in [
        (4, 0, 2),
        (-1, 0),
        (0, -1),
        (-2, 1, 1),
        (-3, 0),
        (0, -3),
        (-4, 1, 2, -2),
        (2, -4, -1, 3, 0),
        (-1,),
    ]:
        case("Reshape", x, shape=shape)
    case("Reshape", x, shape=(-1, 0), reverse=True)
    case("Reshape", x, shape=(0, -3), reverse=True)
    case("Reshape", x, target_shape=(3, 0))
    case("Reshape", x, target_shape=(9, 0, 2), keep_highest=True)
    for shape in [(-2, -1), (-5, -2), (-2, -2, -6, 2, -1), (-6, 1, -1, -4)]:
        case("_npx_reshape", x, newshape=shape)
    case("_npx_reshape", (2, 1, 4), newshape=(-2, -3, -2))
    case("reshape_like", x, (6, 4))
    case("reshape_like", (6, 4), (5, 2, 3), lhs_begin=0, lhs_end=-1, rhs_begin=-2)
    case("Flatten", x)
    case("Flatten", (3,))
    for axis in [0, 2, -1]:
        case("expand_dims", (2, 3), axis=axis)
    case("squeeze", (2, 1, 3, 1))
    case("squeeze", (1, 1))
    case("squeeze", (1, 2, 1, 1), axis=(0, -1))
    case("transpose", x)
    case("transpose", x, axes=(1, 2, 0))
    case("SwapAxis", x)
    case("SwapAxis", x, dim1=2)
    case("swapaxes", x, dim1=-1, dim2=-2)
    case("depth_to_space", (2, 8, 1, 2), block_size=2)
    case("space_to_depth", (1, 2, 4, 2), block_size=2)
    case("broadcast_to", (2, 1, 1), shape=(0, 3, 0))
    case("broadcast_axis", (1, 2, 1), axis=(0, 2), size=(2, 3))
    case("broadcast_like", (1, 3), (2, 3))
    case("broadcast_like", (2, 1, 1), (4, 3), lhs_axes=(1, -1), rhs_axes=(-1, 0))
    for reps in [(2, 3), 2, (2, 1, 2)]:
        case("tile", (2, 2), reps=reps)
    for axis in [None, 0, -1]:
        case("repeat", (2, 3), repeats=2, axis=axis)


def slicing():
    x = (3, 5, 4)
    case("slice", x, begin=(0, 1), end=(2, -1))
    case("slice", x, begin=(None, -2, 1), end=(None, 99, None), step=(None, 1, 2))
    case("slice", x, begin=(None, 3, -1), end=(None, 0, -4), step=(-1, -2, -1))
    case("crop", x, begin=1, end=2)
    for axis, begin, end in [(1, 1, 3), (-1, -3, None), (0, 0, -1)]:
        case("slice_axis", x, axis=axis, begin=begin, end=end)
    case("slice_like", x, (2, 3, 1))
    case("slice_like", x, (1, 2, 3), axes=(1, -1))
    case("slice_like", x, (1, 2), axes=1)
    case("Crop", (1, 2, 5, 6), h_w=(2, 3), offset=(1, 2), num_args=1)
    case("Crop", (1, 2, 5, 6), (1, 1, 2, 3), num_args=2)
    case("Crop", (1, 2, 5, 6), (1, 1, 2, 3), center_crop=True, num_args=2)
    case("reverse", (2, 3, 2), axis=1)
    case("flip", (2, 3, 2), axis=(0, 2))
    case("SliceChannel", (2, 6), num_outputs=3)
    case("split", (2, 2, 3), num_outputs=3, axis=-1, squeeze_axis=True)
    case("split", (2, 2), num_outputs=1)
    case("_split_v2", (2, 6), indices=(0, 1, 4))
    case("_split_v2", (2, 3), indices=(), sections=2, axis=0, squeeze_axis=True)
    case("Concat", (2, 1, 2), (2, 3, 2), num_args=2)
    case("concat", (2, 1), (2, 2), (2, 1), dim=-1, num_args=3)
    case("_rnn_param_concat", (2,), (3,), dim=0, num_args=2)
    for axis in [0, 1, -1]:
        case("stack", (2, 3), (2, 3), axis=axis, num_args=2)
    for mode in ["constant", "edge", "reflect"]:
        case("Pad", (1, 1, 3, 4), mode=mode, pad_width=(0, 0, 0, 0, 1, 2, 0, 3))
    case("pad", (1, 1, 2, 2, 1), mode="constant", constant_value=7, pad_width=(0, 0, 0, 0, 1, 0, 0, 1, 1, 1))


def indexing():
    x = (4, 3, 2)
    for mode in ["clip", "wrap"]:
        case("take", x, uniform(-6, 6, 2, 2), mode=mode)
        case("take", x, whole(-6, 6, 5), mode=mode, axis=-2)
        case("pick", x, whole(-3, 4, 4, 3), mode=mode)
        case("pick", x, whole(-3, 4, 4, 2), mode=mode, axis=1, keepdims=True)
    case("take", x, given([2, 0]), mode="raise")
    case("batch_take", (4, 3), whole(0, 3, 4, dtype="int32"))
    case("gather_nd", x, whole(0, 3, 2, 5))
    case("gather_nd", x, whole(0, 2, 3, 2, 2, dtype="int32"))
    case("scatter_nd", (3, 2), given([[0, 3, 1], [2, 0, 1]]), shape=x)
    case("one_hot", whole(-1, 5, 2, 3), depth=4)
    case("one_hot", whole(0, 3, 4), depth=3, on_value=7, off_value=-1, dtype="int32")
    case("_contrib_boolean_mask", x, given([0, 1, 0, 2]))
    for op in ["SequenceMask", "SequenceLast", "SequenceReverse"]:
        case(op, x)
        case(op, x, given([2, 4, 1]), use_sequence_length=True)
    case("SequenceMask", x, given([2, 3, 1, 0]), use_sequence_length=True, axis=1, value=-5)
    case("SequenceLast", x, given([2, 3, 1, 1]), use_sequence_length=True, axis=1)


def creation():
    case("_zeros", shape=(2, 3))
    case("_ones", shape=2, dtype="int32")
    case("_full", shape=(2, 2), value=-2.5)
    case("_eye", N=3)
    case("_eye", N=2, M=4, k=1, dtype="int64")
    case("_arange", start=2, stop=5)
    case("_arange", start=1, stop=-1, step=-0.75, repeat=2)
    case("_arange", start=0, stop=7, step=3, dtype="int32")
    case("_contrib_arange_like", (2, 3))
    case("_contrib_arange_like", (2, 3), axis=-1, start=2, step=0.5)
    case("_contrib_arange_like", (2, 3), repeat=2)


def sparse_and_triangular():
    for settings in [{"axis": 0}, {"axis": 1, "keepdims": True}]:
        case("_square_sum", (3, 4), **settings)
    case("_sparse_retain", (4, 2), given([0, 3], "int64"))
    case("_sparse_retain", (3, 2, 2), given([1]))
    case("linalg_trmm", (2, 3, 3), (2, 3, 2))
    case("linalg_trmm", (3, 3), (2, 3), rightside=True, transpose=True, alpha=2)
    case("linalg_trmm", (3, 3), (3, 2), lower=False)


FAMILIES = [
    sparse_and_triangular,
    functions,
    arithmetic,
    reductions,
    products,
    shapes,
    slicing,
    indexing,
    creation,
]
