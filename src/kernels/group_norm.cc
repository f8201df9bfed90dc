// Three passes: the moments of each channel in each strip of pixels, their sums for each group, and the
// results.
#include "kernels/group_norm.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/group_norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

#ifndef AXIL_KERNELS_GROUP_NORM_TYPES
#define AXIL_KERNELS_GROUP_NORM_TYPES
namespace axil::kernels {

/// Neighbouring pixels of one image.
struct PixelStrip {
  const float* x;
  int64_t pixels;
  int64_t channels;
  /// For each channel: its mean less its first element, and the sum of its squared deviations.
  float* offsets;
  float* squares;
};

/// For each channel, y = (x * shrink - mean - mean_rest) * factor + bias. The mean has two parts so that a
/// large one costs no precision, and `shrink` keeps the difference from overflowing.
struct ChannelMap {
  static constexpr int64_t kRows = 5;

  float* shrink;
  float* mean;
  float* mean_rest;
  float* factor;
  float* bias;
};

}  // namespace axil::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// Pixels that share the loads and stores of what belongs to their channels.
constexpr int64_t kPixelsAtOnce = 8;

/// Calls `visit(first pixel, count, channel, lanes)` in about the order of memory. Most counts are a
/// constant.
HWY_INLINE void for_each_patch(const PixelStrip& strip, auto visit) {
  const auto visit_pixels = [&, channels = strip.channels](int64_t first,
                                                           int64_t count) AXIL_INLINE HWY_ATTR {
    for_each_vector(channels, [&](int64_t i, int64_t n) AXIL_INLINE HWY_ATTR { visit(first, count, i, n); });
  };
  int64_t pixel = 0;
  for (; pixel + kPixelsAtOnce <= strip.pixels; pixel += kPixelsAtOnce) visit_pixels(pixel, kPixelsAtOnce);
  for (; pixel < strip.pixels; ++pixel) visit_pixels(pixel, 1);
}

HWY_FLATTEN void measure_strip(PixelStrip strip) {
  const auto deviation = [&](int64_t pixel, int64_t i, int64_t n) AXIL_INLINE HWY_ATTR {
    return hn::Sub(load(strip.x + pixel * strip.channels + i, n), load(strip.x + i, n));
  };
  std::fill_n(strip.offsets, strip.channels, 0.0F);
  for_each_patch(strip, [&](int64_t first, int64_t count, int64_t i, int64_t n) AXIL_INLINE HWY_ATTR {
    Vec sum = splat(0);
    AXIL_UNROLL for (int64_t j = 0; j < count; ++j) sum = hn::Add(sum, deviation(first + j, i, n));
    store(hn::Add(sum, load(strip.offsets + i, n)), strip.offsets + i, n);
  });
  for_each_vector(strip.channels, [&](int64_t i, int64_t n) HWY_ATTR {
    store(hn::Div(load(strip.offsets + i, n), splat(static_cast<float>(strip.pixels))), strip.offsets + i, n);
  });

  std::fill_n(strip.squares, strip.channels, 0.0F);
  for_each_patch(strip, [&](int64_t first, int64_t count, int64_t i, int64_t n) AXIL_INLINE HWY_ATTR {
    const Vec offset = load(strip.offsets + i, n);
    Vec sum = splat(0);
    AXIL_UNROLL for (int64_t j = 0; j < count; ++j) {
      const Vec centered = hn::Sub(deviation(first + j, i, n), offset);
      sum = hn::MulAdd(centered, centered, sum);
    }
    store(hn::Add(sum, load(strip.squares + i, n)), strip.squares + i, n);
  });
}

