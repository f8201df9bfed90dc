// An output that is an input with something joined to its end is a cache, which a session extends in place.
#include <algorithm>

#include "cpu/lowering.h"
#include "ops/movement/append.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

bool is_among(const std::vector<ir::NamedValue>& values, ir::Value value) {
  return std::ranges::count(values, value, &ir::NamedValue::value) > 0;
}

Replacement recognize_cache(Rewriter& r, const Node& node, const ops::Concat& op) {
  const ir::Value past = node.inputs[0];
  if (node.inputs.size() != 2 || r.producer(past) != nullptr || r.dim(past, op.axis).is_constant()) return {};
  if (!is_among(r.graph().inputs, past) || !is_among(r.graph().outputs, node.outputs[0])) return {};
  return r.add(ops::Append{op.axis, r.dim(node.outputs[0], op.axis)}, node.inputs);
}

}  // namespace

Rules cache_rules() { return {rule<recognize_cache>("cache")}; }

}  // namespace axil::cpu
