// The quantiser edits ONNX nodes rather than the core graph, so that whatever it does not touch, such as a
// fused attention, is written as it was.
#pragma once

#include <unordered_map>

#include "formats/onnx/export/draft.h"

namespace axil::quantizer {

using onnx::ModelProto;
using onnx::NodeProto;

/// Answers questions about the main graph of a model, which must outlive it.
class Index {
 public:
  explicit Index(const ModelProto& model);

  const ModelProto& model() const { return model_; }
  const NodeProto& node(size_t position) const { return model_.graph.nodes[position]; }
  /// Null unless that is a float32 initializer.
  ir::ConstantPtr weights(const std::string& tensor) const;
  std::optional<size_t> producer(const std::string& tensor) const;
  /// The node that reads a tensor, if no other does and it is no output.
  std::optional<size_t> only_user(const std::string& tensor) const;
  bool is_output(const std::string& tensor) const;

 private:
  const ModelProto& model_;
  std::unordered_map<std::string, ir::ConstantPtr> weights_;
  std::unordered_map<std::string, size_t> producers_;
  std::unordered_multimap<std::string, size_t> users_;
};

/// The first number of an attribute.
int64_t integer_attribute(const NodeProto& node, std::string_view name, int64_t fallback);
/// Whether it is this operator of the standard domain.
inline bool is_op(const NodeProto& node, std::string_view op) { return node.domain.empty() && node.op == op; }

/// A copy of a model to change. Nodes keep their positions, and new ones may be added in any order.
class Editor {
 public:
  explicit Editor(ModelProto model);

  /// Valid until a node is added.
  NodeProto& node(size_t position) { return model_.graph.nodes[position]; }
  /// The float32 initializer of that name.
  Tensor load(const std::string& tensor) const;
  /// Each of these returns the name of the new tensor, which is made from `hint`.
  std::string fresh(const std::string& hint) { return names_.fresh(hint); }
  /// A dense tensor that was stored before with this hint is shared.
  std::string store(const std::string& hint, const Tensor& tensor);
  std::string add(const std::string& hint, std::string op, onnx::Names inputs,
                  const onnx::AttributeList& attributes = {});

  /// Adds a node that defines `output`, which no other may then define.
  void define(const std::string& output, std::string op, onnx::Names inputs,
              const onnx::AttributeList& attributes = {});
  /// Makes a node one of ONNX Runtime's own operators.
  void replace_with_contrib(size_t position, std::string op, onnx::Names inputs,
                            const onnx::AttributeList& attributes);
  /// Gives a node's result or an initializer a new name and returns it, so that `tensor` can be defined anew.
  std::string detach(const std::string& tensor);
  /// The name that `make` gave when it was first called for this key.
  std::string once(const std::string& key, FunctionRef<std::string()> make);

  /// Sorts the nodes, and drops what is no longer used.
  ModelProto finish() &&;

 private:
  void reserve_names(const onnx::GraphProto& graph);

  ModelProto model_;
  onnx::NamePool names_;
  std::unordered_map<std::string, std::string> made_;
  std::unordered_multimap<std::string, std::pair<std::string, Tensor>> stored_;  // by hint
};

}  // namespace axil::quantizer
