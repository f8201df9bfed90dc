"""Cases for the operators of NumPy mode."""

import numpy as np

from .case import case, given, normal, uniform, whole

ODD = given([np.nan, np.inf, -np.inf, 0, -1.5])


def integers(*shape, dtype="int32"):
    return whole(-4, 9, *shape, dtype=dtype)


def truths(*shape):
    return whole(0, 2, *shape, dtype="bool")


def arithmetic():
    for name in [
        "arccos",
        "arcsin",
        "arctan",
        "arcsinh",
        "arctanh",
        "cos",
        "cosh",
        "sin",
        "sinh",
        "tan",
        "tanh",
        "exp",
        "expm1",
        "log1p",
    ]:
        case(f"_npi_{name}", uniform(-0.9, 0.9, 2, 2))
    for name in ["arccosh", "log", "log2", "log10", "sqrt", "reciprocal"]:
        case(f"_npi_{name}", uniform(1, 9, 3))
    for name in [
        "absolute",
        "cbrt",
        "ceil",
        "floor",
        "fix",
        "trunc",
        "rint",
        "sign",
        "square",
        "negative",
        "degrees",
        "radians",
    ]:
        case(f"_npi_{name}", given([-2.5, -1.5, -0.2, 0, 0.5, 1.5, 2.7]))
    for op in ["_npx_relu", "_npx_sigmoid", "_np_copy"]:
        case(op, (2, 2))
    for name in ["isnan", "isinf", "isposinf", "isneginf", "isfinite", "logical_not", "nan_to_num"]:
        case(f"_npi_{name}", ODD)
    case("_npi_nan_to_num", ODD, nan=2, posinf=7, neginf=-3)
    for decimals in [0, 1, -1]:
        case("_npi_around", given([-25, -1.5, 0.25, 2.5, 14.26]), decimals=decimals)
    case("_npi_bitwise_not", integers(4))
    case("_npi_bitwise_not", truths(4))

    for name in [
        "add",
        "subtract",
        "multiply",
        "true_divide",
        "mod",
        "power",
        "arctan2",
        "copysign",
        "ldexp",
        "hypot",
    ]:
        case(f"_npi_{name}", uniform(0.5, 3, 2, 1, 3), (2, 1))
        case(f"_npi_{name}", uniform(0.5, 3, 2), normal())
        case(f"_npi_{name}_scalar" if name != "hypot" else "_hypot_scalar", uniform(0.5, 3, 3), scalar=-1.5)
        if name not in ("add", "multiply", "hypot"):
            case(f"_npi_r{name}_scalar", (4,), scalar=1.5, is_int=False)
    for name in ["add", "subtract", "multiply", "true_divide"]:
        case(f"_npi_{name}", integers(3), whole(1, 5, 2, 3, dtype="int32"))
        case(f"_npi_{name}", integers(3, dtype="int64"), (2, 3))
        case(f"_npi_{name}", truths(3), (2, 3))
        case(f"_npi_{name}_scalar", integers(3), scalar=2)
        case(f"_npi_{name}_scalar", integers(3), scalar=2.5, is_int=False)
    case("_npi_add", truths(6), truths(6))
    case("_npi_multiply", (3,), normal(2, 3, dtype="float64"))
    case("_npi_multiply_scalar", truths(4), scalar=3)
    case("_npi_rsubtract_scalar", truths(4), scalar=1)
    for name in ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]:
        case(f"_npi_{name}", whole(0, 3, 2, 4), whole(0, 3, 4))
        case(f"_npi_{name}", *[whole(0, 3, 6, dtype="int64")] * 2)
        case(f"_npi_{name}_scalar", whole(0, 3, 6), scalar=1)
        case(f"_npi_{name}_scalar", whole(0, 3, 6, dtype="int32"), scalar=1.5, is_int=False)
    for name in ["and", "or", "xor"]:
        case(f"_npi_bitwise_{name}", integers(2, 3), integers(3))
        case(f"_npi_bitwise_{name}_scalar", integers(4, dtype="int64"), scalar=6)
    case("_npi_where", truths(2, 1), (3,), (2, 3))
    case("_npi_where", whole(0, 2, 4), integers(4), integers(1))
    case("_npi_where_lscalar", truths(2, 3), (3,), scalar=7)
    case("_npi_where_rscalar", truths(2, 3), (3,), scalar=-7)
    case("_npi_where_scalar2", truths(5), x=2, y=-1)


def reductions():
    for op in [
        "_np_sum",
        "_np_prod",
        "_npi_mean",
        "_np_max",
        "_np_min",
        "_npi_var",
        "_npi_std",
        "_np_all",
        "_np_any",
    ]:
        x = whole(0, 2, 2, 3, 2) if op in ("_np_all", "_np_any") else (2, 3, 2)
        for settings in [{}, {"axis": -1}, {"axis": (0, 2), "keepdims": True}]:
            case(op, x, **settings)
    case("_np_sum", (2, 2), axis=())
    case("_np_sum", truths(2, 4), axis=1)
    case("_np_sum", integers(2, 4), dtype="float64")
    case("_npi_mean", integers(2, 4), axis=0, dtype="float32")
    case("_npi_std", (2, 4), axis=1, ddof=1)
    case("_np_cumsum", truths(5))
    case("_npi_average", (2, 3), weighted=False)
    case("_npi_average", (2, 3), uniform(1, 2, 2, 3), axis=1, returned=True, results=2)
    case("_npi_average", (2, 3), uniform(1, 2, 2), axis=0)
    case("_npi_norm", (2, 3, 2), ord=2, flag=-2)
    case("_npi_norm", (2, 3, 2), ord=2, axis=(1, 2), keepdims=True, flag=1)
    for order in [0, 1, 2, 3]:
        case("_npi_norm", (2, 3), ord=order, axis=(1,), flag=-1)
    for op in ["_npi_argmax", "_npi_argmin"]:
        for settings in [{}, {"axis": 0}, {"axis": -1, "keepdims": True}]:
            case(op, (3, 4), **settings)
    case("_npi_diff", (2, 4))
    case("_npi_diff", (4, 2), n=2, axis=0)


