// The steps of attention operators, for every domain that has such.
#pragma once

#include "formats/onnx/expr.h"

namespace axil::onnx {

/// [B, T, H * D] to [B, H, T, D], and back.
Expr split_heads(const Expr& x, const Dim& heads);
Expr merge_heads(const Expr& x);

/// One over the root of the width of a head.
double default_scale(const Expr& q);

/// Attention over [B, H, T, D] queries. Neighbouring heads share those of `k` and `v`, if these have fewer.
/// The bias may be left out, and a query for which it is all -infinity gives zeros.
Expr attend(const Expr& q, const Expr& k, const Expr& v, const Expr& bias, double scale);

struct AttentionSteps {
  Expr scores;
  Expr capped;
  Expr biased;
  Expr weights;
  Expr result;
};

/// The same step by step, with the softmax in `precision`. A positive `cap` bounds the scores softly.
AttentionSteps attend_in_steps(const Expr& q, const Expr& k, const Expr& v, const Expr& bias, double scale,
                               double cap, DType precision);

/// Rotates the first elements of the last axis in pairs, one pair for each element of `cosines`. A pair is
/// two neighbours if `interleaved`, and else one element from each half.
Expr rotate_pairs(const Expr& x, const Expr& cosines, const Expr& sines, bool interleaved);

}  // namespace axil::onnx
