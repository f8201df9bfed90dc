#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x [N, M]) -> int64 (first [U], inverse [N], counts [U]): for each distinct row where it first occurs, for
/// each row which of the distinct ones it is, and how often each occurs. NaN equals itself, and is larger
/// than any number.
struct Unique {
  static constexpr std::string_view kName = "Unique";
  static bool is_tuned() { return true; }

  bool sorted = true;  ///< Otherwise in order of appearance.

  static Types infer(Inference& in);
  std::vector<Datum> evaluate(DynamicCall& call) const;
};

}  // namespace axil::ops
