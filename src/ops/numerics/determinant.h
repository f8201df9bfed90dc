#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x [..., n, n]) -> [...]
struct Determinant {
  static constexpr std::string_view kName = "Determinant";

  static Types infer(Inference& in);
  static void run(const Call& call);
  bool operator==(const Determinant&) const = default;
};

}  // namespace axil::ops
