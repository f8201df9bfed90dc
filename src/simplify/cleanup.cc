#include <algorithm>

#include "ops/compose.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "ops/movement/sizes.h"
#include "ops/movement/views.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

/// A tensor whose elements are known as formulas needs none of the nodes that would compute it.
Replacement state_sizes(Rewriter& r, const Node& node) {
  const ir::ValueInfo& result = r.graph()[node.outputs[0]];
  if (!result.content || node.outputs.size() > 1 || node.op.as<Sizes>() != nullptr) return {};
  return r.add(Sizes{*result.content, *to_shape(*result.type.shape), result.type.dtype}, {});
}

Replacement merge_reshapes(Rewriter& r, const Node& node, const Reshape& op) {
  if (const auto inner = r.find<Reshape>(node.inputs[0])) return reshape(r, inner.input(), op.shape);
  return r.shape(node.inputs[0]) == op.shape ? node.inputs[0] : Value{};
}

Replacement merge_transposes(Rewriter& r, const Node& node, const Transpose& op) {
  if (const auto inner = r.find<Transpose>(node.inputs[0])) {
    return transpose(r, inner.input(), permuted(inner->order, op.order));
  }
  return is_identity(op.order) ? node.inputs[0] : Value{};
}

Replacement drop_idle_step(Rewriter& r, const Node& node) {
  const auto* slice = node.op.as<Slice>();
  const bool idle_if_alike = node.op.as<Cast>() != nullptr || node.op.as<Pad>() != nullptr ||
                             node.op.as<Expand>() != nullptr ||
                             (slice != nullptr && slice->start == 0 && slice->step == 1);
  return idle_if_alike && r.type(node.inputs[0]) == r.type(node.outputs[0]) ? node.inputs[0] : Value{};
}

Replacement drop_neutral_operand(Rewriter& r, const Node& node, const Binary& op) {
  const bool multiplies =
      op.kind == BinaryKind::Mul || op.kind == BinaryKind::Div || op.kind == BinaryKind::Pow;
  if (!multiplies && op.kind != BinaryKind::Add && op.kind != BinaryKind::Sub) return {};
  for (size_t i = op.is_commutative() ? 0 : 1; i < 2; ++i) {
    const Value other = node.inputs[1 - i];
    if (r.number(node.inputs[i]) == (multiplies ? 1 : 0) && r.type(other) == r.type(node.outputs[0]))
      return other;
  }
  return {};
}

Replacement drop_empty_parts(Rewriter& r, const Node& node, const Concat& op) {
  Values parts = node.inputs;
  std::erase_if(parts, [&](Value part) { return r.dim(part, op.axis) == 0; });
  if (parts.empty() || (parts.size() == node.inputs.size() && parts.size() > 1)) return {};
  return concat(r, parts, op.axis);
}

Replacement expand_small_power(Rewriter& r, const Node& node, const Binary& op) {
  const Value x = node.inputs[0];
  if (op.kind != BinaryKind::Pow || bits_of(r.dtype(x)) < 32) return {};
  const std::optional<Dims> exponent = r.content(node.inputs[1]);
  if (exponent == Dims{2}) return mul(r, x, x);
  return exponent == Dims{3} ? mul(r, mul(r, x, x), x) : Value{};
}

/// Evenly spaced constant indices are a slice, which copies nothing.
Replacement gather_as_slice(Rewriter& r, const Node& node, const Gather& op) {
  const ir::ConstantPtr& constant = r.graph()[node.inputs[1]].constant;
  if (!constant || constant->size() == 0 || constant->size() > ir::Constant::kSmall) return {};
  const Shape indices = constant->load().to_vector<int64_t>();
  const Dim size = r.dim(node.inputs[0], op.axis);
  const auto [lowest, highest] = std::ranges::minmax(indices);
  if (lowest < -Dim::kMaxSymbol || highest > Dim::kMaxSymbol || (lowest < 0 && highest >= 0)) return {};

  const int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
  if (step == 0 || std::ranges::adjacent_find(indices, [&](int64_t a, int64_t b) { return b - a != step; }) !=
                       indices.end()) {
    return {};
  }
  const Dim start = lowest < 0 ? size + indices[0] : indices[0];
  return reshape(r, slice(r, node.inputs[0], op.axis, start, std::ssize(indices), step),
                 r.shape(node.outputs[0]));
}

}  // namespace

Rules cleanup_rules() {
  return {
      {"sizes", state_sizes},
      {"idle step", drop_idle_step},
      rule<merge_reshapes>("reshapes"),
      rule<merge_transposes>("transposes"),
      rule<drop_neutral_operand>("neutral operand"),
      rule<drop_empty_parts>("empty parts"),
      rule<expand_small_power>("small power"),
      rule<gather_as_slice>("gather as slice"),
  };
}

}  // namespace axil::simplify
