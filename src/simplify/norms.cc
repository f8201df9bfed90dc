#include "ops/compose.h"
#include "ops/layers/normalize.h"
#include "simplify/pattern.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

Found<Reduce> find_mean(const Rewriter& r, Value value) {
  const auto mean = r.find<Reduce>(value);
  return mean && mean->kind == ReduceKind::Mean && !mean->axes.empty() ? mean : Found<Reduce>{};
}

Found<Binary> find_binary(const Rewriter& r, Value value, BinaryKind kind) {
  const auto found = r.find<Binary>(value);
  return found && found->kind == kind ? found : Found<Binary>{};
}

/// d / sqrt(mean(d * d) + epsilon) over the last axes. It is a layer norm if d is x - mean(x).
Replacement recognize_norm(Rewriter& r, const Node& node, const Binary& /*op*/) {
  static const Pattern kForm = [] {
    const Pattern d = Pattern::any(0);
    const Pattern variance = Pattern::any(1) + Pattern::any(2);
    const Pattern deviation =
        Pattern::unary(UnaryKind::Sqrt, variance) | Pattern::binary(BinaryKind::Pow, variance, 0.5);
    return d / deviation | d * (Pattern::unary(UnaryKind::Reciprocal, deviation) | 1 / deviation |
                                Pattern::binary(BinaryKind::Pow, variance, -0.5));
  }();
  const auto found = kForm.match(r, node);
  if (!found) return {};
  auto [d, spread, epsilon, unused] = *found;
  if (r.number(spread)) std::swap(spread, epsilon);
  const auto mean_square = find_mean(r, spread);
  if (!mean_square || !r.number(epsilon)) return {};
  const auto square = find_binary(r, mean_square.input(), BinaryKind::Mul);
  const Axes& axes = mean_square->axes;
  if (!square || square.node->inputs != Values{d, d} || axes != axis_range(axes[0], r.rank(d))) return {};

  const auto difference = find_binary(r, d, BinaryKind::Sub);
  const auto mean = difference ? find_mean(r, difference.input(1)) : Found<Reduce>{};
  const bool centered = mean && mean->axes == axes && mean.input() == difference.input(0);
  return r.add(Norm{axes[0], *r.number(epsilon), centered}, {centered ? mean.input() : d});
}

Replacement absorb_scale_or_bias(Rewriter& r, const Node& node, const Binary& op) {
  if (op.kind != BinaryKind::Mul && op.kind != BinaryKind::Add) return {};
  for (size_t i = 0; i < 2; ++i) {
    const auto norm = r.find_unshared<Norm>(node.inputs[i]);
    const Value operand = node.inputs[1 - i];
    if (!norm || norm.input(2) || !r.is_constant(operand) ||
        r.type(node.inputs[i]) != r.type(node.outputs[0]))
      continue;
    // Other formats have one scale and one bias for each normalised element, and no other kind.
    const Dims shape = r.shape(node.inputs[i]);
    const Dims line(shape.begin() + norm->axis, shape.end());
    Dims given = r.shape(operand);
    while (given.size() > line.size() && given[0] == 1) given.erase(given.begin());
    if (given != line) continue;

    if (op.kind == BinaryKind::Add)
      return r.add(*norm.op, {norm.input(), norm.input(1), reshape(r, operand, line)});
    if (!norm.input(1)) return r.add(*norm.op, {norm.input(), reshape(r, operand, line)});
  }
  return {};
}

/// exp(x - max(x)) / sum(exp(x - max(x))) along one axis.
Replacement recognize_softmax(Rewriter& r, const Node& node, const Binary& op) {
  const auto exp = r.find<Unary>(node.inputs[0]);
  const auto sum = r.find<Reduce>(node.inputs[1]);
  if (op.kind != BinaryKind::Div || !exp || exp->kind != UnaryKind::Exp || !sum ||
      sum.input() != node.inputs[0])
    return {};
  const auto shifted = find_binary(r, exp.input(), BinaryKind::Sub);
  const auto top = shifted ? r.find<Reduce>(shifted.input(1)) : Found<Reduce>{};
  if (!top || top.input() != shifted.input(0) || top->axes.size() != 1) return {};
  if (top->kind != ReduceKind::Max || *sum.op != Reduce{ReduceKind::Sum, top->axes}) return {};
  return r.add(Softmax{top->axes[0]}, {top.input()});
}

}  // namespace

Rules norm_rules() {
  return {
      rule<recognize_norm>("norm"),
      rule<absorb_scale_or_bias>("scale or bias of a norm"),
      rule<recognize_softmax>("softmax"),
  };
}

}  // namespace axil::simplify
