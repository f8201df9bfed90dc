#pragma once

#include "formats/onnx/expr.h"

namespace axil::onnx {

/// Builds one step of a scan. It is given the states, then one slice of each scanned value, and returns the
/// next states, then the values to stack.
using ScanStep = FunctionRef<Values(Builder& body, const Exprs& arguments)>;

/// Steps along the first axis of each of `scanned`. Returns the last states, then the stacked values.
Values scan_first_axes(const Values& states, const Exprs& scanned, ScanStep step);

}  // namespace axil::onnx
