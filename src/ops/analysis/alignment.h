// Which axes an operator merely passes along.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace axil::ops {

template <class... Ops>
bool is_any(const ir::Op& op) {
  return (... || (op.as<Ops>() != nullptr));
}

/// The axis of a node's output whose position i reads only position i of this axis of an input, or position 0
/// if that broadcasts, and is computed alike for every i. Nothing if there is none, as for the axis that a
/// softmax normalises, or for an operator that is not known here.
std::optional<int> aligned_axis(const ir::Graph& graph, const ir::Node& node, size_t input, int axis,
                                size_t output = 0);

}  // namespace axil::ops
