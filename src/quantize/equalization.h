// Moving the differences between a tensor's channels into weights, as SmoothQuant and cross-layer
// equalisation do.
#pragma once

#include "quantize/statistics.h"

namespace axil::quantizer {

/// A factor for each channel of the activations, by which the rows of the weights [K, N] are then divided.
/// Empty where they would gain too little to pay for the multiplication.
std::vector<float> equalizing_factors(const Moments& moments, const std::vector<Tensor>& weights,
                                      int highest_code);

/// The same for the input of a depthwise convolution, whose weights lose nothing by it, as each filter has
/// its own scale. None is below 1, and none takes its channel past the widest, so a ReLU6 before it clips
/// nothing more that the samples have shown.
std::vector<float> depthwise_factors(const Moments& moments);

/// Depthwise weights for an input whose channels have been multiplied by `factors`.
Tensor with_inputs_scaled(const Tensor& weights, std::span<const float> factors);
/// Weights or a bias that give a result whose channels are multiplied by `factors`.
Tensor with_results_scaled(const Tensor& weights, std::span<const float> factors);

}  // namespace axil::quantizer
