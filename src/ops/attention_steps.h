#pragma once

#include "ops/expr.h"
#include "ops/layers/matmul.h"
#include "ops/layers/rotary.h"

namespace axil::expr {

/// Attention as two products and a softmax, for formats and types that have no such operator.
Expr spelt_out(const ops::Attention& op, Builder& builder, const Values& inputs);
Expr spelt_out(const ops::Rotary& op, const Expr& x, const Expr& cosines, const Expr& sines);

/// Attention of queries [B, H, T, D] whose neighbouring heads share keys and values [B, G, 1, S, D].
Expr in_groups(const ops::Attention& op, Builder& builder, Values inputs);

}  // namespace axil::expr
