// The inner loop of every GEMM of plain numbers: a tile of sums in registers, for any type of A and of B.
#if defined(AXIL_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_TILE_INL_H
#undef AXIL_KERNELS_TILE_INL_H
#else
#define AXIL_KERNELS_TILE_INL_H
#endif

#include "kernels/elementwise/half-inl.h"
#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

template <class T>
using VecOf = hn::Vec<hn::ScalableTag<T>>;
template <class T>
inline constexpr int64_t kLanesOf = hn::MaxLanes(hn::ScalableTag<T>());

/// Weights that are widened to float32 as they are loaded.
enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};

template <class T>
HWY_INLINE VecOf<T> load_weights(const T* from) {
  return hn::LoadU(hn::ScalableTag<T>(), from);
}
HWY_INLINE Vec load_weights(const Float16* from) {
  return load_float16(reinterpret_cast<const uint16_t*>(from));
}
HWY_INLINE Vec load_weights(const BFloat16* from) {
  return load_bfloat16(reinterpret_cast<const uint16_t*>(from));
}

/// Adds the products of element k of each row of A with one row of B, which may span several panels.
template <int kRows, int kVectors, class T, class B>
HWY_INLINE void accumulate(VecOf<T> (&sums)[kRows][kVectors], const T* const (&a)[kRows], int64_t k,
                           const B* b, int64_t panel_stride) {
  VecOf<T> weights[kVectors];
  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
    weights[v] = load_weights(b + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanesOf<T>);
  }
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    const VecOf<T> x = hn::Set(hn::ScalableTag<T>(), a[r][k]);
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
      if constexpr (std::is_integral_v<T>) {
        sums[r][v] = hn::Add(hn::Mul(x, weights[v]), sums[r][v]);
      } else {
        sums[r][v] = hn::MulAdd(x, weights[v], sums[r][v]);
      }
    }
  }
}

/// One piece of each row. Returns the rows of B that come next.
template <int kRows, int kVectors, class T, class B>
HWY_INLINE const B* add_piece(VecOf<T> (&sums)[kRows][kVectors], const T* const (&a)[kRows], int64_t depth,
                              const B* b, int64_t panel_stride, Lookahead& lookahead, auto offset_of) {
  constexpr int64_t kRow = kPanelVectors * kLanesOf<T>;
  int64_t k = 0;
  if (depth % 2 != 0) {
    accumulate(sums, a, offset_of(0), b, panel_stride);
    b += kRow;
    k = 1;
  }
  for (; k < depth; k += 2, b += 2 * kRow) {
    if constexpr (kVectors > kPanelVectors / 2 && kVectors <= kPanelVectors) lookahead.advance();
    accumulate(sums, a, offset_of(k), b, panel_stride);
    accumulate(sums, a, offset_of(k + 1), b + kRow, panel_stride);
  }
  return b;
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
