#include "kernels/transpose.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// Parting even elements from odd ones turns each index right by one bit, so a few rounds swap its halves.
HWY_INLINE void transpose_square([[maybe_unused]] Vec (&rows)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  AXIL_UNROLL for (int64_t turned = 1; turned < kLanes; turned *= 2) {
    Vec parted[kLanes];
    AXIL_UNROLL for (int64_t i = 0; i < kLanes / 2; ++i) {
      parted[i] = hn::ConcatEven(kFloats, rows[2 * i + 1], rows[2 * i]);
      parted[kLanes / 2 + i] = hn::ConcatOdd(kFloats, rows[2 * i + 1], rows[2 * i]);
    }
    AXIL_UNROLL for (int64_t i = 0; i < kLanes; ++i) rows[i] = parted[i];
  }
#endif
}

HWY_INLINE void transpose_part(Matrix from, int64_t rows, int64_t columns, float* to, int64_t stride) {
  Vec square[kLanes];
  AXIL_UNROLL for (int64_t i = 0; i < kLanes; ++i) square[i] = load(from.row(std::min(i, rows - 1)), columns);
  transpose_square(square);
  AXIL_UNROLL for (int64_t i = 0; i < kLanes; ++i) {
    if (i < columns) store(square[i], to + i * stride, rows);
  }
}

HWY_FLATTEN void transpose_matrix(Matrix from, int64_t rows, int64_t columns, float* to, int64_t stride) {
  for (int64_t row = 0; row < rows; row += kLanes) {
    for (int64_t column = 0; column < columns; column += kLanes) {
      const Matrix part{from.row(row) + column, from.stride};
      float* target = to + column * stride + row;
      if (row + kLanes <= rows && column + kLanes <= columns) {
        transpose_part(part, kLanes, kLanes, target, stride);
      } else {
        transpose_part(part, rows - row, columns - column, target, stride);
      }
    }
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(transpose_matrix);

void transpose(Matrix from, int64_t rows, int64_t columns, float* to, int64_t stride) {
  HWY_DYNAMIC_DISPATCH(transpose_matrix)(from, rows, columns, to, stride);
}

}  // namespace axil::kernels
#endif
