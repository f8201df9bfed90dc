// Depthwise convolutions of the common square kernels. A window slides along a few rows at once, one vector
// of channels at a time, so that each input pixel is loaded once for all the sums that it goes into.
#include <algorithm>
#include <array>
#include <span>

#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/conv/depthwise.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/sliding.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

constexpr bool kHas32Registers = kPanelVectors > 2;

/// The windows of a few rows, which overlap as those of neighbouring rows do without dilation.
struct Slide {
  static constexpr int kMostInputRows = 11;

  std::array<const float*, kMostInputRows> rows;  ///< Of the input. Null in the padding.
  const float* zeros;  ///< Stands for such a row: a vector of zeros at each column that is read.
  int64_t first;       ///< The column under the first tap.
  int64_t windows;     ///< In each row.
  Interval vectors;
  float* y;
};

/// The sums that are under way: in each row, one for each column of the kernel.
template <int kSide, int kStride, int kRows>
class Slider {
 public:
  static constexpr int kInputRows = (kRows - 1) * kStride + kSide;
  static_assert(kInputRows <= Slide::kMostInputRows);

  HWY_INLINE Slider(const Slide& slide, int64_t channel, const float* weights, Vec bias)
      : weights_(weights), bias_(bias) {
    AXIL_UNROLL for (int i = 0; i < kInputRows; ++i) {
      rows_[i] = slide.rows[i] != nullptr ? slide.rows[i] + channel : slide.zeros;
    }
    AXIL_UNROLL for (auto& row : sums_) { AXIL_UNROLL for (Vec& sum : row) sum = bias; }
  }

  /// Moves each sum on by a stride, and starts a new one.
  HWY_INLINE void advance() {
    AXIL_UNROLL for (auto& row : sums_) {
      AXIL_UNROLL for (int i = kSums - 1; i > 0; --i) row[i] = row[i - 1];
      row[0] = bias_;
    }
  }

  /// Adds the column of the input at this offset, which is kPhase columns into the newest sum's window.
  template <int kPhase>
  HWY_INLINE void take(int64_t offset) {
    const float* weights = opaque(weights_);
    Vec x[kInputRows];
    AXIL_UNROLL for (int ky = 0; ky < kSide; ++ky) {
      AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
        const int i = r * kStride + ky;
        if (ky < kStride || r == kRows - 1) x[i] = in_register(load(rows_[i] + offset));
      }
      AXIL_UNROLL for (int kx = kPhase; kx < kSide; kx += kStride) {
        const Vec weight = load(weights + (ky * kSide + kx) * kLanes);
        const Vec shared = kRows > 1 ? in_register(weight) : weight;
        AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
          Vec& sum = sums_[r][kx / kStride];
          sum = hn::MulAdd(x[r * kStride + ky], shared, sum);
        }
      }
    }
  }

  HWY_INLINE Vec oldest(int row) const { return sums_[row][kSums - 1]; }

 private:
  static constexpr int kSums = (kSide + kStride - 1) / kStride;

  const float* rows_[kInputRows];
  const float* weights_;
  Vec bias_;
  Vec sums_[kRows][kSums];
};

template <int kSide, int kStride, int kRows>
HWY_NOINLINE HWY_FLATTEN void slide_rows(const Convolution& conv, const Slide& slide) {
  const WindowAxis& x = conv.windows.x;
  const int64_t channels = conv.filters;
  // From here on, places in a row are offsets in floats.
  const int64_t step = x.dilation * channels;
  const int64_t start = slide.first * channels;
  const int64_t first_end = start + (kSide - 1) * step;
  const int64_t last_end = first_end + (slide.windows - 1) * kStride * step;
  const auto is_inside = [width = x.input * channels](int64_t at) { return at >= 0 && at < width; };
  const int64_t y_row = conv.windows.y.dilation * x.output * channels;
  const bool clips = conv.activation.is_clip();

  for (int64_t vector = slide.vectors.begin; vector < slide.vectors.end; ++vector) {
    const int64_t channel = first_channel_of(vector, kLanes, channels);
    Slider<kSide, kStride, kRows> sums(slide, channel, conv.weights.as() + vector * kSide * kSide * kLanes,
                                       conv.bias != nullptr ? load(conv.bias + channel) : splat(0));
    float* y = slide.y + channel;
    for (int64_t at = start;; at += kStride * step) {
      if (HWY_LIKELY(is_inside(at))) sums.template take<0>(at);
      if (HWY_LIKELY(at >= first_end)) {
        float* to = y;
        AXIL_UNROLL for (int r = 0; r < kRows; ++r, to = opaque(to + y_row)) {
          const Vec sum = sums.oldest(r);
          store(clips ? clamp(sum, splat(conv.activation.alpha), splat(conv.activation.beta)) : sum, to);
        }
        if (at == last_end) break;
        y += step;
      }
      if (kStride == 2 && HWY_LIKELY(is_inside(at + step))) sums.template take<1>(at + step);
      sums.advance();
    }
  }
}

