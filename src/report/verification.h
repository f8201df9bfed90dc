// The work behind axil::verify. The graphs are pruned, and `declared` describes the first one's inputs.
#pragma once

#include "axil/verify.h"
#include "graph/graph.h"

namespace axil::report {

/// Compares an optimised run with a plain one.
Verification verify_optimizer(const ir::Graph& graph, const std::vector<Value>& declared,
                              const VerifyOptions& options);

/// Compares `second`, optimised, with `first` as it is written. That includes the tensors that both have
/// among their `names`.
Verification verify_pair(const ir::Graph& first, ir::Graph second, const std::vector<Value>& declared,
                         const VerifyOptions& options);

}  // namespace axil::report
