// The notation of ops/expr.h, under its short names.
#pragma once

#include "ops/composites.h"

namespace axil::onnx {

using namespace expr;
using ir::Builder, ir::Value, ir::Values;

}  // namespace axil::onnx
