// A SameDiff graph as its file states it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/importer.h"

namespace axil::nd4j::samediff {

/// Positions in Network::variables.
using Indices = std::vector<size_t>;

struct Variable {
  enum class Kind : uint8_t { Stored, Placeholder, Result };

  std::string name;
  Kind kind;
  DType dtype;
  std::optional<Shape> shape;  ///< Of a placeholder, with -1 for a size that is open.
  ir::ConstantPtr value;
  std::string fault;  ///< Why a text that the file stores could not be read.
  std::optional<size_t> producer;
  std::vector<std::string> control_deps;
};

struct Node {
  std::string name;
  std::string op;
  Indices inputs;
  Indices outputs;
  std::vector<DType> output_types;
  std::vector<std::string> control_deps;  ///< Names of nodes or of variables.

  // The arguments go by position.
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<bool> bools;
  std::vector<DType> types;

  // These are for ND4J's "legacy" operators.
  bool is_legacy = false;
  std::vector<int64_t> dimensions;
  ir::ConstantPtr scalar;
  std::map<std::string, bool, std::less<>> flags;  ///< The properties that are true or false.

  std::string frame;  ///< The loop that an `enter` enters.
};

struct Network {
  std::vector<Variable> variables;
  std::vector<Node> nodes;  ///< In any order.
  std::map<std::string, size_t, std::less<>> variables_by_name;
  std::vector<std::string> losses;
  /// The placeholders that the training configuration, if there is one, feeds with labels and their masks.
  std::vector<std::string> labels;

  /// Null for a variable that is stored or fed.
  const Node* producer(size_t variable) const {
    return variables[variable].producer ? &nodes[*variables[variable].producer] : nullptr;
  }
  bool is_result_of(size_t variable, std::string_view op) const {
    return producer(variable) != nullptr && producer(variable)->op == op;
  }
};

/// Whether the file begins as a FlatBuffer with a graph's fields does. It has no signature.
bool looks_like_graph(const Source& source);
/// Weights stay in the file.
Network parse(const SourcePtr& source);
ir::Outline outline_of(const Network& network);

std::shared_ptr<const ir::Importer> open(const SourcePtr& source);

}  // namespace axil::nd4j::samediff
