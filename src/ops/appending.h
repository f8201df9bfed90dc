// Finds the sequences that a loop only appends to. Those need not pass through each iteration whole.
#pragma once

#include "graph/graph.h"

namespace axil::ops {

/// Whether the body of a Loop does nothing with its carried value `index` but add tensors at the end.
bool only_appends(const ir::Graph& body, size_t index);

}  // namespace axil::ops
