#include <cmath>
#include <numbers>

#include "ops/compose.h"
#include "simplify/pattern.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

Pattern scaled(const Pattern& x, double factor) { return x * factor | x / (1 / factor); }

/// x * y * factor, grouped in any way.
Pattern scaled_product(const Pattern& x, const Pattern& y, double factor) {
  return scaled(x * y, factor) | scaled(x, factor) * y | x * scaled(y, factor);
}

Replacement recognize_smooth(Rewriter& r, const Node& node, const Binary& /*op*/) {
  static const auto kForms = [] {
    const Pattern x = Pattern::any(0);
    const Pattern erf = Pattern::unary(UnaryKind::Erf, scaled(x, 1 / std::numbers::sqrt2));
    const double slope = std::sqrt(2 / std::numbers::pi);
    const double bend = 0.044715;
    const Pattern cubic = scaled(x + (scaled_product(x * x, x, bend) | scaled(x, bend) * x * x), slope) |
                          scaled_product(x, scaled_product(x, x, bend) + 1, slope);
    return std::vector<std::pair<UnaryKind, Pattern>>{
        {UnaryKind::Silu, x * Pattern::unary(UnaryKind::Sigmoid, x)},
        {UnaryKind::Gelu, scaled_product(x, erf + 1, 0.5)},
        {UnaryKind::GeluTanh, scaled_product(x, Pattern::unary(UnaryKind::Tanh, cubic) + 1, 0.5)},
    };
  }();
  for (const auto& [kind, form] : kForms) {
    if (const auto found = form.match(r, node)) return unary(r, kind, (*found)[0]);
  }
  return {};
}

/// x * hard_sigmoid(x), or x * clip(x + 3, 0, 6) / 6.
Replacement recognize_hard_swish(Rewriter& r, const Node& node, const Binary& op) {
  for (size_t i = 0; i < 2 && op.kind == BinaryKind::Mul; ++i) {
    const auto gate = r.find<Unary>(node.inputs[i]);
    if (gate && gate->kind == UnaryKind::HardSigmoid && is_about(gate->alpha, 1.0 / 6) && gate->beta == 0.5 &&
        gate.input() == node.inputs[1 - i]) {
      return unary(r, UnaryKind::HardSwish, gate.input());
    }
  }
  static const Pattern kProduct = scaled_product(Pattern::any(0), Pattern::any(1), 1.0 / 6);
  static const Pattern kShifted = Pattern::any(0) + 3;
  const auto factors = kProduct.match(r, node);
  for (size_t i = 0; i < 2 && factors; ++i) {
    const auto gate = r.find<Unary>((*factors)[i]);
    if (!gate || *gate.op != Unary{UnaryKind::Clip, 0, 6} || r.producer(gate.input()) == nullptr) continue;
    const auto shifted = kShifted.match(r, *r.producer(gate.input()));
    if (shifted && (*shifted)[0] == (*factors)[1 - i]) return unary(r, UnaryKind::HardSwish, (*shifted)[0]);
  }
  return {};
}

Replacement bound_as_clip(Rewriter& r, const Node& node, const Binary& op) {
  if (op.kind != BinaryKind::Min && op.kind != BinaryKind::Max) return {};
  for (size_t i = 0; i < 2; ++i) {
    const std::optional<double> bound = r.number(node.inputs[i]);
    if (!bound || std::isnan(*bound)) continue;
    const Value x = node.inputs[1 - i];
    if (op.kind == BinaryKind::Min) return unary(r, UnaryKind::Clip, x, -HUGE_VAL, *bound);
    return *bound == 0 ? unary(r, UnaryKind::Relu, x) : unary(r, UnaryKind::Clip, x, *bound, HUGE_VAL);
  }
  return {};
}

/// A function of one operand can be the epilogue of a product.
Replacement single_slope_as_function(Rewriter& r, const Node& node, const Binary& op) {
  const std::optional<double> slope = op.kind == BinaryKind::PRelu ? r.number(node.inputs[1]) : std::nullopt;
  if (!slope || !std::isfinite(*slope) || r.dtype(node.inputs[0]) != DType::Float32 ||
      r.type(node.inputs[0]) != r.type(node.outputs[0]))
    return {};
  return unary(r, UnaryKind::LeakyRelu, node.inputs[0], *slope);
}

Replacement merge_clips(Rewriter& r, const Node& node, const Unary& op) {
  const auto as_clip = [](const Unary& unary) {
    return unary.kind == UnaryKind::Relu ? Unary{UnaryKind::Clip, 0, HUGE_VAL} : unary;
  };
  const auto before = r.find<Unary>(node.inputs[0]);
  if (!before || !is_float(r.dtype(node.inputs[0]))) return {};
  const Unary first = as_clip(*before.op);
  const Unary second = as_clip(op);
  if (first.kind != UnaryKind::Clip || second.kind != UnaryKind::Clip) return {};
  return unary(r, UnaryKind::Clip, before.input(), second.apply(first.alpha), second.apply(first.beta));
}

}  // namespace

Rules activation_rules() {
  return {
      rule<recognize_smooth>("smooth activation"),
      rule<recognize_hard_swish>("hard swish"),
      rule<bound_as_clip>("bound"),
      rule<single_slope_as_function>("single slope"),
      rule<merge_clips>("clips"),
  };
}

}  // namespace axil::simplify
