// Random draws, composed of uniform ones. Parameters and results are float64, and have one shape.
#pragma once

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {

/// From 0 up to, but without, 1.
Expr draw_uniform(Builder& b, const Dims& shape);
/// With mean 0 and deviation 1.
Expr draw_normal(Builder& b, const Dims& shape);
/// With mean 1.
Expr draw_exponential(Builder& b, const Dims& shape);
/// With scale 1.
Expr draw_gamma(const Expr& concentration);
Expr draw_poisson(const Expr& rate);
/// int64 [..., count]: positions on the last axis of `weights`, in proportion to them.
Expr draw_positions(const Expr& weights, const Dim& count);

}  // namespace axil::mxnet
