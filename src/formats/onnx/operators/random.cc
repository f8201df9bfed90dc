#include "ops/elementwise/random.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "formats/onnx/operators.h"
#include "ops/layers/normalize.h"

namespace axil::onnx {
namespace {

/// float64 in [0, 1).
Expr draw(OnnxNode& node, Dims shape) {
  std::optional<uint32_t> seed;
  if (node.has("seed")) {
    const double given = node.real("seed");
    const bool is_whole = given >= 0 && given <= UINT32_MAX && given == std::floor(given);
    seed = is_whole ? static_cast<uint32_t>(given) : std::bit_cast<uint32_t>(static_cast<float>(given));
  }
  return node.wrap(node.builder().add(ops::Random(std::move(shape), seed), {}));
}

Expr uniform(OnnxNode& node, const Dims& shape, DType working) {
  const double low = node.real("low", 0);
  return (draw(node, shape) * (node.real("high", 1) - low) + low).cast(working);
}

/// The Box-Muller transform.
Expr normal(OnnxNode& node, const Dims& shape, DType working) {
  const Expr pairs = draw(node, joined({2}, shape));
  const Expr radius =
      ((1 - pairs.pick(0, 0)).cast(working).apply(UnaryKind::Log) * -2).apply(UnaryKind::Sqrt);
  const Expr angle = (pairs.pick(0, 1) * (2 * std::numbers::pi)).cast(working);
  return radius * angle.apply(UnaryKind::Cos) * node.real("scale", 1) + node.real("mean", 0);
}

using Distribution = Expr (*)(OnnxNode& node, const Dims& shape, DType working);

Values sampled(OnnxNode& node, Distribution distribution, const Dims& shape, DType default_dtype) {
  const DType dtype = node.dtype("dtype", default_dtype);
  return {distribution(node, shape, dtype == DType::Float64 ? dtype : DType::Float32).cast(dtype)};
}

template <Distribution kDistribution>
Values of_shape(OnnxNode& node) {
  return sampled(node, kDistribution, to_dims(node.integers("shape")), DType::Float32);
}

template <Distribution kDistribution>
Values like_input(OnnxNode& node) {
  return sampled(node, kDistribution, node.in().shape(), node.in().dtype());
}

Expr bernoulli(OnnxNode& node, const Dims& shape, DType /*working*/) {
  return draw(node, shape) < node.in().cast(DType::Float64);
}

Values multinomial(OnnxNode& node) {
  const Expr logits = node.in().of_rank(2, "the input").cast(DType::Float64);
  const Expr bounds = logits.apply(ops::Softmax{1}).apply(ops::Accumulate{1}).unsqueeze({1});
  const Expr points =
      draw(node, {logits.dim(0), node.count("sample_size", 1), 1}) * bounds.slice(2, logits.dim(1) - 1, 1);
  return {(bounds <= points).cast(node.dtype("dtype", DType::Int32)).sum({2}).squeeze({2})};
}

Values dropout(OnnxNode& node) {
  node.ignore({"is_test", "ratio", "seed"});
  const Expr x = node.in();
  const Expr ratio = node.optional(1);
  const Expr is_training = node.optional(2);
  if (!is_training || (is_training.is_constant() && !is_training.load().item<bool>())) {
    if (!node.wants(1)) return {x};
    return {x, node.scalar(1, node.opset() < 10 ? x.dtype() : DType::Bool).expand(x.shape())};
  }
  const Expr dropped =
      where(is_training.reshape({}),
            ratio ? ratio.reshape({}).cast(DType::Float64) : node.scalar(0.5, DType::Float64), 0);
  const Expr mask = draw(node, x.shape()) >= dropped;
  return {where(mask, x.cast(DType::Float64) / (1 - dropped), 0).cast(x.dtype()), mask};
}

}  // namespace

void add_random_operators(Operators& operators) {
  operators.add({
      {"Bernoulli", like_input<bernoulli>},
      {"Dropout", dropout, Keeps::Shape},
      {"Multinomial", multinomial},
      {"RandomNormal", of_shape<normal>},
      {"RandomNormalLike", like_input<normal>},
      {"RandomUniform", of_shape<uniform>},
      {"RandomUniformLike", like_input<uniform>},
  });
}

}  // namespace axil::onnx
