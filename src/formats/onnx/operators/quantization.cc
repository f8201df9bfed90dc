#include "formats/onnx/operators/quantization.h"

#include "formats/onnx/operators.h"
#include "formats/onnx/operators/windows.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/matmul.h"

namespace axil::onnx {

Expr quantization_parameter(const Expr& parameter, int axis, int rank) {
  if (!parameter || parameter.rank() != 1) return parameter;
  return parameter.dim(0) == 1 ? parameter.reshape({})
                               : parameter.along_axis(normalize_axis(axis, rank), rank);
}

Expr integer_matmul(const Expr& a, const Expr& a_zero, const Expr& b, const Expr& b_zero) {
  const Expr left = a.rank() == 1 ? a.unsqueeze({0}) : a;
  const Expr right = b.rank() == 1 ? b.unsqueeze({1}) : b;
  Expr y = left.apply(ops::MatMul{},
                      {right, quantization_parameter(a_zero, 0, 2), quantization_parameter(b_zero, 0, 1)});
  if (a.rank() == 1) y = y.squeeze({-2});
  return b.rank() == 1 ? y.squeeze({-1}) : y;
}

Quantized quantize_dynamically(const Expr& x) {
  const auto extreme = [&](ReduceKind kind) { return x.reduce(kind, axes_between(0, x.rank())).reshape({}); };
  const Expr low = minimum(extreme(ReduceKind::Min), 0);
  const Expr width = maximum(extreme(ReduceKind::Max), 0) - low;
  const Expr scale = where(equal(width, 0), 1, width / UINT8_MAX);
  const Expr zero = (-low).apply(ops::Quantize{DType::UInt8}, {scale});
  return {x.apply(ops::Quantize{DType::UInt8}, {scale, zero}), scale, zero};
}

Expr scaled_matmul(const Quantized& a, const Quantized& b) {
  const Expr unit =
      quantization_parameter(a.scale.widened(), 0, 1) * quantization_parameter(b.scale.widened(), 0, 1);
  return integer_matmul(a.codes, a.zero, b.codes, b.zero)
      .apply(ops::Dequantize{}, {unit})
      .cast(b.scale.dtype());
}

namespace {

/// Takes int32 sums, whose unit is `unit`, to the type of `zero`.
Expr requantize(const Expr& sums, const Expr& unit, const Expr& scale, const Expr& zero) {
  return sums.apply(ops::Dequantize{}, {unit}).apply(ops::Quantize{zero.dtype()}, {scale, zero});
}

/// Adds Quantize or Dequantize, with parameters for the whole tensor, along an axis, or for blocks of an
/// axis.
Expr apply_scaled(OnnxNode& node, const ir::Op& op, const Expr& x, const Expr& scale) {
  const Expr zero = node.optional(2);
  const Dim block = node.integer("block_size", 0) == 0 ? 0 : node.count("block_size");
  const int rank = x.rank();
  if (scale.size() == 1) {
    node.ignore({"axis"});
    return x.apply(op, {scale.reshape({}), zero ? zero.reshape({}) : zero});
  }
  const int axis = node.axis(rank, 1);
  if (block == 0) {
    return x.apply(op, {quantization_parameter(scale.of_rank(1, "the scale"), axis, rank),
                        quantization_parameter(zero, axis, rank)});
  }

  const Dim length = x.dim(axis);
  const Dim blocks = ceil_div(length, block);
  node.builder().require(Condition::equal(scale.of_rank(rank, "the scale").dim(axis), blocks),
                         "{} scales along axis {}", blocks, axis);
  Dims split = x.shape();
  split[axis] = blocks;
  split.insert(split.begin() + axis + 1, block);
  const Expr filled = x.pad(axis, 0, blocks * block - length);
  const Expr y = filled.reshape(split).apply(
      op, {scale.unsqueeze({axis + 1}), zero ? zero.unsqueeze({axis + 1}) : zero});
  return y.reshape(filled.shape()).slice(axis, 0, length);
}

Values quantize_linear(OnnxNode& node) {
  const Expr zero = node.optional(2);
  const DType to = node.dtype("output_dtype", zero ? zero.dtype() : DType::UInt8);
  const DType of_scale = node.in(1).dtype();
  const DType precision =
      node.dtype("precision", is_float(of_scale) && bits_of(of_scale) > 8 ? of_scale : DType::Float32);
  return {apply_scaled(node, ops::Quantize{to, node.flag("saturate", true)}, node.in().cast(precision),
                       node.in(1).cast(precision))};
}

Values dequantize_linear(OnnxNode& node) {
  const Expr scale = node.in(1);
  const DType to = node.dtype("output_dtype", scale.dtype());
  return {apply_scaled(node, ops::Dequantize{}, node.in(), to == scale.dtype() ? scale : scale.widened())
              .cast(to)};
}

Values dynamic_quantize_linear(OnnxNode& node) {
  const auto [codes, scale, zero] = quantize_dynamically(node.in());
  return {codes, scale, zero};
}

Values matmul_integer(OnnxNode& node) {
  return {integer_matmul(node.in(), node.optional(2), node.in(1), node.optional(3))};
}

Expr scale_of(OnnxNode& node, size_t index, int axis, int rank) {
  return quantization_parameter(node.in(index).widened(), axis, rank);
}

Values quantized_matmul(OnnxNode& node) {
  const Expr sums = integer_matmul(node.in(0), node.in(2), node.in(3), node.in(5));
  const Expr unit = scale_of(node, 1, 0, 2) * scale_of(node, 4, 0, 1);
  return {requantize(sums, unit, scale_of(node, 6, 0, 2), quantization_parameter(node.in(7), 0, 2))};
}

Expr integer_conv(OnnxNode& node, const Expr& x, const Expr& x_zero, const Expr& w, const Expr& w_zero,
                  const Expr& bias) {
  return x.apply(read_conv(node, w), {w, bias, x_zero ? x_zero.reshape({}) : x_zero,
                                      quantization_parameter(w_zero, 0, w.rank())});
}

Values conv_integer(OnnxNode& node) {
  return {integer_conv(node, node.in(), node.optional(2), node.in(1), node.optional(3), {})};
}

Values quantized_conv(OnnxNode& node) {
  const bool is_last = node.flag("channels_last");  // in the variant of com.microsoft
  const Expr x = is_last ? node.in().move_axis(-1, 1) : node.in();
  const Expr sums = integer_conv(node, x, node.in(2), node.in(3), node.in(5), node.optional(8));
  const Expr unit = node.in(1).reshape({}) * scale_of(node, 4, 1, sums.rank());
  const Expr y = requantize(sums, unit, node.in(6).reshape({}), node.in(7).reshape({}));
  return {is_last ? y.move_axis(1, -1) : y};
}

}  // namespace

void add_quantization_operators(Operators& operators) {
  operators.add({
      {"ConvInteger", conv_integer},
      {"DequantizeLinear", dequantize_linear},
      {"DynamicQuantizeLinear", dynamic_quantize_linear},
      {"MatMulInteger", matmul_integer},
      {"QLinearConv", quantized_conv},
      {"QLinearMatMul", quantized_matmul},
      {"QuantizeLinear", quantize_linear},
  });
}

}  // namespace axil::onnx
