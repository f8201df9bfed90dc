#include "kernels/gemm/typed.h"

#include <algorithm>
#include <array>

#include "base/watch.h"
#include "kernels/gemm/block.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/typed.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

template <class T, int kRows>
HWY_NOINLINE HWY_FLATTEN void multiply_typed_tile(const TypedGemmBlock& block, int64_t row, int64_t column,
                                                  Lookahead& lookahead) {
  constexpr int64_t kWidth = kPanelVectors * kLanesOf<T>;
  const hn::ScalableTag<T> tag;
  const T* a[kRows];
  VecOf<T> sums[kRows][kPanelVectors];
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    a[r] = opaque(static_cast<const T*>(block.a) + (row + r) * block.a_stride);
    AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[r][v] = hn::Zero(tag);
  }
  Lookahead ahead = lookahead;
  add_piece(sums, a, block.depth, static_cast<const T*>(block.b) + column * block.depth, 0, ahead,
            [](int64_t k) { return k; });
  lookahead = ahead;

  const int64_t columns = std::min(kWidth, block.columns - column);
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    T* c = static_cast<T*>(block.c) + (row + r) * block.c_stride + column;
    T ragged[kWidth];
    T* to = columns == kWidth ? c : ragged;
    AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) hn::StoreU(sums[r][v], tag, to + v * kLanesOf<T>);
    if (to != c) std::copy_n(to, columns, c);
  }
}

template <class T>
void multiply_typed_as(const TypedGemmBlock& block) {
  constexpr int64_t kWidth = kPanelVectors * kLanesOf<T>;
  static constexpr std::array kTiles{multiply_typed_tile<T, 1>, multiply_typed_tile<T, 2>,
                                     multiply_typed_tile<T, 3>, multiply_typed_tile<T, 4>,
                                     multiply_typed_tile<T, 5>, multiply_typed_tile<T, 6>};
  for (int64_t column = 0; column < block.columns; column += kWidth) {
    checkpoint();
    const T* next = static_cast<const T*>(block.b) + (column + kWidth) * block.depth;
    Lookahead lookahead = column + kWidth < block.columns
                              ? Lookahead::across(next, divide_up(block.rows, kTileRows))
                              : Lookahead::idle(block.b);
    for (int64_t row = 0; row < block.rows; row += kTileRows)
      kTiles[std::min(kTileRows, block.rows - row) - 1](block, row, column, lookahead);
  }
}

void multiply_typed_block(const TypedGemmBlock& block) {
  if (block.dtype == DType::Float64) return multiply_typed_as<double>(block);
  return block.dtype == DType::Int32 ? multiply_typed_as<uint32_t>(block)
                                     : multiply_typed_as<uint64_t>(block);
}

int64_t get_typed_panel_width(DType dtype) {
  return dtype == DType::Int32 ? kPanelWidth : kPanelVectors * kLanesOf<double>;
}

HWY_FLATTEN void multiply_unpacked(const float* a, const float* b, float* c, int64_t items, int64_t rows,
                                   int64_t columns, int64_t depth) {
  for (int64_t item = 0; item < items; ++item, b += depth * columns) {
    for (int64_t row = 0; row < rows; ++row, a += depth, c += columns) {
      for_each_vector(columns, [&](int64_t i, int64_t n) HWY_ATTR {
        Vec sum = splat(0);
        for (int64_t k = 0; k < depth; ++k) sum = hn::MulAdd(splat(a[k]), load(b + k * columns + i, n), sum);
        store(sum, c + i, n);
      });
    }
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(multiply_typed_block);
HWY_EXPORT(get_typed_panel_width);
HWY_EXPORT(multiply_unpacked);

int64_t typed_panel_width(DType dtype) { return HWY_DYNAMIC_DISPATCH(get_typed_panel_width)(dtype); }

void multiply_typed(const TypedGemmBlock& block) { HWY_DYNAMIC_DISPATCH(multiply_typed_block)(block); }

void multiply_small(const float* a, const float* b, float* c, int64_t items, int64_t rows, int64_t columns,
                    int64_t depth) {
  HWY_DYNAMIC_DISPATCH(multiply_unpacked)(a, b, c, items, rows, columns, depth);
}

}  // namespace axil::kernels
#endif
