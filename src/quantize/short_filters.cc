#include "quantize/short_filters.h"

#include <cmath>

namespace axil::quantizer {
namespace {

/// The correlation of two taps, if pixels side by side are much alike.
float likeness(std::span<const int64_t> kernel, int64_t a, int64_t b) {
  constexpr double kOfNeighbors = 0.95;
  int64_t distance = 0;
  for (auto size = kernel.rbegin(); size != kernel.rend(); a /= *size, b /= *size, ++size)
    distance += std::abs(a % *size - b % *size);
  return static_cast<float>(std::pow(kOfNeighbors, distance));
}

/// For rows (channel, tap).
Tensor hessian_with_taps(const Tensor& of_channels, const Shape& shape) {
  const std::span kernel = std::span(shape).subspan(2);
  const int64_t taps = element_count(kernel);
  const int64_t channels = shape[1];
  const auto between_channels = [&](int64_t a, int64_t b) {
    return of_channels.defined() ? of_channels.data<float>()[a * channels + b] : static_cast<float>(a == b);
  };
  std::vector<float> hessian;
  for (int64_t a = 0; a < channels * taps; ++a) {
    for (int64_t b = 0; b < channels * taps; ++b)
      hessian.push_back(between_channels(a / taps, b / taps) * likeness(kernel, a % taps, b % taps));
  }
  return Tensor::of({channels * taps, channels * taps}, hessian);
}

/// For each filter, the squared error of its results.
std::vector<double> result_errors(const Tensor& weights, const Tensor& codes, const Tensor& scales,
                                  const Tensor& hessian, const Multiplier& multiplier) {
  const int64_t filters = weights.dim(1);
  const Tensor errors = weights.clone();
  const std::span<float> error = floats_of(errors);
  const int8_t* code = codes.data<int8_t>();
  const float* scale = scales.data<float>();
  for (int64_t i = 0; i < errors.size(); ++i) error[i] -= static_cast<float>(code[i]) * scale[i % filters];
  const Tensor product = multiplier.transposed_product(hessian, errors);
  const std::span<float> weighted = floats_of(product);
  std::vector<double> totals(filters);
  for (int64_t i = 0; i < errors.size(); ++i) totals[i % filters] += double{error[i]} * weighted[i];
  return totals;
}

}  // namespace

bool has_short_filters(const Shape& weights) {
  constexpr int64_t kMostWeights = 200;
  const int64_t taps = element_count(std::span(weights).subspan(2));
  return taps > 1 && weights[1] * taps <= kMostWeights;
}

Tensor round_short_filters(const Tensor& weights, const Shape& shape, int highest_code, const Tensor& scales,
                           const Tensor& hessian, const Multiplier& multiplier) {
  constexpr int kTries = 24;
  constexpr float kGrowth = 1.008F;
  constexpr float kDamping = 0.01F;
  const Grid grid{-highest_code, highest_code, weights.dim(0)};
  const Tensor whole = hessian_with_taps(hessian, shape);
  const Tensor tried = scales.clone();
  Tensor best = Tensor::zeros(DType::Int8, weights.shape());
  std::vector<double> least(weights.dim(1));
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const Tensor codes = round_with_feedback(weights, grid, tried, whole, kDamping, multiplier);
    const std::vector<double> errors = result_errors(weights, codes, tried, whole, multiplier);
    for (int64_t filter = 0; filter < weights.dim(1); ++filter) {
      if (attempt > 0 && !(errors[filter] < least[filter])) continue;
      least[filter] = errors[filter];
      scales.data<float>()[filter] = tried.data<float>()[filter];
      best.slice(1, filter, 1).copy_from(codes.slice(1, filter, 1));
    }
    for (float& scale : floats_of(tried)) scale *= kGrowth;
  }
  return best;
}

}  // namespace axil::quantizer
