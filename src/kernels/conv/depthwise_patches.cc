// Any depthwise window. One vector of channels of a patch of the input is copied into L1, with its padding.
// Whatever the strides and dilations, neighbouring windows then lie one vector apart, so the loops
// have constant offsets and no edges.
#include <algorithm>
#include <span>

#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/conv/depthwise.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/depthwise_patches.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

constexpr int64_t kMostPatchRows = 14;

/// How a patch holds one axis: as lines of pixels that lie a stride apart. There is a line for each phase of
/// the stride or, if the taps are so far apart that this takes less, for each tap.
class PatchAxis {
 public:
  PatchAxis(const WindowAxis& axis, int64_t windows)
      : axis_(axis),
        lines_(std::min(axis.stride, axis.reach(1))),
        length_(windows + (axis.reach(1) - 1) / axis.stride),
        is_by_tap_(axis.kernel * windows < lines_ * length_) {
    if (!is_by_tap_) return;
    lines_ = axis.kernel;
    length_ = windows;
  }

  int64_t lines() const { return lines_; }
  int64_t length() const { return length_; }
  int64_t size() const { return lines_ * length_; }

  /// The input position at the start of a line, if the patch starts with that window.
  int64_t start_of(int64_t line, int64_t window) const {
    return is_by_tap_ ? axis_.at(window, line) : axis_.at(window, 0) + line;
  }
  /// Where a tap of the first window lies in the patch.
  int64_t place_of(int64_t tap) const {
    const int64_t distance = tap * axis_.dilation;
    return is_by_tap_ ? tap * length_ : distance % axis_.stride * length_ + distance / axis_.stride;
  }

 private:
  const WindowAxis& axis_;
  int64_t lines_;
  int64_t length_;
  bool is_by_tap_;
};

/// Which of `count` positions, from `start` on and `step` apart, lie inside the input.
Interval inside_of(const WindowAxis& axis, int64_t start, int64_t step, int64_t count) {
  const int64_t begin = start >= 0 ? 0 : std::min(divide_up(-start, step), count);
  const int64_t end = axis.has(start + (count - 1) * step) ? count : divide_up(axis.input - start, step);
  return {begin, std::clamp(end, begin, count)};
}

/// The input under a box, for one vector of channels at a time.
class Patch {
 public:
  /// It has room for rows of `windows` windows, which may be more than the box has.
  Patch(const Convolution& conv, const OutputBox& box, int64_t windows) : conv_(conv) {
    const auto& [batch, z, y, x, channels] = conv.windows;
    const PatchAxis down(y, box.rows.size());
    const PatchAxis across(x, windows);
    row_size_ = across.size() * kLanes;
    const int64_t rows = z.kernel * down.size();
    data_ = scratch<float>(Scratch::Task, rows * row_size_);
    std::fill_n(data_, rows * row_size_, 0.0F);

    row_taps_ = scratch<int64_t>(Scratch::Pointers,
                                 conv.windows.tap_rows() + x.kernel + rows * across.lines() * kWordsPerRun);
    for (int64_t i = 0; i < conv.windows.tap_rows(); ++i)
      row_taps_[i] = (i / y.kernel * down.size() + down.place_of(i % y.kernel)) * row_size_;
    column_taps_ = row_taps_ + conv.windows.tap_rows();
    for (int64_t i = 0; i < x.kernel; ++i) column_taps_[i] = across.place_of(i) * kLanes;
    runs_ = reinterpret_cast<Run*>(column_taps_ + x.kernel);
    list_runs(box, down, across);
  }

  HWY_INLINE void copy(int64_t channel) const {
    const int64_t step = conv_.windows.x.stride * conv_.filters;
    const int64_t channels = conv_.filters;
    for (const Run run : std::span(runs_, run_count_)) {
      const float* from = conv_.x + run.from + channel;
      float* to = data_ + run.to;
      for (int64_t i = 0; i < run.pixels; ++i, from += step, to += kLanes) {
        __builtin_prefetch(from + 2 * kLineFloats, 0, 2);  // for a later vector
        store(load(from, channels), to);
      }
    }
  }

  const float* window(int64_t row, int64_t column) const { return data_ + row * row_size_ + column * kLanes; }
  // From the start of a window to a row of its taps, and from there to one of them.
  int64_t row_tap(int64_t i) const { return row_taps_[i]; }
  int64_t column_tap(int64_t i) const { return column_taps_[i]; }

 private:
  /// The part of a line that is not padding. Both places are in floats.
  struct Run {
    int64_t from;
    int64_t to;
    int64_t pixels;
  };
  static constexpr int64_t kWordsPerRun = sizeof(Run) / sizeof(int64_t);

