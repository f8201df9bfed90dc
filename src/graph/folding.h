// Working out a node's outputs before any input has arrived.
#pragma once

#include "base/budget.h"
#include "base/function_ref.h"
#include "graph/graph.h"

namespace axil::ir {

/// Tensors up to this size may have their elements tracked as formulas.
inline constexpr int64_t kMaxContent = 64;

/// How a constant is computed from others. An exporter may write this in place of a larger result.
struct Folding {
  Op op;
  std::vector<ConstantPtr> inputs;  ///< Null where left out.
  Types outputs;
  size_t output;  ///< Which of them the constant is.
  Origins origins;

  Tensor compute(FunctionRef<Tensor(const Constant&)> load) const;
  Tensor compute() const;
};

/// For the constants that folding holds in memory while a model is read or optimised. Nodes past it are left
/// to the run.
BudgetPtr folding_budget();

/// Fills in `constant` or `content` for the outputs of `node`, where its inputs allow. A constant may have
/// at most `max_growth` more elements than those that it is made from.
/// Where that is raised, a mask may have eight times as many.
void fold(Graph& graph, const Node& node, const BudgetPtr& budget, int64_t max_growth);

/// Visits the constants at the ends of a recipe, once for each use. A constant with no recipe is its own.
void for_each_ingredient(const Constant& constant, FunctionRef<void(const Constant&)> visit);

/// Throws if the constants of a graph and its bodies are out of all proportion to what they are made from.
void check_folded_size(const Graph& graph);

/// The elements of a short tensor of whole numbers, if they are constants or formulas.
std::optional<Dims> content_of(const ValueInfo& value);

/// Runs an operator once on tensors, with outputs of the given types.
std::vector<Tensor> run_once(const Op& op, const std::vector<Tensor>& inputs, const Types& outputs);

}  // namespace axil::ir
