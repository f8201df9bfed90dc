// The steps of quantised operators, for every domain that has such.
#pragma once

#include "formats/onnx/expr.h"
#include "ops/layers/conv.h"

namespace axil::onnx {

/// A scale or zero point, made to broadcast to a tensor of `rank`: a single one becomes a scalar, and a
/// vector lies along `axis`. One that is left out, or has more axes, stays as it is.
Expr quantization_parameter(const Expr& parameter, int axis, int rank);

/// The int32 product of quantised matrices. A zero point may be given for each row of `a` or column of `b`.
Expr integer_matmul(const Expr& a, const Expr& a_zero, const Expr& b, const Expr& b_zero);

struct Quantized {
  Expr codes;
  Expr scale;
  Expr zero;  ///< May be left out.
};

/// To uint8, with the scale and zero point that just cover the elements and 0.
Quantized quantize_dynamically(const Expr& x);

/// The product in the type of the scales. Both broadcast to it, so a vector has a scale for each column
/// whichever operand it comes with.
Expr scaled_matmul(const Quantized& a, const Quantized& b);

}  // namespace axil::onnx