def products():
    for shapes in [[(3,), (3,)], [(2, 3), (3,)], [(3,), (3, 2)], [(2, 2, 3), (3, 4)], [(2, 2, 3), (2, 3, 2)]]:
        case("_np_dot", *shapes)
        case("_npi_matmul", *shapes)
    case("_np_dot", (2, 3), normal())
    case("_npi_tensordot", (2, 3, 4), (4, 2, 2), a_axes_summed=(2, 0), b_axes_summed=(0, -1))
    for axes in [0, 2]:
        case("_npi_tensordot_int_axes", (2, 2, 3), (2, 3), axes=axes)
    case("_npi_einsum", (2, 3, 4), (2, 2, 4), num_args=2, subscripts="bik,bjk->bij")
    case("_npi_einsum", (2, 3, 3), num_args=1, subscripts="...ii")


def shapes():
    for newshape in [(3, -1), 6, (1, 2, 3)]:
        case("_np_reshape", (2, 3), newshape=newshape)
    case("_np_reshape", (1, 1), newshape=())
    for axis in [None, 0, (0, -1)]:
        case("_np_squeeze", (1, 3, 1), axis=axis)
    case("_np_squeeze", (1,))
    case("_np_transpose", (2, 3, 2))
    case("_np_transpose", (2, 3, 2), axes=(0, -1, 1))
    case("_np_moveaxis", (2, 3, 4), source=0, destination=-1)
    case("_np_moveaxis", (2, 3, 4), source=(2, 0), destination=(0, 1))
    case("_npi_broadcast_to", (3, 1), shape=(2, 3, 2))
    case("_npi_broadcast_to", (3, 1), shape=(2, -2, 2))
    for axis in [None, 1, (0, 2)]:
        case("_npi_flip", (2, 3, 2), axis=axis)
    for k, axes in [(1, (0, 1)), (2, (0, 1)), (-1, (2, 0))]:
        case("_npi_rot90", (2, 3, 2), k=k, axes=axes)
    for shift, axis in [(2, None), (-4, 1), ((1, 2), (0, 1)), (1, (0, 1))]:
        case("_np_roll", (3, 3), shift=shift, axis=axis)
    for rank in [1, 2, 3]:
        case(f"_np_atleast_{rank}d", (2,), normal(), (2, 3), num_args=3, results=3)
    for axis in [0, -1, None]:
        case("_npi_concatenate", (2, 3), (2, 3), num_args=2, axis=axis)
    case("_npi_stack", (2, 3), (2, 3), num_args=2, axis=-1)
    for name in ["vstack", "hstack", "dstack", "column_stack"]:
        for shape in [(3,), (2, 2)]:
            case(f"_npi_{name}", shape, shape, num_args=2)
    case("_npi_hsplit", (2, 4), indices=(), sections=2, results=2)
    case("_npi_hsplit", (5,), indices=(0, 1, 3), results=3)
    case("_npi_dsplit", (2, 1, 4), indices=(0, 3), axis=2, results=2)
    for mode in ["constant", "edge", "reflect", "symmetric", "maximum", "minimum"]:
        case("_npi_pad", (3, 3), pad_width=((1, 0), (2, 1)), mode=mode, constant_value=4)
    for op in ["_np_diagonal", "_np_trace"]:
        case(op, (3, 4))
        case(op, (3, 2, 4), offset=-1, axis1=2, axis2=0)
    for k in [0, 1, -2]:
        case("_np_diag", (2,), k=k)
        case("_np_diag", (3, 4), k=k)
        case("_np_diagflat", (1, 2), k=k)
        case("_npi_tril", (2, 3, 3), k=k)
    case("_npi_tril", (3,))
    case("_npx_nonzero", whole(0, 2, 3, 4))


def creation():
    for op in ["_npi_zeros", "_npi_ones"]:
        case(op, shape=())
        case(op, shape=(2, 0, 3), dtype="int64")
        case(op, shape=2, dtype="float64")
    case("_npi_identity", shape=(3, 3))
    case("_npi_full_like", (2, 2), fill_value=2.5)
    case("_npi_full_like", (2,), fill_value=3, dtype="int32")
    case("_npi_eye", N=2)
    case("_npi_eye", N=3, M=4, k=-1, dtype="int32")
    case("_npi_arange", start=4)
    case("_npi_arange", start=7, stop=1, step=-2, dtype="int64")
    for op in ["_linspace", "_npi_logspace"]:
        case(op, start=-1, stop=2, num=4)
        case(op, start=2, stop=0, num=5, endpoint=False, dtype="float64")
    case("_npi_logspace", start=0, stop=3, num=3, base=2)
    case("_npi_indices", dimensions=(2, 3))
    case("_npi_indices", dimensions=(3,), dtype="int64")


FAMILIES = [arithmetic, reductions, products, shapes, creation]
