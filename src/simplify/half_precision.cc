// Each step on 16-bit floats becomes the same step on float32, between casts. The cast after one step and the
// cast before the next then cancel.
#include "simplify/half_precision.h"

#include <algorithm>

#include "graph/analysis.h"
#include "ops/analysis/alignment.h"
#include "ops/compose.h"
#include "ops/elementwise/bitcast.h"
#include "ops/text/keys.h"

namespace axil::simplify {
namespace {

using namespace ops;

bool holds_halves(const Rewriter& r, Value value) { return value && is_half(r.type(value).dtype); }

/// The float32 result that a value only stores, if there is one.
Value unrounded(const Rewriter& r, Value value) {
  const auto stored = r.find<Cast>(value);
  return stored && stored->is_implicit ? stored.input() : Value{};
}

Replacement cast_unrounded(Rewriter& r, const Node& node, const Cast& op) {
  const Value wide = unrounded(r, node.inputs[0]);
  return wide && op.to == DType::Float32 ? wide : Value{};
}

/// Moving elements loses nothing, and a table or a cache that is only moved should stay small.
bool moves_stored_halves(const Rewriter& r, const Node& node) {
  if (!node.op->moves(0)) return false;
  return std::ranges::any_of(node.inputs, [&](Value input) {
    const bool is_small_constant =
        input && r.is_constant(input) && product(r.shape(input)).value() <= ir::Constant::kSmall;
    return holds_halves(r, input) && !unrounded(r, input) && !is_small_constant;
  });
}

Replacement widen_step(Rewriter& r, const Node& node) {
  const bool depends_on_type = is_any<Cast, BitCast, FindKeys, Keyed>(node.op);
  if (node.op->mode() == ir::Op::Mode::Dynamic || depends_on_type || moves_stored_halves(r, node) ||
      std::ranges::none_of(node.inputs, [&](Value input) { return holds_halves(r, input); })) {
    return {};
  }
  Values inputs = node.inputs;
  for (Value& input : inputs) {
    if (holds_halves(r, input))
      input = unrounded(r, input) ? unrounded(r, input) : cast(r, input, DType::Float32);
  }
  Values results = r.add_multi(node.op, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    const DType stated = r.dtype(node.outputs[i]);
    if (r.dtype(results[i]) != stated)
      results[i] = r.add(Cast{.to = stated, .is_implicit = true}, {results[i]});
  }
  return results;
}

bool has_halves(const ir::Graph& graph) {
  return std::ranges::any_of(graph.values,
                             [](const ir::ValueInfo& value) { return is_half(value.type.dtype); });
}

}  // namespace

Rules half_precision_rules() {
  return {rule<cast_unrounded>("unrounded result"), {"step in float32", widen_step}};
}

void widen_half_precision(ir::Graph& graph) {
  bool is_needed = has_halves(graph);
  ir::for_each_node(graph, [&](const ir::Graph& /*owner*/, const Node& node) {
    for (const ir::Body& body : node.op->bodies()) is_needed = is_needed || has_halves(*body);
  });
  if (!is_needed) return;
  Journal journal;
  Rewriter::run(graph, half_precision_rules(), journal);
  rewrite_bodies(graph, [](ir::Graph& body) { widen_half_precision(body); });
}

}  // namespace axil::simplify
