#pragma once

#include "graph/graph.h"

namespace axil::simplify {

/// Removes the results of each If that nothing uses, so that its branches no longer compute them.
void drop_unused_results(ir::Graph& graph);

}  // namespace axil::simplify