  void list_runs(const OutputBox& box, const PatchAxis& down, const PatchAxis& across) {
    const auto& [batch, z, y, x, channels] = conv_.windows;
    for (int64_t kz = 0; kz < z.kernel; ++kz) {
      const int64_t iz = z.at(box.plane % z.output, kz);
      if (!z.has(iz)) continue;
      const int64_t top = (box.plane / z.output * z.input + iz) * y.input;
      for (int64_t line = 0; line < across.lines(); ++line) {
        const int64_t left = across.start_of(line, box.columns.begin);
        const Interval inside = inside_of(x, left, x.stride, across.length());
        for (int64_t row = 0; row < down.size() && inside.size() > 0; ++row) {
          const int64_t iy = down.start_of(row / down.length(), box.rows.begin + row % down.length());
          if (!y.has(iy)) continue;
          runs_[run_count_++] = {
              .from = ((top + y.stored_at(iy)) * x.input + left + inside.begin * x.stride) * channels,
              .to = (kz * down.size() + row) * row_size_ + (line * across.length() + inside.begin) * kLanes,
              .pixels = inside.size()};
        }
      }
    }
  }

  const Convolution& conv_;
  float* data_;
  int64_t row_size_;
  int64_t* row_taps_;
  int64_t* column_taps_;
  Run* runs_;
  size_t run_count_ = 0;
};

/// The sums of neighbouring windows in a row.
template <int kLength>
class Strip {
 public:
  explicit HWY_INLINE Strip(Vec bias) { AXIL_UNROLL for (Vec& sum : sums_) sum = bias; }

  /// Adds taps that are neighbours in the patch, and kSpacing apart in the kernel. Each pixel is loaded once,
  /// and goes into every sum whose window covers it.
  template <int kTaps, int kSpacing = 1>
  HWY_INLINE void add(const float* x, const float* weights) {
    x = opaque(x);
    Vec taps[kTaps];
    AXIL_UNROLL for (int k = 0; k < kTaps; ++k) taps[k] = in_register(load(weights + k * kSpacing * kLanes));
    AXIL_UNROLL for (int i = 0; i < kLength + kTaps - 1; ++i) {
      const Vec pixel = kTaps > 1 ? in_register(load(x + i * kLanes)) : load(x + i * kLanes);
      AXIL_UNROLL for (int k = 0; k < kTaps; ++k) {
        if (i >= k && i - k < kLength) sums_[i - k] = hn::MulAdd(pixel, taps[k], sums_[i - k]);
      }
    }
  }

  /// Moves the sums on to the next channel of their group. After a round they are back in their own lanes.
  /// That takes far fewer shuffles than bringing the channels to them.
  HWY_INLINE void turn(int64_t group) {
    const auto within = hn::Set(kInts, static_cast<int32_t>(group - 1));
    const auto next = hn::IndicesFromVec(
        kFloats, hn::Or(hn::AndNot(within, hn::Iota(kInts, 0)), hn::And(within, hn::Iota(kInts, 1))));
    AXIL_UNROLL for (Vec& sum : sums_) sum = hn::TableLookupLanes(sum, next);
  }

  HWY_INLINE void store_first(int64_t windows, const Convolution& conv, float* y) {
    if (conv.activation.is_clip()) {
      const Vec low = splat(conv.activation.alpha);
      const Vec high = splat(conv.activation.beta);
      AXIL_UNROLL for (Vec& sum : sums_) sum = clamp(sum, low, high);
    }
    const int64_t channels = conv.filters;
    if (HWY_LIKELY(channels >= kLanes)) {
      AXIL_UNROLL for (int i = 0; i < kLength; ++i, y = opaque(y + channels)) {
        if (i < windows) store(sums_[i], y);
      }
      return;
    }
    float spilled[kLength][kLanes];
    AXIL_UNROLL for (int i = 0; i < kLength; ++i) store(sums_[i], spilled[i]);
    for (int64_t i = 0; i < std::min<int64_t>(windows, kLength); ++i)
      store(load(spilled[i]), y + i * channels, channels);
  }

 private:
  Vec sums_[kLength];
};

/// How a row of the kernel lies in the patch.
enum class Taps : uint8_t {
  Scattered,
  Adjacent,
  Three,        ///< Adjacent.
  ThreeByTwos,  ///< With a stride of two, which makes the outer two adjacent.
};

