#include "formats/onnx/operators/ml.h"

#include <cmath>
#include <numbers>

#include "ops/layers/normalize.h"

namespace axil::onnx {
namespace {

/// Winitzki's estimate is good to three digits, and each of Newton's steps doubles that.
Expr inverse_erf(const Expr& y) {
  constexpr double kShape = 0.147;
  const Expr log = (-y * y).apply(UnaryKind::Log1p);
  const Expr middle = log / 2 + 2 / (std::numbers::pi * kShape);
  const Expr ratio = -log / kShape;
  const Expr square = ratio / ((middle * middle + ratio).apply(UnaryKind::Sqrt) + middle);
  Expr x = y.apply(UnaryKind::Sign) * square.apply(UnaryKind::Sqrt);
  for (int step = 0; step < 3; ++step)
    x = x - (x.apply(UnaryKind::Erf) - y) * (x * x).apply(UnaryKind::Exp) / (2 * std::numbers::inv_sqrtpi);
  return where(equal(y.apply(UnaryKind::Abs), 1), y * kInfinity, x);
}

}  // namespace

Expr feature_rows(OnnxNode& node) {
  const Expr x = node.in();
  return x.rank() == 1 ? x.unsqueeze({0}) : x.of_rank(2, "the input");
}

Tensor texts_or_integers(OnnxNode& node, std::string_view texts, std::string_view integers) {
  const std::vector<std::string> words = node.texts(texts);
  const Integers numbers = node.integers(integers);
  check(words.empty() != numbers.empty(), "it needs either {} or {}", texts, integers);
  return words.empty() ? Tensor::of({std::ssize(numbers)}, numbers) : Tensor::of({std::ssize(words)}, words);
}

Transform read_transform(OnnxNode& node) {
  using enum Transform;
  return node.choice<Transform>("post_transform", {{"NONE", None},
                                                   {"SOFTMAX", Softmax},
                                                   {"LOGISTIC", Logistic},
                                                   {"SOFTMAX_ZERO", SoftmaxZero},
                                                   {"PROBIT", Probit}});
}

Expr transformed(const Expr& scores, Transform transform) {
  constexpr double kAlmostZero = 1e-7;
  switch (transform) {
    case Transform::None: break;
    case Transform::Softmax: return scores.apply(ops::Softmax{1});
    case Transform::Logistic: return scores.apply(UnaryKind::Sigmoid);
    case Transform::SoftmaxZero:
      return where(scores.apply(UnaryKind::Abs) <= kAlmostZero, -kInfinity, scores).apply(ops::Softmax{1});
    case Transform::Probit: return inverse_erf(scores * 2 - 1) * std::numbers::sqrt2;
  }
  return scores;
}

Expr best_label(OnnxNode& node, const Tensor& labels, const Expr& scores) {
  check(scores.dim(1) == labels.size(), "it has {} labels for {} classes", labels.size(), scores.dim(1));
  const Expr best = expr::top_k(scores, 1, 1)[1];
  return node.constant(labels).gather(best.squeeze({1}), 0);
}

}  // namespace axil::onnx
