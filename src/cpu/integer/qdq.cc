// QDQ form: a MatMul or a Conv of dequantised tensors becomes an integer one, and tensors stay quantised
// longer.
#include <algorithm>

#include "cpu/integer/quantization.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// The longest sum of products of bytes less their zero points that cannot overflow int32.
constexpr int64_t kLongestSum = INT32_MAX / (255 * 255);

/// Parameters that are one number, or one for each position on an axis of the quantised tensor.
bool vary_along(const Rewriter& r, const Node& dequantize, int axis) {
  return std::all_of(dequantize.inputs.begin() + 1, dequantize.inputs.end(), [&](ir::Value parameter) {
    if (!parameter) return true;
    const Dims shape = r.shape(parameter);
    const int64_t own = axis + std::ssize(shape) - r.rank(dequantize.inputs[0]);
    return product(shape) == (own >= 0 ? shape[own] : 1);
  });
}

struct Operands {
  simplify::Found<Dequantize> x;
  simplify::Found<Dequantize> w;

  ir::Value unit(Rewriter& r) const {
    return mul(r, reshape(r, x.input(1), {}), reshape(r, w.input(1), {product(r.shape(w.input(1)))}));
  }
};

std::optional<Operands> find_operands(const Rewriter& r, const Node& node, int filter_axis) {
  const Operands found{r.find<Dequantize>(node.inputs[0]), r.find<Dequantize>(node.inputs[1])};
  if (!found.x || !found.w || !is_quantized_per_tensor(r, *found.x.node, node.inputs[0], found.x.input()) ||
      !is_8_bit(r, found.w.input()) || !r.is_constant(found.w.input()) ||
      !vary_along(r, *found.w.node, filter_axis)) {
    return std::nullopt;
  }
  const Dims shape = r.shape(found.w.input());
  return product(shape).value() <= kLongestSum * shape[filter_axis].value() ? std::optional(found)
                                                                            : std::nullopt;
}

Replacement multiply_quantized(Rewriter& r, const Node& node, const MatMul& op) {
  const std::optional<Operands> found =
      r.rank(node.inputs[1]) == 2 ? find_operands(r, node, 1) : std::nullopt;
  if (!found) return {};
  return r.add(Dequantize{},
               {r.add(op, {found->x.input(), found->w.input(), found->x.input(2), found->w.input(2)}),
                found->unit(r)});
}

Replacement convolve_quantized(Rewriter& r, const Node& node, const Conv& op) {
  const std::optional<Operands> found = find_operands(r, node, 0);
  if (!found) return {};
  const int rank = op.window.rank() + 2;
  const ir::Value sums =
      r.add(op, {found->x.input(), found->w.input(), {}, found->x.input(2), found->w.input(2)});
  const ir::Value y = r.add(Dequantize{}, {sums, along_axis(r, found->unit(r), 1, rank)});
  return node.input(2) ? add(r, y, along_axis(r, node.input(2), 1, rank)) : y;
}

/// Biases and sums. The first fold, and the others become part of the product that makes them.
Replacement scale_sums(Rewriter& r, const Node& node, const Dequantize& /*op*/) {
  const ir::Value sums = node.inputs[0];
  if (r.dtype(sums) != DType::Int32 || !is_float32(r, node.outputs[0])) return {};
  const ir::Value zero = node.input(2);
  if (zero &&
      !(r.is_constant(zero) && std::ranges::all_of(r.load(zero).to_vector<int>(), std::logical_not())))
    return {};
  return mul(r, cast(r, sums, DType::Float32), node.inputs[1]);
}

/// A weight is transposed while quantised, once, so that the product finds it dequantised.
Replacement transpose_quantized(Rewriter& r, const Node& node, const Transpose& op) {
  const auto found = r.find<Dequantize>(node.inputs[0]);
  if (!found || !std::ranges::all_of(found.node->inputs,
                                     [&](ir::Value input) { return !input || r.is_constant(input); }))
    return {};
  ir::Values inputs = found.node->inputs;
  for (ir::Value& input : inputs) {
    if (!input) continue;
    Dims shape = r.shape(input);
    shape.insert(shape.begin(), op.order.size() - shape.size(), 1);
    input = transpose(r, reshape(r, input, shape), op.order);
  }
  return r.add(Dequantize{}, inputs);
}

Replacement concat_quantized(Rewriter& r, const Node& node, const Quantize& op) {
  const auto joined = r.find_unshared<Concat>(node.inputs[0]);
  if (!joined || !is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0])) return {};
  ir::Values parts;
  for (const ir::Value part : joined.node->inputs)
    parts.push_back(r.add(op, {part, node.inputs[1], node.input(2)}));
  return r.add(*joined.op, parts);
}