HWY_FLATTEN void map_strip(PixelStrip strip, ChannelMap map, float* y) {
  for_each_patch(strip, [&](int64_t first, int64_t count, int64_t i, int64_t n) AXIL_INLINE HWY_ATTR {
    const Vec shrink = load(map.shrink + i, n);
    const Vec mean = load(map.mean + i, n);
    const Vec mean_rest = load(map.mean_rest + i, n);
    const Vec factor = load(map.factor + i, n);
    const Vec bias = load(map.bias + i, n);
    AXIL_UNROLL for (int64_t j = 0; j < count; ++j) {
      const int64_t at = (first + j) * strip.channels + i;
      const Vec centered = hn::Sub(hn::MulSub(load(strip.x + at, n), shrink, mean), mean_rest);
      store(hn::MulAdd(centered, factor, bias), y + at, n);
    }
  });
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(measure_strip);
HWY_EXPORT(map_strip);

namespace {

/// Sums of deviations from one element, and of their squares. In double, their difference keeps enough
/// digits.
struct GroupMoments {
  double origin;
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double mean, double squared_deviations, double elements) {
    count += elements;
    sum += elements * (mean - origin);
    squares += squared_deviations + elements * (mean - origin) * (mean - origin);
  }

  void add(const PixelStrip& strip, int64_t channel) {
    if (std::isfinite(strip.squares[channel])) {
      return add(static_cast<double>(strip.x[channel]) + strip.offsets[channel], strip.squares[channel],
                 static_cast<double>(strip.pixels));
    }
    // Float32 may have overflowed.
    for (int64_t pixel = 0; pixel < strip.pixels; ++pixel)
      add(strip.x[pixel * strip.channels + channel], 0, 1);
  }

  double mean() const { return origin + sum / count; }
  double variance() const { return std::max((squares - sum * sum / count) / count, 0.0); }
};

class GroupNormalizer {
 public:
  GroupNormalizer(const GroupNorm& norm, const float* x)
      : norm_(norm),
        x_(x),
        // From the sizes alone, so that the sums do not depend on the threads.
        strip_pixels_(std::clamp<int64_t>(16384 / norm.channels / 8 * 8, 64, 256)),
        strips_(divide_up(norm.pixels, strip_pixels_)),
        row_(round_up(norm.channels, 16)),
        moments_(scratch<float>(Scratch::Shared, norm.images * (2 * strips_ + ChannelMap::kRows) * row_)),
        maps_(moments_ + norm.images * 2 * strips_ * row_) {}

  void run(float* y, int threads) const {
    const int64_t strip_size = std::min(strip_pixels_, norm_.pixels) * norm_.channels;
    for_each(norm_.images * strips_, strip_size / 4, threads,
             [&](int64_t index) { HWY_DYNAMIC_DISPATCH(measure_strip)(strip(index)); });
    for_each(norm_.images * norm_.groups, 40 + 8 * (strips_ + 1) * norm_.channels / norm_.groups, threads,
             [&](int64_t index) { make_map(index / norm_.groups, index % norm_.groups); });
    for_each(norm_.images * strips_, strip_size / 2, threads, [&](int64_t index) { finish_strip(index, y); });
  }

 private:
  static void for_each(int64_t count, int64_t cost, int threads, FunctionRef<void(int64_t)> task) {
    parallel_ranges(count, cost, threads, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) task(index);
    });
  }

  PixelStrip strip(int64_t image, int64_t index) const {
    const int64_t first = index * strip_pixels_;
    float* moments = moments_ + 2 * (image * strips_ + index) * row_;
    return {x_ + (image * norm_.pixels + first) * norm_.channels,
            std::min(strip_pixels_, norm_.pixels - first), norm_.channels, moments, moments + row_};
  }
  PixelStrip strip(int64_t index) const { return strip(index / strips_, index % strips_); }

  ChannelMap map_of(int64_t image) const {
    float* rows = maps_ + image * ChannelMap::kRows * row_;
    return {rows, rows + row_, rows + 2 * row_, rows + 3 * row_, rows + 4 * row_};
  }

  void make_map(int64_t image, int64_t group) const {
    const int64_t first = group * (norm_.channels / norm_.groups);
    const int64_t end = first + norm_.channels / norm_.groups;
    GroupMoments moments{strip(image, 0).x[first]};
    for (int64_t index = 0; index < strips_; ++index) {
      const PixelStrip part = strip(image, index);
      for (int64_t channel = first; channel < end; ++channel) moments.add(part, channel);
    }

    const double shrink = moments.variance() > 0x1p100 ? 0x1p-80 : 1;
    const double mean = moments.mean() * shrink;
    const double factor = 1 / (std::sqrt(moments.variance() + norm_.epsilon) * shrink);
    const ChannelMap map = map_of(image);
    for (int64_t channel = first; channel < end; ++channel) {
      const double scale = norm_.scale.data != nullptr ? norm_.scale.row(image)[channel] : 1;
      map.shrink[channel] = static_cast<float>(shrink);
      map.mean[channel] = static_cast<float>(mean);
      map.mean_rest[channel] = static_cast<float>(mean - map.mean[channel]);
      map.factor[channel] = static_cast<float>(factor * scale);
      map.bias[channel] = norm_.bias.data != nullptr ? norm_.bias.row(image)[channel] : 0;
    }
  }

  void finish_strip(int64_t index, float* y) const {
    // The activation finds each piece still in L1.
    const int64_t piece_pixels = round_up(divide_up(2048, norm_.channels), 8);
    const ChannelMap map = map_of(index / strips_);
    const PixelStrip whole = strip(index);
    for (int64_t first = 0; first < whole.pixels; first += piece_pixels) {
      const PixelStrip piece{whole.x + first * whole.channels, std::min(piece_pixels, whole.pixels - first),
                             whole.channels};
      float* results = y + (piece.x - x_);
      HWY_DYNAMIC_DISPATCH(map_strip)(piece, map, results);
      if (norm_.activation != Activation{})
        activate(norm_.activation, results, results, piece.pixels * piece.channels);
    }
  }

  const GroupNorm& norm_;
  const float* x_;
  int64_t strip_pixels_;
  int64_t strips_;  ///< In each image.
  int64_t row_;     ///< Floats for one number of each channel, in whole cache lines.
  float* moments_;
  float* maps_;
};

}  // namespace

void normalize_groups(const GroupNorm& norm, const float* x, float* y, int threads) {
  GroupNormalizer(norm, x).run(y, threads);
}

}  // namespace axil::kernels
#endif
