// The ONNX model under construction, in terms of names.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "formats/onnx/proto.h"
#include "graph/builder.h"

namespace axil::onnx {

using Names = std::vector<std::string>;

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

/// An AttributeProto that can be written as {"axis", 1}.
struct Attribute : AttributeProto {
  Attribute(std::string key, int64_t value);
  Attribute(std::string key, int value) : Attribute(std::move(key), int64_t{value}) {}
  Attribute(std::string key, double value);
  Attribute(std::string key, std::string value);
  Attribute(std::string key, std::vector<int64_t> values);
  Attribute(std::string key, std::vector<float> values);
  Attribute(std::string key, Names values);
  Attribute(std::string key, const Tensor& value);
  Attribute(std::string key, GraphProto body);
  Attribute(std::string key, TypeProto value);
};
using AttributeList = std::vector<Attribute>;

/// The graph cannot be written in the opset that was tried.
class NeedsOpset : public ir::NodeError {
 public:
  NeedsOpset(const std::string& message, int64_t opset) : NodeError(message), opset_(opset) {}
  int64_t opset() const { return opset_; }

 private:
  int64_t opset_;
};

/// Hands out names, each once.
class NamePool {
 public:
  /// Keeps `name` for a call of claim().
  void reserve(const std::string& name) { reserved_.insert(name); }
  /// `name` itself if it is reserved and still free, or else one like it.
  std::string claim(const std::string& name);
  /// A name like `hint` that is not reserved.
  std::string fresh(const std::string& hint);

 private:
  std::unordered_set<std::string> reserved_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> last_suffix_;  ///< By hint.
};

/// What the main graph and its subgraphs share.
class Draft {
 public:
  /// `source` has the versions of the file that the graph was read from.
  Draft(int64_t opset, Opsets source) : opsets{{"", opset}}, source_(std::move(source)) {}

  int64_t opset() const { return opsets.at(""); }
  /// The version in which another domain is written.
  int64_t version_of(std::string_view domain) const;
  /// Throws NeedsOpset unless the opset is at least `least`.
  void need(int64_t least, std::string_view what) const;
  void need(DType dtype) const;

  /// The name of an initializer. Small ones with no name of their own are shared.
  std::string initializer(const ir::ConstantPtr& constant, const std::string& name = {});
  std::string integers(const std::vector<int64_t>& values);

  /// A text that stands for this formula and no other, although a symbol may be called "N + 1".
  const std::string& spelling(const Dim& dim);
  TypeProto describe(const Type& type);

  Opsets opsets;
  NamePool value_names;
  NamePool node_names;
  /// All lie in the main graph, where every subgraph sees them.
  std::vector<TensorProto> initializers;

 private:
  Opsets source_;
  std::unordered_map<std::string, std::string> shared_;
  std::unordered_map<std::string, Dim> spellings_;
};

/// The main graph or a subgraph. It also computes sizes, from the shapes of the tensors that it has seen.
class Block {
 public:
  explicit Block(Draft& draft, const Block* outer = nullptr) : draft_(draft), outer_(outer) {}

  Draft& draft() const { return draft_; }
  GraphProto& proto() { return proto_; }

  /// Adds a node and states the types of its outputs.
  void add(NodeProto node, const ir::Types& types);
  /// The same for a node of one output, whose name is made up and returned.
  std::string add(std::string op, Names inputs, const Type& type, const AttributeList& attributes = {});

  /// Makes the sizes of a tensor available to sizes().
  void observe(const std::string& tensor, const Type& type);
  /// The same for a tensor of int64 whose elements are these symbols.
  void observe_elements(const std::string& tensor, const Dims& symbols);
  /// The name of an int64 vector that holds `values`.
  std::string sizes(const Dims& values);

 private:
  struct Axis {
    std::string tensor;
    int index;
    Dims shape;
  };

  std::string key(const Dims& values) const;
  std::string compute(const Dim& value);
  std::string read(const Axis& axis);
  std::string join(const Dims& values);
  template <class T>
  const T* find(std::unordered_map<std::string, T> Block::* table, const std::string& text) const;

  Draft& draft_;
  const Block* outer_;
  GraphProto proto_;
  std::unordered_map<std::string, Axis> axes_;
  std::unordered_map<std::string, std::string> computed_;
};

}  // namespace axil::onnx
