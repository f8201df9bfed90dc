#pragma once

#include "ops/common.h"

namespace axil::ops {

/// How a convolution or a pool slides over the spatial axes. Each list has one entry for each of them.
struct Window {
  enum class Padding : uint8_t {
    Explicit,
    SameUpper,  ///< Enough for ceil(size / stride) results. The odd element goes after.
    SameLower,
  };
  enum class Rounding : uint8_t {
    Floor,
    Ceil,         ///< One more result if elements are left over, unless it would start in the padding.
    CeilOutside,  ///< The same, even if it starts outside the input.
  };

  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_before;
  Shape pads_after;
  Padding padding = Padding::Explicit;
  Rounding rounding = Rounding::Floor;

  /// Unit strides and dilations, and no padding.
  static Window of(Shape kernel);

  int rank() const { return static_cast<int>(kernel.size()); }
  /// How far the dilated kernel reaches.
  int64_t span(int axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  /// The padding before and after an axis of this size.
  std::pair<int64_t, int64_t> pads(int axis, int64_t size) const;

  /// Throws unless the lists fit `spatial_rank` and are in range.
  void validate(int spatial_rank) const;
  /// The spatial sizes of the result.
  Dims infer(Inference& in, std::span<const Dim> input) const;
  std::string describe() const;

  bool operator==(const Window&) const = default;
};

}  // namespace axil::ops
