// The two products of attention. Their sums are short and their results stay in L1, so they have tiles that
// do less before and after the sum than a GEMM's.
#if defined(AXIL_KERNELS_ATTENTION_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_ATTENTION_TILES_INL_H
#undef AXIL_KERNELS_ATTENTION_TILES_INL_H
#else
#define AXIL_KERNELS_ATTENTION_TILES_INL_H
#endif

#include <array>
#include <utility>

#include "kernels/gemm/tile-inl.h"
#include "kernels/transpose.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

inline constexpr int kTallTile = 6;
inline constexpr int kShortTile = 4;
/// The rows past its end that a product may write.
inline constexpr int64_t kSpareRows = kShortTile - 1;

/// Rows that will be needed soon.
struct Upcoming {
  Matrix matrix;
  int64_t rows;
  int64_t columns;

  /// One of several equal parts.
  HWY_INLINE void fetch(int64_t part, int64_t part_rows) const {
    for (int64_t row = part * part_rows; row < std::min((part + 1) * part_rows, rows); ++row)
      prefetch(matrix.row(row), columns);
  }
};

/// C = C * factors + A B, where B and C are panels with a query in each lane.
struct PanelProduct {
  int64_t rows;
  int64_t depth;
  Matrix a;
  int64_t a_step;  ///< From one element of a row to the next.
  const float* b;
  float* c;
  const float* factors;              ///< One for each lane. If null, C is not read.
  float* tops;                       ///< If not null, each lane is raised to the largest of its results.
  std::array<Upcoming, 2> upcoming;  ///< Fetched bit by bit, between the tiles.
};

template <int kRows, int kVectors>
HWY_INLINE void multiply_panel_tile(const PanelProduct& product, int64_t row) {
  float* const c = opaque(product.c + row * kPanelWidth);
  Vec sums[kRows][kVectors];
  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
    AXIL_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = splat(0);
  }
  if (product.factors != nullptr) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vec factor = load(product.factors + v * kLanes);
      AXIL_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] =
          hn::Mul(load(c + r * kPanelWidth + v * kLanes), factor);
    }
  }

  const float* a[kRows];
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) a[r] =
      opaque(product.a.row(std::min(row + r, product.rows - 1)));
  const float* b = product.b;
  const float* const end = b + product.depth * kPanelWidth;
  const int64_t step = product.a_step;
  _Pragma("GCC unroll 2") for (int64_t k = 0; b != end; k += step, b += kPanelWidth)
      accumulate(sums, a, k, b, 0);

  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
    AXIL_UNROLL for (int r = 0; r < kRows; ++r) store(sums[r][v], c + r * kPanelWidth + v * kLanes);
  }
  if (float* const tops = product.tops) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
      AXIL_UNROLL for (int r = 1; r < kRows; ++r) sums[0][v] = hn::Max(sums[0][v], sums[r][v]);
      store(hn::Max(sums[0][v], load(tops + v * kLanes)), tops + v * kLanes);
    }
  }
}

template <int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_panel_tiles(const PanelProduct& product) {
  if (product.rows == 0) return;
  const int64_t tiles = divide_up(product.rows, kTallTile);
  const int64_t short_tiles = std::min(tiles, (tiles * kTallTile - product.rows) / (kTallTile - kShortTile));
  const int64_t rows_to_fetch =
      divide_up(std::max(product.upcoming[0].rows, product.upcoming[1].rows), tiles);
  for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
    for (const Upcoming& rows : product.upcoming) rows.fetch(tile, rows_to_fetch);
    if (tile < short_tiles) {
      multiply_panel_tile<kShortTile, kVectors>(product, row);
    } else {
      multiply_panel_tile<kTallTile, kVectors>(product, row);
    }
    row += tile < short_tiles ? kShortTile : kTallTile;
  }
}

/// Calls `work.operator()<vectors>()`, for a count of vectors that a panel can hold.
template <int kVectors = kPanelVectors>
HWY_INLINE void with_vectors(int64_t vectors, auto work) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return with_vectors<kVectors - 1>(vectors, work);
  }
  work.template operator()<kVectors>();
}

HWY_INLINE void multiply_panel(const PanelProduct& product, int64_t columns) {
  with_vectors(columns / kLanes, [&]<int kVectors>() HWY_ATTR { multiply_panel_tiles<kVectors>(product); });
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
