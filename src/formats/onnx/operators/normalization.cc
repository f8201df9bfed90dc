#include "formats/onnx/operators.h"
#include "ops/layers/conv.h"
#include "ops/layers/normalize.h"

namespace axil::onnx {
namespace {

constexpr float kEpsilon = 1e-5F;

/// The kernels keep statistics in at least float32, so only a wish for float64 needs a cast.
Expr stashed(OnnxNode& node, const Expr& x) {
  return node.dtype("stash_type", DType::Float32) == DType::Float64 ? x.cast(DType::Float64) : x;
}

Values batch_norm(OnnxNode& node) {
  node.ignore({"is_test", "momentum"});
  const Expr input = node.in();
  const bool is_mixed = node.in(1).dtype() != input.dtype() || node.in(3).dtype() != input.dtype();
  Expr x = is_mixed ? input.widened() : input;
  // Unless it is spatial, every position has statistics of its own.
  if (!node.flag("spatial", true) || x.rank() == 1) x = x.flatten(1);
  const auto vector = [&](size_t index) { return node.in(index).cast(x.dtype()).flat(); };
  const auto normalized = [&](const Expr& mean, const Expr& variance) {
    const Value y = ops::batch_norm(node.builder(), x, 1, vector(1), vector(2), mean, variance,
                                    node.real("epsilon", kEpsilon));
    return node.wrap(y).reshape(input.shape()).cast(input.dtype());
  };
  if (!node.flag("training_mode")) return {normalized(vector(3), vector(4))};

  Integers axes = axes_between(2, x.rank());
  axes.push_back(0);
  const Expr mean = x.widened().mean(axes);
  const Expr deviation = x.widened() - mean;
  const Expr variance = (deviation * deviation).mean(axes);
  const auto running = [&](const Expr& before, const Expr& now) {
    const double momentum = node.real("momentum", 0.9F);
    return (before.cast(now.dtype()) * momentum + now.flat() * (1 - momentum)).cast(before.dtype());
  };
  return {normalized(mean.flat().cast(x.dtype()), variance.flat().cast(x.dtype())), running(node.in(3), mean),
          running(node.in(4), variance)};
}

Values layer_norm(OnnxNode& node) {
  const Expr x = stashed(node, node.in());
  const int axis = node.axis(x.rank(), -1);
  const double epsilon = node.real("epsilon", kEpsilon);
  const Expr bias = node.optional(2) ? node.in(2).cast(x.dtype()) : Expr();
  const Expr y =
      x.apply(ops::Norm{axis, epsilon}, {node.in(1).cast(x.dtype()), bias}).cast(node.in().dtype());
  if (!node.wants(1) && !node.wants(2)) return {y};

  const DType stash = node.dtype("stash_type", DType::Float32);
  const Integers axes = axes_between(axis, x.rank());
  const Expr mean = x.widened().mean(axes);
  const Expr deviation = x.widened() - mean;
  const Expr spread = ((deviation * deviation).mean(axes) + epsilon).apply(UnaryKind::Sqrt);
  return {y, mean.cast(stash), spread.apply(UnaryKind::Reciprocal).cast(stash)};
}

Values rms_norm(OnnxNode& node) {
  const Expr x = stashed(node, node.in());
  const Expr scale = node.in(1);
  const ops::Norm norm{node.axis(x.rank(), -1), node.real("epsilon", kEpsilon), false};
  return {x.dtype() == scale.dtype() ? x.apply(norm, {scale}) : x.apply(norm).cast(scale.dtype()) * scale};
}

Values instance_norm(OnnxNode& node) {
  const Expr x = node.in();
  const auto per_channel = [&](size_t index) {
    return node.in(index).reshape({x.dim(1)}).along_axis(1, x.rank());
  };
  return {x.apply(ops::Norm{2, node.real("epsilon", kEpsilon)}, {per_channel(1), per_channel(2)})};
}

Values group_norm(OnnxNode& node) {
  const Expr x = stashed(node, node.in());
  const Dim groups = node.count("num_groups");
  const Dim width = floor_div(x.dim(1), groups);
  // Opset 18 has a scale and a bias for each group, and later ones for each channel.
  const auto parameter = [&](size_t index) {
    return node.in(index).cast(x.dtype()).reshape(
        {groups, node.opset() < 21 && node.in(index).size() == groups ? 1 : width, 1});
  };
  const Expr grouped = x.reshape({x.dim(0), groups, width, product(sizes_between(x.shape(), 2, x.rank()))});
  const Expr y = grouped.apply(ops::Norm{2, node.real("epsilon", kEpsilon)}, {parameter(1), parameter(2)});
  return {y.reshape(x.shape()).cast(node.in().dtype())};
}

/// Before opset 9, a flag chose the axes.
Integers statistics_axes(OnnxNode& node, int rank) {
  if (node.flag("across_channels")) return axes_between(0, rank);
  return node.has("axes") ? node.integers("axes", axes_between(0, rank)) : Integers{0, 2, 3};
}

Values mean_variance_norm(OnnxNode& node) {
  const Expr x = node.in().widened();
  const Integers axes = statistics_axes(node, x.rank());
  const Expr deviation = x - x.mean(axes);
  if (!node.flag("normalize_variance", true)) return {deviation.cast(node.in().dtype())};
  const Expr spread = (deviation * deviation).mean(axes).apply(UnaryKind::Sqrt);
  return {(deviation / (spread + node.real("epsilon", 1e-9F))).cast(node.in().dtype())};
}

Values lp_norm(OnnxNode& node) {
  const Expr x = node.in().widened();
  const Integers axes{node.axis(x.rank(), -1)};
  const int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2) refuse("p {}", p);
  const Expr norm = p == 1 ? x.apply(UnaryKind::Abs).sum(axes) : (x * x).sum(axes).apply(UnaryKind::Sqrt);
  return {where(equal(norm, 0), 0, x / norm).cast(node.in().dtype())};
}

Values response_norm(OnnxNode& node) {
  const int64_t size = node.count("size");
  const double alpha = node.real("alpha", 1e-4F) / static_cast<double>(size);
  return {local_response_norm(node.in(), 1, size, node.real("bias", 1), alpha, node.real("beta", 0.75F))};
}

}  // namespace

void add_normalization_operators(Operators& operators) {
  operators.add({
      {"BatchNormalization", batch_norm, Keeps::Shape},
      {"GroupNormalization", group_norm, Keeps::Shape},
      {"InstanceNormalization", instance_norm, Keeps::Shape},
      {"LRN", response_norm, Keeps::Shape},
      {"LayerNormalization", layer_norm, Keeps::Shape},
      {"LpNormalization", lp_norm, Keeps::Shape},
      {"MeanVarianceNormalization", mean_variance_norm, Keeps::Shape},
      {"RMSNormalization", rms_norm},
      {"SimplifiedLayerNormalization", rms_norm},  // ONNX Runtime writes this into the standard domain.
  });
}

}  // namespace axil::onnx
