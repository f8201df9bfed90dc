#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "base/watch.h"
#include "kernels/conv/sliding.h"
#include "kernels/conv/window.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/depthwise.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// What a strip's loops are unrolled for. With kWidth = 1 any window will do, as each tap is a run of its
/// own.
template <int kKernelWidth, int kKernelStride, bool kHasGroups = false, int kPixels = 8>
struct Form {
  static constexpr int kWidth = kKernelWidth;
  static constexpr int kStride = kKernelStride;
  static constexpr bool kIsGrouped = kHasGroups;
  /// Neighbouring output pixels that are summed together: enough to keep the multipliers busy.
  static constexpr int kStrip = kPixels;
  static constexpr int kRun = (kStrip - 1) * kStride + kWidth;
};

/// A strip of output pixels. Its input is `runs` runs of pixels, each of which meets kWidth weights. Pixels
/// in the padding point to zeros, and a run that is all padding starts with null.
struct Strip {
  const float* const* pixels;
  int64_t shift;  ///< Added to each pointer, so that one table serves many strips.
  int64_t runs;
  float* y;
  int64_t count;
};

/// Each input pixel is loaded once, and goes into every sum whose window covers it.
template <class F>
HWY_INLINE void convolve_channels(const Convolution& conv, const Strip& strip, int64_t c, int64_t n) {
  const int64_t channels = conv.filters;
  Vec sums[F::kStrip];
  const Vec bias = conv.bias != nullptr ? load(conv.bias + c, n) : hn::Zero(kFloats);
  AXIL_UNROLL for (Vec& sum : sums) sum = bias;

  const float* weight = conv.weights.as() + c;
  const auto group = static_cast<int32_t>(F::kIsGrouped ? channels / conv.groups : 1);
  for (int32_t member = 0; member < group; ++member) {
    // Each lane reads this member of its own group.
    const auto sources = hn::IndicesFromVec(
        kFloats, hn::Or(hn::And(hn::Iota(kInts, 0), hn::Set(kInts, -group)), hn::Set(kInts, member)));
    const float* const* pixels = strip.pixels;
    for (int64_t run = 0; run < strip.runs; ++run, pixels += F::kRun) {
      if (pixels[0] == nullptr) {
        weight += F::kWidth * channels;
        continue;
      }
      Vec weights[F::kWidth];
      AXIL_UNROLL for (int k = 0; k < F::kWidth; ++k, weight += channels) weights[k] = load(weight, n);
      AXIL_UNROLL for (int i = 0; i < F::kRun; ++i) {
        const Vec pixel = load(pixels[i] + (strip.shift + c), n);
        const Vec x = in_register(F::kIsGrouped ? hn::TableLookupLanes(pixel, sources) : pixel);
        AXIL_UNROLL for (int k = 0; k < F::kWidth; ++k) {
          const int out = (i - k) / F::kStride;
          if (i >= k && (i - k) % F::kStride == 0 && out < F::kStrip)
            sums[out] = hn::MulAdd(x, weights[k], sums[out]);
        }
      }
    }
  }

  if (conv.activation.is_clip()) {
    const Vec low = splat(conv.activation.alpha);
    const Vec high = splat(conv.activation.beta);
    AXIL_UNROLL for (Vec& sum : sums) sum = at_least(sum, low);
    if (conv.activation.beta != HUGE_VALF) {
      AXIL_UNROLL for (Vec& sum : sums) sum = at_most(sum, high);
    }
  }
  AXIL_UNROLL for (int i = 0; i < F::kStrip; ++i) {
    if (i < strip.count) store(sums[i], strip.y + i * channels + c, n);
  }
}

template <class F>
HWY_NOINLINE HWY_FLATTEN void convolve_strips(const Convolution& shared, Strip strip, int64_t strips) {
  const Convolution conv = shared;  // a copy, which the stores cannot alias
  for (; strips > 0; --strips) {
    constexpr int64_t kManyRuns = 256;
    if (strip.runs > kManyRuns) checkpoint();
    for_each_vector(conv.filters, [&](int64_t c, int64_t n)
                                      HWY_ATTR AXIL_INLINE { convolve_channels<F>(conv, strip, c, n); });
    strip.shift += F::kStrip * conv.windows.x.stride * conv.filters;
    strip.y += F::kStrip * conv.filters;
  }
}

