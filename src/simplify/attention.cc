// Recognises softmax(q k' * scale + mask) v, with the scale anywhere and the mask added or filled in.
#include <cmath>

#include "ops/compose.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

struct Scores {
  Value query;
  Value transposed_key;
  double scale = 1;
  Value condition;  ///< Of a Where that puts `fill` in the place of some scores.
  bool keeps_where_true = true;
  double fill = -HUGE_VAL;
  Value mask;
};

/// What is left of `value` once its multiplications and divisions by numbers have gone into `scale`.
Value without_scale(const Rewriter& r, Value value, double& scale) {
  while (const auto step = r.find_unshared<Binary>(value)) {
    const size_t factor = step->kind == BinaryKind::Mul && r.number(step.input(0)) ? 0 : 1;
    const std::optional<double> number = r.number(step.input(factor));
    if (!number || !std::isnormal(*number) || r.type(step.input(1 - factor)) != r.type(value)) break;
    if (step->kind != BinaryKind::Mul && step->kind != BinaryKind::Div) break;
    scale *= step->kind == BinaryKind::Mul ? *number : 1 / *number;
    value = step.input(1 - factor);
  }
  return value;
}

std::optional<Scores> find_unmasked_scores(const Rewriter& r, Value value, const Type& expected) {
  Scores scores;
  if (const auto where = r.find_unshared<Where>(value)) {
    scores.keeps_where_true = r.number(where.input(2)).has_value();
    const std::optional<double> fill = r.number(where.input(scores.keeps_where_true ? 2 : 1));
    if (!fill) return std::nullopt;
    scores.fill = *fill;
    scores.condition = where.input(0);
    value = where.input(scores.keeps_where_true ? 1 : 2);
  }
  value = without_scale(r, value, scores.scale);
  const auto product = r.find_unshared<MatMul>(value);
  if (!product || r.type(value) != expected) return std::nullopt;
  scores.query = without_scale(r, product.input(0), scores.scale);
  scores.transposed_key = without_scale(r, product.input(1), scores.scale);
  return scores;
}

std::optional<Scores> find_scores(const Rewriter& r, Value value, const Dim& keys) {
  Type expected = r.type(value);
  expected.shape->back() = keys;
  const auto sum = r.find_unshared<Binary>(value);
  if (!sum || sum->kind != BinaryKind::Add) return find_unmasked_scores(r, value, expected);
  for (size_t i = 0; i < 2; ++i) {
    if (std::optional<Scores> scores = find_unmasked_scores(r, sum.input(i), expected)) {
      scores->mask = sum.input(1 - i);
      return scores;
    }
  }
  return std::nullopt;
}

/// p, if `value` is where(isnan(p), 0, p) and p has no other use.
Value under_nan_guard(const Rewriter& r, Value value) {
  const auto where = r.find_unshared<Where>(value);
  const auto test = where ? r.find_unshared<Unary>(where.input(0)) : Found<Unary>{};
  const bool guards = test && test->kind == UnaryKind::IsNaN && test.input() == where.input(2) &&
                      r.number(where.input(1)) == 0 && r.uses(test.input()) == 2;
  return guards ? test.input() : Value{};
}

Replacement recognize_attention(Rewriter& r, const Node& node, const MatMul& /*op*/) {
  const Value guarded = under_nan_guard(r, node.inputs[0]);
  const auto softmax = guarded ? r.find<Softmax>(guarded) : r.find_unshared<Softmax>(node.inputs[0]);
  if (!softmax || *softmax.op != Softmax{r.rank(softmax.input()) - 1}) return {};
  std::optional<Scores> scores = find_scores(r, softmax.input(), r.dim(softmax.input(), -1));
  // A mask may have its own name for the count of the keys, which the product with the values makes equal.
  if (!scores) scores = find_scores(r, softmax.input(), r.dim(node.inputs[1], -2));
  if (!scores) return {};

  const Value keep =
      scores->keeps_where_true ? scores->condition : unary(r, UnaryKind::Not, scores->condition);
  const Value key = swapaxes(r, scores->transposed_key, -1, -2);
  return r.add(Attention{scores->scale, static_cast<bool>(guarded), scores->fill},
               {scores->query, key, node.inputs[1], scores->mask, keep});
}

}  // namespace

Rules attention_rules() { return {rule<recognize_attention>("attention")}; }

}  // namespace axil::simplify
