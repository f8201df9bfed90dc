// What many conditions on sizes come to, as a person would state it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "shape/assumptions.h"
#include "shape/postfix.h"

namespace axil {

struct SizeRule {
  std::string formula;  ///< In Python's notation: "H % 32 == 0".
  std::string text;     ///< "H is a multiple of 32", or the formula where that reads as well.
  Postfix postfix;      ///< Comes to 1 where the rule holds, and to 0 elsewhere.
  std::vector<std::string> symbols;
  size_t source = 0;  ///< The index of a condition that needs it.

  bool holds(const Bindings& sizes) const { return evaluate(postfix, sizes) != 0; }
};

/// The few rules that say what the conditions add to `known`, in the order of their sources. `known` then has
/// them too.
///
/// Where the rules hold, so do the conditions. The reverse is true but for one accident: a slice that ran
/// past the end of a table, and was cut to a size that still fits. The rule is then to stay within the table.
std::vector<SizeRule> find_rules(std::span<const Condition> conditions, Assumptions& known);

/// The rules for conditions that have one and the same symbol, and that hold at `sizes`.
std::vector<SizeRule> rules_for(const SizeSet& sizes, std::span<const Condition> conditions);

SizeRule rule_for(const Condition& condition);

}  // namespace axil
