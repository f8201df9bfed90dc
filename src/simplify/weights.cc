// A batch norm reaches these rules as a multiplication and an addition, and folds as any others do.
#include <algorithm>
#include <cmath>

#include "ops/compose.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/movement/joining.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

/// x scaled or shifted by a constant that has one element, or one for each position on an axis.
struct ChannelStep {
  Value x;
  Value operand;
  BinaryKind kind;

  bool scales() const { return kind == BinaryKind::Mul || kind == BinaryKind::Div; }
  Value apply(Builder& b, Value to, const Dims& operand_shape) const {
    return binary(b, kind, to, reshape(b, operand, product(b.shape(operand)) == 1 ? Dims{} : operand_shape));
  }
};

/// A factor that is huge or infinite could make weights overflow where the scaled sums do not.
bool is_ordinary_scale(const Rewriter& r, Value operand, BinaryKind kind) {
  constexpr double kLargestFactor = 1e12;
  return std::ranges::all_of(r.load(operand).to_vector<double>(), [&](double x) {
    return std::abs(kind == BinaryKind::Mul ? x : 1 / x) <= kLargestFactor;
  });
}

std::optional<ChannelStep> as_channel_step(const Rewriter& r, const Node& node, const Binary& op, int axis) {
  const size_t position = op.is_commutative() && r.is_constant(node.inputs[0]) ? 0 : 1;
  const ChannelStep step{node.inputs[1 - position], node.inputs[position], op.kind};
  const Type type = r.type(step.x);
  // In a narrower type, the changed weights would round differently.
  const bool exact_enough = type.dtype == DType::Float32 || type.dtype == DType::Float64;
  if (!op.is_basic_arithmetic() || !r.is_constant(step.operand) || !exact_enough || r.uses(step.x) != 1 ||
      type != r.type(node.outputs[0]) || type.shape->size() < 2) {
    return std::nullopt;
  }
  const Dims shape = r.shape(step.operand);
  const int own_axis = normalize_axis(axis, r.rank(step.x)) - (r.rank(step.x) - r.rank(step.operand));
  if (product(shape) != (own_axis >= 0 ? shape[own_axis] : 1)) return std::nullopt;
  return !step.scales() || is_ordinary_scale(r, step.operand, op.kind) ? std::optional(step) : std::nullopt;
}

Replacement fold_into_convolution(Rewriter& r, const Node& node, const Binary& op) {
  const std::optional<ChannelStep> step = as_channel_step(r, node, op, 1);
  const Node* conv = step ? r.producer(step->x) : nullptr;
  const auto* transposed = conv != nullptr ? conv->op.as<ConvTranspose>() : nullptr;
  if (conv == nullptr || (transposed == nullptr && conv->op.as<Conv>() == nullptr)) return {};
  Value weights = conv->inputs[1];
  Value bias = conv->input(2);
  if ((step->scales() && !r.is_constant(weights)) || (bias && !r.is_constant(bias))) return {};

  const Dim channels = r.dim(step->x, 1);
  if (!channels.is_constant()) return {};
  if (step->scales()) {
    // Seen as [groups, inputs, outputs, taps] if transposed, and as [outputs, the rest] if not.
    const Dims shape = r.shape(weights);
    const Dim taps = product(std::span(shape).subspan(2));
    const Dims split = transposed != nullptr
                           ? Dims{transposed->groups, floor_div(shape[0], transposed->groups), shape[1], taps}
                           : Dims{shape[0], shape[1] * taps};
    const Dims along = transposed != nullptr ? Dims{transposed->groups, 1, shape[1], 1} : Dims{channels, 1};
    weights = reshape(r, step->apply(r, reshape(r, weights, split), along), shape);
  } else if (!bias) {
    bias = r.constant(Tensor::zeros(r.dtype(weights), {channels.value()}));
  }
  return r.add(conv->op, {conv->inputs[0], weights, bias ? step->apply(r, bias, {channels}) : bias});
}

/// x w, or x w + bias, scaled or shifted.
Replacement fold_into_product(Rewriter& r, const Node& node, const Binary& op) {
  const std::optional<ChannelStep> step = as_channel_step(r, node, op, -1);
  if (!step) return {};
  const auto sum = r.find<Binary>(step->x);
  const std::optional<ChannelStep> bias =
      sum && sum->kind == BinaryKind::Add ? as_channel_step(r, *sum.node, *sum.op, -1) : std::nullopt;
  Value result = bias ? bias->x : step->x;
  const auto product = r.find<MatMul>(result);
  if (!product || !r.is_constant(product.input(1)) || (!bias && !step->scales())) return {};

  const Dims columns{r.dim(result, -1)};
  if (step->scales()) result = r.add(MatMul{}, {product.input(0), step->apply(r, product.input(1), columns)});
  return bias ? add(r, result, step->apply(r, bias->operand, columns)) : result;
}

Replacement fold_zero_padding(Rewriter& r, const Node& node, const Conv& op) {
  const auto pad = r.find<Pad>(node.inputs[0]);
  if (!pad || pad->mode != Pad::Mode::Constant || (pad.input(1) && r.number(pad.input(1)) != 0)) return {};
  const std::optional<Shape> before = to_shape(pad->before);
  const std::optional<Shape> after = to_shape(pad->after);
  if (!before || !after || !is_float(r.dtype(pad.input())) || op.window.padding != Window::Padding::Explicit)
    return {};
  if ((*before)[0] + (*before)[1] + (*after)[0] + (*after)[1] != 0) return {};

  Conv padded = op;
  for (int axis = 0; axis < op.window.rank(); ++axis) {
    padded.window.pads_before[axis] += (*before)[axis + 2];
    padded.window.pads_after[axis] += (*after)[axis + 2];
  }
  return r.add(padded, {pad.input(), node.inputs[1], node.input(2)});
}

}  // namespace

Rules weight_rules() {
  return {
      rule<fold_into_convolution>("scale or shift of a convolution"),
      rule<fold_into_product>("scale or shift of a product"),
      rule<fold_zero_padding>("padding of a convolution"),
  };
}

}  // namespace axil::simplify
