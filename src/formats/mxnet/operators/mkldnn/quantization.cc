// Operators that make quantised tensors, and those that work on them.
#include "formats/mxnet/operators/mkldnn/quantized.h"
#include "ops/elementwise/quantize.h"

namespace axil::mxnet {
namespace {

/// "auto" is unsigned if calibration has seen no negative value.
DType chosen_type(const MxnetOp& op) {
  if (op.choice("out_type", {"auto", "int8", "uint8"}) != "auto") return op.dtype("out_type");
  return is_calibrated(op) && op.real("min_calib_range") >= 0 ? DType::UInt8 : DType::Int8;
}

Range fitted_to(DType dtype, const Range& range) {
  return dtype == DType::Int8 ? symmetric_range(range.magnitude()) : range;
}

Quantized with_given_range(MxnetOp& op) { return {op.in(0), {op.in(1).reshape({1}), op.in(2).reshape({1})}}; }

Exprs quantize_to_given_range(MxnetOp& op) {
  op.choice("out_type", {"int8", "uint8"});
  const DType dtype = op.dtype("out_type");
  return quantized(op.in(), dtype, fitted_to(dtype, with_given_range(op).range), RangeEnd::Largest).outputs();
}

Exprs quantize(MxnetOp& op) {
  // Bytes are quantised already.
  if (size_of(op.in().dtype()) == 1) {
    const bool is_signed = op.in().dtype() == DType::Int8;
    const Range whole{numbers(op.b, {is_signed ? -127.5 : 0}, DType::Float32),
                      numbers(op.b, {is_signed ? 127.5 : 255.5}, DType::Float32)};
    return Quantized{op.in(), is_calibrated(op) ? calibrated_range(op) : whole}.outputs();
  }
  const Expr x = op.in().cast(DType::Float32);
  const Range range = is_calibrated(op) ? calibrated_range(op) : range_of_elements(x);
  return quantized(x, chosen_type(op), fitted_to(chosen_type(op), range)).outputs();
}

Exprs requantize(MxnetOp& op) {
  const Expr x = with_given_range(op).real();
  const DType dtype = chosen_type(op);
  const Expr magnitude = (is_calibrated(op) ? calibrated_range(op) : range_of_elements(x)).magnitude();
  const Range range{magnitude * (dtype == DType::Int8 ? -1 : 0), magnitude};
  return quantized(x, dtype, range, RangeEnd::Largest).outputs();
}

/// For an RNN: uint8 = x * scale + shift, and then the scale and the shift.
Exprs quantize_with_shift(MxnetOp& op) {
  const Range range = is_calibrated(op) ? calibrated_range(op) : range_of_elements(op.in());
  const Expr scale = UINT8_MAX / (range.greatest - range.least);
  const Expr shift = UINT8_MAX - range.greatest * scale;
  return {(op.in() * scale + shift).apply(ops::Quantize{DType::UInt8}, {scale.scalar_like(1)}), scale, shift};
}

Exprs quantized_rnn(MxnetOp& op) {
  const Expr x = (op.in().cast(DType::Float32) - op.in(5)) / op.in(4);
  return translate_as(op, "RNN", {x, op.in(1), op.in(2), op.in(3)});
}

/// The sums of products of two tensors' integers, in int32.
Exprs as_sums(const Expr& y, const Quantized& first, const Quantized& second) {
  const auto range_for = [&](RangeEnd end) {
    const Expr step = step_of(first.range, first.integers.dtype(), end);
    return symmetric_range((step * step_of(second.range, second.integers.dtype(), end) * INT32_MAX).flat());
  };
  const Expr sums = quantized(y, DType::Int32, range_for(RangeEnd::HalfPastLargest)).integers;
  return Quantized{sums, range_for(RangeEnd::Largest)}.outputs();
}

Exprs quantized_layer(MxnetOp& op, std::string_view name) {
  const std::vector<Quantized> inputs = quantized_inputs(op);
  check(inputs.size() > 1 && inputs[0].range.least && inputs[1].range.least,
        "data and weight must be quantised");
  return as_sums(translate_as(op, name, real_values(inputs))[0], inputs[0], inputs[1]);
}

/// For operators whose result has the range of an input.
Exprs on_integers(MxnetOp& op, std::string_view name) {
  const std::vector<Quantized> inputs = quantized_inputs(op);
  const Quantized& model = inputs.back();
  check(static_cast<bool>(model.range.least), "the last tensor must be quantised");
  return quantized(translate_as(op, name, real_values(inputs))[0], model.integers.dtype(), model.range)
      .outputs();
}

Exprs quantized_batch_norm(MxnetOp& op) {
  const Expr y = translate_as(op, "BatchNorm", real_values(quantized_inputs(op)))[0];
  return quantized(y, DType::Int8, calibrated_range(op)).outputs();
}

/// Unsigned only if all the tensors are.
DType common_type(const std::vector<Quantized>& tensors) {
  DType dtype = DType::UInt8;
  for (const Quantized& tensor : tensors) {
    check(static_cast<bool>(tensor.range.least), "each tensor must be quantised");
    if (tensor.integers.dtype() == DType::Int8) dtype = DType::Int8;
  }
  return dtype;
}

Exprs quantized_concat(MxnetOp& op) {
  const std::vector<Quantized> parts = quantized_inputs(op);
  const DType dtype = common_type(parts);
  Range range = parts[0].range;
  for (const Quantized& part : parts)
    range = {minimum(range.least, part.range.least), maximum(range.greatest, part.range.greatest)};
  return quantized(concat(real_values(parts), op.axis("dim")), dtype, range).outputs();
}

Exprs quantized_sum(MxnetOp& op) {
  const std::vector<Quantized> terms = quantized_inputs(op);
  const DType dtype = common_type(terms);
  const Expr y = translate_as(op, "elemwise_add", real_values(terms))[0];
  if (is_calibrated(op)) return quantized(y, dtype, calibrated_range(op)).outputs();
  const Range range = symmetric_range(terms[0].range.magnitude() + terms[1].range.magnitude());
  // The least int8 lies a little outside its range, and float32 rounds the greatest int32 up.
  const Expr limit = range.greatest * (1 - 0x1p-22);
  return quantized(clamp(y, -limit, limit), DType::Int32, range).outputs();
}

Exprs quantized_product(MxnetOp& op) {
  const std::vector<Quantized> factors = quantized_inputs(op);
  const DType dtype = common_type(factors);
  const Expr y = translate_as(op, "elemwise_mul", real_values(factors))[0];
  if (op.flag("enable_float_output")) return {y};
  if (is_calibrated(op)) return quantized(y, dtype, calibrated_range(op)).outputs();
  return as_sums(y, factors[0], factors[1]);
}

}  // namespace

void add_quantization(Translations& t) {
  t.add("_contrib_quantize", quantize_to_given_range);
  t.add("_contrib_quantize_v2", quantize);
  t.add("_contrib_quantize_asym", quantize_with_shift);
  t.add("_contrib_requantize", requantize);
  t.add("_contrib_dequantize", [](MxnetOp& op) {
    op.choice("out_type", {"float32"});
    return with_given_range(op).real();
  });
  t.add("_contrib_quantized_conv", [](MxnetOp& op) { return quantized_layer(op, "Convolution"); });
  t.add("_contrib_quantized_fully_connected",
        [](MxnetOp& op) { return quantized_layer(op, "FullyConnected"); });
  t.add("_contrib_quantized_rnn", quantized_rnn);
  t.add("_contrib_quantized_pooling", [](MxnetOp& op) { return on_integers(op, "Pooling"); });
  t.add("_contrib_quantized_act", [](MxnetOp& op) {
    op.choice("act_type", {"relu"});
    return on_integers(op, "Activation");
  });
  t.add("_contrib_quantized_flatten",
        [](MxnetOp& op) { return Exprs{op.in().flatten(1), op.in(1), op.in(2)}; });
  t.add("_contrib_quantized_embedding", [](MxnetOp& op) {
    return Exprs{translate_as(op, "Embedding", {op.in(0), op.in(1)})[0], op.in(2), op.in(3)};
  });
  t.add("_contrib_quantized_batch_norm", quantized_batch_norm);
  t.add("_contrib_quantized_concat", quantized_concat);
  t.add("_contrib_quantized_elemwise_add", quantized_sum);
  t.add("_contrib_quantized_elemwise_mul", quantized_product);
}

}  // namespace axil::mxnet
