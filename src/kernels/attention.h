#pragma once

#include <cstdint>

#include "kernels/transpose.h"

namespace axil::kernels {

/// softmax(scale * q k' + bias) v for one head.
struct AttentionHead {
  int64_t queries;
  int64_t keys;
  int64_t depth;  ///< Of q and k.
  int64_t width;  ///< Of v and y.
  float scale;
  bool zero_nan_rows;
  Matrix q, k, v;
  Matrix bias;  ///< Null for none.
  float* y;
  int64_t y_stride;
};

/// Computes one of several shares of the queries, on one thread. Scores exist only one cache-sized block at a
/// time.
void attend(const AttentionHead& head, int64_t share, int64_t shares);

}  // namespace axil::kernels
