#include "formats/onnx/operators.h"
#include "ops/layers/normalize.h"
#include "ops/movement/indexing.h"

namespace axil::onnx {
namespace {

Expr loss_of(OnnxNode& node, const Expr& log_probabilities) {
  enum class Reduction : uint8_t { Mean, Sum, None };
  const auto reduction = node.choice<Reduction>(
      "reduction", {{"mean", Reduction::Mean}, {"sum", Reduction::Sum}, {"none", Reduction::None}});
  const DType dtype = log_probabilities.dtype();
  const Expr labels = node.in(1).cast(DType::Int64);
  const Expr is_ignored = node.has("ignore_index") ? equal(labels, Dim(node.integer("ignore_index")))
                                                   : node.scalar(0, DType::Bool).expand(labels.shape());
  const Expr classes = where(is_ignored, 0, labels);
  const Expr picked = log_probabilities.apply(ops::GatherElements{1}, {classes.unsqueeze({1})}).squeeze({1});
  const Expr weights = where(
      is_ignored, 0, node.optional(2) ? node.in(2).cast(dtype).gather(classes, 0) : node.scalar(1, dtype));
  const Expr losses = where(is_ignored, 0, -picked * weights);
  if (reduction == Reduction::None) return losses;
  const auto total = [](const Expr& x) { return x.flat().sum({0}).reshape({}); };
  return reduction == Reduction::Sum ? total(losses) : total(losses) / total(weights);
}

Values negative_log_likelihood(OnnxNode& node) {
  return {loss_of(node, node.in().widened()).cast(node.in().dtype())};
}

Values softmax_cross_entropy(OnnxNode& node) {
  const Expr x = node.in();
  const Expr log_probabilities = x.widened().apply(ops::Softmax{normalize_axis(1, x.rank()), true});
  return {loss_of(node, log_probabilities).cast(x.dtype()), log_probabilities.cast(x.dtype())};
}

}  // namespace

void add_loss_operators(Operators& operators) {
  operators.add({
      {"NegativeLogLikelihoodLoss", negative_log_likelihood, Keeps::DType},
      {"SoftmaxCrossEntropyLoss", softmax_cross_entropy, Keeps::DType},
  });
}

}  // namespace axil::onnx
