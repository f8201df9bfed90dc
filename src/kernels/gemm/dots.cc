#include <algorithm>

#include "kernels/gemm/block.h"

#include "base/watch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/dots.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// All the rows of kColumns columns. The last tile repeats its last row, and drops the repeats.
template <int kRows, int kColumns>
HWY_NOINLINE HWY_FLATTEN void multiply_columns(const GemmBlock& shared, int64_t column) {
  const GemmBlock block = shared;  // a copy, which the stores cannot alias
  for (int64_t top = 0; top < block.rows; top += kRows) {
    Vec sums[kRows][kColumns];
    const float* a[kRows];
    AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
      a[r] = block.a + std::min(top + r, block.rows - 1) * block.a_stride;
      AXIL_UNROLL for (int j = 0; j < kColumns; ++j) sums[r][j] = splat(0);
    }

    const float* b = block.b.as() + column * block.panel_stride;
    for (int64_t tap = 0; tap < block.taps; ++tap, b += block.depth) {
      const int64_t start = block.a_steps[tap];
      for_each_vector(block.depth, [&](int64_t k, int64_t n) HWY_ATTR {
        Vec weights[kColumns];
        AXIL_UNROLL for (int j = 0; j < kColumns; ++j) weights[j] =
            in_register(load(b + j * block.panel_stride + k, n));
        AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
          const Vec x = in_register(load(a[r] + (start + k), n));
          AXIL_UNROLL for (int j = 0; j < kColumns; ++j) sums[r][j] = hn::MulAdd(x, weights[j], sums[r][j]);
        }
      });
    }

    AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
      if (top + r >= block.rows) break;
      AXIL_UNROLL for (int j = 0; j < kColumns; ++j) {
        float sum = sum_of(sums[r][j]);
        if (block.bias != nullptr) sum += block.bias[column + j];
        if (block.addend != nullptr) sum += block.addend[(top + r) * block.addend_stride + column + j];
        block.c[(top + r) * block.c_stride + column + j] = sum;
      }
    }
  }
}

void multiply_by_dots(const GemmBlock& block) {
  for (int64_t column = 0, left = block.columns; left > 0; left = block.columns - column) {
    const int64_t columns = left == 4 ? 2 : std::min<int64_t>(left, 3);
    (columns == 3   ? multiply_columns<4, 3>
     : columns == 2 ? multiply_columns<6, 2>
                    : multiply_columns<8, 1>)(block, column);
    column += columns;
  }
  if (block.activation != Activation{})
    activate_rows(block.activation, block.c, block.rows, block.columns, block.c_stride);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(multiply_by_dots);

void multiply_as_dots(const GemmBlock& block) {
  checkpoint();
  HWY_DYNAMIC_DISPATCH(multiply_by_dots)(block);
}

}  // namespace axil::kernels
#endif
