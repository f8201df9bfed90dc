// One tile of a convolution by Winograd's algorithm: its two transforms, and the direct way round them.
#pragma once

#include "kernels/conv/winograd_plan.h"

namespace axil::kernels {

struct Tile {
  int64_t image, z, y, x;  ///< Its first result.
  int height, width;       ///< Of the results that are inside the image.
  /// Whether it holds a NaN, an infinity or a number so large that it would spoil results that do not read
  /// it.
  bool has_outlier = false;

  int64_t output_offset(const WinogradPlan& plan) const {
    return image * plan.output_size + z * plan.z.output_stride + y * plan.y.output_stride +
           x * plan.x.output_stride;
  }
};

/// A convolution as its tiles see it.
struct TiledConvolution {
  const Convolution& conv;
  const WinogradPlan& plan;
  const float* zeros;  ///< A pixel of padding.
};

/// Where a tile's transformed input goes. Its points lie `plane` floats apart, and its vectors of channels
/// `spacing` vectors.
struct TransformedInput {
  float* first;
  int64_t plane;
  int64_t spacing;
};

struct TileTransforms {
  /// Returns whether the tile has an outlier.
  bool (*input)(const TiledConvolution& job, const Tile& tile, const TransformedInput& to);
  /// With the epilogue. The products of the points lie `plane` floats apart.
  void (*output)(const TiledConvolution& job, const Tile& tile, const float* products, int64_t plane,
                 int64_t first_filter, int64_t filters);
};

TileTransforms transforms_for(const Winograd& scheme);

/// One panel of filters, with weights from restore_panel(). `windows` has room for the taps of a row of
/// results.
void convolve_directly(const TiledConvolution& job, const Tile& tile, const float* panel,
                       int64_t first_filter, const float** windows);

}  // namespace axil::kernels
