// Walks a core graph and fills a Block with its nodes.
#pragma once

#include "formats/onnx/export/draft.h"
#include "formats/onnx/export/weight_budget.h"
#include "ops/text/keys.h"

namespace axil::onnx {

class Emitter {
 public:
  /// For the main graph, whose names it keeps.
  Emitter(Draft& draft, const ir::Graph& graph);

  GraphProto run();

 private:
  struct Shared;
  struct Frame;

  /// For a body. `witness` names a scalar that is known only at run time.
  Emitter(const Emitter& outer, const ir::Graph& body, std::string witness);

  Draft& draft() const { return block_.draft(); }
  std::string name_of(Frame& frame, ir::Value value);
  Names names_of(Frame& frame, const ir::Values& values);
  Names name_outputs(Frame& frame, const ir::Node& node);
  std::string constant(const ir::ConstantPtr& constant);

  void add_input(Frame& frame, ir::Value value, const std::string& name);
  void add_outputs(Frame& frame);
  void walk(Frame& frame);
  void add(Frame& frame, const ir::Node& node);
  void apply_rule(Frame& frame, const ir::Node& node);
  void bind_sizes(Frame& frame, const ir::Node& node);
  void branch(Frame& frame, const ir::Node& node);
  void loop(Frame& frame, const ir::Node& node);
  void fail_if_reached(Frame& frame, const ir::Node& node);
  void add_as(Frame& frame, const ir::Node& node, NodeProto proto);

  const ir::Graph& graph_;
  ops::MapKeys map_keys_ = ops::map_keys(graph_);
  std::shared_ptr<Shared> shared_;
  Block block_;
  std::string witness_;
  std::unordered_map<ir::ConstantPtr, std::string> computed_constants_;
};

}  // namespace axil::onnx
