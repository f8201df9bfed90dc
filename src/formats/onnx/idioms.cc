#include "formats/onnx/idioms.h"

#include <cmath>
#include <numbers>

namespace axil::onnx {
namespace {

/// The inputs of the node that computes a value, if it has this operator. Otherwise empty.
Values operands(const ir::Graph& graph, Value value, const ir::Op& op) {
  const ir::Node* node = graph.producer(value);
  return node != nullptr && node->op->equals(op) ? node->inputs : Values{};
}

/// Whether a value is a constant of one element that is `number`, as nearly as float32 or its own type
/// allows.
bool is_number(const ir::Graph& graph, Value value, double number) {
  const ir::ConstantPtr& constant = graph[value].constant;
  if (!constant || constant->size() != 1 || !is_float(constant->dtype())) return false;
  const auto rounded = Tensor::scalar(number, constant->dtype()).item<double>();
  return std::abs(constant->load().item<double>() - rounded) <= 1e-6 * std::abs(rounded);
}

/// Whether `value` is `angle + turn`.
bool is_turned(const ir::Graph& graph, Value value, Value angle, double turn) {
  const Values difference = operands(graph, value, ops::Binary{BinaryKind::Sub});
  if (!difference.empty()) return difference[0] == angle && is_number(graph, difference[1], -turn);
  const Values sum = operands(graph, value, ops::Binary{BinaryKind::Add});
  return !sum.empty() && ((sum[0] == angle && is_number(graph, sum[1], turn)) ||
                          (sum[1] == angle && is_number(graph, sum[0], turn)));
}

/// A choice between two values by the sign of a third.
struct BySign {
  Value tested;
  Value if_negative;
  Value if_positive;
};

/// Whichever way it treats zero.
std::optional<BySign> as_choice_by_sign(const ir::Graph& graph, Value value) {
  const Values choice = operands(graph, value, ops::Where{});
  if (choice.empty()) return std::nullopt;
  for (const BinaryKind kind : {BinaryKind::Less, BinaryKind::LessOrEqual}) {
    const Values sides = operands(graph, choice[0], ops::Binary{kind});
    if (sides.empty()) continue;
    if (is_number(graph, sides[1], 0)) return BySign{sides[0], choice[1], choice[2]};
    if (is_number(graph, sides[0], 0)) return BySign{sides[1], choice[2], choice[1]};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Expr> spelt_out_atan2(const Expr& chosen) {
  Builder& builder = chosen.builder();
  const ir::Graph& graph = builder.graph();
  const std::optional<BySign> by_x = as_choice_by_sign(graph, chosen);
  const std::optional<BySign> by_y = by_x ? as_choice_by_sign(graph, by_x->if_negative) : std::nullopt;
  if (!by_y) return std::nullopt;

  const Value angle = by_x->if_positive;
  const Values slope = operands(graph, angle, ops::Unary{UnaryKind::Atan});
  const Values point{by_y->tested, by_x->tested};
  if (slope.empty() || operands(graph, slope[0], ops::Binary{BinaryKind::Div}) != point ||
      !is_turned(graph, by_y->if_positive, angle, std::numbers::pi) ||
      !is_turned(graph, by_y->if_negative, angle, -std::numbers::pi)) {
    return std::nullopt;
  }
  return Expr(builder, builder.add(ops::Binary{BinaryKind::Atan2}, point)).expand(chosen.shape());
}

}  // namespace axil::onnx
