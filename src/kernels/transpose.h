#pragma once

#include <cstddef>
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

/// The same for elements of any size, with strides in elements. Returns false, and does nothing, unless
/// vectors help: with large matrices of four-byte elements, and with pixels of two to four channels.
bool try_transpose(size_t element_size, const void* from, int64_t from_stride, int64_t rows, int64_t columns,
                   void* to, int64_t to_stride);

}  // namespace axil::kernels
