// How far rounding alone may move a model's results.
#pragma once

#include "report/execution.h"

namespace axil::report {

/// Rounding can tip a value over a coarse step, and later layers spread that. A looser comparison proves
/// nothing.
inline constexpr double kLargestTolerance = 7e-2;

/// For each output: 1e-4, and more if it is computed from 16-bit floats or quantised activations.
std::vector<double> usual_tolerances(const ir::Graph& graph);

/// For each output, a tolerance that fits how much this graph magnifies rounding. It is measured by how far
/// the results move when the weights and inputs are off in their last bits, which makes each step round anew.
std::vector<double> measured_tolerances(const ir::Graph& graph, const std::vector<Datum>& inputs,
                                        int threads);

}  // namespace axil::report
