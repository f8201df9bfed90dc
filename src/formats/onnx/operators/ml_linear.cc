// The linear models and support vector machines of ai.onnx.ml.
#include "formats/onnx/operators.h"
#include "formats/onnx/operators/ml.h"
#include "ops/control/control.h"

namespace axil::onnx {
namespace {

/// An attribute that holds `rows` rows.
Expr matrix(OnnxNode& node, std::string_view name, const Dim& rows) {
  const Expr values = node.vector(node.reals(name));
  check(rows.value() > 0 && values.fixed_dim(0) % rows.value() == 0, "its {} {} do not make {} rows",
        values.size(), name, rows);
  return values.reshape({rows, floor_div(values.size(), rows)});
}

Expr features(OnnxNode& node) { return feature_rows(node).cast(DType::Float32); }

Expr times_rows(const Expr& x, const Expr& rows) { return matmul(x, rows.swapaxes(0, 1)); }

Expr linear_scores(OnnxNode& node, int64_t count) {
  const Expr scores = times_rows(features(node), matrix(node, "coefficients", count));
  const std::vector<float> intercepts = node.reals("intercepts");
  return intercepts.empty() ? scores : scores + node.vector(intercepts).reshape({count});
}

Values linear_regressor(OnnxNode& node) {
  return {transformed(linear_scores(node, node.count("targets", 1)), read_transform(node))};
}

Values linear_classifier(OnnxNode& node) {
  node.ignore({"multi_class"});  // It tells how the model was trained.
  const Tensor labels = texts_or_integers(node, "classlabels_strings", "classlabels_ints");
  const int64_t intercepts = std::ssize(node.reals("intercepts"));
  Expr scores = linear_scores(node, intercepts > 0 ? intercepts : labels.size());
  if (intercepts == 1 && labels.size() == 2) scores = both_sides(scores);
  return {best_label(node, labels, scores), transformed(scores, read_transform(node))};
}

/// [N, count]: the kernel of each row and each support vector.
Expr kernel_values(OnnxNode& node, int64_t count) {
  enum class Kernel : uint8_t { Linear, Polynomial, Radial, Sigmoid };
  using enum Kernel;
  const auto kernel = node.choice<Kernel>(
      "kernel_type", {{"LINEAR", Linear}, {"POLY", Polynomial}, {"RBF", Radial}, {"SIGMOID", Sigmoid}});
  std::vector<float> parameters = node.reals("kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0];
  const Expr vectors = matrix(node, "support_vectors", count);
  if (kernel == Radial) {
    // The terms of a small distance between large vectors cancel, which float32 would not survive.
    const Expr x = features(node).cast(DType::Float64);
    const Expr v = vectors.cast(DType::Float64);
    const Expr squares = (x * x).sum({1}) + (v * v).sum({1}).flat() - times_rows(x, v) * 2;
    return (squares.cast(DType::Float32) * -gamma).apply(UnaryKind::Exp);
  }
  const Expr products = times_rows(features(node), vectors);
  if (kernel == Linear) return products;
  const Expr shifted = products * gamma + parameters[1];
  return kernel == Sigmoid ? shifted.apply(UnaryKind::Tanh) : power(shifted, parameters[2]);
}

/// Without support vectors, the coefficients weigh the features themselves.
Expr scores_without_vectors(OnnxNode& node, int64_t count) {
  node.ignore({"kernel_type", "kernel_params", "support_vectors"});
  return times_rows(features(node), matrix(node, "coefficients", count)) +
         node.vector(node.reals("rho")).slice(0, 0, 1);
}

Values svm_regressor(OnnxNode& node) {
  const int64_t count = node.integer("n_supports", 0);
  const Expr y = count == 0 ? scores_without_vectors(node, 1)
                            : times_rows(kernel_values(node, count), matrix(node, "coefficients", 1)) +
                                  node.vector(node.reals("rho")).reshape({1});
  const Transform transform = read_transform(node);
  return {node.flag("one_class") ? (y > 0).cast(DType::Float32) * 2 - 1 : transformed(y, transform)};
}

/// [N, pairs]: by how much the first class of each pair, (0, 1), (0, 2), ..., leads the second.
Expr pair_margins(OnnxNode& node, const Integers& counts) {
  const auto classes = std::ssize(counts);
  const Expr offsets = node.vector(node.reals("rho"));
  check(offsets.size() == classes * (classes - 1) / 2, "it has {} rho for {} classes", offsets.size(),
        classes);
  const Expr coefficients = matrix(node, "coefficients", classes - 1);
  const Exprs kernels = kernel_values(node, coefficients.fixed_dim(1)).split(1, to_dims(counts));
  const Exprs weights = coefficients.split(1, to_dims(counts));

  // The vectors of each class add a share to its contest with each of the others.
  Exprs shares;
  Integers of_first;
  Integers of_second;
  for (int64_t i = 0; i < classes; ++i) {
    shares.push_back(times_rows(kernels[i], weights[i]));
    for (int64_t j = i + 1; j < classes; ++j) {
      of_first.push_back(i * (classes - 1) + j - 1);
      of_second.push_back(j * (classes - 1) + i);
    }
  }
  const Expr all = concat(shares, 1);
  return all.gather(node.vector(of_first), 1) + all.gather(node.vector(of_second), 1) + offsets;
}

/// From the chance that the first class of each pair wins, [N, i, j]: the chance that i wins against j.
Expr win_table(OnnxNode& node, const Expr& chances, int64_t classes) {
  const int64_t pairs = chances.fixed_dim(1);
  Integers sources(classes * classes, 2 * pairs);
  for (int64_t i = 0, pair = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j, ++pair) {
      sources[i * classes + j] = pair;
      sources[j * classes + i] = pairs + pair;
    }
  }
  return concat({chances, 1 - chances}, 1)
      .pad(1, 0, 1)
      .gather(node.constant(Tensor::of({classes, classes}, sources)), 1);
}

/// The probabilities that fit a table of wins best, by the second method of Wu, Lin and Weng (2004). Models
/// are trained with libsvm, so each row stops where it would there, well short of convergence.
Expr coupled_probabilities(OnnxNode& node, const Expr& wins) {
  constexpr int64_t kMostSweeps = 100;
  constexpr double kTolerance = 0.005;
  const int64_t classes = wins.fixed_dim(1);
  const Expr identity = eye(node.builder(), classes, classes).cast(DType::Float32);
  const Expr form = (wins * wins).sum({1}) * identity - wins * wins.swapaxes(1, 2);

  const auto sweep = [&](Builder& body, Value /*iteration*/, const Values& carried) {
    const Expr q = form.captured_by(body);
    const Expr units = identity.captured_by(body);
    Expr p(body, carried[0]);
    Expr gradient = (q * p.unsqueeze({1})).sum({2}).squeeze({2});
    const auto excess = [&] { return gradient - (p * gradient).sum({1}); };
    const Expr is_open = excess().apply(UnaryKind::Abs).reduce(ReduceKind::Max, {1}) >=
                         kTolerance / static_cast<double>(classes);
    for (int64_t i = 0; i < classes; ++i) {
      const Expr step = where(is_open, -excess().slice(1, i, 1) / q.pick(1, i).slice(1, i, 1), 0);
      p = (p + step * units.pick(0, i)) / (step + 1);
      gradient = (gradient + step * q.pick(1, i)) / (step + 1);
    }
    return Values{(is_open.cast(DType::Float32).sum({0}) > 0).reshape({}), p};
  };
  const Expr even =
      node.scalar(1 / static_cast<double>(classes), DType::Float32).expand({wins.dim(0), classes});
  return node.wrap(ops::loop(node.builder(), node.scalar(kMostSweeps, DType::Int64),
                             node.scalar(1, DType::Bool), {even}, sweep)[0]);
}

Values svm_classifier(OnnxNode& node) {
  constexpr double kLeastChance = 1e-7;
  const Tensor labels = texts_or_integers(node, "classlabels_strings", "classlabels_ints");
  const Transform transform = read_transform(node);
  const Integers counts = node.integers("vectors_per_class");
  if (counts.empty()) {
    const Expr scores = scores_without_vectors(node, labels.size());
    return {best_label(node, labels, scores), transformed(scores, transform)};
  }

  const auto classes = std::ssize(counts);
  const Expr margins = pair_margins(node, counts);
  const Expr votes = win_table(node, (margins > 0).cast(DType::Float32), classes).sum({2}).squeeze({2});
  Expr scores = classes == 2 ? both_sides(margins) : margins;
  const Expr slopes = node.vector(node.reals("prob_a"));
  const Expr offsets = node.vector(node.reals("prob_b"));
  if (slopes.size() != 0) {
    const Dims each{margins.dim(1)};
    const Expr chances =
        (-(margins * slopes.reshape(each) + offsets.reshape(each))).apply(UnaryKind::Sigmoid);
    scores =
        coupled_probabilities(node, win_table(node, clamp(chances, kLeastChance, 1 - kLeastChance), classes));
  }
  return {best_label(node, labels, votes), transformed(scores, transform)};
}

}  // namespace

void add_ml_linear_operators(Operators& operators) {
  operators.add({
      {"LinearClassifier", linear_classifier},
      {"LinearRegressor", linear_regressor},
      {"SVMClassifier", svm_classifier},
      {"SVMRegressor", svm_regressor},
  });
}

}  // namespace axil::onnx