template <class F>
void convolve_rows(const Convolution& conv, int64_t begin, int64_t end) {
  const Windows& windows = conv.windows;
  const WindowAxis x = windows.x;
  const int64_t channels = conv.filters;
  const int64_t runs_per_row = x.kernel / F::kWidth;
  const int64_t runs = windows.tap_rows() * runs_per_row;
  const int64_t spacing = F::kWidth == 1 ? x.stride : 1;
  // The windows before this one end inside the input.
  const int64_t inner_end = std::min(x.output, (x.input + x.pad_before - x.reach(1) + x.stride) / x.stride);

  float* zeros = scratch<float>(Scratch::Task, channels);
  std::fill_n(zeros, channels, 0.0F);
  const float** pixels = scratch<const float*>(Scratch::Pointers, runs * F::kRun + windows.tap_rows());
  const float** rows = pixels + runs * F::kRun;

  for (int64_t row = begin; row < end; ++row) {
    windows.input_rows(conv.x, row, rows);
    float* y = conv.y + row * x.output * channels;
    for (int64_t column = 0, strips = 0; column < x.output; column += strips * F::kStrip) {
      const float** entry = pixels;
      for (int64_t i = 0; i < windows.tap_rows(); ++i) {
        for (int64_t run = 0; run < runs_per_row; ++run, entry += F::kRun) {
          entry[0] = nullptr;
          for (int64_t k = 0, at = x.at(column, run); k < F::kRun && rows[i] != nullptr; ++k, at += spacing) {
            entry[k] = x.has(at) ? rows[i] + at * channels : zeros;
          }
        }
      }
      strips = x.at(column, 0) >= 0 ? std::max<int64_t>((inner_end - column) / F::kStrip, 1) : 1;
      const Strip strip{pixels, 0, runs, y + column * channels,
                        std::min<int64_t>(F::kStrip, x.output - column)};
      convolve_strips<F>(conv, strip, strips);
    }
    if (conv.activation.needs_pass()) activate(conv.activation, y, y, x.output * channels);
  }
}

void depthwise_rows(const Convolution& conv, int64_t begin, int64_t end) {
  const WindowAxis& x = conv.windows.x;
  const auto is = [&](int64_t kernel, int64_t stride) {
    return x.kernel == kernel && x.stride == stride && x.dilation == 1;
  };
  if (conv.groups != conv.filters) {
    if (is(3, 1)) return convolve_rows<Form<3, 1, true>>(conv, begin, end);
    return convolve_rows<Form<1, 1, true>>(conv, begin, end);
  }
  if (is(3, 1)) return convolve_rows<Form<3, 1>>(conv, begin, end);
  if (is(3, 2)) return convolve_rows<Form<3, 2>>(conv, begin, end);
  if (is(5, 1)) return convolve_rows<Form<5, 1>>(conv, begin, end);
  if (is(5, 2)) return convolve_rows<Form<5, 2>>(conv, begin, end);
  if constexpr (kPanelVectors > 2) {
    // Each sum is a long chain here, so more of them are needed to hide its latency.
    if (is(7, 1) && x.output >= 3 * 12) return convolve_rows<Form<7, 1, false, 12>>(conv, begin, end);
  }
  if (is(7, 1)) return convolve_rows<Form<7, 1>>(conv, begin, end);
  convolve_rows<Form<1, 1>>(conv, begin, end);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(depthwise_rows);

void convolve_depthwise(const Convolution& conv, int threads) {
  const Windows& windows = conv.windows;
  const auto elements = static_cast<double>(windows.x.output * conv.filters);
  const int64_t group = conv.filters / conv.groups;
  const double cost = 3 * cycles_for(elements * static_cast<double>(windows.taps() * group)) +
                      elements * conv.activation.cost();
  parallel_ranges(windows.rows(), static_cast<int64_t>(cost), threads, [&](int64_t begin, int64_t end) {
    if (group == 1 && can_slide(windows)) return convolve_sliding(conv, begin, end);
    HWY_DYNAMIC_DISPATCH(depthwise_rows)(conv, begin, end);
  });
}

}  // namespace axil::kernels
#endif
