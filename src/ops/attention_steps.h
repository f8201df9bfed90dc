#pragma once

#include "ops/expr.h"
#include "ops/layers/matmul.h"

namespace axil::expr {

/// Attention as two products and a softmax, for formats and types that have no such operator.
Expr spelt_out(const ops::Attention& op, Builder& builder, const Values& inputs);

}  // namespace axil::expr
