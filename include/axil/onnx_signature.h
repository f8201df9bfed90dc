// What an ONNX file declares about itself, in its own words. A Graph has what Axil works out instead.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "axil/graph.h"

#pragma GCC visibility push(default)
namespace axil {

struct OnnxSignature {
  struct Axis {
    std::optional<int64_t> size;
    std::string name;
    std::string denotation;  ///< What it means, as in "DATA_BATCH".
  };
  struct Declaration {
    std::string name;
    DType dtype = DType::Undefined;
    std::optional<std::vector<Axis>> shape;
  };

  std::vector<Declaration> inputs;
  /// Inputs that have an initializer. Each is a weight, unless ReadOptions::shapes gives it a shape.
  std::vector<Declaration> defaulted_inputs;
  std::vector<Declaration> outputs;

  std::string producer;
  std::string domain;
  std::optional<int64_t> version;
  std::string description;
  std::string graph_name;
  std::string graph_description;
};

/// Throws a ModelError if the graph was read from another format.
OnnxSignature onnx_signature(const Graph& graph);

}  // namespace axil
#pragma GCC visibility pop
