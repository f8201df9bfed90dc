// Squeeze-and-excite scales each channel of an image by a gate. If a 1x1 convolution follows, it scales a few
// pixels at a time on their way in, and the scaled image is never stored.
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
    const int64_t channels = call.in().dim(-1);
    const int64_t filters = call.out().dim(-1);
    const int64_t pixels = call.out().size() / filters;
    const int threads = threads_worth(
        kernels::cycles_for(static_cast<double>(call.in().size()) * static_cast<double>(filters + 8)),
        call.threads);

    // Each run of pixels reads all the weights. With too few for that, the threads share the filters.
    constexpr int64_t kFewestPixels = 24;
    if (threads > 1 && pixels < threads * kFewestPixels) {
      float* scaled = kernels::scratch<float>(kernels::Scratch::Handover, pixels * channels);
      parallel_ranges(pixels, channels / 4, threads, [&](int64_t begin, int64_t end) {
        scale(call, begin, end, scaled + begin * channels);
      });
      return convolve(call, 0, pixels, scaled, threads);
    }

    constexpr int64_t kFloatsInL1 = 4 << 10;
    const int64_t longest = std::max(kFloatsInL1 / channels, std::min<int64_t>(4 * filters, 128));
    const int64_t runs = std::min(round_up(divide_up(pixels, longest), threads), pixels);
    parallel_for(runs, threads, [&](int64_t i) {
      const int64_t begin = pixels * i / runs;
      const int64_t end = pixels * (i + 1) / runs;
      float* scaled = kernels::scratch<float>(kernels::Scratch::Handover, (end - begin) * channels);
      scale(call, begin, end, scaled);
      convolve(call, begin, end, scaled, 1);
    });
  }

  /// Pixels count over the whole batch.
  static void scale(const Call& call, int64_t begin, int64_t end, float* scaled) {
    const int64_t channels = call.in().dim(-1);
    const int64_t area = call.in().size() / call.in(kGates).size();
    while (begin < end) {
      const int64_t image = begin / area;
      const int64_t count = std::min(end, (image + 1) * area) - begin;
      kernels::combine(kernels::Arithmetic::Mul, {floats(call, kData) + begin * channels, channels, false},
                       {floats(call, kGates) + image * channels, 0, false}, scaled, count, channels);
      begin += count;
      scaled += count * channels;
    }
  }

  void convolve(const Call& call, int64_t begin, int64_t end, const float* scaled, int threads) const {
    const int64_t filters = call.out().dim(-1);
    convolution.apply(
        {.windows = {.batch = 1, .x = {end - begin, end - begin}, .channels = call.in().dim(-1)},
         .filters = filters,
         .x = scaled,
         .weights = weights_of(call, kWeights),
         .bias = floats(call, kBias),
         .addend = call.has(kAddend) ? floats(call, kAddend) + begin * filters : nullptr,
         .y = call.out().data<float>() + begin * filters},
        threads);
  }
};

/// Whether each pixel of the result is made of the same pixel of x alone.
bool keeps_pixels_apart(const Convolve& op, const Dims& x) {
  const auto are_ones = [](const Shape& sizes) { return element_count(sizes) == 1; };
  const auto is_zero = [](int64_t pad) { return pad == 0; };
  return are_ones(op.window.kernel) && are_ones(op.window.strides) &&
         std::ranges::all_of(op.window.pads_before, is_zero) &&
         std::equal(x.begin(), x.end() - 1, op.shape.begin());
}

Replacement absorb_gates(Rewriter& r, const Node& node, const Convolve& op) {
  const auto scaled = r.find_unshared<ops::Binary>(node.inputs[kData]);
  const Dims shape = r.shape(node.inputs[kData]);
  const bool is_product =
      op.algorithm == Convolve::Algorithm::Indirect || op.algorithm == Convolve::Algorithm::Narrow;
  if (!scaled || scaled->kind != ops::BinaryKind::Mul || !is_product || !keeps_pixels_apart(op, shape)) {
    return {};
  }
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
