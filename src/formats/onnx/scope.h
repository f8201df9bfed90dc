// Walking the nodes of a graph, a subgraph or a function, and knowing its values by name.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "formats/onnx/proto.h"
#include "graph/builder.h"

namespace axil::onnx {

/// Attributes by name. Both point into the model.
using Attributes = std::map<std::string_view, const AttributeProto*>;

/// What gives a node its meaning: the model, and the call of the function that it is in, if any.
struct Context {
  std::shared_ptr<const ModelProto> model;
  const FunctionProto* function = nullptr;
  Attributes arguments;
  std::string prefix;  ///< For the names of nodes: those of the calls that lead here.

  /// The version of a domain. One that the file does not import has its newest, as in ONNX Runtime.
  int64_t opset_of(const std::string& domain) const;
};

/// A node with all that it takes to translate it, now or at run time. ops::Deferred::source holds a shared
/// pointer to a constant one. Its inputs are those of `proto`, followed by its captures.
struct BoundNode {
  std::shared_ptr<const Context> context;
  const NodeProto* proto;
  Attributes attributes;  ///< With references to a caller's attributes resolved.
  int64_t opset;          ///< The version of the node's domain.
};

class Scope {
 public:
  /// If `records_names`, the builder's graph learns the name of every value.
  Scope(ir::Builder& builder, std::shared_ptr<const Context> context, bool records_names)
      : builder_(builder), context_(std::move(context)), records_names_(records_names) {}

  /// `name` must point into the model.
  void define(std::string_view name, ir::Value value);
  /// The value of this name, which may be one that is left out. Nothing if there is no such name.
  std::optional<ir::Value> find(std::string_view name) const;

  /// Adds the initializers and the nodes. The inputs and captures must have been defined.
  void add(const GraphProto& graph);
  ir::Values outputs(const GraphProto& graph) const;

 private:
  void add(const NodeProto& node);
  ir::Values call(const BoundNode& node, const FunctionProto& function, const ir::Values& inputs);

  ir::Builder& builder_;
  std::shared_ptr<const Context> context_;
  bool records_names_;
  std::unordered_map<std::string_view, ir::Value> values_;
};

}  // namespace axil::onnx