Replacement drop_round_trip(Rewriter& r, const Node& node, const Quantize& op) {
  const auto before = r.find<Dequantize>(node.inputs[0]);
  if (!before || r.dtype(before.input()) != op.to || before.input(1) != node.inputs[1] ||
      before.input(2) != node.input(2) ||
      !is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0])) {
    return {};
  }
  const double scale = std::abs(r.number(node.inputs[1]).value_or(0));
  return scale > 1e-30 && scale < 1e30 ? before.input() : ir::Value{};
}

/// Quantising keeps the order, so a max pool between two quantised tensors can take the bytes.
Replacement pool_quantized(Rewriter& r, const Node& node, const Quantize& op) {
  const auto pool = r.find_unshared<Pool>(node.inputs[0]);
  if (!pool || pool->kind != Pool::Kind::Max || pool->indices ||
      !is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0]) ||
      !is_ordinary_scale(r, node.inputs[1]))
    return {};
  const auto before = r.find<Dequantize>(pool.input());
  if (!before || !is_ordinary_scale(r, before.input(1))) return {};
  return r.add(*pool.op, {r.add(op, {pool.input(), node.inputs[1], node.input(2)})});
}

/// Where the zero point is the lowest byte, saturation is a ReLU.
Replacement drop_relu(Rewriter& r, const Node& node, const Quantize& op) {
  const auto relu = r.find_unshared<Unary>(node.inputs[0]);
  const ir::Value zero = node.input(2);
  if (!relu || relu->kind != UnaryKind::Relu ||
      !is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0]) ||
      !is_ordinary_scale(r, node.inputs[1]) || (zero && !r.is_constant(zero)))
    return {};
  const int lowest = is_signed(op.to) ? INT8_MIN : 0;
  if ((zero ? r.load(zero).to_vector<int>()[0] : 0) != lowest) return {};
  return r.add(op, {relu.input(), node.inputs[1], zero});
}

/// An embedding dequantises the rows that it takes, not its whole table.
Replacement gather_quantized(Rewriter& r, const Node& node, const Gather& op) {
  const auto table = r.find<Dequantize>(node.inputs[0]);
  if (!table || !r.is_constant(table.input()) || op.axis != 0) return {};
  ir::Values inputs = table.node->inputs;
  for (ir::Value& input : inputs) {
    if (!input || r.rank(input) < r.rank(node.inputs[0])) continue;
    input = r.dim(input, 0) == r.dim(node.inputs[0], 0) ? r.add(op, {input, node.inputs[1]})
                                                        : squeeze(r, input, {0});
  }
  return r.add(Dequantize{}, inputs);
}

/// Weights that no kernel takes quantised are dequantised once, as they are loaded.
Replacement fold_dequantize(Rewriter& r, const Node& node, const Dequantize& /*op*/) {
  if (std::ranges::any_of(node.inputs, [&](ir::Value input) { return input && !r.is_constant(input); }))
    return {};
  return spelt_out_dequantize(r, node);
}

}  // namespace

Equalized find_equalized(const Rewriter& r, const Node& quantize) {
  const ir::Value x = quantize.inputs[0];
  const auto scaled = r.find_unshared<Binary>(x);
  for (size_t i = 0; scaled && scaled->kind == BinaryKind::Mul && r.rank(x) > 0 && i < 2; ++i) {
    const ir::Value factors = scaled.input(1 - i);
    if (r.shape(scaled.input(i)) == r.shape(x) && r.is_constant(factors) &&
        is_per_column(r, factors, r.dim(x, -1)))
      return {scaled.input(i), factors};
  }
  return {x, {}};
}

ir::Value spelt_out_dequantize(Rewriter& r, const Node& node) {
  // The difference must be exact.
  const DType result = r.dtype(node.outputs[0]);
  const DType wide =
      bits_of(r.dtype(node.inputs[0])) <= 16 && result == DType::Float32 ? result : DType::Float64;
  ir::Value centred = cast(r, node.inputs[0], wide);
  if (node.input(2)) centred = sub(r, centred, cast(r, node.input(2), wide));
  return cast(r, mul(r, centred, cast(r, node.inputs[1], wide)), result);
}

Rules dequantized_weight_rules() { return {rule<fold_dequantize>("dequantised weights")}; }

Rules quantized_rules() {
  return {
      rule<multiply_quantized>("product of dequantised tensors"),
      rule<convolve_quantized>("convolution of dequantised tensors"),
      rule<scale_sums>("scale of sums"),
      rule<transpose_quantized>("transpose of a quantised weight"),
      rule<gather_quantized>("quantised embedding"),
      rule<concat_quantized>("quantised concatenation"),
      rule<pool_quantized>("quantised max pool"),
      rule<drop_relu>("ReLU before quantisation"),
      rule<drop_round_trip>("dequantise then quantise"),
  };
}

}  // namespace axil::cpu
