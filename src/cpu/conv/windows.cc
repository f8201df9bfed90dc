// Convolutions and pools become channels-last operators between two transposes, most of which then cancel.
#include "cpu/conv/windows.h"

#include <algorithm>

namespace axil::cpu {
namespace {

using namespace ops;

constexpr int kMaxSpatialRank = 3;

Replacement lower_pool(Rewriter& r, const Node& node, const Pool& op) {
  if (!is_float32(r, node.inputs[0]) || op.indices || !suits_kernels(op.window)) return {};
  const Axes order = channels_last(op.window.rank() + 2);
  const PoolChannelsLast lowered{permuted(r.shape(node.outputs[0]), order), op};
  return transpose(r, r.add(lowered, {transpose(r, node.inputs[0], order)}), inverse(order));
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
  Shape usual;
  for (const Dim& size : shape) {
    const int64_t guess = usual.empty() ? 1 : shape.size() == 3 ? side * side : side;
    usual.push_back(size.is_constant() ? std::min<int64_t>(size.value(), 1 << 15) : guess);
  }
  return usual;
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
