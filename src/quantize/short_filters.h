// Filters of a few weights, as in first layers and depthwise ones, have too few for their errors to average
// out. They often take small differences of neighbouring pixels, which such errors would swamp.
#pragma once

#include "quantize/rounding.h"

namespace axil::quantizer {

/// Whether a convolution's weights [filters, channels, kernel...] are worth round_short_filters().
bool has_short_filters(const Shape& weights);

/// Rounds weights [channels * taps, filters] so that the errors of neighbouring taps cancel, and enlarges
/// each of `scales` a little where that fits its filter better. `hessian` is of the channels, or undefined.
Tensor round_short_filters(const Tensor& weights, const Shape& shape, int highest_code, const Tensor& scales,
                           const Tensor& hessian, const Multiplier& multiplier);

}  // namespace axil::quantizer
