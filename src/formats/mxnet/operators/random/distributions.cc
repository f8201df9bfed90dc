#include "formats/mxnet/operators/random/distributions.h"

#include <numbers>

#include "ops/elementwise/random.h"

namespace axil::mxnet {
namespace {

using enum UnaryKind;

/// Rejection sampling, with a fixed number of proposals on the first axis. A loop could stop sooner, but ONNX
/// Runtime gives the random nodes of different loops the same seed.
Expr first_accepted(const Expr& proposals, const Expr& rejected, Expr otherwise) {
  for (int64_t attempt = proposals.fixed_dim(0); attempt-- > 0;)
    otherwise = where(rejected.pick(0, attempt), otherwise, proposals.pick(0, attempt));
  return otherwise;
}

/// Walks up the probabilities of 0, 1, 2, ... until they add up to a uniform draw. For rates below 10.
Expr poisson_by_inversion(const Expr& rate) {
  constexpr double kNegligible = 1e-17;
  const Expr none = full(rate.builder(), rate.shape(), 0, DType::Float64);
  const Exprs start{none, (-rate).apply(Exp), draw_uniform(rate.builder(), rate.shape())};
  return do_while(start, [&](const Exprs& state) {
    const Expr& probability = state[1];
    const Expr left = state[2] - probability;
    const Expr goes_on = ((left > 0) & (probability > kNegligible)).cast(DType::Float64);
    const Expr count = state[0] + goes_on;
    const Expr next = goes_on * probability * rate.captured_by(left.builder()) / maximum(count, 1);
    return Exprs{goes_on.flat().sum({0}).reshape({}) > 0, count, next, left};
  })[0];
}

/// Hörmann's transformed rejection (1993), for rates from 10 up.
Expr poisson_by_rejection(const Expr& rate) {
  constexpr int64_t kAttempts = 10;  // At most a quarter are rejected, so all ten once in a million times.
  const Expr width = 0.931 + 2.53 * rate.apply(Sqrt);
  const Expr tail = 0.02483 * width - 0.059;
  const Expr pair = draw_uniform(rate.builder(), joined({2, kAttempts}, rate.shape()));
  const Expr centred = pair.pick(0, 0) - 0.5;
  const Expr margin = 0.5 - centred.apply(Abs);
  const Expr count = ((2 * tail / margin + width) * centred + rate + 0.43).apply(Floor);
  const Expr hat = (1.1239 + 1.1328 / (width - 3.4)) / (tail / (margin * margin) + width);
  const Expr log_probability = count * rate.apply(Log) - rate - log_gamma(count + 1);
  const Expr rejected = (count < 0) | ((pair.pick(0, 1) * hat).apply(Log) > log_probability);
  return first_accepted(count, rejected, rate.apply(Floor));
}

}  // namespace

Expr draw_uniform(Builder& b, const Dims& shape) { return {b, b.add(ops::Random(shape, {}), {})}; }

Expr draw_exponential(Builder& b, const Dims& shape) { return -(1 - draw_uniform(b, shape)).apply(Log); }

/// The Box-Muller transform.
Expr draw_normal(Builder& b, const Dims& shape) {
  const Expr pair = draw_uniform(b, joined({2}, shape));
  const Expr radius = ((1 - pair.pick(0, 0)).apply(Log) * -2).apply(Sqrt);
  return radius * (pair.pick(0, 1) * (2 * std::numbers::pi)).apply(Sin);
}

/// Marsaglia and Tsang's method (2000). A concentration below 1 is raised by 1, and the draw scaled back.
Expr draw_gamma(const Expr& concentration) {
  constexpr int64_t kAttempts = 5;  // At most one in 20 is rejected.
  Builder& b = concentration.builder();
  const Expr is_small = concentration < 1;
  const Expr mode = where(is_small, concentration + 1, concentration) - 1.0 / 3;
  const Expr normal = draw_normal(b, joined({kAttempts}, mode.shape()));
  const Expr root = 1 + normal / (9 * mode).apply(Sqrt);
  const Expr cube = root * root * root;
  const Expr log_ratio = normal * normal / 2 + mode * (1 - cube + cube.apply(Log));
  const Expr rejected = (root <= 0) | (draw_uniform(b, root.shape()).apply(Log) > log_ratio);
  const Expr draws = first_accepted(mode * cube, rejected, mode);
  return where(is_small, draws * power(draw_uniform(b, mode.shape()), 1 / concentration), draws);
}

Expr draw_poisson(const Expr& rate) {
  constexpr double kLeastForRejection = 10;
  // Beyond this, float64 cannot tell one probability from another, and the spread is a millionth of the rate.
  constexpr double kMostForRejection = 1e12;
  const Expr is_small = rate < kLeastForRejection;
  const Expr is_moderate = ~is_small & (rate < kMostForRejection);
  const Expr few = poisson_by_inversion(where(is_small, rate, 0));
  const Expr many = poisson_by_rejection(where(is_moderate, rate, kLeastForRejection));
  return where(is_small, few, where(is_moderate, many, rate));
}

Expr draw_positions(const Expr& weights, const Dim& count) {
  const int last = weights.rank() - 1;
  const Expr bounds = weights.apply(ops::Accumulate{last}).unsqueeze({last});
  const Dims shape = joined(sizes_between(weights.shape(), 0, last), {count, 1});
  const Expr points = draw_uniform(weights.builder(), shape) * bounds.slice(-1, weights.dim(last) - 1, 1);
  const Expr inner_bounds = bounds.slice(-1, 0, weights.dim(last) - 1);
  return (inner_bounds <= points).cast(DType::Int64).sum({-1}).squeeze({-1});
}

}  // namespace axil::mxnet
