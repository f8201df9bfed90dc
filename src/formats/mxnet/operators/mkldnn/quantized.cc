#include "formats/mxnet/operators/mkldnn/quantized.h"

#include <cfloat>

#include "ops/elementwise/quantize.h"

namespace axil::mxnet {

Expr step_of(const Range& range, DType dtype, RangeEnd end) {
  check(dtype == DType::Int8 || dtype == DType::UInt8 || dtype == DType::Int32,
        "a quantised tensor cannot be {}", dtype);
  const double largest = dtype == DType::Int32 ? INT32_MAX : dtype == DType::Int8 ? INT8_MAX : UINT8_MAX;
  const double steps = end == RangeEnd::Largest ? largest : largest + 0.5;
  // A tensor of zeros has no range.
  return maximum(range.magnitude().reshape({}) / steps, FLT_MIN);
}

Expr Quantized::real() const {
  if (!range.least) return integers;
  const Expr step = step_of(range, integers.dtype());
  if (integers.dtype() == DType::Int32) return integers.cast(DType::Float32) * step;
  return integers.apply(ops::Dequantize{}, {step});
}

Quantized quantized(const Expr& x, DType dtype, const Range& range, RangeEnd end) {
  const Expr step = step_of(range, dtype, end);
  if (dtype == DType::Int32) return {(x / step).apply(UnaryKind::Round).cast(dtype), range};
  return {x.apply(ops::Quantize{dtype}, {step}), range};
}

bool is_calibrated(const MxnetOp& op) { return op.has("min_calib_range") && op.has("max_calib_range"); }

Range calibrated_range(MxnetOp& op) {
  check(is_calibrated(op), "min_calib_range and max_calib_range must be given");
  return {numbers(op.b, {op.real("min_calib_range")}, DType::Float32),
          numbers(op.b, {op.real("max_calib_range")}, DType::Float32)};
}

Range range_of_elements(const Expr& x) {
  return {x.flat().reduce(ReduceKind::Min, {0}), x.flat().reduce(ReduceKind::Max, {0})};
}

std::vector<Quantized> quantized_inputs(MxnetOp& op) {
  std::vector<Quantized> tensors;
  std::vector<size_t> with_range;
  while (tensors.size() + 2 * with_range.size() < op.count()) {
    const Expr x = op.in(tensors.size());
    if (x.dtype() == DType::Int8 || x.dtype() == DType::UInt8) with_range.push_back(tensors.size());
    tensors.push_back({x});
  }
  check(!with_range.empty() && tensors.size() + 2 * with_range.size() == op.count(),
        "the inputs must be tensors, and then a least and a greatest value for each quantised one");
  size_t next = tensors.size();
  for (const size_t index : with_range) {
    tensors[index].range = {op.in(next).reshape({1}), op.in(next + 1).reshape({1})};
    next += 2;
  }
  return tensors;
}

Exprs real_values(const std::vector<Quantized>& tensors) {
  Exprs values;
  for (const Quantized& tensor : tensors) values.push_back(tensor.real());
  return values;
}

}  // namespace axil::mxnet
