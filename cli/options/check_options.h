#pragma once

#include <optional>

#include "axil/verify.h"
#include "options/command.h"

namespace axil::cli {

/// What the commands that compare results share.
class CheckOptions {
 public:
  void declare(Arguments& arguments);

  std::optional<double> tolerance() const { return tolerance_; }

 private:
  std::optional<double> tolerance_;
};

/// One row for each tensor: how far it is off, or how it differs.
void print_comparisons(const std::vector<Comparison>& comparisons);
/// The inputs that were tried, and what none of them reached.
void print_coverage(const Verification& found);

}  // namespace axil::cli
