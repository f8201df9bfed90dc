#pragma once

#include <array>

#include "cpu/lowering.h"

namespace axil::cpu {

/// The axes of an elementwise operator's output, innermost first, with neighbours merged where every input
/// allows. There are at least two.
struct Loops {
  static constexpr size_t kMaxInputs = 8;

  /// In elements, for each input.
  using Offsets = std::array<int64_t, kMaxInputs>;
  struct Loop {
    int64_t count;
    Offsets strides;
  };

  explicit Loops(const Call& call);

  /// Where each input has an element. `plane` counts over all loops but the inner two.
  Offsets locate(int64_t plane, int64_t row, int64_t column) const;

  std::array<Loop, kMaxRank + 2> loops;
  int depth = 0;
};

}  // namespace axil::cpu
