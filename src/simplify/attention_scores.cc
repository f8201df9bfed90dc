#include "simplify/attention_scores.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/compose.h"
#include "ops/layers/normalize.h"
#include "ops/movement/views.h"

namespace axil::simplify {
namespace {

using namespace ops;

struct Scaled {
  Value value;
  double scale = 1;
};

/// What is left of `value` without its multiplications and divisions by numbers.
Scaled without_scale(const Rewriter& r, Value value) {
  double scale = 1;
  while (const auto step = r.find_unshared<Binary>(value)) {
    const size_t factor = step->kind == BinaryKind::Mul && r.number(step.input(0)) ? 0 : 1;
    const std::optional<double> number = r.number(step.input(factor));
    if (!number || !std::isnormal(*number) || r.type(step.input(1 - factor)) != r.type(value)) break;
    if (step->kind != BinaryKind::Mul && step->kind != BinaryKind::Div) break;
    scale *= step->kind == BinaryKind::Mul ? *number : 1 / *number;
    value = step.input(1 - factor);
  }
  return {value, scale};
}

/// Whether a reshape leaves each matrix as it is.
bool keeps_matrices(const Rewriter& r, const Found<Reshape>& reshape) {
  const Dims from = r.shape(reshape.input());
  const Dims& to = reshape->shape;
  return from.size() >= 2 && to.size() >= 2 && std::equal(from.end() - 2, from.end(), to.end() - 2);
}

/// Walks up from a softmax's input to the product of queries and keys.
class ScoreFinder {
 public:
  /// `key_counts` are the names that the count of the keys may have.
  ScoreFinder(const Rewriter& r, Dims key_counts) : r_(r), key_counts_(std::move(key_counts)) {}

  std::optional<Scores> find(Value value, int steps_left = 12) const {
    const auto [unscaled, scale] = without_scale(r_, value);
    const Node* node = r_.uses(unscaled) == 1 ? r_.producer(unscaled) : nullptr;
    if (node == nullptr || steps_left == 0) return std::nullopt;
    std::optional<Scores> scores = find_at(*node, steps_left - 1);
    return scores && apply_scale(*scores, scale) ? scores : std::nullopt;
  }

 private:
  std::optional<Scores> find_at(const Node& node, int steps_left) const {
    if (node.op.as<MatMul>() != nullptr) return from_product(node);
    if (node.op.as<Reshape>() != nullptr) return through_reshape(node, steps_left);
    if (node.op.as<Where>() != nullptr) return through_mask(node, steps_left);
    const auto* binary = node.op.as<Binary>();
    if (binary != nullptr && binary->kind == BinaryKind::Add) return through_sum(node, steps_left);
    if (binary != nullptr && binary->kind == BinaryKind::Mul) return through_factor(node, steps_left);
    if (const auto* cap = node.op.as<Unary>(); cap != nullptr && cap->kind == UnaryKind::Tanh)
      return through_cap(node, steps_left);
    return std::nullopt;
  }

  /// From one input of an elementwise node, which must not repeat the scores along the batch or the queries.
  std::optional<Scores> find_in(const Node& node, size_t input, int steps_left) const {
    const Dims from = r_.shape(node.inputs[input]);
    const Dims to = r_.shape(node.outputs[0]);
    if (from.size() != to.size() || !std::equal(from.begin(), from.end() - 1, to.begin()))
      return std::nullopt;
    return find(node.inputs[input], steps_left);
  }

  std::optional<Scores> from_product(const Node& node) const {
    if (std::ranges::count(key_counts_, r_.dim(node.outputs[0], -1)) == 0) return std::nullopt;
    const Dims batch = batch_of(r_, node.outputs[0]);
    const Scaled query = without_scale(r_, node.inputs[0]);
    const Scaled key = without_scale(r_, node.inputs[1]);
    Scores scores{.query = {query.value, batch},
                  .transposed_key = {key.value, batch},
                  .attention = {query.scale * key.scale},
                  .batches = {batch}};
    // Heads that were joined with the batch for the products' sake would have to be copied.
    const auto joined = r_.find<Reshape>(query.value);
    if (joined && keeps_matrices(r_, joined) && batch.size() == 1 && batch_of(r_, query.value) == batch)
      scores.batches.push_back(batch_of(r_, joined.input()));
    return scores;
  }

