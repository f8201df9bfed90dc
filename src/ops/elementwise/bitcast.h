#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x) -> the same bits, as elements of another type of the same width.
struct BitCast {
  static constexpr std::string_view kName = "BitCast";
  static bool is_tuned() { return true; }

  DType to;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const { return to_string(to); }
  bool operator==(const BitCast&) const = default;
};

}  // namespace axil::ops
