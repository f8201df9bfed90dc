#include "ops/analysis/alignment.h"

#include <algorithm>

#include "ops/elementwise/bitcast.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/packed_matmul.h"
#include "ops/layers/resize.h"
#include "ops/layers/rnn.h"
#include "ops/layers/rotary.h"
#include "ops/layers/sample.h"
#include "ops/layers/trees.h"
#include "ops/movement/append.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "ops/movement/views.h"
#include "ops/numerics/determinant.h"
#include "ops/numerics/fourier.h"
#include "ops/numerics/reduce.h"
#include "ops/text/keys.h"
#include "ops/text/ngrams.h"
#include "ops/text/text.h"

namespace axil::ops {
namespace {

using Answer = std::optional<int>;

Answer only_if(bool condition, int axis) { return condition ? Answer(axis) : std::nullopt; }

/// One axis of one input, and one output of the same node.
struct Question {
  const ir::Graph& graph;
  const ir::Node& node;
  size_t input;
  int axis;
  size_t output;

  const Dims& shape(size_t index) const { return *graph[node.inputs[index]].type.shape; }
  int rank(size_t index) const { return static_cast<int>(shape(index).size()); }
  /// 1 for the last axis.
  int from_end() const { return rank(input) - axis; }
  /// The output's axis that this one broadcasts to.
  int broadcast() const {
    return static_cast<int>(graph[node.outputs[output]].type.shape->size()) - from_end();
  }
  Answer unless_it_is(int other) const { return only_if(axis != other, axis); }
};

Answer along_one_axis(const Question& q) {
  const ir::Op& op = q.node.op;
  if (const auto* softmax = op.as<Softmax>()) return q.unless_it_is(softmax->axis);
  if (const auto* running = op.as<Accumulate>()) return q.unless_it_is(running->axis);
  if (const auto* top = op.as<TopK>()) return q.unless_it_is(top->axis);
  if (const auto* concat = op.as<Concat>()) return q.unless_it_is(concat->axis);
  if (const auto* append = op.as<Append>()) return q.unless_it_is(append->axis);
  if (const auto* scatter = op.as<ScatterElements>()) return q.unless_it_is(scatter->axis);
  if (const auto* slice = op.as<Slice>()) {
    return slice->start == 0 && slice->step == 1 ? q.axis : q.unless_it_is(slice->axis);
  }
  return std::nullopt;
}

Answer along_several_axes(const Question& q) {
  const ir::Op& op = q.node.op;
  if (const auto* transpose = op.as<Transpose>()) return inverse(transpose->order)[q.axis];
  if (const auto* norm = op.as<Norm>()) return only_if(q.broadcast() < norm->axis, q.broadcast());
  if (const auto* reduce = op.as<Reduce>())
    return only_if(std::ranges::count(reduce->axes, q.axis) == 0, q.axis);
  if (const auto* resize = op.as<Resize>())
    return only_if(std::ranges::count(resize->axes, q.axis, &Resize::Axis::axis) == 0, q.axis);
  if (const auto* pad = op.as<Pad>())
    return only_if(q.input == 0 && pad->before[q.axis] == 0 && pad->after[q.axis] == 0, q.axis);
  return only_if(is_any<Fourier, Determinant>(op) && q.from_end() > 2, q.axis);
}

Answer through_indices(const Question& q) {
  const ir::Op& op = q.node.op;
  if (const auto* gather = op.as<Gather>()) {
    if (q.input == 1) return gather->axis + q.axis;
    return q.axis > gather->axis ? q.broadcast() : q.unless_it_is(gather->axis);
  }
  if (const auto* gather = op.as<GatherElements>())
    return q.input == 1 ? q.axis : q.unless_it_is(gather->axis);
  if (!is_any<GatherND, ScatterND>(op) || !q.shape(1).back().is_constant()) return std::nullopt;

  const int64_t indexed_axes = q.shape(1).back().value();
  if (const auto* gather = op.as<GatherND>()) {
    if (q.input == 1) return only_if(q.from_end() > 1, q.axis);
    if (q.axis < gather->batch_axes) return q.axis;
    return only_if(q.axis >= gather->batch_axes + indexed_axes, q.broadcast());
  }
  return only_if(q.input != 1 && q.broadcast() >= indexed_axes, q.broadcast());
}

Answer through_recurrence(const Question& q) {
  const bool has_batch_second = q.input == Rnn::X || q.input == Rnn::H0 || q.input == Rnn::C0;
  return only_if(has_batch_second ? q.axis == 1 : q.input == Rnn::Lengths, 1);
}

Answer through_layer(const Question& q) {
  const ir::Op& op = q.node.op;
  if (is_any<MatMul>(op)) {
    // Each zero point follows its operand.
    const bool is_left = q.input % 2 == 0;
    return only_if(q.from_end() > 2 || q.from_end() == (is_left ? 2 : 1), q.broadcast());
  }
  if (is_any<Attention>(op)) {
    const bool has_row_per_query = q.input != 1 && q.input != 2;
    return only_if(q.from_end() > (has_row_per_query ? 1 : 2), q.broadcast());
  }
  if (is_any<Rotary>(op)) return only_if(q.from_end() > 1, q.broadcast());
  if (is_any<PackedMatMul>(op)) return only_if(q.input == 0 && q.from_end() > 1, q.axis);
  if (is_any<Sample>(op)) return only_if(q.axis == 0, 0);
  if (is_any<Rnn>(op)) return through_recurrence(q);
  // The indices that a pool gives count through the whole batch.
  const bool has_batch_first = is_any<Conv, ConvTranspose, Pool, TreeEnsemble, CountNgrams>(op);
  return only_if(has_batch_first && q.input == 0 && q.axis == 0 && q.output == 0, 0);
}

}  // namespace

std::optional<int> aligned_axis(const ir::Graph& graph, const ir::Node& node, size_t input, int axis,
                                size_t output) {
  const Question q{graph, node, input, axis, output};
  if (is_elementwise(node.op) ||
      is_any<Expand, Quantize, Dequantize, BitCast, FindKeys, Keyed, JoinText, ChangeCase, MatchText>(
          node.op))
    return q.broadcast();
  for (const auto family : {along_one_axis, along_several_axes, through_indices, through_layer}) {
    if (const Answer found = family(q)) return found;
  }
  return std::nullopt;
}

}  // namespace axil::ops
