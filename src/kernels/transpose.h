#pragma once

#include <cstdint>

namespace axil::kernels {

/// Rows of neighbouring floats.
struct Matrix {
  const float* data;
  int64_t stride;

  const float* row(int64_t index) const { return data + index * stride; }
};

/// Writes the columns of `from` as rows, `stride` floats apart.
void transpose(Matrix from, int64_t rows, int64_t columns, float* to, int64_t stride);

}  // namespace axil::kernels
