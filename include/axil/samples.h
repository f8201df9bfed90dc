// Made-up inputs, for timing a model or trying it out.
#pragma once

#include "axil/graph.h"

#pragma GCC visibility push(default)
namespace axil {

/// `given`, and random data for each other input that is not optional. Floats are standard normal and bytes
/// take any value. Wider integers are 0 or 1, which is valid as a mask and as an index. An open size is 1 for
/// a batch, 3 for channels, 224 for a height or width and 128 for the rest, or else one that the model takes.
Inputs sample_inputs(const Graph& graph, Inputs given = {});

/// The sizes that the given tensors fix for the symbols of the inputs.
Bindings sizes_of(const std::vector<Value>& declared, const Inputs& given);

}  // namespace axil
#pragma GCC visibility pop
