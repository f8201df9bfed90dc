#include "kernels/gemm/narrow.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/watch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/narrow.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

/// Two neighbouring floats, in each pair of lanes.
HWY_INLINE Vec splat_two(const float* from) {
  double both = 0;
  std::memcpy(&both, from, sizeof both);
  return hn::BitCast(kFloats, hn::Set(hn::Repartition<double, Floats>(), both));
}

/// Adds up the lanes of each column, and ends `count` of them.
HWY_INLINE void store_columns(const GemmBlock& block, Vec low, Vec high, int64_t row, int64_t column,
                              int64_t count) {
  Vec sum = hn::Add(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
  if (block.addend != nullptr)
    sum = hn::Add(sum, load(block.addend + row * block.addend_stride + column, count));
  if (block.activation.is_clip())
    sum = clamp(sum, splat(block.activation.alpha), splat(block.activation.beta));
  float* to = block.c + row * block.c_stride + column;
  if (count == kLanes / 2) {
    const hn::Half<Floats> half;
    hn::StoreU(hn::LowerHalf(half, sum), half, to);
  } else {
    store(sum, to, count);
  }
}

/// The last tile repeats its last row, and drops the repeats.
template <int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_narrow_tiles(const GemmBlock& shared) {
  const GemmBlock block = shared;  // a copy, which the stores cannot alias
  float start[kVectors * kLanes] = {};
  for (int64_t i = 0; i < block.columns && block.bias != nullptr; ++i) start[2 * i] = block.bias[i];

  for (int64_t top = 0; top < block.rows; top += kRows) {
    const int64_t rows = block.rows - top;
    Vec sums[kRows][kVectors];
    const float* bias = opaque(+start);
    AXIL_UNROLL for (auto& row : sums) {
      AXIL_UNROLL for (int v = 0; v < kVectors; ++v) row[v] = load(bias + v * kLanes);
    }

    const float* b = block.b.as();
    for (int64_t tap = 0; tap < block.taps; ++tap) {
      const float* a[kRows];
      a[0] = opaque(block.a + top * block.a_stride + block.a_steps[tap]);
      AXIL_UNROLL for (int r = 1; r < kRows; ++r) a[r] = opaque(a[r - 1] + (r < rows ? block.a_stride : 0));
      for (int64_t k = 0; k < block.depth; k += 2, b += kVectors * kLanes) {
        Vec weights[kVectors];
        AXIL_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = in_register(load(b + v * kLanes));
        AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
          const Vec x = splat_two(a[r] + k);
          AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(x, weights[v], sums[r][v]);
        }
      }
    }

    AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
      if (r >= rows) break;
      AXIL_UNROLL for (int v = 0; v < kVectors; v += 2) {
        const int64_t column = v * kLanes / 2;
        store_columns(block, sums[r][v], sums[r][std::min(v + 1, kVectors - 1)], top + r, column,
                      v + 2 < kVectors ? kLanes : block.columns - column);
      }
    }
  }
}

using NarrowKernel = void (*)(const GemmBlock&);

/// By their vectors. Each has as many rows as the registers hold, for sums and for pointers.
#if HWY_TARGET == HWY_AVX2
constexpr std::array<NarrowKernel, 3> kNarrowKernels{multiply_narrow_tiles<8, 1>, multiply_narrow_tiles<6, 2>,
                                                     multiply_narrow_tiles<4, 3>};
#else
constexpr std::array<NarrowKernel, 5> kNarrowKernels{multiply_narrow_tiles<8, 1>, multiply_narrow_tiles<8, 2>,
                                                     multiply_narrow_tiles<8, 3>, multiply_narrow_tiles<6, 4>,
                                                     multiply_narrow_tiles<5, 5>};
#endif

#else

// Shorter vectors waste little.
constexpr std::array<void (*)(const GemmBlock&), 0> kNarrowKernels{};

#endif

int64_t get_most_narrow_columns() { return std::ssize(kNarrowKernels) * kLanes / 2; }

void multiply_narrow_block(const GemmBlock& block) {
  if constexpr (!kNarrowKernels.empty()) kNarrowKernels[(2 * block.columns - 1) / kLanes](block);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(get_most_narrow_columns);
HWY_EXPORT(multiply_narrow_block);

int64_t most_narrow_columns() { return HWY_DYNAMIC_DISPATCH(get_most_narrow_columns)(); }

void multiply_narrow(const GemmBlock& block) {
  checkpoint();
  HWY_DYNAMIC_DISPATCH(multiply_narrow_block)(block);
  if (block.activation.needs_pass())
    activate_rows(block.activation, block.c, block.rows, block.columns, block.c_stride);
}

}  // namespace axil::kernels
#endif
