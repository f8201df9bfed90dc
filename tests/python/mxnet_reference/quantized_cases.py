"""Cases for the quantised operators. The fused ones occur in saved_models.py."""

from functools import partial

from .case import case, given, uniform, whole

triple = partial(case, results=3)
within_a_step = partial(triple, tolerance=1 / 50)  # Where MXNet truncates, or rounds twice.
CALIBRATED = {"min_calib_range": -1.1, "max_calib_range": 2.3}


def tensor(dtype, *shape):
    return whole(0, 256, *shape, dtype=dtype) if dtype == "uint8" else whole(-127, 128, *shape, dtype=dtype)


def span(least, greatest):
    return given([least]), given([greatest])


def conversions():
    for dtype in ["int8", "uint8"]:
        x = uniform(-1 if dtype == "int8" else 0, 2, 2, 5)
        triple("_contrib_quantize", x, *span(-1 if dtype == "int8" else 0, 2), out_type=dtype)
        triple("_contrib_quantize_v2", x, out_type=dtype)
        triple("_contrib_quantize_v2", uniform(-3, 3, 2, 5), out_type=dtype, **CALIBRATED)
        case("_contrib_dequantize", tensor(dtype, 2, 3), *span(-1, 2))
        sums = whole(-(10**9), 10**9, 2, 5, dtype="int32")
        triple("_contrib_requantize", sums, *span(-5, 5), out_type=dtype)
        triple("_contrib_requantize", sums, *span(-5, 5), out_type=dtype, **CALIBRATED)
    for least in [0, -0.5]:
        triple("_contrib_quantize_v2", (2, 5), out_type="auto", min_calib_range=least, max_calib_range=1)
    triple("_contrib_quantize_v2", (2, 5), out_type="auto")
    triple(
        "_contrib_quantize_v2", tensor("uint8", 2, 3), out_type="auto", min_calib_range=0, max_calib_range=1
    )
    triple("_contrib_quantize_asym", uniform(-1, 2, 2, 2, 3), **CALIBRATED)


def layers():
    data, weight, bias = span(-1, 2), span(-3, 3), span(-1, 1)
    for dtype in ["int8", "uint8"]:
        x = tensor(dtype, 2, 2, 4, 4)
        # MXNet rounds the bias to the step of the sums.
        dense = partial(triple, "_contrib_quantized_fully_connected", x, num_hidden=3, tolerance=1e-4)
        dense(tensor("int8", 3, 32), tensor("int8", 3), *data, *weight, *bias)
        dense(tensor("int8", 3, 4), *data, *weight, no_bias=True, flatten=False)
        triple("_contrib_quantized_pooling", x, *data, kernel=(2, 2), stride=(2, 2))
        triple("_contrib_quantized_pooling", x, *data, kernel=(3, 3), pool_type="avg")
        triple("_contrib_quantized_flatten", tensor(dtype, 2, 2, 2), *data)
        statistics = [uniform(0.5, 1, 2)] * 4
        within_a_step("_contrib_quantized_batch_norm", x, *statistics, *data, fix_gamma=False, **CALIBRATED)
        pair = tensor(dtype, 2, 4), tensor("uint8", 2, 4), *data, *span(0, 1.3)
        triple("_contrib_quantized_concat", *pair, num_args=2, dim=int(dtype == "int8"))
        triple("_contrib_quantized_elemwise_add", tensor(dtype, 2, 4), tensor(dtype, 2, 4), *data, *bias)
        within_a_step("_contrib_quantized_elemwise_add", *pair, **CALIBRATED)
    triple("_contrib_quantized_act", tensor("int8", 2, 4), *data, act_type="relu")
    factors = tensor("int8", 2, 4), tensor("int8", 2, 4), *data, *bias
    triple("_contrib_quantized_elemwise_mul", *factors)
    within_a_step("_contrib_quantized_elemwise_mul", *factors, min_calib_range=-2, max_calib_range=2)
    case("_contrib_quantized_elemwise_mul", *factors, enable_float_output=True)
    triple(
        "_contrib_quantized_embedding",
        whole(0, 4, 2, 3),
        tensor("int8", 4, 2),
        *weight,
        input_dim=4,
        output_dim=2,
    )


FAMILIES = [conversions, layers]
