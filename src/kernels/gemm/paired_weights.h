// The constant B of a product in pairs (see paired.h).
//
// The depth is cut into slices, and each slice into thirds. A panel holds its slices in order, and each of
// those as strips of two vectors' width. A strip has these rows:
//   scales   float32: what undoes the scaling of each column
//   pairs    float32: each column's sum of b0 b1, with the odd ones subtracted
//   weights  scaled, with row j of each third in turn
// After all the panels comes the `reach` of each row: how much of an input is sure to show in every result,
// from 0 to 1. It is small for a row of small weights, and 0 for one that has a gap or must not be paired.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/rounding.h"
#include "kernels/gemm/weights.h"

namespace axil::kernels {

/// Rows and columns are scaled to about 2 to this power. Float16 weights are then only ever scaled up, which
/// is exact, and still cannot overflow.
inline constexpr int kPairedExponent = 6;

/// How a sum is cut. It decides the rounding, so it follows the depth alone.
struct PairedSlices {
  static constexpr int64_t kMostDepth = 384;

  explicit PairedSlices(int64_t total_depth)
      : total(total_depth), depth(round_up(divide_up(total, divide_up(total, kMostDepth)), 6)) {}

  int64_t count() const { return divide_up(total, depth); }
  int64_t depth_of(int64_t slice) const { return std::min(depth, total - slice * depth); }
  /// The terms in each third of a slice, with the zeros that make them an even number.
  int64_t third_of(int64_t slice) const { return round_up(divide_up(depth_of(slice), 3), 2); }

  int64_t total;
  int64_t depth;  ///< Of all slices but the last.
};

/// Sizes are in elements.
struct PairedLayout {
  int64_t depth;
  int64_t columns;
  DType element = DType::Float32;

  int64_t elements_in_float() const { return element == DType::Float32 ? 1 : 2; }
  int64_t rows_in_strip(int64_t third) const { return 2 * elements_in_float() + 3 * third; }
  int64_t panel_stride() const;
  int64_t reach_offset() const;
  int64_t size() const;
};

/// From a float32 matrix with any strides, which must be exact in the layout's element type.
void pack_paired(const PairedLayout& layout, const float* b, int64_t row_stride, int64_t column_stride,
                 void* packed);

/// From one such panel of float32 to an ordinary one.
void unpack_paired_panel(const float* packed, int64_t depth, float* panel);

}  // namespace axil::kernels
