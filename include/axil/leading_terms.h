// A formula in round numbers, as `axil info` shows a model's FLOPs.
#pragma once

#include <string>
#include <vector>

#include "axil/dim.h"

#pragma GCC visibility push(default)
namespace axil {

struct LeadingTerm {
  double coefficient = 0;
  std::vector<std::string> factors;  ///< Symbols, or formulas such as min(T, 512). Sorted, with repeats.
};

/// The terms that make up 1% of the formula or more, at sizes in the tens or in the thousands. The largest is
/// first. Divisions are not rounded, so 64*((H + 1)//2) gives 32*H.
std::vector<LeadingTerm> leading_terms(const Dim& dim);

}  // namespace axil
#pragma GCC visibility pop
