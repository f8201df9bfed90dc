// Operators that ONNX lacks, and that exporters spell out in a way that is wrong in some corner.
#pragma once

#include <optional>

#include "formats/onnx/expr.h"

namespace axil::onnx {

/// atan2(y, x), if `chosen` is PyTorch's where(x < 0, where(y > 0, a + pi, a - pi), a) with a = atan(y / x).
/// That gives NaN at the origin and -pi for +pi, and an exact Fourier transform hits both all the time.
std::optional<Expr> spelt_out_atan2(const Expr& chosen);

}  // namespace axil::onnx
