// Squeeze-and-excite scales each channel of an image by a gate. If a 1x1 convolution follows, it scales its
// weights instead, or a few pixels at a time on their way in. The scaled image is never stored.
#include <algorithm>
#include <span>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/conv/windows.h"
#include "cpu/gemm/operators.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

namespace axil::cpu {
namespace {

/// (x, weights, bias?, addend?, gates [N, C]) -> the pointwise convolution of x times its image's gates.
struct GatedConvolve {
  static constexpr std::string_view kName = "GatedConvolve";
  static bool is_tuned() { return true; }

  enum Input : uint8_t { kGates = kAddend + 1 };

  Convolve convolution;

  Types infer(Inference& in) const { return convolution.infer(in); }
  std::string describe() const { return convolution.describe(); }
  Dim flops(const Signature& in, const Dims& output) const {
    return convolution.flops(in, output) + product(in.shape(kData));
  }
  static bool may_overwrite(size_t input) { return input == kAddend; }

  void run(const Call& call) const {
    const int64_t images = call.in().dim(0);
    const int64_t area = area_of(call);
    // On large images, a narrow product has far fewer weights than inputs.
    constexpr int64_t kPixelsPerFilter = 16;
    if (convolution.algorithm != Convolve::Algorithm::Narrow || area < kPixelsPerFilter * call.out().dim(-1))
      return run_on_scaled_pixels(call, {0, images * area});
    for (int64_t image = 0; image < images; ++image) {
      const std::span gates = gates_of(call, image);
      const Pixels pixels{image * area, area};
      if (std::ranges::all_of(gates, keeps_weights_in_range)) {
        convolve(call, pixels, data_of(call, pixels), scaled_weights(call.in(kWeights), gates), call.threads);
      } else {
        run_on_scaled_pixels(call, pixels);
      }
    }
  }

 private:
  /// They count over the whole batch.
  struct Pixels {
    int64_t first;
    int64_t count;
  };

  static int64_t area_of(const Call& call) { return call.in().size() / call.in(kGates).size(); }
  static const float* data_of(const Call& call, Pixels pixels) {
    return floats(call, kData) + pixels.first * call.in().dim(-1);
  }
  static std::span<const float> gates_of(const Call& call, int64_t image) {
    const int64_t channels = call.in().dim(-1);
    return {floats(call, kGates) + image * channels, static_cast<size_t>(channels)};
  }

  static bool keeps_weights_in_range(float gate) { return gate == 0 || (gate >= 1e-12F && gate <= 1); }

  /// For the weights of gemm/narrow.h, which have two channels side by side.
  static const float* scaled_weights(const Tensor& weights, std::span<const float> gates) {
    float* scaled = kernels::scratch<float>(kernels::Scratch::Handover, weights.size());
    const int64_t columns = weights.dim(1);
    const float* from = weights.data<float>();
    float* to = scaled;
    for (size_t channel = 0; channel < gates.size(); channel += 2, from += 2 * columns, to += 2 * columns) {
      const float even = gates[channel];
      const float odd = gates[channel + 1];
      for (int64_t i = 0; i < columns; ++i) {
        to[2 * i] = from[2 * i] * even;
        to[2 * i + 1] = from[2 * i + 1] * odd;
      }
    }
    return scaled;
  }

  void run_on_scaled_pixels(const Call& call, Pixels all) const {
    const int64_t channels = call.in().dim(-1);
    const int64_t filters = call.out().dim(-1);
    const kernels::Weights weights = weights_of(call, kWeights);
    const double work = static_cast<double>(all.count * channels) * static_cast<double>(filters + 8);
    const int threads = threads_worth(kernels::cycles_for(work), call.threads);

    // Each run of pixels reads all the weights. With too few for that, the threads share the filters.
    constexpr int64_t kFewestPixels = 24;
    if (threads > 1 && all.count < threads * kFewestPixels) {
      float* scaled = kernels::scratch<float>(kernels::Scratch::Handover, all.count * channels);
      parallel_ranges(all.count, channels / 4, threads, [&](int64_t begin, int64_t end) {
        scale(call, {all.first + begin, end - begin}, scaled + begin * channels);
      });
      return convolve(call, all, scaled, weights, threads);
    }

    constexpr int64_t kFloatsInL1 = 4 << 10;
    const int64_t longest = std::max(kFloatsInL1 / channels, std::min<int64_t>(4 * filters, 128));
    const int64_t runs = std::min(round_up(divide_up(all.count, longest), threads), all.count);
    parallel_for(runs, threads, [&](int64_t i) {
      const int64_t begin = all.count * i / runs;
      const Pixels pixels{all.first + begin, all.count * (i + 1) / runs - begin};
      float* scaled = kernels::scratch<float>(kernels::Scratch::Handover, pixels.count * channels);
      scale(call, pixels, scaled);
      convolve(call, pixels, scaled, weights, 1);
    });
  }

  static void scale(const Call& call, Pixels left, float* scaled) {
    const int64_t channels = call.in().dim(-1);
    const int64_t area = area_of(call);
    while (left.count > 0) {
      const int64_t count = std::min(left.count, area - left.first % area);
      kernels::combine(kernels::Arithmetic::Mul, {data_of(call, left), channels, false},
                       {gates_of(call, left.first / area).data(), 0, false}, scaled, count, channels);
      left = {left.first + count, left.count - count};
      scaled += count * channels;
    }
  }

  void convolve(const Call& call, Pixels pixels, const float* x, kernels::Weights weights,
                int threads) const {
    const int64_t filters = call.out().dim(-1);
    const int64_t start = pixels.first * filters;
    convolution.apply(
        {.windows = {.batch = 1, .x = {pixels.count, pixels.count}, .channels = call.in().dim(-1)},
         .filters = filters,
         .x = x,
         .weights = weights,
         .bias = floats(call, kBias),
         .addend = call.has(kAddend) ? floats(call, kAddend) + start : nullptr,
         .y = call.out().data<float>() + start},
        threads);
  }
};

Replacement absorb_gates(Rewriter& r, const Node& node, const Convolve& op) {
  const auto scaled = r.find_unshared<ops::Binary>(node.inputs[kData]);
  const Dims shape = r.shape(node.inputs[kData]);
  const bool is_product =
      op.algorithm == Convolve::Algorithm::Indirect || op.algorithm == Convolve::Algorithm::Narrow;
  if (!scaled || scaled->kind != ops::BinaryKind::Mul || !is_product || !op.is_pointwise()) return {};
  Dims per_channel(shape.size(), 1);
  per_channel.front() = shape.front();
  per_channel.back() = shape.back();
  for (size_t i = 0; i < 2; ++i) {
    if (r.shape(scaled.input(i)) != shape || r.shape(scaled.input(1 - i)) != per_channel) continue;
    return r.add(GatedConvolve{op}, {scaled.input(i), node.input(kWeights), node.input(kBias),
                                     node.input(kAddend), scaled.input(1 - i)});
  }
  return {};
}

}  // namespace

Rules excitation_rules() { return {rule<absorb_gates>("gates into a convolution")}; }

}  // namespace axil::cpu
