// Choosing the symbols of a model's inputs.
#pragma once

#include <map>

#include "axil/value.h"
#include "graph/graph.h"

namespace axil::api {

using InputShapes = std::map<std::string, Dims>;

/// Better shapes for inputs with unnamed axes: those that a constraint fixes become numbers, and when no more
/// can be fixed, the rest are named after their layouts. So is an axis with a name such as unk__316, which
/// stays as an alias. Empty if there is nothing left to improve.
InputShapes settle_unnamed_axes(const ir::Graph& graph, const std::vector<Layout>& layouts);

/// The inputs' shapes with a symbol of its own for each axis that has one. Empty if they already do.
InputShapes without_shared_symbols(const std::vector<Value>& inputs);

}  // namespace axil::api
