#include "quantize/equalization.h"

#include <algorithm>
#include <cmath>

namespace axil::quantizer {
namespace {

/// The variance that rounding adds to the products' results, but for a constant factor.
double rounding_noise(const Moments& moments, const std::vector<Tensor>& weights, int highest_code,
                      std::span<const float> factors) {
  float low = 0;
  float high = 0;
  double input_variance = 0;
  for (size_t k = 0; k < factors.size(); ++k) {
    low = std::min(low, moments.low[k] * factors[k]);
    high = std::max(high, moments.high[k] * factors[k]);
    input_variance += (moments.power[k] - moments.mean[k] * moments.mean[k]) * factors[k] * factors[k];
  }
  double weight_power = 0;
  double weight_steps = 0;
  for (const Tensor& matrix : weights) {
    std::vector<float> largest(matrix.dim(1));
    const float* w = matrix.data<float>();
    for (const float factor : factors) {
      for (float& magnitude : largest) {
        const float scaled = *w++ / factor;
        magnitude = std::max(magnitude, std::abs(scaled));
        weight_power += scaled * scaled;
      }
    }
    for (const double magnitude : largest) weight_steps += std::pow(magnitude / highest_code, 2);
  }
  // Error feedback cancels about this much of the weights' noise.
  constexpr double kLeftByFeedback = 0.5;
  return std::pow((high - low) / 255.0, 2) * weight_power + kLeftByFeedback * weight_steps * input_variance;
}

std::vector<float> channel_ranges(const Moments& moments) {
  std::vector<float> ranges(moments.low.size());
  for (size_t k = 0; k < ranges.size(); ++k) ranges[k] = std::max(moments.high[k], -moments.low[k]);
  return ranges;
}

}  // namespace

std::vector<float> equalizing_factors(const Moments& moments, const std::vector<Tensor>& weights,
                                      int highest_code) {
  constexpr double kWorthwhile = 0.6;
  const std::vector<float> ranges = channel_ranges(moments);
  // A channel that was quiet in the samples may not stay so, and is not raised above the typical one.
  std::vector<float> sorted = ranges;
  std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
  const float typical = std::max(sorted[sorted.size() / 2], std::ranges::max(ranges) / 1024);
  if (typical == 0) return {};

  std::vector<float> best;
  std::vector<float> factors(ranges.size(), 1);
  double least = kWorthwhile * rounding_noise(moments, weights, highest_code, factors);
  for (const float strength : {0.35F, 0.5F, 0.65F, 0.8F}) {
    for (size_t k = 0; k < ranges.size(); ++k)
      factors[k] = std::pow(typical / std::max(ranges[k], typical), strength);
    if (const double noise = rounding_noise(moments, weights, highest_code, factors); noise < least) {
      least = noise;
      best = factors;
    }
  }
  return best;
}

std::vector<float> depthwise_factors(const Moments& moments) {
  // A channel that was quiet in the samples keeps some room to grow.
  constexpr float kStrength = 0.6F;
  constexpr float kWidestRatio = 64;
  std::vector<float> factors = channel_ranges(moments);
  const float widest = std::ranges::max(factors);
  if (widest == 0) return {};
  for (float& factor : factors)
    factor = std::pow(widest / std::max(factor, widest / kWidestRatio), kStrength);
  return factors;
}

Tensor with_inputs_scaled(const Tensor& weights, std::span<const float> factors) {
  std::vector<float> inverses;
  for (const float factor : factors) inverses.push_back(1 / factor);
  return with_results_scaled(weights, inverses);
}

Tensor with_results_scaled(const Tensor& weights, std::span<const float> factors) {
  if (factors.empty()) return weights;
  Tensor scaled = weights.clone();
  float* w = scaled.data<float>();
  for (const float factor : factors) {
    for (int64_t i = scaled.size() / std::ssize(factors); i > 0; --i) *w++ *= factor;
  }
  return scaled;
}

}  // namespace axil::quantizer
