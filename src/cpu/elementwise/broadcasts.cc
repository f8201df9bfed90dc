// Exporters expand a mask to every query before they compute with it. Computed first and expanded last, it is
// a view of one row, which attention reads once.
#include <algorithm>

#include "cpu/lowering.h"
#include "ops/movement/sizes.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;

Replacement compute_before_expanding(Rewriter& r, const Node& node) {
  if (!is_elementwise(node.op)) return {};
  ir::Values inputs = node.inputs;
  for (ir::Value& input : inputs) {
    if (const auto expanded = r.find<Expand>(input)) input = expanded.input();
  }
  if (inputs == node.inputs) return {};
  return expand(r, r.add(node.op, inputs), r.shape(node.outputs[0]));
}

/// 0 <= arange(n), which is how a mask that shows every key is made to have a row for each query.
Replacement decide_positions(Rewriter& r, const Node& node, const Binary& op) {
  if (op.kind != BinaryKind::LessOrEqual || r.content(node.inputs[0]) != Dims{0}) return {};
  const auto reshaped = r.find<Reshape>(node.inputs[1]);
  const auto range = r.find<Range>(reshaped ? reshaped.input() : node.inputs[1]);
  if (!range || r.dtype(node.inputs[1]) != DType::Int64 || r.content(range.input(0)) != Dims{0} ||
      r.content(range.input(1)) != Dims{1})
    return {};
  return full(r, r.shape(node.outputs[0]), 1, DType::Bool);
}

}  // namespace

Rules broadcast_rules() {
  return {{"elementwise above expand", compute_before_expanding},
          rule<decide_positions>("positions are not negative")};
}

}  // namespace axil::cpu
