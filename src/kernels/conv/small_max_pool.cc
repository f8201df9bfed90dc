#include "kernels/conv/small_max_pool.h"

#include <algorithm>
#include <array>
#include <limits>
#include <span>

#include "kernels/overlap.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/small_max_pool.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

constexpr int kMostTaps = 9;

/// Neighbouring windows, `step` floats apart. `taps` are those of the first that are not in the padding.
template <int kWindows>
HWY_INLINE void pool_windows(std::span<const float* const> taps, int64_t offset, int64_t step,
                             int64_t channels, float* y) {
  for (int64_t vector = 0; vector * kLanes < channels; ++vector) {
    const int64_t channel = first_channel_of(vector, kLanes, channels);
    Vec maxima[kWindows];
    AXIL_UNROLL for (int i = 0; i < kWindows; ++i) maxima[i] = load(taps[0] + (offset + i * step + channel));
    for (const float* tap : taps.subspan(1)) {
      AXIL_UNROLL for (int i = 0; i < kWindows; ++i) {
        maxima[i] = greatest(maxima[i], in_register(load(tap + (offset + i * step + channel))));
      }
    }
    AXIL_UNROLL for (int i = 0; i < kWindows; ++i) store(maxima[i], y + i * channels + channel);
  }
}

HWY_FLATTEN void pool_small_rows(const Windows& windows, const float* image, float* y, int64_t begin,
                                 int64_t end) {
  const WindowAxis x = windows.x;
  const int64_t channels = windows.channels;
  const int64_t step = x.stride * channels;
  // The windows before this one end inside the input.
  const int64_t inner_end = std::min(x.output, (x.input + x.pad_before - x.reach(1) + x.stride) / x.stride);
  y += begin * x.output * channels;
  for (int64_t row = begin; row < end; ++row) {
    std::array<const float*, kMostTaps> rows{};
    windows.input_rows(image, row, rows.data());
    // Windows that lie alike, as all do but those at the ends.
    for (int64_t column = 0, alike = 0; column < x.output; column += alike, y += alike * channels) {
      alike = x.at(column, 0) >= 0 ? std::max<int64_t>(inner_end - column, 1) : 1;
      std::array<const float*, kMostTaps> list{};
      size_t count = 0;
      for (const float* pixels : rows) {
        for (int64_t tap = 0; tap < x.kernel && pixels != nullptr; ++tap) {
          if (x.has(x.at(column, tap))) list[count++] = pixels + x.at(column, tap) * channels;
        }
      }
      if (count == 0) {
        std::fill_n(y, alike * channels, std::numeric_limits<float>::lowest());
        continue;
      }
      constexpr int kAtOnce = 4;
      const std::span taps(list.data(), count);
      int64_t i = 0;
      for (; i + kAtOnce <= alike; i += kAtOnce)
        pool_windows<kAtOnce>(taps, i * step, step, channels, y + i * channels);
      for (; i < alike; ++i) pool_windows<1>(taps, i * step, step, channels, y + i * channels);
    }
  }
}

bool fits_small_pool(const Windows& windows) {
  return windows.taps() <= kMostTaps && windows.channels >= kLanes;
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(fits_small_pool);
HWY_EXPORT(pool_small_rows);

bool is_small_max_pool(Pooling kind, const Windows& windows) {
  return kind == Pooling::Max && HWY_DYNAMIC_DISPATCH(fits_small_pool)(windows);
}

void pool_small_maxima(const Windows& windows, const float* x, float* y, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(pool_small_rows)(windows, x, y, begin, end);
}

}  // namespace axil::kernels
#endif
