#pragma once

#include <optional>

#include "axil/verify.h"
#include "graph/graph.h"

namespace axil::report {

/// Runs a graph optimised and plain, and if an output differs, bisects: first the named tensors, then the
/// rewrites.
std::optional<Culprit> find_culprit(const ir::Graph& graph, const std::vector<Datum>& inputs, int threads,
                                    double tolerance);

}  // namespace axil::report
