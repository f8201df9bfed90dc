// The codes of ONNX's tree ensembles, for reading and writing them.
#pragma once

#include <string_view>

#include "ops/layers/trees.h"

namespace axil::onnx {

struct BranchMode {
  std::string_view name;
  uint8_t outcomes;
};

/// In the order of TreeEnsemble's codes. The next code is that of a test for membership.
inline constexpr BranchMode kBranchModes[] = {
    {"BRANCH_LEQ", ops::Trees::kLess | ops::Trees::kEqual},
    {"BRANCH_LT", ops::Trees::kLess},
    {"BRANCH_GTE", ops::Trees::kGreater | ops::Trees::kEqual},
    {"BRANCH_GT", ops::Trees::kGreater},
    {"BRANCH_EQ", ops::Trees::kEqual},
    {"BRANCH_NEQ", ops::Trees::kLess | ops::Trees::kGreater | ops::Trees::kUnordered},
};

/// In the order of TreeEnsemble's codes: an average, then the kinds of Trees::Aggregate.
inline constexpr std::string_view kAggregateNames[] = {"AVERAGE", "SUM", "MIN", "MAX"};

}  // namespace axil::onnx
