// Deformable convolution, composed of sampling and a matrix product.
#pragma once

#include "ops/expr.h"
#include "ops/layers/conv.h"

namespace axil::expr {

/// Where along one padded axis each tap of each of `places` windows lies. It broadcasts to [kernel...,
/// places...].
Expr tap_positions(Builder& b, const ops::Window& window, int axis, const Dim& places);

struct Deformation {
  Expr offsets;    ///< [N, groups * taps * spatial axes, places...]
  Expr mask;       ///< [N, groups * taps, places...], or left out.
  Dim groups = 1;  ///< Of channels that move together.
  /// Element i covers the positions from i up to i + 1, and all else is 0. Otherwise the edges fade out.
  bool has_sharp_edges = false;
};

/// Samples x [N, C, ...] under every tap of every window, and multiplies by the weights.
Expr deformable_conv(const ops::Conv& conv, const Expr& x, const Expr& weights,
                     const Deformation& deformation);

}  // namespace axil::expr
