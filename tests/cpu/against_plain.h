#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "runtime/program.h"
#include "support/sketch.h"

namespace axil::cpu {

using ir::Value;
using runtime::Program;

struct Expectation {
  int cases;
  /// Text from the name or the description of the kernel under test, which every case must run.
  std::string_view step;
  /// Of the result's largest element. For integers, how many steps one may be off where a tie is close.
  double tolerance = 2e-6;
  /// If true, the tolerance is of each element itself, or of `floor` if that is larger.
  bool each_element = false;
  double floor = 0;
  int threads = 3;
};

/// The names of the steps that run a plain kernel.
std::vector<std::string> plain_steps(const Program& program);

/// Draws graphs, and runs each with the plain kernels and then optimised for every instruction set that the
/// CPU has. No plain step may remain. The results must agree, and be the same bits on one thread and on
/// several.
void expect_like_plain(const Expectation& expectation, FunctionRef<ir::Value(Sketch&)> draw);

}  // namespace axil::cpu
