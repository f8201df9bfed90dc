// Solving conditions on one symbol.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "shape/bounds.h"
#include "shape/condition.h"

namespace axil {

/// The sizes from `range.low` to `range.high` that leave certain remainders, and maybe a few smaller ones.
struct SizeSet {
  Interval range;  ///< Both ends are members, unless the upper one is Dim::kMaxSymbol.
  int64_t modulus = 1;
  std::vector<int64_t> remainders{0};  ///< Ascending.
  std::vector<Interval> smaller;       ///< Ascending, and all below `range`.

  /// Exactly the sizes at which all the conditions hold, which must have one and the same symbol. Nothing if
  /// there is no such size, or if they do not form so simple a set.
  static std::optional<SizeSet> where(std::span<const Condition> conditions);

  bool has_remainder_of(int64_t size) const;
  bool contains(int64_t size) const;
  int64_t lowest() const { return smaller.empty() ? range.low : smaller.front().low; }
};

}  // namespace axil
