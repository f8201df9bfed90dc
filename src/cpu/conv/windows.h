// What the operators on channels-last images share.
#pragma once

#include "cpu/lowering.h"
#include "kernels/conv/window.h"
#include "ops/layers/conv.h"

namespace axil::cpu {

/// Whether a window has few enough axes for the kernels, and is small enough that their arithmetic, which is
/// not checked, cannot overflow. Real windows are far smaller.
bool suits_kernels(const ops::Window& window);

inline Axes channels_last(int rank) { return moving_axis(rank, 1, rank - 1); }

/// From [N, C, spatial...] to the channels-last shape [N * C, spatial..., 1] of the same memory.
template <class Sizes>
Sizes as_planes(Sizes shape) {
  shape[1] = shape[0] * shape[1];
  shape.erase(shape.begin());
  shape.emplace_back(1);
  return shape;
}

/// For shapes [N, spatial..., C].
kernels::Windows windows_of(const ops::Window& window, std::span<const int64_t> x,
                            std::span<const int64_t> y);

kernels::ImageStrides strides_of(const Tensor& image);

/// Weights are packed before any input has come, so the open sizes of [N, spatial..., C] are taken as usual
/// ones.
Shape usual_shape(const Dims& shape);

/// The windows over an input of such sizes.
kernels::Windows usual_windows(const ops::Window& window, const Dims& x);

struct PoolChannelsLast {
  static constexpr std::string_view kName = "PoolChannelsLast";
  static bool is_tuned() { return true; }

  Dims shape;
  ops::Pool pool;

  kernels::Pooling kind() const;

  Types infer(Inference& /*in*/) const { return float32_of(shape); }
  void run(const Call& call) const;
  std::string describe() const { return pool.describe(); }
  Dim flops(const Signature& in, const Dims& output) const { return pool.flops(in, output); }
};

}  // namespace axil::cpu
