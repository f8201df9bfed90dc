// Instance and group norms of channels-last images, so that the convolutions around them need no transposes.
#pragma once

#include <cstdint>

#include "kernels/elementwise/float32.h"
#include "kernels/transpose.h"

namespace axil::kernels {

/// Each group of neighbouring channels is normalised over all the pixels of an image.
struct GroupNorm {
  int64_t images;
  int64_t pixels;
  int64_t channels;
  int64_t groups;
  float epsilon;
  Matrix scale;  ///< A row of channels for each image, or null.
  Matrix bias;
  Activation activation;
};

/// The output may be the input.
void normalize_groups(const GroupNorm& norm, const float* x, float* y, int threads);

}  // namespace axil::kernels
