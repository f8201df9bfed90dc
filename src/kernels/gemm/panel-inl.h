#if defined(AXIL_KERNELS_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_PANEL_INL_H
#undef AXIL_KERNELS_PANEL_INL_H
#else
#define AXIL_KERNELS_PANEL_INL_H
#endif

#include <algorithm>

#include "base/rounding.h"
#include "kernels/simd-inl.h"

namespace axil::kernels::HWY_NAMESPACE {

/// A tile is six rows of this many vectors. With one row of B and one element of A, that takes 15 of 16
/// registers, or 29 of 32.
inline constexpr int kPanelVectors = kLanes >= 16 || (HWY_ARCH_ARM_A64 && kLanes > 1) ? 4 : 2;
inline constexpr int64_t kPanelWidth = kPanelVectors * kLanes;
/// Products in pairs take a panel in strips.
inline constexpr int kStripVectors = 2;
inline constexpr int64_t kStripWidth = kStripVectors * kLanes;
inline constexpr int64_t kLineFloats = 16;

/// Hides where a pointer came from. Otherwise GCC works out every address of a tile ahead of its sums, and
/// then has to keep them all on the stack.
template <class T>
HWY_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// Starts bringing an array into L2.
HWY_INLINE void prefetch(const float* x, int64_t size) {
  for (int64_t i = 0; i < size; i += kLineFloats) __builtin_prefetch(x + i, 0, 2);
}

/// Fetches the next panel, bit by bit, while tiles compute with this one.
struct Lookahead {
  static constexpr int64_t kLine = kLineFloats * sizeof(float);
  static constexpr int64_t kTwoRows = 2 * kPanelWidth * sizeof(float);
  /// Enough for three tiles to fetch it all. Fewer would wait for memory anyway.
  static constexpr int64_t kMostBytes = round_up(kTwoRows / 3, kLine);

  const char* next;
  int64_t step;

  static Lookahead across(const void* panel, int64_t tiles) {
    return {static_cast<const char*>(panel), std::min(divide_up(kTwoRows, tiles), kMostBytes)};
  }
  static Lookahead idle(const void* cached) { return {static_cast<const char*>(cached), 0}; }

  /// For every two steps of depth.
  HWY_INLINE void advance() {
    AXIL_UNROLL for (int64_t i = 0; i < kMostBytes; i += kLine) __builtin_prefetch(next + i, 0, 2);
    next = opaque(next + step);
  }
};

}  // namespace axil::kernels::HWY_NAMESPACE

#endif
