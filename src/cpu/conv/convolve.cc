// Chooses how a convolution is computed, and arranges its weights for that.
#include <bit>

#include "cpu/conv/windows.h"
#include "cpu/gemm/half_weights.h"
#include "cpu/gemm/operators.h"
#include "kernels/conv/depthwise.h"
#include "kernels/conv/winograd_on_the_fly.h"
#include "kernels/target.h"

namespace axil::cpu {
namespace {

using namespace ops;
using Algorithm = Convolve::Algorithm;

/// From packed [taps * C, M] to packed [points * C, M].
struct WinogradWeights {
  static constexpr std::string_view kName = "WinogradWeights";
  static bool is_tuned() { return true; }

  kernels::Winograd scheme;

  bool operator==(const WinogradWeights&) const = default;

  Types infer(Inference& in) const {
    Dims shape = in.shape(0);
    shape.end()[-2] = floor_div(shape.end()[-2], scheme.taps()) * scheme.points();
    return float32_of(shape);
  }
  void run(const Call& call) const {
    for (int64_t panel = 0; panel < call.in().dim(-3); ++panel) {
      kernels::transform_weights(scheme, floats(call, 0) + panel * call.in().strides().end()[-3],
                                 call.in().dim(-2) / scheme.taps(),
                                 call.out().data<float>() + panel * call.out().strides().end()[-3]);
    }
  }
};

/// From [M, C * taps] to the order of winograd_on_the_fly.h.
struct OnTheFlyWeights {
  static constexpr std::string_view kName = "OnTheFlyWeights";
  static bool is_tuned() { return true; }

  bool operator==(const OnTheFlyWeights&) const = default;

  static Types infer(Inference& in) {
    return float32_of({ceil_div(in.shape(0)[0], kernels::lanes()), in.shape(0)[1], kernels::lanes()});
  }
  static void run(const Call& call) {
    kernels::arrange_on_the_fly_weights(floats(call, 0), call.in().dim(0), call.in().dim(1),
                                        call.out().data<float>());
  }
};

/// From [M, channels of a group, taps] to the order of depthwise.h.
struct DepthwiseWeights {
  static constexpr std::string_view kName = "DepthwiseWeights";
  static bool is_tuned() { return true; }

  bool operator==(const DepthwiseWeights&) const = default;