using SlideKernel = void (*)(const Convolution&, const Slide&);

template <int kSide, int kStride, int... kRows>
constexpr std::array<SlideKernel, sizeof...(kRows)> kSlides{slide_rows<kSide, kStride, kRows>...};

/// For one row, for two, and for as many more as the registers hold. Empty for other kernels.
std::span<const SlideKernel> slides_for(const WindowAxis& x) {
  const auto is = [&](int64_t side, int64_t stride) { return x.kernel == side && x.stride == stride; };
  if constexpr (kHas32Registers) {
    if (is(3, 1)) return kSlides<3, 1, 1, 2, 3, 4>;
    if (is(3, 2)) return kSlides<3, 2, 1, 2, 3, 4>;
    if (is(5, 1)) return kSlides<5, 1, 1, 2, 3, 4>;
    if (is(5, 2)) return kSlides<5, 2, 1, 2, 3, 4>;
    if (is(7, 1)) return kSlides<7, 1, 1, 2, 3>;
  } else if constexpr (kLanes > 1) {
    if (is(3, 1)) return kSlides<3, 1, 1, 2, 3>;
    if (is(3, 2)) return kSlides<3, 2, 1, 2, 3>;
    if (is(5, 1)) return kSlides<5, 1, 1, 2>;
    if (is(5, 2)) return kSlides<5, 2, 1, 2, 3>;
  }
  return {};
}

/// For `rows` rows of a box, a dilation apart from `top` on.
void slide_over(const Convolution& conv, const OutputBox& box, int64_t top, int64_t rows,
                SlideKernel kernel) {
  const auto& [batch, z, y, x, channels] = conv.windows;
  Slide slide{.vectors = box.vectors};
  for (int64_t i = 0; i < (rows - 1) * y.stride + y.kernel; ++i) {
    const int64_t row = y.at(top, i);
    if (y.has(row)) {
      slide.rows[i] = conv.x + (box.plane * y.input + y.stored_at(row)) * x.input * channels;
    } else if (slide.zeros == nullptr) {
      float* zeros = scratch<float>(Scratch::Task, x.input * channels);
      const int64_t end = std::min(x.at(box.columns.end - 1, x.kernel - 1) + 1, x.input);
      for (int64_t column = std::max<int64_t>(x.at(box.columns.begin, 0), 0); column < end; ++column)
        store(splat(0), zeros + column * channels);
      slide.zeros = zeros;
    }
  }
  // Dilated windows share their pixels only with those of the same phase.
  for (int64_t phase = 0; phase < std::min(x.dilation, box.columns.size()); ++phase) {
    slide.first = x.at(box.columns.begin + phase, 0);
    slide.windows = divide_up(box.columns.size() - phase, x.dilation);
    slide.y = output_at(conv, box.plane, top, box.columns.begin + phase);
    kernel(conv, slide);
  }
}

void slide_box(const Convolution& conv, const OutputBox& box) {
  const auto& [batch, z, y, x, channels] = conv.windows;
  const std::span<const SlideKernel> kernels = slides_for(x);
  const int64_t most_rows = y.stride == x.stride ? std::ssize(kernels) : 1;
  const int64_t down = divide_up(box.rows.size(), most_rows * y.dilation);
  // Neighbouring vectors may share cache lines, which should stay near from one to the next.
  const int64_t most_columns = x.kernel == 3 ? 56 : 112;
  const int64_t across = divide_up(box.columns.size(), most_columns * x.dilation / x.stride);
  for (int64_t i = 0; i < down * across; ++i) {
    checkpoint();
    const OutputBox tile{box.plane, box.rows.part(i / across, down), box.columns.part(i % across, across),
                         box.vectors};
    for (int64_t phase = 0; phase < std::min(y.dilation, tile.rows.size()); ++phase) {
      const int64_t rows = divide_up(tile.rows.size() - phase, y.dilation);
      slide_over(conv, tile, tile.rows.begin + phase, rows, kernels[rows - 1]);
    }
    activate_box(conv, tile);
  }
}

bool has_slide(const WindowAxis& x) { return !slides_for(x).empty(); }

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(has_slide);
HWY_EXPORT(slide_box);

bool can_slide(const Convolution& conv) {
  const auto& [batch, z, y, x, channels] = conv.windows;
  return conv.groups == conv.filters && channels >= lanes() && z.is_pointwise() && z.pad_before == 0 &&
         y.kernel == x.kernel && (x.stride == 1 || (x.dilation == 1 && y.dilation == 1)) &&
         HWY_DYNAMIC_DISPATCH(has_slide)(x);
}

void convolve_sliding(const Convolution& conv, const OutputBox& box) {
  HWY_DYNAMIC_DISPATCH(slide_box)(conv, box);
}

}  // namespace axil::kernels
#endif