  std::optional<Scores> through_reshape(const Node& node, int steps_left) const {
    if (!keeps_matrices(r_, r_.find<Reshape>(node.outputs[0]))) return std::nullopt;
    std::optional<Scores> scores = find(node.inputs[0], steps_left);
    if (scores) scores->batches.push_back(batch_of(r_, node.outputs[0]));
    return scores;
  }

  std::optional<Scores> through_mask(const Node& node, int steps_left) const {
    const bool keeps_where_true = r_.number(node.inputs[2]).has_value();
    const std::optional<double> fill = r_.number(node.inputs[keeps_where_true ? 2 : 1]);
    std::optional<Scores> scores = fill ? find_in(node, keeps_where_true ? 1 : 2, steps_left) : std::nullopt;
    if (!scores || scores->condition.value) return std::nullopt;
    scores->attention.fill = *fill;
    scores->condition = {node.inputs[0], batch_of(r_, node.outputs[0])};
    scores->keeps_where_true = keeps_where_true;
    for (Bias& bias : scores->biases) bias.is_masked = true;
    return scores;
  }

  std::optional<Scores> through_sum(const Node& node, int steps_left) const {
    for (size_t i = 0; i < 2; ++i) {
      if (std::optional<Scores> scores = find_in(node, i, steps_left)) {
        scores->biases.push_back({{node.inputs[1 - i], batch_of(r_, node.outputs[0])}});
        return scores;
      }
    }
    return std::nullopt;
  }

  std::optional<Scores> through_factor(const Node& node, int steps_left) const {
    for (size_t i = 0; i < 2; ++i) {
      const Value factor = node.inputs[1 - i];
      if (r_.rank(factor) > 0 && r_.dim(factor, -1) != 1) continue;
      std::optional<Scores> scores = find_in(node, i, steps_left);
      if (!scores || !scores->is_product_alone() || scores->query_factor.value) continue;
      scores->query_factor = {factor, batch_of(r_, node.outputs[0])};
      return scores;
    }
    return std::nullopt;
  }

  std::optional<Scores> through_cap(const Node& node, int steps_left) const {
    std::optional<Scores> scores = find(node.inputs[0], steps_left);
    if (!scores || !scores->is_product_alone()) return std::nullopt;
    scores->attention.softcap = 1;
    return scores;
  }

  /// Returns whether the operator can say that.
  static bool apply_scale(Scores& scores, double scale) {
    if (scale == 1) return true;
    if (scores.condition.value || (scores.attention.softcap > 0 && scale < 0)) return false;
    scores.attention.scale *= scale;
    if (scores.attention.softcap > 0) scores.attention.softcap *= scale;
    for (Bias& bias : scores.biases) bias.scale *= scale;
    return true;
  }

  const Rewriter& r_;
  Dims key_counts_;
};

/// p, if `value` is where(isnan(p), 0, p) and p has no other use.
Value under_nan_guard(const Rewriter& r, Value value) {
  const auto where = r.find_unshared<Where>(value);
  const auto test = where ? r.find_unshared<Unary>(where.input(0)) : Found<Unary>{};
  const bool guards = test && test->kind == UnaryKind::IsNaN && test.input() == where.input(2) &&
                      r.number(where.input(1)) == 0 && r.uses(test.input()) == 2;
  return guards ? test.input() : Value{};
}

}  // namespace

std::optional<Scores> find_scores(const Rewriter& r, Value weights, const Dim& values) {
  const auto reshaped = r.find_unshared<Reshape>(weights);
  const Value computed = reshaped && keeps_matrices(r, reshaped) ? reshaped.input() : weights;
  const Value guarded = under_nan_guard(r, computed);
  const auto softmax = guarded ? r.find<Softmax>(guarded) : r.find_unshared<Softmax>(computed);
  if (!softmax || *softmax.op != Softmax{r.rank(softmax.input()) - 1}) return std::nullopt;
  // A mask may have its own name for the count of the keys, which the product with the values makes equal.
  std::optional<Scores> scores = ScoreFinder(r, {r.dim(softmax.input(), -1), values}).find(softmax.input());
  if (!scores) return std::nullopt;
  scores->attention.zero_nan_rows = static_cast<bool>(guarded);
  scores->batches.push_back(batch_of(r, weights));
  return scores;
}

}  // namespace axil::simplify
