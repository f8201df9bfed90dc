#include "api/pixels/resample.h"

#include <algorithm>
#include <array>
#include <cmath>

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

std::vector<Taps> taps_for(int64_t from, int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to), reach = std::max(step, 1.0);
  std::vector<Taps> all;
  for (int64_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * step;
    Taps taps{std::max<int64_t>(std::llround(centre - reach), 0)};
    float sum = 0;
    for (int64_t at = taps.first; at < std::min<int64_t>(std::llround(centre + reach), from); ++at) {
      sum += taps.weights.emplace_back(
          std::max(1 - std::abs(static_cast<double>(at) + 0.5 - centre) / reach, 0.0));
    }
    for (float& weight : taps.weights) weight /= sum;
    all.push_back(std::move(taps));
  }
  return all;
}

/// Row `y` of the pixels, in the wanted channels.
void convert_row(const Tensor& pixels, int64_t y, int64_t channels, float* out) {
  const int64_t width = pixels.dim(1), stored = pixels.dim(2);
  const std::vector<float> row = pixels.slice(0, y, 1).to_vector<float>();
  const float unit = pixels.dtype() == DType::UInt16 ? 65535 / kWhite : 1;
  for (int64_t x = 0; x < width; ++x) {
    const auto sample = [&](int64_t channel) { return row[x * stored + channel] / unit; };
    const float alpha = stored % 2 == 0 ? sample(stored - 1) : kWhite;
    const float opacity = channels == 4 ? 1 : alpha / kWhite;
    std::array<float, 4> colour{0, 0, 0, alpha};
    for (int64_t c = 0; c < 3; ++c) colour[c] = sample(stored < 3 ? 0 : c) * opacity + kWhite * (1 - opacity);
    if (channels == 1 && stored >= 3)
      colour[0] = 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2];
    out = std::copy_n(colour.begin(), channels, out);
  }
}

/// Blends elements of `size` floats each.
void blend(const Taps& taps, const float* elements, int64_t size, float* out) {
  const float* element = elements + taps.first * size;
  for (const float weight : taps.weights) {
    for (int64_t i = 0; i < size; ++i) out[i] += weight * *element++;
  }
}

}  // namespace

Tensor resample(const Tensor& pixels, int64_t height, int64_t width, int64_t channels) {
  constexpr int64_t kMostPixels = 50'000'000;
  check(pixels.dim(0) * width <= std::max(kMostPixels, pixels.dim(0) * pixels.dim(1)),
        "a picture of {} by {} is too narrow to be stretched to a width of {}", pixels.dim(1), pixels.dim(0),
        width);
  const Tensor narrowed = Tensor::zeros(DType::Float32, {pixels.dim(0), width, channels});
  const std::vector<Taps> across = taps_for(pixels.dim(1), width);
  std::vector<float> row(pixels.dim(1) * channels);
  for (int64_t y = 0; y < pixels.dim(0); ++y) {
    checkpoint();
    convert_row(pixels, y, channels, row.data());
    float* out = narrowed.data<float>() + y * width * channels;
    for (int64_t x = 0; x < width; ++x) blend(across[x], row.data(), channels, out + x * channels);
  }

  Tensor result = Tensor::zeros(DType::Float32, {height, width, channels});
  const std::vector<Taps> down = taps_for(pixels.dim(0), height);
  for (int64_t y = 0; y < height; ++y) {
    blend(down[y], narrowed.data<float>(), width * channels, result.data<float>() + y * width * channels);
  }
  return result;
}

}  // namespace axil::api
