#pragma once

#include <string>

#include "ops/expr.h"

namespace axil::expr {

/// As NumPy's, composed of transposes, sums and matrix products.
Expr einsum(std::string equation, const Exprs& inputs);

}  // namespace axil::expr
