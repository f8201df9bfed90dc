// Functions of whole rows. The output may be the input.
#pragma once

#include <cstdint>

namespace axil::kernels {

void softmax(const float* x, float* y, int64_t rows, int64_t length, bool log, int threads);

struct RowNorm {
  float epsilon;
  bool center;
  const float* scale;  ///< One for each element of a row, or null.
  const float* bias;
  /// If positive, scale and bias have this many elements instead, which the rows take in turn.
  int64_t channels = 0;
};

void normalize(const RowNorm& norm, const float* x, float* y, int64_t rows, int64_t length, int threads);

}  // namespace axil::kernels
