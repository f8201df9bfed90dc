// Depthwise convolutions, and those of groups that fit a vector. There is no sum across vectors of channels,
// so each is convolved alone.
#pragma once

#include <cstdint>

#include "kernels/conv/window.h"
#include "kernels/overlap.h"

namespace axil::kernels {

/// From [filters, channels of a group, taps] to [vectors of filters, channels of a group, taps, lanes].
void arrange_depthwise_weights(const float* weights, int64_t filters, int64_t group, int64_t taps,
                               float* arranged);

struct Interval {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
  /// One of that many nearly equal parts.
  Interval part(int64_t index, int64_t parts) const {
    return {begin + size() * index / parts, begin + size() * (index + 1) / parts};
  }
};

/// A part of the output. `plane` counts over the batch and the z axis.
struct OutputBox {
  int64_t plane;
  Interval rows;
  Interval columns;
  Interval vectors;  ///< Of channels.
};

/// Where a pixel of the output starts.
inline float* output_at(const Convolution& conv, int64_t plane, int64_t row, int64_t column) {
  return conv.y + ((plane * conv.windows.y.output + row) * conv.windows.x.output + column) * conv.filters;
}

/// Applies an activation that is more than a clip.
void activate_box(const Convolution& conv, const OutputBox& box);

// The two methods. Each computes a box on one thread, and a sum's order does not depend on the box.

/// For the common square kernels, straight from the input.
bool can_slide(const Convolution& conv);
void convolve_sliding(const Convolution& conv, const OutputBox& box);

/// For any window.
void convolve_in_patches(const Convolution& conv, const OutputBox& box);

}  // namespace axil::kernels
