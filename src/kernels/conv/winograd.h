// Winograd's algorithm: a convolution with unit stride as a few products of transformed tiles. Along one
// axis, m results of a kernel of r taps take m + r - 1 multiplications in place of m * r. A tile in which one
// pixel dwarfs another window, as a marker for missing data does, is computed directly instead.
#pragma once

#include <optional>

#include "base/rounding.h"
#include "kernels/conv/window.h"

namespace axil::kernels {

struct Winograd {
  int tile;                    ///< m
  int kernel;                  ///< r
  bool is_square;              ///< Along y too. Otherwise the kernel has one row.
  bool is_on_the_fly = false;  ///< See winograd_on_the_fly.h.

  int taps() const { return is_square ? kernel * kernel : kernel; }
  int points() const { return (tile + kernel - 1) * (is_square ? tile + kernel - 1 : 1); }
  /// The weights that are kept for each channel and filter.
  int stored() const { return is_on_the_fly ? taps() : points(); }
  int64_t tiles(const Windows& windows) const {
    return windows.batch * divide_up(windows.y.output, is_square ? tile : 1) *
           divide_up(windows.x.output, tile);
  }
  bool operator==(const Winograd&) const = default;
};

/// The scheme that should be quickest for images of one or two axes, or nothing if the direct convolution
/// should.
std::optional<Winograd> choose_winograd(const Windows& windows, int64_t filters);

/// From one panel of [taps * channels, filters] to one of [points * channels, filters].
void transform_weights(const Winograd& scheme, const float* panel, int64_t channels, float* transformed);

void convolve_winograd(const Winograd& scheme, const Convolution& conv, int threads);

}  // namespace axil::kernels
