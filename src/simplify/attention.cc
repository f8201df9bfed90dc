// Recognises softmax(q k') v, and gives all its operands the same batch axes.
#include <algorithm>

#include "ops/compose.h"
#include "ops/layers/matmul.h"
#include "ops/movement/views.h"
#include "simplify/attention_scores.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

/// For each axis of `fine`, the axis of `coarse` that it is a part of. Nothing unless `fine` only splits
/// axes.
std::optional<Axes> parents_of(const Dims& fine, const Dims& coarse) {
  Axes parents;
  for (int axis = 0; axis < std::ssize(coarse); ++axis) {
    Dim taken = 1;
    while (parents.size() < fine.size() && (taken != coarse[axis] || fine[parents.size()] == 1)) {
      taken = taken * fine[parents.size()];
      parents.push_back(axis);
    }
    if (taken != coarse[axis]) return std::nullopt;
  }
  return parents.size() == fine.size() ? std::optional(parents) : std::nullopt;
}

/// The one among `batches` that only splits the axes of all the others, and splits the most.
std::optional<Dims> finest_of(const std::vector<Dims>& batches) {
  std::optional<Dims> finest;
  for (const Dims& batch : batches) {
    const auto is_split = [&](const Dims& other) { return parents_of(batch, other).has_value(); };
    if ((!finest || batch.size() > finest->size()) && std::ranges::all_of(batches, is_split)) finest = batch;
  }
  return finest;
}

/// An operand for scores whose batch axes are split into `batch`. That copies nothing.
Value regrouped(Rewriter& r, const Operand& operand, const Dims& batch) {
  if (operand.batch == batch) return operand.value;
  Dims shape = r.shape(operand.value);
  shape.insert(shape.begin(), operand.batch.size() + 2 - shape.size(), 1);
  const Value padded = reshape(r, operand.value, shape);
  for (size_t axis = 0; axis < operand.batch.size(); ++axis) {
    if (shape[axis] != 1) shape[axis] = operand.batch[axis];
  }
  const Axes parents = parents_of(batch, operand.batch).value_or(Axes{});
  Dims split;
  for (size_t axis = 0; axis < parents.size(); ++axis)
    split.push_back(shape[parents[axis]] == 1 ? 1 : batch[axis]);
  split.insert(split.end(), shape.end() - 2, shape.end());
  return reshape(r, expand(r, padded, shape), split);
}

/// The operator adds its bias after the mask, so those that come before it are left out of the filled places.
Value summed_biases(Rewriter& r, const Scores& scores, Value condition, const Dims& batch) {
  const auto plus_those = [&](Value sum, bool are_masked) {
    for (const Bias& bias : scores.biases) {
      if (bias.is_masked != are_masked) continue;
      Value term = regrouped(r, bias.term, batch);
      if (bias.scale != 1) term = mul(r, term, bias.scale);
      sum = sum ? add(r, sum, term) : term;
    }
    return sum;
  };
  const Value masked = plus_those({}, true);
  if (!masked) return plus_those({}, false);
  const Value zero = scalar_like(r, 0, masked);
  return plus_those(
      scores.keeps_where_true ? where(r, condition, masked, zero) : where(r, condition, zero, masked), false);
}

Value attention_of(Rewriter& r, const Scores& scores, const Operand& values, const Dims& batch) {
  Value query = regrouped(r, scores.query, batch);
  if (scores.query_factor.value) query = mul(r, query, regrouped(r, scores.query_factor, batch));
  const Operand key{swapaxes(r, scores.transposed_key.value, -1, -2), scores.transposed_key.batch};
  const Value condition = scores.condition.value ? regrouped(r, scores.condition, batch) : Value{};
  const Value keep = scores.keeps_where_true ? condition : unary(r, UnaryKind::Not, condition);
  return r.add(scores.attention, {query, regrouped(r, key, batch), regrouped(r, values, batch),
                                  summed_biases(r, scores, condition, batch), keep});
}

Replacement recognize_attention(Rewriter& r, const Node& node, const MatMul& /*op*/) {
  std::optional<Scores> scores = find_scores(r, node.inputs[0], r.dim(node.inputs[1], -2));
  // Networks on images keep the channels first, and compute v' weights'.
  const auto turned = scores ? Found<Transpose>{} : r.find_unshared<Transpose>(node.inputs[1]);
  if (const int rank = r.rank(node.inputs[1]);
      turned && turned->order == swapping_axes(rank, rank - 2, rank - 1))
    scores = find_scores(r, turned.input(), r.dim(node.inputs[0], -1));
  if (!scores) return {};

  // Values may have batch axes that the scores lack, and then no axes can be split.
  const Dims last_batch = scores->batches.back();
  const std::optional<Dims> batch = finest_of(scores->batches);
  if (!batch || (batch != last_batch && last_batch != batch_of(r, node.outputs[0]))) return {};

  const Value values = turned ? swapaxes(r, node.inputs[0], -1, -2) : node.inputs[1];
  Value y = attention_of(r, *scores, {values, last_batch}, *batch);
  if (turned) y = swapaxes(r, y, -1, -2);
  return batch == last_batch ? y : reshape(r, y, r.shape(node.outputs[0]));
}

}  // namespace

Rules attention_rules() { return {rule<recognize_attention>("attention")}; }

}  // namespace axil::simplify
