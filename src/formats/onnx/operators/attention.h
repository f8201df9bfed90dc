// The steps of attention operators, for every domain that has such.
#pragma once

#include "formats/onnx/expr.h"

namespace axil::onnx {

/// [B, T, H * D] to [B, H, T, D], and back.
Expr split_heads(const Expr& x, const Dim& heads);
Expr merge_heads(const Expr& x);

/// One over the root of the width of a head.
double default_scale(const Expr& q);

/// What changes the scores of attention. Each part may be left out, and ops::Attention explains them.
struct Masking {
  Expr bias;
  Expr first;
  Expr end;
  Expr sink;
  double softcap = 0;
};

/// Attention over [B, H, T, D] queries. Neighbouring heads share those of `k` and `v`, if these have fewer.
/// A query from which all keys are hidden gives zeros.
Expr attend(const Expr& q, const Expr& k, const Expr& v, const Masking& masking, double scale);

/// Rotates the first elements of the last axis in pairs, one pair for each element of `cosines`. A pair is
/// two neighbours if `interleaved`, and else one element from each half.
Expr rotate_pairs(const Expr& x, const Expr& cosines, const Expr& sines, bool interleaved);

}  // namespace axil::onnx
