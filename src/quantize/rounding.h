// Weights [K, N] become small integers, with a scale for each block of rows in each column.
#pragma once

#include "quantize/running.h"

namespace axil::quantizer {

struct Grid {
  /// If it has more negative codes than positive ones, a scale may be negative, so that the weight of the
  /// largest magnitude gets the extra code.
  int lowest;
  int highest;
  int64_t block;  ///< It divides K.
};

/// The scales [K / block, N] of least squared error, in which row k counts `importance[k]` times. Without
/// `importance`, each weight counts as its square, since the large ones tend to matter most.
Tensor choose_scales(const Tensor& weights, const Grid& grid, std::span<const float> importance, int threads);

/// The nearest codes, as int8 [K, N].
Tensor round_to_nearest(const Tensor& weights, const Grid& grid, const Tensor& scales);

/// Rounds the rows one after another, and moves the error of each into those that are still to come, so that
/// it cancels on inputs with this Hessian [K, K]. That is GPTQ. `damping` is added to the diagonal, as a
/// share of its mean: the more of it, the nearer the weights themselves stay. Without a Hessian, it rounds to
/// nearest.
Tensor round_with_feedback(const Tensor& weights, const Grid& grid, const Tensor& scales,
                           const Tensor& hessian, float damping, const Multiplier& multiplier);

}  // namespace axil::quantizer
