// Moving a product's activation outliers into its weights, as SmoothQuant does.
#pragma once

#include "quantize/statistics.h"

namespace axil::quantizer {

/// A factor for each channel of the activations, by which the rows of the weights [K, N] are then divided.
/// Empty where they would gain too little to pay for the multiplication.
std::vector<float> equalizing_factors(const Moments& moments, const std::vector<Tensor>& weights,
                                      int highest_code);

}  // namespace axil::quantizer
