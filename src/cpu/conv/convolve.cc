// Chooses how a convolution is computed, and arranges its weights for that.
#include <bit>

#include "base/rounding.h"
#include "cpu/conv/masked_kernel.h"
#include "cpu/conv/windows.h"
#include "cpu/gemm/half_weights.h"
#include "cpu/gemm/operators.h"
#include "kernels/conv/depthwise.h"
#include "kernels/conv/winograd_on_the_fly.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/paired.h"
#include "kernels/target.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

using namespace ops;
using Algorithm = Convolve::Algorithm;

/// From [taps * C, M] to the packed matrices of all the points.
struct WinogradWeights {
  static constexpr std::string_view kName = "WinogradWeights";
  static bool is_tuned() { return true; }

  kernels::Winograd scheme;
  Window window;

  bool operator==(const WinogradWeights&) const = default;

  /// Over an image of any size.
  kernels::Windows windows(int64_t depth) const {
    Shape shape(window.rank() + 2, 1);
    shape.back() = depth / element_count(window.kernel);
    return windows_of(window, shape, shape);
  }
  Types infer(Inference& in) const {
    return float32_of(
        {kernels::transformed_size(scheme, windows(in.shape(0)[0].value()), in.shape(0)[1].value())});
  }
  void run(const Call& call) const {
    kernels::transform_weights(scheme, windows(call.in().dim(0)), call.in().dim(1), floats(call, 0),
                               call.out().data<float>());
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

/// From [M, C, taps...] to the order of gemm/narrow.h.
ir::Value narrow_weights(Rewriter& r, ir::Value weights, int64_t filters, int64_t channels, int64_t taps) {
  weights = swapaxes(r, reshape(r, weights, {filters, channels, taps}), 1, 2);
  weights = swapaxes(r, reshape(r, weights, {filters, taps * channels / 2, 2}), 0, 1);
  const int64_t padding = round_up(filters, kernels::lanes() / 2) - filters;
  return padding > 0 ? r.add_folded(Pad{{0, 0, 0}, {0, padding, 0}}, {weights}) : weights;
}

/// Kernels work along the last spatial axis. Models of sound and text often have one of size 1 there.
bool ends_in_idle_axis(const Window& window, const Dims& x, const Dims& y) {
  return window.rank() > 1 && window.kernel.back() == 1 && x.end()[-2] == 1 && y.end()[-2] == 1 &&
         window.pads(window.rank() - 1, 1).first == 0;
}

/// A way to compute every multiply-add, and the cycles that it should take.
struct Direct {
  Algorithm algorithm;
  bool is_paired;
  double cycles;
};

Direct choose_direct(const kernels::Windows& usual, int64_t groups, int64_t filters,
                     bool has_constant_weights) {
  const int64_t channels = usual.channels / groups;
  const bool has_few_channels = channels < (usual.is_pointwise() ? 5 : 32);
  // Each tap's sums are stored, and read again to be added, which takes as long as this many more channels.
  constexpr double kAdding = 48;
  const double time_by_taps = kernels::share_inside(usual) * (1 + kAdding / static_cast<double>(channels));
  const bool goes_by_taps = groups == 1 && usual.taps() > 1 && !has_few_channels && time_by_taps < 0.85;

  const int64_t depth = usual.taps() * channels;
  const bool may_pair =
      has_constant_weights && !has_few_channels && usual.pixels() >= kernels::kFewestPairedRows;
  const double pace = may_pair ? kernels::time_in_pairs(goes_by_taps ? channels : depth, filters) : 1;
  const auto weights = static_cast<double>(depth * round_up(filters, kernels::lanes()));
  const double products =
      static_cast<double>(usual.pixels()) * weights * pace * (goes_by_taps ? time_by_taps : 1);
  return {has_few_channels ? Algorithm::Im2col
          : goes_by_taps   ? Algorithm::Taps
                           : Algorithm::Indirect,
          pace < 1, kernels::cycles_with_weights(kernels::cycles_for(products), weights)};
}

/// `weights` is null unless they are a constant, which may be transformed or paired.
void choose_algorithm(Convolve& op, const Dims& x, const Shape& kernel, const ir::Constant* weights) {
  const bool has_constant_weights = weights != nullptr;
  const int64_t depth = kernel[1];
  const kernels::Windows usual = usual_windows(op.window, x);
  const Direct direct = choose_direct(usual, op.groups, kernel[0] / op.groups, has_constant_weights);
  const std::optional<kernels::Winograd> scheme =
      op.groups == 1 && has_constant_weights ? kernels::choose_winograd(usual, kernel[0], direct.cycles)
                                             : std::nullopt;
  // Transforms and pairs would let the pixels that a mask hides into the rounding of the results.
  if (has_constant_weights && (scheme || direct.is_paired) && usual.taps() > 1 && is_masked_kernel(*weights))
    return choose_algorithm(op, x, kernel, nullptr);
  // A GEMM for each of such groups would leave most of each vector empty.
  const bool has_narrow_groups = kernel[0] == depth * op.groups &&
                                 std::has_single_bit(static_cast<uint64_t>(depth)) &&
                                 depth <= kernels::lanes();
  const bool suits_dots = op.groups == 1 && usual.x.dilation == 1 &&
                          kernels::prefers_dots(kernel[0], usual.tap_rows(), usual.x.kernel * depth);
  // The few channels of a first layer lie in planes, which only im2col reads as they are.
  const bool is_narrow = op.groups == 1 && depth > 4 && direct.algorithm != Algorithm::Taps &&
                         kernels::prefers_narrow(usual, kernel[0]);
  if (op.groups > 1 && (has_narrow_groups || (depth == 1 && kernel[0] < 8 * op.groups))) {
    op.algorithm = Algorithm::Depthwise;
  } else if (is_narrow && (suits_dots || !scheme)) {
    op.algorithm = Algorithm::Narrow;
  } else if (suits_dots) {
    op.algorithm = Algorithm::Dots;
  } else if (scheme) {
    op.algorithm = Algorithm::Winograd;
    op.scheme = *scheme;
  } else {
    op.algorithm = direct.algorithm;
    op.weights.is_paired = direct.is_paired;
  }
}

ir::Value arrange_weights(Rewriter& r, const Convolve& op, ir::Value weights, const Shape& kernel) {
  const int64_t filters = kernel[0] / op.groups;
  const int64_t taps = element_count(op.window.kernel);
  if (op.algorithm == Algorithm::Depthwise)
    return r.add_folded(DepthwiseWeights{}, {reshape(r, weights, {kernel[0], kernel[1], taps})});
  if (op.algorithm == Algorithm::Narrow) return narrow_weights(r, weights, filters, kernel[1], taps);
  if (op.scheme.is_on_the_fly)
    return op.weights.narrowed(
        r, r.add_folded(OnTheFlyWeights{}, {reshape(r, weights, {filters, kernel[1] * taps})}));
  weights = reshape(r, weights, {op.groups, filters, kernel[1], taps});
  if (op.algorithm == Algorithm::Dots) return swapaxes(r, weights, 2, 3);
  weights = transpose(r, weights, {0, 3, 2, 1});
  if (op.algorithm == Algorithm::Winograd)
    return r.add_folded(WinogradWeights{op.scheme, op.window},
                        {reshape(r, weights, {taps * kernel[1], filters})});
  if (op.algorithm == Algorithm::Taps) return op.weights.pack(r, weights);
  return op.weights.pack(r, reshape(r, weights, {op.groups, taps * kernel[1], filters}));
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

  choose_algorithm(lowered, r.shape(x), *kernel, r.graph()[node.inputs[1]].constant.get());
  if (lowered.algorithm == Algorithm::Indirect || lowered.algorithm == Algorithm::Taps ||
      lowered.scheme.is_on_the_fly)
    lowered.weights.element = narrowest_exact_type(r, node.inputs[1]);
  const ir::Value weights = arrange_weights(r, lowered, node.inputs[1], *kernel);
  if (lowered.algorithm == Algorithm::Depthwise && (*kernel)[1] == 1) {
    x = repeat_channels(r, x, (*kernel)[0] / op.groups);
    lowered.groups = (*kernel)[0];
  }
  return transpose(r, reshape(r, r.add(lowered, {x, weights, node.input(2)}), output), inverse(order));
}

}  // namespace

bool Convolve::is_pointwise() const {
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (window.kernel[axis] != 1 || window.strides[axis] != 1) return false;
    if (const auto [before, after] = window.pads(axis, 1); before != 0 || after != 0) return false;
  }
  return true;
}

void Convolve::apply(kernels::Convolution conv, int threads) const {
  conv.groups = groups;
  conv.is_paired = weights.is_paired;
  conv.activation = epilogue.activation;
  if (algorithm != Algorithm::Im2col) conv.x_strides = kernels::ImageStrides::dense(conv.windows);
  switch (algorithm) {
    case Algorithm::Indirect: return kernels::convolve_indirect(conv, threads);
    case Algorithm::Taps: return kernels::convolve_by_taps(conv, threads);
    case Algorithm::Im2col: return kernels::convolve_im2col(conv, threads);
    case Algorithm::Dots: return kernels::convolve_as_dots(conv, threads);
    case Algorithm::Narrow: return kernels::convolve_narrow(conv, threads);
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
  std::string method = algorithm == Algorithm::Winograd    ? scheme.describe() + ", "
                       : algorithm == Algorithm::Taps      ? "tap by tap, "
                       : algorithm == Algorithm::Depthwise ? "depthwise, "
                       : algorithm == Algorithm::Im2col    ? "im2col, "
                       : algorithm == Algorithm::Narrow    ? "narrow, "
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
