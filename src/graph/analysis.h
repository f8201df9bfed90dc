// Questions about a whole graph, and the clean-up that follows from them.
#pragma once

#include <set>
#include <string>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace axil::ir {

using SymbolSet = std::set<std::string, std::less<>>;

/// Adds the symbols in a node's attributes, output types and bodies.
void collect_symbols(const Graph& graph, const Node& node, SymbolSet& symbols);
void collect_symbols(const Type& type, SymbolSet& symbols);

/// Visits the nodes of a graph and of all bodies within it.
void for_each_node(const Graph& graph, FunctionRef<void(const Graph&, const Node&)> visit);

/// How many times each value is an input of a node or an output of the graph.
std::vector<int> count_uses(const Graph& graph);

/// Removes the nodes that the outputs do not need, and those whose outputs are constants.
void remove_dead_nodes(Graph& graph);
/// The same, and also forgets what only the removed nodes required, and constraints that others imply.
void prune(Graph& graph);

/// Throws if the graph is malformed, or if a node's types are not those that its shape rule gives.
void verify(const Graph& graph);

/// Scalars, and tensors of types that hold shapes and masks, are not what people call parameters.
bool is_weight(const Constant& constant);
/// Nor is a constant that is computed from others.
bool is_weight(const ValueInfo& value);

/// Arithmetic operations in one run. A body counts once, and of several bodies the first.
Dim count_flops(const Graph& graph);
Dim count_flops(const Graph& graph, const Node& node);

}  // namespace axil::ir
