#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x [..., D], cosines, sines) -> x with its first elements rotated in pairs: a rotary position embedding.
///
/// A pair (a, b) becomes (a cos - b sin, b cos + a sin). The tables broadcast along the leading axes. They
/// have a column for each pair, or else one for each rotated element.
struct Rotary {
  static constexpr std::string_view kName = "Rotary";

  Dim pairs;
  bool is_interleaved = false;  ///< A pair is two neighbours, and not one element from each half.

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  Dims dims() const { return {pairs}; }
  static Dim flops(const Signature& /*in*/, const Dims& output) { return 3 * product(output); }
  bool operator==(const Rotary&) const = default;
};

}  // namespace axil::ops