template <Taps kTaps, int kLength>
HWY_INLINE void add_row(Strip<kLength>& strip, const Patch& patch, const float* x, int64_t width,
                        const float* weights) {
  if constexpr (kTaps == Taps::Three) {
    strip.template add<3>(x, weights);
  } else if constexpr (kTaps == Taps::ThreeByTwos) {
    strip.template add<2, 2>(x, weights);
    strip.template add<1>(x + patch.column_tap(1), weights + kLanes);
  } else {
    int64_t tap = 0;
    if constexpr (kTaps == Taps::Adjacent) {
      for (; tap + 7 <= width; tap += 7) strip.template add<7>(x + tap * kLanes, weights + tap * kLanes);
      for (; tap + 2 <= width; tap += 2) strip.template add<2>(x + tap * kLanes, weights + tap * kLanes);
    }
    for (; tap < width; ++tap) strip.template add<1>(x + patch.column_tap(tap), weights + tap * kLanes);
  }
}

/// For a box whose patch fits L1.
template <Taps kTaps, int kLength>
HWY_NOINLINE HWY_FLATTEN void convolve_patch(const Convolution& conv, const OutputBox& box,
                                             const Patch& patch) {
  const auto& [batch, z, y, x, channels] = conv.windows;
  const int64_t group = conv.filters / conv.groups;
  const int64_t turn_size = conv.windows.taps() * kLanes;
  // Rows of the kernel that lie above or below the image are left out.
  Interval tap_rows[kMostPatchRows];
  for (int64_t row = 0; row < box.rows.size(); ++row) {
    tap_rows[row] = z.kernel == 1 ? inside_of(y, y.at(box.rows.begin + row, 0), y.dilation, y.kernel)
                                  : Interval{0, conv.windows.tap_rows()};
  }

  for (int64_t vector = box.vectors.begin; vector < box.vectors.end; ++vector) {
    checkpoint();
    const int64_t channel = first_channel_of(vector, kLanes, channels);
    const float* weights = conv.weights.as() + vector * group * turn_size;
    patch.copy(channel);
    for (int64_t row = 0; row < box.rows.size(); ++row) {
      constexpr int64_t kManyTaps = 256;
      if (conv.windows.taps() > kManyTaps) checkpoint();
      float* line = output_at(conv, box.plane, box.rows.begin + row, box.columns.begin) + channel;
      for (int64_t column = 0; column < box.columns.size(); column += kLength) {
        Strip<kLength> strip(conv.bias != nullptr ? load(conv.bias + channel, channels) : splat(0));
        for (int64_t turn = 0; turn < group; ++turn) {
          for (int64_t i = tap_rows[row].begin; i < tap_rows[row].end; ++i) {
            add_row<kTaps>(strip, patch, patch.window(row, column) + patch.row_tap(i), x.kernel,
                           weights + turn * turn_size + i * x.kernel * kLanes);
          }
          if (group > 1) strip.turn(group);
        }
        strip.store_first(box.columns.size() - column, conv, line + column * channels);
      }
    }
  }
}

template <int kLength>
void convolve_in_strips(const Convolution& conv, const OutputBox& box) {
  constexpr int64_t kPatchPixels = (8 << 10) / std::max<int64_t>(kLanes, 8);
  const auto& [batch, z, y, x, channels] = conv.windows;
  const int64_t down = divide_up(box.rows.size(), kMostPatchRows);
  const int64_t height = z.kernel * PatchAxis(y, divide_up(box.rows.size(), down)).size();
  int64_t widest = kLength;
  while (widest < box.columns.size() && height * PatchAxis(x, widest + kLength).size() <= kPatchPixels)
    widest += kLength;

  auto convolve = convolve_patch<Taps::Scattered, kLength>;
  if (x.dilation == 1 && x.stride == 1) {
    convolve = x.kernel == 3 ? convolve_patch<Taps::Three, kLength> : convolve_patch<Taps::Adjacent, kLength>;
  } else if (x.dilation == 1 && x.stride == 2 && x.kernel == 3) {
    convolve = convolve_patch<Taps::ThreeByTwos, kLength>;
  }
  for (int64_t i = 0; i < down; ++i) {
    for (int64_t left = box.columns.begin; left < box.columns.end; left += widest) {
      const OutputBox tile{
          box.plane, box.rows.part(i, down), {left, std::min(left + widest, box.columns.end)}, box.vectors};
      convolve(conv, tile, Patch(conv, tile, round_up(tile.columns.size(), kLength)));
      activate_box(conv, tile);
    }
  }
}

void convolve_patches(const Convolution& conv, const OutputBox& box) {
  // Eight sums barely keep the multipliers busy, so more are better if they fit the registers and the row.
  if constexpr (kPanelVectors > 2) {
    const int64_t columns = box.columns.size();
    if (10 * round_up(columns, 14) <= 11 * round_up(columns, 8)) return convolve_in_strips<14>(conv, box);
  }
  convolve_in_strips<8>(conv, box);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(convolve_patches);

void convolve_in_patches(const Convolution& conv, const OutputBox& box) {
  HWY_DYNAMIC_DISPATCH(convolve_patches)(conv, box);
}

}  // namespace axil::kernels
#endif