  static Types infer(Inference& in) {
    const Dims& shape = in.shape(0);
    return float32_of({ceil_div(shape[0], kernels::lanes()), shape[1], shape[2], kernels::lanes()});
  }
  static void run(const Call& call) {
    kernels::arrange_depthwise_weights(floats(call, 0), call.in().dim(0), call.in().dim(1), call.in().dim(2),
                                       call.out().data<float>());
  }
};

/// Repeats each channel, so that a depthwise convolution with several filters for each has just one.
ir::Value repeat_channels(Rewriter& r, ir::Value x, int64_t times) {
  Dims shape = r.shape(x);
  Dims repeated = shape;
  repeated.emplace_back(times);
  shape.back() = shape.back() * times;
  return times == 1 ? x : reshape(r, expand(r, unsqueeze(r, x, {-1}), repeated), shape);
}

/// Kernels work along the last spatial axis. Models of sound and text often have one of size 1 there.
bool ends_in_idle_axis(const Window& window, const Dims& x, const Dims& y) {
  return window.rank() > 1 && window.kernel.back() == 1 && x.end()[-2] == 1 && y.end()[-2] == 1 &&
         window.pads(window.rank() - 1, 1).first == 0;
}

void choose_algorithm(Convolve& op, const Dims& x, const Shape& kernel, bool has_constant_weights) {
  const int64_t depth = kernel[1];
  const kernels::Windows usual = windows_of(op.window, usual_shape(x), usual_shape(op.shape));
  const std::optional<kernels::Winograd> scheme =
      op.groups == 1 && op.window.rank() <= 2 && has_constant_weights
          ? kernels::choose_winograd(usual, kernel[0])
          : std::nullopt;
  // A GEMM for each of such groups would leave most of each vector empty.
  const bool has_narrow_groups = kernel[0] == depth * op.groups &&
                                 std::has_single_bit(static_cast<uint64_t>(depth)) &&
                                 depth <= kernels::lanes();
  if (op.groups > 1 && (has_narrow_groups || (depth == 1 && kernel[0] < 8 * op.groups))) {
    op.algorithm = Algorithm::Depthwise;
  } else if (op.groups == 1 && usual.x.dilation == 1 &&
             kernels::prefers_dots(kernel[0], usual.tap_rows(), usual.x.kernel * depth)) {
    op.algorithm = Algorithm::Dots;
  } else if (scheme) {
    op.algorithm = Algorithm::Winograd;
    op.scheme = *scheme;
  } else {
    op.algorithm = depth < (usual.is_pointwise() ? 5 : 32) ? Algorithm::Im2col : Algorithm::Indirect;
  }
}

ir::Value arrange_weights(Rewriter& r, const Convolve& op, ir::Value weights, const Shape& kernel) {
  const int64_t filters = kernel[0] / op.groups;
  const int64_t taps = element_count(op.window.kernel);
  if (op.algorithm == Algorithm::Depthwise)
    return r.add_folded(DepthwiseWeights{}, {reshape(r, weights, {kernel[0], kernel[1], taps})});
  if (op.scheme.is_on_the_fly)
    return op.weights.narrowed(
        r, r.add_folded(OnTheFlyWeights{}, {reshape(r, weights, {filters, kernel[1] * taps})}));
  weights = reshape(r, weights, {op.groups, filters, kernel[1], taps});
  if (op.algorithm == Algorithm::Dots) return swapaxes(r, weights, 2, 3);
  weights = op.weights.pack(
      r, reshape(r, transpose(r, weights, {0, 3, 2, 1}), {op.groups, taps * kernel[1], filters}));
  return op.algorithm == Algorithm::Winograd ? r.add_folded(WinogradWeights{op.scheme}, {weights}) : weights;
}

Replacement lower_convolution(Rewriter& r, const Node& node, const Conv& op) {
  const std::optional<Shape> kernel = to_shape(r.shape(node.inputs[1]));
  if (!is_float32(r, node.outputs[0]) || !suits_kernels(op.window) || !kernel ||
      element_count(*kernel) == 0 || op.window.rounding != Window::Rounding::Floor) {
    return {};
  }
  const Axes order = channels_last(op.window.rank() + 2);
  const Dims output = permuted(r.shape(node.outputs[0]), order);
  Convolve lowered{output, op.window, op.groups};
  ir::Value x = transpose(r, node.inputs[0], order);
  for (Window& w = lowered.window; ends_in_idle_axis(w, r.shape(x), lowered.shape);) {
    for (Shape* list : {&w.kernel, &w.strides, &w.dilations, &w.pads_before, &w.pads_after}) list->pop_back();
    lowered.shape.erase(lowered.shape.end() - 2);
    x = squeeze(r, x, {-2});
  }

  choose_algorithm(lowered, r.shape(x), *kernel, r.is_constant(node.inputs[1]));
  if (lowered.algorithm == Algorithm::Indirect || lowered.scheme.is_on_the_fly)
    lowered.weights = {narrowest_exact_type(r, node.inputs[1])};
  const ir::Value weights = arrange_weights(r, lowered, node.inputs[1], *kernel);
  if (lowered.algorithm == Algorithm::Depthwise && (*kernel)[1] == 1) {
    x = repeat_channels(r, x, (*kernel)[0] / op.groups);
    lowered.groups = (*kernel)[0];
  }
  return transpose(r, reshape(r, r.add(lowered, {x, weights, node.input(2)}), output), inverse(order));
}

}  // namespace

void Convolve::apply(kernels::Convolution conv, int threads) const {
  conv.groups = groups;
  conv.activation = epilogue.activation;
  if (algorithm != Algorithm::Im2col) conv.x_strides = kernels::ImageStrides::dense(conv.windows);
  switch (algorithm) {
    case Algorithm::Indirect: return kernels::convolve_indirect(conv, threads);
    case Algorithm::Im2col: return kernels::convolve_im2col(conv, threads);
    case Algorithm::Dots: return kernels::convolve_as_dots(conv, threads);
    case Algorithm::Depthwise: return kernels::convolve_depthwise(conv, threads);
    case Algorithm::Winograd: return kernels::convolve_winograd(scheme, conv, threads);
  }
}

void Convolve::run(const Call& call) const {
  apply({.windows = windows_of(window, call.in(kData).shape(), call.out().shape()),
         .filters = call.out().dim(-1),
         .x = floats(call, kData),
         .x_strides = strides_of(call.in(kData)),
         .weights = weights_of(call, kWeights),
         .bias = floats(call, kBias),
         .addend = floats(call, kAddend),
         .y = call.out().data<float>()},
        call.threads);
}

std::string Convolve::describe() const {
  std::string method = algorithm == Algorithm::Winograd
                           ? str("{}Winograd {}x{}, ", scheme.is_on_the_fly ? "on-the-fly " : "",
                                 scheme.is_square ? scheme.tile : 1, scheme.tile)
                       : algorithm == Algorithm::Depthwise ? "depthwise, "
                       : algorithm == Algorithm::Im2col    ? "im2col, "
                       : algorithm == Algorithm::Dots      ? "dot products, "
                                                           : "";
  if (groups > 1 && algorithm != Algorithm::Depthwise) method += str("{} groups, ", groups);
  return method + window.describe() + weights.describe() + epilogue.describe();
}

Dim Convolve::flops(const Signature& in, const Dims& output) const {
  return 2 * product(output) * element_count(window.kernel) * floor_div(in.shape(kData).back(), groups);
}

Rules convolution_rules() { return {rule<lower_convolution>("channels-last convolution")}; }

}  // namespace axil::cpu
