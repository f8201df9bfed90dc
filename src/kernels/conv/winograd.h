// Winograd's algorithm: a convolution as a few products of transformed tiles. Along one axis, F(m, r) gives m
// results of r taps with m + r - 1 multiplications in place of m * r.
//
// Any kernel is cut into pieces of r taps: a strided one first by phases, and an axis that is not transformed
// tap by tap. The pieces are stacked like channels, so they share one output transform. With a dilation, a
// tile takes results that lie that far apart.
//
// A tile in which one pixel dwarfs another window, as a marker for missing data does, is computed directly.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "kernels/conv/window.h"

namespace axil::kernels {

struct Winograd {
  int tile;  ///< m
  int taps;  ///< r
  /// Which of z, y and x are transformed: one or two of them.
  std::array<bool, 3> axes;
  bool is_on_the_fly = false;  ///< See winograd_on_the_fly.h.
  bool is_paired = false;      ///< See gemm/paired.h.

  bool is_square() const { return std::ranges::count(axes, true) == 2; }
  /// As in "Winograd 4x4".
  std::string describe() const;
  bool operator==(const Winograd&) const = default;
};

/// The scheme that should be quickest, or nothing if none should beat a direct convolution of that many
/// cycles.
std::optional<Winograd> choose_winograd(const Windows& windows, int64_t filters, double direct_cycles);

/// The floats that the transformed weights take. The sizes of the image do not matter.
int64_t transformed_size(const Winograd& scheme, const Windows& windows, int64_t filters);
/// From [taps * channels, filters], for a scheme that is not on the fly.
void transform_weights(const Winograd& scheme, const Windows& windows, int64_t filters, const float* weights,
                       float* transformed);

void convolve_winograd(const Winograd& scheme, const Convolution& conv, int threads);

}  // namespace axil::kernels
