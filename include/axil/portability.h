// What other runtimes make of a model that Axil has written.
#pragma once

#include <optional>
#include <string>

#include "axil/graph.h"

#pragma GCC visibility push(default)
namespace axil {

/// For an ONNX model, a sentence such as "ONNX Runtime cannot run Conv or LSTM in float64", if that is so.
/// SaveOptions::float32 is the remedy.
std::optional<std::string> float64_caveat(const Graph& graph);

}  // namespace axil
#pragma GCC visibility pop
