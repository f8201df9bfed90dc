#include "kernels/conv/winograd_on_the_fly.h"

#include <algorithm>

#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/conv/winograd_points.h"
#include "kernels/elementwise/loops.h"
#include "kernels/gemm/block.h"
#include "kernels/scratch.h"
#include "kernels/target.h"
#include "kernels/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/winograd_on_the_fly.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

constexpr int kSide = 6;
constexpr int64_t kKernelRow = 3 * kLanes;
constexpr int64_t kKernel = 3 * kKernelRow;
constexpr int64_t kRowOfPoints = kSide * kOnTheFlyTiles * kLanes;

// Along one axis, the transformed weights are these factors times
//   g0,  g0 + g2 / 2 +- a g1,  g2 + g0 / 2 +- a g1,  g2.
constexpr float kFactors[kSide] = {1, -1 / 1.5F, -1 / 1.5F, 1 / 3.0F, 1 / 3.0F, 1};
constexpr auto kA = static_cast<float>(winograd_point(kSide, 1));

/// Some channels of one vector of filters, for one group of tiles.
struct Slice {
  const float* weights;
  const float* v;
  float* m;
  int64_t m_plane;
  int64_t channels;
  bool is_first;
  bool is_last;
  const char* ahead;  ///< Weights to fetch meanwhile, `step` bytes for each channel of each row.
  int64_t step;
};

template <bool kIsOuter>
HWY_NOINLINE HWY_FLATTEN void multiply_row(Slice& slice, int row) {
  float* const m = slice.m + row * kSide * slice.m_plane;
  Vec sums[kSide][kOnTheFlyTiles];
  AXIL_UNROLL for (int x = 0; x < kSide; ++x) {
    AXIL_UNROLL for (int t = 0; t < kOnTheFlyTiles; ++t) sums[x][t] =
        slice.is_first ? splat(0) : load(m + x * slice.m_plane + t * kPanelWidth);
  }

  const int64_t whole = row < kSide / 2 ? 0 : 2 * kKernelRow;
  const int64_t halved = 2 * kKernelRow - whole;
  const Vec signed_a = splat(row % 2 != 0 ? kA : -kA);
  const float* kernel = slice.weights;
  const float* v = slice.v + row * kRowOfPoints;
  const char* ahead = slice.ahead;
  for (int64_t left = slice.channels; left > 0; left -= kLanes, v += kSide * kRowOfPoints) {
    for (const float* in = v, *end = v + std::min(left, kLanes); in != end;
         ++in, kernel += kKernel, ahead += slice.step) {
      __builtin_prefetch(ahead, 0, 2);
      __builtin_prefetch(ahead + kLineFloats * sizeof(float), 0, 2);
      const auto column = [&](int x) HWY_ATTR {
        const float* g = kernel + x * kLanes;
        if constexpr (kIsOuter) return in_register(load(g + whole));
        return hn::MulAdd(load(g + kKernelRow), signed_a,
                          hn::MulAdd(load(g + halved), splat(0.5F), load(g + whole)));
      };
      const auto add = [&](int x, Vec u) HWY_ATTR {
        AXIL_UNROLL for (int t = 0; t < kOnTheFlyTiles; ++t) sums[x][t] =
            hn::MulAdd(u, splat(in[(x * kOnTheFlyTiles + t) * kLanes]), sums[x][t]);
      };
      const Vec first = column(0);
      const Vec last = column(2);
      add(0, first);
      add(5, last);
      const Vec even_a = hn::MulAdd(last, splat(0.5F), first);
      const Vec even_b = hn::MulAdd(first, splat(0.5F), last);
      const Vec odd = hn::Mul(column(1), splat(kA));
      add(1, hn::Add(even_a, odd));
      add(2, hn::Sub(even_a, odd));
      add(3, hn::Add(even_b, odd));
      add(4, hn::Sub(even_b, odd));
    }
  }
  slice.ahead = ahead;

  AXIL_UNROLL for (int x = 0; x < kSide; ++x) {
    const Vec factor = splat(slice.is_last ? kFactors[row] * kFactors[x] : 1);
    AXIL_UNROLL for (int t = 0; t < kOnTheFlyTiles; ++t)
        store(hn::Mul(sums[x][t], factor), m + x * slice.m_plane + t * kPanelWidth);
  }
}

void multiply_points(const OnTheFlyProducts& job) {
  // A slice's weights stay in L1 for all rows of points and all groups.
  constexpr int64_t kChannels = 32;
  const int64_t v_group = divide_up(job.channels, kLanes) * kSide * kRowOfPoints;
  Slice slice{.m_plane = job.m_plane,
              .step = divide_up(kKernel * job.weights.element_size(), kSide * job.groups)};
  const UnaryLoop widen =
      is_half(job.weights.element()) ? cast_loop(job.weights.element(), DType::Float32) : nullptr;
  float* widened = widen != nullptr ? scratch<float>(Scratch::Panel, kChannels * kKernel) : nullptr;
  Weights weights = job.weights;
  for (int64_t filter = 0; filter < job.filters; filter += kLanes) {
    for (int64_t channel = 0; channel < job.channels; channel += kChannels) {
      checkpoint();
      slice.channels = std::min(kChannels, job.channels - channel);
      slice.is_first = channel == 0;
      slice.is_last = channel + slice.channels == job.channels;
      if (widen != nullptr) widen(weights.as<void>(), widened, slice.channels * kKernel);
      slice.weights = widen != nullptr ? widened : weights.as();
      weights = weights + slice.channels * kKernel;
      slice.ahead = weights.as<char>();
      for (int64_t group = 0; group < job.groups; ++group) {
        slice.v = job.v + group * v_group + channel / kLanes * kSide * kRowOfPoints;
        slice.m = job.m + group * kOnTheFlyTiles * kPanelWidth + filter;
        for (int row = 0; row < kSide; ++row)
          (row == 0 || row == kSide - 1 ? multiply_row<true> : multiply_row<false>)(slice, row);
      }
    }
  }
}

// The sums take 24 registers, and the inputs none only where a multiply-add can broadcast from memory.
bool has_registers() { return HWY_ARCH_X86 != 0 && HWY_TARGET <= HWY_AVX3; }

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(has_registers);
HWY_EXPORT(multiply_points);

bool can_transform_on_the_fly() { return HWY_DYNAMIC_DISPATCH(has_registers)(); }

void arrange_on_the_fly_weights(const float* weights, int64_t filters, int64_t size, float* arranged) {
  const int64_t width = lanes();
  for (int64_t filter = 0; filter < filters; filter += width, arranged += size * width) {
    if (filter + width > filters) std::fill_n(arranged, size * width, 0.0F);
    transpose({weights + filter * size, size}, std::min(width, filters - filter), size, arranged, width);
  }
}

void restore_on_the_fly_weights(Weights arranged, int64_t channels, int64_t filters, float* panel) {
  constexpr int64_t kTaps = 9;
  const int64_t width = lanes();
  const int64_t row = panel_width();
  const UnaryLoop copy = cast_loop(arranged.element(), DType::Float32);
  for (int64_t filter = 0; filter < filters; filter += width) {
    for (int64_t i = 0; i < channels * kTaps; ++i) {
      const Weights vector = arranged + filter * channels * kTaps + i * width;
      copy(vector.as<void>(), panel + (i % kTaps * channels + i / kTaps) * row + filter, width);
    }
  }
}

void multiply_on_the_fly(const OnTheFlyProducts& job) { HWY_DYNAMIC_DISPATCH(multiply_points)(job); }

}  // namespace axil::kernels
#endif
