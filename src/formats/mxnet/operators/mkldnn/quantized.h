// MXNet's quantised tensors, as its builds for MKL-DNN (oneDNN) read them. Each is three arrays: integers,
// and the least and the greatest real value. The integer 0 stands for 0, and the end of the type for the
// larger of the two magnitudes.
//
// An operator on such tensors becomes the float operator between a Dequantize and a Quantize, from which the
// lowering makes integer kernels again.
#pragma once

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {

struct Range {
  Expr least;  ///< float32 [1]
  Expr greatest;

  Expr magnitude() const { return maximum(least.apply(UnaryKind::Abs), greatest.apply(UnaryKind::Abs)); }
};

/// Which integer the end of a range stands for. Operators differ in this by half a step.
enum class RangeEnd : uint8_t { Largest, HalfPastLargest };

struct Quantized {
  Expr integers;
  Range range;  ///< Left out for a tensor that is not quantised.

  Expr real() const;
  Exprs outputs() const { return {integers, range.least, range.greatest}; }
};

/// The real value of the integer 1, as a scalar.
Expr step_of(const Range& range, DType dtype, RangeEnd end = RangeEnd::HalfPastLargest);
Quantized quantized(const Expr& x, DType dtype, const Range& range, RangeEnd end = RangeEnd::HalfPastLargest);

bool is_calibrated(const MxnetOp& op);
/// From the parameters min_calib_range and max_calib_range.
Range calibrated_range(MxnetOp& op);
Range range_of_elements(const Expr& x);
inline Range symmetric_range(const Expr& magnitude) { return {-magnitude, magnitude}; }

/// The inputs, which are the tensors and then a range for each of those that are 8-bit integers.
std::vector<Quantized> quantized_inputs(MxnetOp& op);
Exprs real_values(const std::vector<Quantized>& tensors);

}  // namespace axil::mxnet
