// Classifiers and decoders often end by taking one token. What treats each token alone need compute only
// that.
#include "ops/compose.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/packed_matmul.h"
#include "ops/movement/views.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

/// How many of a node's inputs, counted from the first, line up with this axis of its output.
size_t inputs_along(const Rewriter& r, const Node& node, int axis) {
  if (is_elementwise(node.op) || node.op.as<Quantize>() != nullptr || node.op.as<Dequantize>() != nullptr)
    return node.inputs.size();
  if (const auto* norm = node.op.as<Norm>()) return axis < norm->axis ? node.inputs.size() : 0;
  if (node.op.as<PackedMatMul>() != nullptr) return 1;
  const Value zero = node.input(2);
  const bool is_product = node.op.as<MatMul>() != nullptr && (!zero || r.rank(zero) < 2) &&
                          r.rank(node.inputs[0]) >= 2 && r.rank(node.inputs[1]) == 2;
  return is_product ? 1 : 0;
}

Replacement lift_slice(Rewriter& r, const Node& node, const Slice& op) {
  const Value whole = node.inputs[0];
  const Node* before = r.uses(whole) == 1 ? r.producer(whole) : nullptr;
  const int from_end = r.rank(whole) - op.axis;
  if (before == nullptr || op.count != 1 || from_end == 1) return {};
  const size_t count = inputs_along(r, *before, op.axis);
  if (count == 0) return {};

  Values inputs = before->inputs;
  for (Value& input : std::span(inputs).first(count)) {
    const int axis = input ? r.rank(input) - from_end : -1;
    if (axis < 0 || r.dim(input, axis) == 1) continue;
    if (r.dim(input, axis) != r.dim(whole, op.axis)) return {};
    input = slice(r, input, axis, op.start, 1);
  }
  return r.add(before->op, inputs);
}

}  // namespace

Rules slice_rules() { return {rule<lift_slice>("slice above work by rows")}; }

}  // namespace axil::simplify
