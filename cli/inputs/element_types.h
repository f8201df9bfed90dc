#pragma once

#include <string>

#include "axil/value.h"

namespace axil::cli {

/// The array in the input's element type: floats are rounded, and other numbers must keep their values. Text
/// stays as it is, for the model to refuse. So do bytes for floats, as they may be pixels that need scaling.
Tensor converted_for(const Value& input, const Tensor& array, const std::string& label);

}  // namespace axil::cli
