#include "api/pixels/resample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/watch.h"

namespace axil::api {
namespace {

constexpr float kWhite = 255;

/// The run of old pixels that make one new pixel.
struct Taps {
  int64_t first;
  std::vector<float> weights;
};

std::vector<Taps> taps_for(int64_t from, PixelSpan span, int64_t to) {
  const double step = span.length / static_cast<double>(to), reach = std::max(step, 1.0);
  std::vector<Taps> all;
  for (int64_t i = 0; i < to; ++i) {
    const double centre = span.start + (static_cast<double>(i) + 0.5) * step;
    Taps taps{std::max<int64_t>(std::llround(centre - reach), 0)};
    float sum = 0;
    for (int64_t at = taps.first; at < std::min<int64_t>(std::llround(centre + reach), from); ++at) {
      const double begin = std::max(static_cast<double>(at), span.start);
      const double end = std::min(static_cast<double>(at + 1), span.start + span.length);
      const double covered = std::max(end - begin, 0.0);
      const double nearness = std::max(1 - std::abs((begin + end) / 2 - centre) / reach, 0.0);
      sum += taps.weights.emplace_back(covered * nearness);
    }
    for (float& weight : taps.weights) weight /= sum;
    all.push_back(std::move(taps));
  }
  return all;
}

/// Row `y` of the pixels in their own channels, with white at 255.
template <class Sample>
void read_row(const Tensor& pixels, int64_t y, float* out) {
  constexpr float kUnit = std::numeric_limits<Sample>::max() / kWhite;
  const int64_t width = pixels.dim(1), stored = pixels.dim(2);
  const int64_t pixel_stride = pixels.strides()[1], channel_stride = pixels.strides()[2];
  const Sample* row = reinterpret_cast<const Sample*>(pixels.bytes()) + y * pixels.strides()[0];
  if (pixel_stride == stored && channel_stride == 1) {
    for (int64_t i = 0; i < width * stored; ++i) out[i] = row[i] / kUnit;
    return;
  }
  for (int64_t x = 0; x < width; ++x) {
    for (int64_t c = 0; c < stored; ++c) *out++ = row[x * pixel_stride + c * channel_stride] / kUnit;
  }
}

void convert_channels(const float* row, int64_t width, int64_t stored, int64_t channels, float* out) {
  for (int64_t x = 0; x < width; ++x) {
    const auto sample = [&](int64_t channel) { return row[x * stored + channel]; };
    const float alpha = stored % 2 == 0 ? sample(stored - 1) : kWhite;
    const float opacity = channels == 4 ? 1 : alpha / kWhite;
    std::array<float, 4> colour{0, 0, 0, alpha};
    for (int64_t c = 0; c < 3; ++c) colour[c] = sample(stored < 3 ? 0 : c) * opacity + kWhite * (1 - opacity);
    if (channels == 1 && stored >= 3)
      colour[0] = 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2];
    out = std::copy_n(colour.begin(), channels, out);
  }
}

/// Resizes one row. The number of channels is fixed so that a pixel's sums stay in registers.
template <int kChannels>
void blend_pixels(const std::vector<Taps>& across, const float* row, float* out) {
  for (const Taps& taps : across) {
    std::array<float, kChannels> sums{};
    const float* sample = row + taps.first * kChannels;
    for (const float weight : taps.weights) {
      for (float& sum : sums) sum += weight * *sample++;
    }
    for (const float sum : sums) *out++ = sum;
  }
}

/// Adds the blend of rows of `size` floats each.
void blend_rows(const Taps& taps, const float* rows, int64_t size, float* out) {
  const float* row = rows + taps.first * size;
  for (const float weight : taps.weights) {
    for (int64_t i = 0; i < size; ++i) out[i] += weight * row[i];
    row += size;
  }
}

}  // namespace

Tensor resample(const Tensor& pixels, PixelSpan rows, PixelSpan columns, int64_t height, int64_t width,
                int64_t channels) {
  constexpr int64_t kMostPixels = 50'000'000;
  check(pixels.dim(0) * width <= std::max(kMostPixels, pixels.dim(0) * pixels.dim(1)),
        "a picture of {} by {} is too narrow to be stretched to a width of {}", pixels.dim(1), pixels.dim(0),
        width);
  const Tensor narrowed = Tensor::empty(DType::Float32, {pixels.dim(0), width, channels});
  const std::vector<Taps> across = taps_for(pixels.dim(1), columns, width);
  const auto read = pixels.dtype() == DType::UInt16 ? read_row<uint16_t> : read_row<uint8_t>;
  const auto blend = channels == 1 ? blend_pixels<1> : channels == 3 ? blend_pixels<3> : blend_pixels<4>;
  const int64_t stored = pixels.dim(2);
  const bool converts = stored != channels;
  std::vector<float> row(pixels.dim(1) * stored);
  std::vector<float> converted(converts ? pixels.dim(1) * channels : 0);
  for (int64_t y = 0; y < pixels.dim(0); ++y) {
    checkpoint();
    read(pixels, y, row.data());
    if (converts) convert_channels(row.data(), pixels.dim(1), stored, channels, converted.data());
    blend(across, converts ? converted.data() : row.data(), narrowed.data<float>() + y * width * channels);
  }

  Tensor result = Tensor::zeros(DType::Float32, {height, width, channels});
  const std::vector<Taps> down = taps_for(pixels.dim(0), rows, height);
  for (int64_t y = 0; y < height; ++y) {
    blend_rows(down[y], narrowed.data<float>(), width * channels,
               result.data<float>() + y * width * channels);
  }
  return result;
}

}  // namespace axil::api
