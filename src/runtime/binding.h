// Where data meets formulas: symbols get their values, and what was assumed of them is checked.
#pragma once

#include "graph/graph.h"

namespace axil::runtime {

/// Whether `datum` has this type. Symbols that have no value yet take theirs from it.
bool bind(const Type& type, const Datum& datum, Bindings& sizes);

/// The most that can be said of a datum's type.
Type type_of(const Datum& datum);

/// Throws ir::Unsatisfied, naming the inputs at fault, unless the constraint holds.
void enforce(const ir::Graph& graph, const ir::Constraint& constraint, const Bindings& sizes);

}  // namespace axil::runtime
