// Made-up inputs, for timing a model or comparing two.
#pragma once

#include <cstdint>
#include <vector>

#include "axil/model.h"
#include "base/function_ref.h"
#include "graph/graph.h"

namespace axil::report {

/// Adds a size for each open symbol that an equation holds to a few values, as a dense layer holds the height
/// of a picture.
Bindings forced_sizes(const std::vector<ir::Constraint>& constraints, Bindings known);

/// Adds a size for every symbol of the inputs that `known` leaves open: 1 for a batch, 3 for channels, 224
/// for a height or width and 128 for the rest, or else another size up to 1024. `check_sizes` throws an
/// Error for sizes that the model does not accept, and must be quick.
Bindings complete_sizes(const std::vector<Value>& declared, const Bindings& known,
                        FunctionRef<void(const Bindings&)> check_sizes);

/// Both in turn, with the graph's constraints as the judge.
Bindings sample_sizes(const ir::Graph& graph, const std::vector<Value>& declared, const Bindings& known);

/// False also if `sizes` leave it open.
bool is_broken(const Condition& condition, const Bindings& sizes);

/// As sample_inputs() describes it. A sequence gets one tensor.
Datum random_input(const Value& input, const Bindings& sizes, uint32_t seed);

}  // namespace axil::report
