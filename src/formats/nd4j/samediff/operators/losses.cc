// Losses. Most take (predictions, weights, labels), and their first integer says how they are reduced.
#include <algorithm>
#include <numbers>

#include "formats/nd4j/samediff/operators.h"

namespace axil::nd4j::samediff {
namespace {

using enum UnaryKind;

/// The loss of each element or row.
using Formula = Expr (*)(const SameDiffOp& op, const Expr& predictions, const Expr& labels);

Expr total(const Expr& x) { return x.flat().sum({0}).reshape({}); }

Expr reduced(const SameDiffOp& op, const Expr& losses) {
  enum Reduction : uint8_t { kNone, kSum, kByWeight, kByNonZeroWeights };
  const int64_t reduction = op.integer(0);
  check(reduction >= kNone && reduction <= kByNonZeroWeights, "there is no reduction {}", reduction);
  const Expr given = op.in(1).cast(losses.dtype());
  const bool is_by_row = given.rank() > 0 && given.rank() + 1 == losses.rank() && losses.dim(-1) == 1;
  const Expr weights = (is_by_row ? given.unsqueeze({-1}) : given).expand(losses.shape());
  if (reduction == kNone) return losses * weights;
  const Expr sum = total(losses * weights);
  if (reduction == kSum) return sum;
  const Expr divisor =
      total(reduction == kByWeight ? weights : weights.cast(DType::Bool).cast(weights.dtype()));
  return where(equal(divisor, 0.0), 0.0, sum / divisor);
}

Expr huber(const SameDiffOp& op, const Expr& x, const Expr& labels) {
  const Expr distance = (x - labels).apply(Abs);
  const Expr near = minimum(distance, op.real(0));
  const Expr quadratic = near * near * 0.5;
  return quadratic + (distance - near) * op.real(0);
}

Expr log_loss(const SameDiffOp& op, const Expr& x, const Expr& labels) {
  const Expr hits = labels * (x + op.real(0)).apply(Log);
  return (labels - 1.0) * ((1 + op.real(0)) - x).apply(Log) - hits;
}

Expr poisson(const SameDiffOp& op, const Expr& x, const Expr& labels) {
  const Expr loss = x.apply(Exp) - labels * x;
  if (op.integer(1, 0) == 0) return loss;
  const Expr stirling = labels * labels.apply(Log) - labels;
  return loss + stirling + (labels * (2 * std::numbers::pi)).apply(Log) * 0.5;
}

Expr sigmoid_cross_entropy(const SameDiffOp& op, const Expr& x, const Expr& labels) {
  const Expr smoothed = labels * (1 - op.real(0)) + op.real(0) / 2;
  return x.apply(Softplus) - x * smoothed;
}

Expr cross_entropy(const Expr& x, const Expr& labels) { return -(labels * softmax(x, -1, true)).sum({-1}); }

Expr softmax_cross_entropy(const SameDiffOp& op, const Expr& x, const Expr& labels) {
  const Expr share = op.number(op.real(0), x.dtype()) / labels.dim(1);
  return cross_entropy(x, labels * (1 - op.real(0)) + share);
}

constexpr std::pair<std::string_view, Formula> kLosses[] = {
    {"absolute_difference_loss",
     [](const SameDiffOp&, const Expr& x, const Expr& labels) { return (x - labels).apply(Abs); }},
    {"mean_sqerr_loss",
     [](const SameDiffOp&, const Expr& x, const Expr& labels) { return power(x - labels, 2.0); }},
    {"hinge_loss", [](const SameDiffOp&, const Expr& x,
                      const Expr& labels) { return (1.0 - (labels * 2.0 - 1.0) * x).apply(Relu); }},
    {"cosine_distance_loss", [](const SameDiffOp& op, const Expr& x,
                                const Expr& labels) { return 1.0 - (x * labels).sum({op.axis(1)}); }},
    {"huber_loss", huber},
    {"log_loss", log_loss},
    {"log_poisson_loss", poisson},
    {"sigm_cross_entropy_loss", sigmoid_cross_entropy},
    {"softmax_cross_entropy_loss", softmax_cross_entropy},
};

/// This one takes (labels, predictions).
constexpr std::string_view kSparseLoss = "sparse_softmax_cross_entropy_loss_with_logits";

}  // namespace

std::optional<size_t> prediction_of_loss(const Node& node) {
  if (node.op == kSparseLoss) return 1;
  if (std::ranges::any_of(kLosses, [&](const auto& loss) { return loss.first == node.op; })) return 0;
  return {};
}

void add_losses(Translations& t) {
  for (const auto& [name, formula] : kLosses) {
    t.add(name, [formula = formula](const SameDiffOp& op) {
      return reduced(op, formula(op, op.in(), op.in(2).cast(op.in().dtype())));
    });
  }
  t.add(kSparseLoss, [](const SameDiffOp& op) {
    return cross_entropy(op.in(1), one_hot(op.in(), op.in(1).dim(-1)).cast(op.in(1).dtype())).squeeze({-1});
  });
  t.add("l2_loss", [](const SameDiffOp& op) { return total(op.in() * op.in()) * 0.5; });
}

}  // namespace axil::nd4j::samediff
