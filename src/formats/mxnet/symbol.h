// MXNet's JSON files as plain data.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "axil/ndarray.h"
#include "base/source.h"

namespace axil::mxnet {

inline constexpr size_t kMostOutputs = 1 << 16;

/// One output of one node.
struct Entry {
  size_t node;
  size_t output = 0;
};

struct Symbol;

struct SymbolNode {
  std::string op;
  std::string name;
  nd::Arguments parameters;
  nd::Arguments annotations;  ///< Such as __shape__. They change no result.
  std::vector<Entry> inputs;  ///< Of earlier nodes.
  std::vector<std::shared_ptr<const Symbol>> subgraphs;
  size_t outputs_used = 1;  ///< One more than the highest output that anything refers to.

  bool is_variable() const { return op == "null"; }
};

/// A graph of any dialect, brought up to date.
struct Symbol {
  std::vector<SymbolNode> nodes;
  std::vector<Entry> heads;
  std::optional<int64_t> version;  ///< major * 10000 + minor * 100 + patch
};

/// Whether the file begins as a JSON object does.
bool is_json(const Source& source);
/// Whether it is JSON with the keys of a graph.
bool is_symbol(const Source& source);
Symbol parse_symbol(const Source& source);

/// The inputs' shapes in a model server's signature.json or SageMaker's model-shapes.json.
std::map<std::string, Shape> parse_signature(const Source& source);
/// What the MANIFEST.json of a .model archive says under "Model": the names of the Symbol and Parameters
/// files.
std::map<std::string, std::string> parse_manifest(const Source& source);

}  // namespace axil::mxnet
