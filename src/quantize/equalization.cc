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

}  // namespace

std::vector<float> equalizing_factors(const Moments& moments, const std::vector<Tensor>& weights,
                                      int highest_code) {
  constexpr double kWorthwhile = 0.6;
  std::vector<float> ranges(moments.low.size());
  for (size_t k = 0; k < ranges.size(); ++k) ranges[k] = std::max(moments.high[k], -moments.low[k]);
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

}  // namespace axil::quantizer
