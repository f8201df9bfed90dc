#pragma once

#include <unordered_map>

#include "formats/nd4j/samediff/flow.h"
#include "graph/builder.h"

namespace axil::nd4j::samediff {

/// The values of variables in the main graph, in one branch of a conditional, or in one iteration of a loop.
class Scope {
 public:
  /// For the main graph.
  Scope(ir::Builder& b, std::shared_ptr<const Network> network, const Flow& flow);

  void define(size_t variable, ir::Value value);
  /// Translates what `targets` need and no scope around this one has. Returns their values, which depend on
  /// every assertion on the way.
  ir::Values evaluate(const Indices& targets);

 private:
  Scope(ir::Builder& b, Scope& outer, Guard guard, bool gives_names);

  bool has(size_t variable) const;
  ir::Value value(size_t variable);
  ir::Values values(const Indices& variables);

  /// The same results, made to depend on the assertions among the variables that were just added.
  ir::Values after_assertions(Indices added, const ir::Values& results);

  void add(size_t variable);
  void add_operator(const Node& node);
  void add_choice(size_t variable);
  void add_loop(size_t index);
  /// Evaluates `targets` with these values for the variables of a loop.
  ir::Values iterate(ir::Builder& b, size_t loop, const ir::Values& carried, const Indices& targets,
                     bool gives_names);
  void shape_tensor_arrays(size_t loop, const Indices& next, ir::Values& initial);

  ir::Builder& b_;
  std::shared_ptr<const Network> network_;
  const Flow& flow_;
  Scope* outer_ = nullptr;
  Guards guards_;  ///< Those that hold here.
  bool gives_names_ = true;
  std::unordered_map<size_t, ir::Value> values_;
};

}  // namespace axil::nd4j::samediff
