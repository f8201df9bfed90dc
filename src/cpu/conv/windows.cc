// Convolutions and pools become channels-last operators between two transposes, most of which then cancel.
#include "cpu/conv/windows.h"

#include <algorithm>

#include "ops/plain.h"

namespace axil::cpu {
namespace {

using namespace ops;

constexpr int kMaxSpatialRank = 3;

/// An open size is a formula of the picture's, which tells how far the network has shrunk it. That is trusted
/// near the guess from the channels, as the input may be no picture.
int64_t side_for_usual_picture(const Dim& size, int64_t guess) {
  constexpr int64_t kPictureSide = 320;
  Bindings sizes;
  for (const std::string& symbol : size.symbols()) sizes.set(symbol, kPictureSide);
  try {
    return std::clamp(size.evaluate(sizes), std::max<int64_t>(guess / 4, 8), 2 * guess);
  } catch (const Error&) {
    return guess;  // the formula has no value there
  }
}

Replacement lower_pool(Rewriter& r, const Node& node, const Pool& op) {
  if (op.indices || !suits_kernels(op.window)) return {};
  const ir::Value x = node.inputs[0];
  const DType dtype = r.dtype(x);
  if (is_integer(dtype) && bits_of(dtype) <= 16 && op.kind == Pool::Kind::Max) {
    // Float32 holds them exactly.
    const ir::Value y = r.add(op, {cast(r, x, DType::Float32)});
    return cast(r, unary(r, UnaryKind::Clip, y, finite_range<double>(dtype).first, HUGE_VAL), dtype);
  }
  if (dtype != DType::Float32) return {};

  // Planes that come straight from an input are pooled as they lie, each as an image of one channel.
  const Dims output = r.shape(node.outputs[0]);
  // A window in the padding is taken alone, which only a longer line makes up for.
  const bool is_padded = op.window.padding != Window::Padding::Explicit || op.window.pads_before.back() > 0;
  const int64_t shortest_line = is_padded ? 96 : 24;
  const bool has_long_lines = !r.dim(x, -1).is_constant() || r.dim(x, -1).value() >= shortest_line;
  if (r.producer(x) == nullptr && has_long_lines && op.window.strides.back() <= 4 &&
      op.window.kernel.back() <= 5)
    return reshape(r, r.add(PoolChannelsLast{as_planes(output), op}, {reshape(r, x, as_planes(r.shape(x)))}),
                   output);

  const Axes order = channels_last(op.window.rank() + 2);
  return transpose(r, r.add(PoolChannelsLast{permuted(output, order), op}, {transpose(r, x, order)}),
                   inverse(order));
}

}  // namespace

bool suits_kernels(const Window& window) {
  constexpr double kLargestVolume = 1 << 26;
  double volume = 1;
  for (int i = 0; i < window.rank(); ++i) {
    volume *= static_cast<double>(window.span(i) + window.strides[i] + window.dilations[i] +
                                  std::abs(window.pads_before[i]) + std::abs(window.pads_after[i]));
  }
  return window.rank() >= 1 && window.rank() <= kMaxSpatialRank && volume <= kLargestVolume;
}

kernels::Windows windows_of(const Window& window, std::span<const int64_t> x, std::span<const int64_t> y) {
  kernels::Windows windows{.batch = x.front(), .channels = x.back()};
  const std::array axes{&windows.z, &windows.y, &windows.x};
  for (int i = 0; i < window.rank(); ++i) {
    const auto [before, after] = window.pads(i, x[i + 1]);
    *axes[kMaxSpatialRank - window.rank() + i] = {
        x[i + 1], y[i + 1], window.kernel[i], window.strides[i], window.dilations[i], before, after};
  }
  return windows;
}

kernels::ImageStrides strides_of(const Tensor& image) {
  const std::vector<int64_t>& strides = image.strides();
  const auto spatial = [&](int from_last) {
    return from_last < image.rank() - 2 ? strides.end()[-2 - from_last] : 0;
  };
  return {strides.front(), spatial(2), spatial(1), spatial(0), strides.back()};
}

Shape usual_shape(const Dims& shape) {
  // Networks trade pixels for channels.
  const int64_t channels = shape.back().is_constant() ? std::max<int64_t>(shape.back().value(), 1) : 64;
  const int64_t side = std::clamp<int64_t>(4096 / channels, 8, 64);
  constexpr int64_t kShortestSequence = 256;
  Shape usual;
  for (const Dim& size : shape) {
    const int64_t guess = usual.empty()       ? 1
                          : shape.size() == 3 ? std::max(side * side, kShortestSequence)
                                              : side_for_usual_picture(size, side);
    usual.push_back(size.is_constant() ? std::min<int64_t>(size.value(), 1 << 15) : guess);
  }
  return usual;
}

kernels::Windows usual_windows(const Window& window, const Dims& x) {
  Shape input = usual_shape(x);
  Shape output = input;
  for (int i = 0; i < window.rank(); ++i) {
    if (!x[i + 1].is_constant())
      input[i + 1] = std::max(input[i + 1], 4 * window.kernel[i] * window.strides[i]);
    const auto [before, after] = window.pads(i, input[i + 1]);
    const int64_t room = input[i + 1] + before + after - window.span(i);
    output[i + 1] = room >= 0 ? room / window.strides[i] + 1 : input[i + 1];
  }
  return windows_of(window, input, output);
}

kernels::Pooling PoolChannelsLast::kind() const {
  return pool.kind == Pool::Kind::Max       ? kernels::Pooling::Max
         : pool.kind == Pool::Kind::Sum     ? kernels::Pooling::Sum
         : pool.kind == Pool::Kind::Average ? kernels::Pooling::Average
                                            : kernels::Pooling::AverageWithPadding;
}

void PoolChannelsLast::run(const Call& call) const {
  kernels::pool(kind(), windows_of(pool.window, call.in().shape(), call.out().shape()), floats(call, 0),
                call.out().data<float>(), call.threads);
}

Rules pool_rules() { return {rule<lower_pool>("channels-last pool")}; }

}  // namespace axil::cpu
