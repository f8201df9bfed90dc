// Activations that an attribute names.
#pragma once

#include "base/function_ref.h"
#include "formats/onnx/node.h"

namespace axil::onnx {

/// `parameter` is asked for the "alpha", "beta" or "gamma" that the activation has. Clip's bounds are the
/// first two.
Expr named_activation(std::string_view name, const Expr& x, FunctionRef<double(std::string_view)> parameter);

}  // namespace axil::onnx
