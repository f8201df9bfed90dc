// Running a graph in order to compare its results.
#pragma once

#include "runtime/program.h"

namespace axil::report {

using NamedValues = std::vector<ir::NamedValue>;

/// Computes `tensors` in place of the graph's own outputs. Each call draws the same random numbers.
std::vector<Datum> compute(ir::Graph graph, const NamedValues& tensors, const std::vector<Datum>& inputs,
                           const runtime::Options& options);

}  // namespace axil::report
