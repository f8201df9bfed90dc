#include "kernels/conv/sliding.h"

#include <algorithm>
#include <cmath>

#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/sliding.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// The sums of one vector of channels in kRows rows. Each column of the input ends one sum of a row, goes on
/// with the next and starts a third.
template <int kRows>
class Slider {
 public:
  HWY_INLINE Slider(const Convolution& conv, int64_t channel, int64_t count)
      : bias_(conv.bias != nullptr ? load(conv.bias + channel, count) : splat(0)) {
    AXIL_UNROLL for (int tap = 0; tap < 9; ++tap) weights_[tap / 3][tap % 3] =
        load(conv.weights.as() + tap * conv.filters + channel, count);
    AXIL_UNROLL for (auto& row : sums_) row[0] = row[1] = row[2] = bias_;
  }

  /// `pixel(i)` is the column's element in row i.
  HWY_INLINE void take(auto pixel) {
    AXIL_UNROLL for (auto& row : sums_) {
      row[2] = row[1];
      row[1] = row[0];
      row[0] = bias_;
    }
    AXIL_UNROLL for (int i = 0; i < kRows + 2; ++i) {
      const Vec x = in_register(pixel(i));
      AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
        if (i < r || i > r + 2) continue;
        AXIL_UNROLL for (int k = 0; k < 3; ++k) sums_[r][k] = hn::MulAdd(x, weights_[i - r][k], sums_[r][k]);
      }
    }
  }

  HWY_INLINE Vec ended(int row) const { return sums_[row][2]; }

 private:
  Vec bias_;
  Vec weights_[3][3];
  Vec sums_[kRows][3];
};

template <int kRows>
HWY_NOINLINE HWY_FLATTEN void slide(const Convolution& conv, const float* const* input, float* output) {
  const WindowAxis x = conv.windows.x;
  const int64_t channels = conv.filters;
  const bool clips = conv.activation.is_clip();
  const Vec low = splat(clips ? conv.activation.alpha : -HUGE_VALF);
  const Vec high = splat(clips ? conv.activation.beta : HUGE_VALF);
  const float* rows[kRows + 2];
  std::copy_n(input, kRows + 2, rows);

  for_each_vector(channels, [&](int64_t c, int64_t n) HWY_ATTR AXIL_INLINE {
    Slider<kRows> slider(conv, c, n);
    const auto take = [&](int64_t at, bool is_inside) HWY_ATTR AXIL_INLINE {
      slider.take([&](int i)
                      HWY_ATTR { return is_inside ? load(rows[i] + (at * channels + c), n) : splat(0); });
    };
    float* y = output + c;
    const auto put = [&]() HWY_ATTR AXIL_INLINE {
      AXIL_UNROLL for (int r = 0; r < kRows; ++r)
          store(clamp(slider.ended(r), low, high), y + r * x.output * channels, n);
      y += channels;
    };

    int64_t at = x.at(0, 0);
    for (; at < x.at(0, 2); ++at) take(at, x.has(at));
    const int64_t end = x.at(x.output, 2);
    const int64_t inner_end = std::min(end, x.input);
    _Pragma("GCC unroll 3") for (; at < inner_end; ++at) {
      take(at, true);
      put();
    }
    for (; at < end; ++at) {
      take(at, false);
      put();
    }
  });
  if (conv.activation.needs_pass()) activate(conv.activation, output, output, kRows * x.output * channels);
}

void slide_rows(const Convolution& conv, int64_t begin, int64_t end) {
  const Windows& windows = conv.windows;
  const int64_t size = windows.x.input * conv.filters;
  float* zeros = nullptr;
  for (int64_t row = begin; row < end;) {
    const float* upper[3];
    const float* lower[3];
    windows.input_rows(conv.x, row, upper);
    windows.input_rows(conv.x, std::min(row + 1, end - 1), lower);
    const bool is_pair = row + 1 < end && lower[0] == upper[1] && lower[1] == upper[2];
    const float* input[] = {upper[0], upper[1], upper[2], lower[2]};
    for (const float*& pixels : input) {
      if (pixels == nullptr && zeros == nullptr) {
        zeros = scratch<float>(Scratch::Task, size);
        std::fill_n(zeros, size, 0.0F);
      }
      if (pixels == nullptr) pixels = zeros;
    }
    (is_pair ? slide<2> : slide<1>)(conv, input, conv.y + row * windows.x.output * conv.filters);
    row += is_pair ? 2 : 1;
  }
}

bool has_registers_to_slide() { return kPanelVectors > 2; }

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(has_registers_to_slide);
HWY_EXPORT(slide_rows);

bool can_slide(const Windows& windows) {
  const WindowAxis& x = windows.x;
  return x.kernel == 3 && x.stride == 1 && x.dilation == 1 && x.at(0, 2) >= 0 && windows.tap_rows() == 3 &&
         HWY_DYNAMIC_DISPATCH(has_registers_to_slide)();
}

void convolve_sliding(const Convolution& conv, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(slide_rows)(conv, begin, end);
}

}  // namespace axil::kernels
#endif
