#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "base/budget.h"
#include "base/error.h"
#include "base/function_ref.h"
#include "graph/graph.h"

namespace axil::ir {

/// An error whose message already names its node.
class NodeError : public Error {
 public:
  using Error::Error;

  std::shared_ptr<const Origin> origin;  ///< That node, once the error has passed through blaming().
};

/// Sizes that a node cannot take.
class Unsatisfied : public NodeError {
 public:
  Unsatisfied(const std::string& message, std::string cause) : NodeError(message), cause_(std::move(cause)) {}
  /// As in `Conv "stem" needs 3 channels`.
  const std::string& cause() const { return cause_; }

 private:
  std::string cause_;
};

/// A rank, a type or a value was asked for that is known only at run time. ops::translate() catches this.
class NotYetKnown : public NodeError {
 public:
  using NodeError::NodeError;
};

/// Runs `work`, and puts the node's name in front of any Error that does not have one.
void blaming(const Origins& origins, FunctionRef<void()> work);

/// Appends to a graph. Each new node is checked and typed at once, and what can be known of its outputs
/// ahead of time (a constant, or formulas for the elements) is recorded with them.
class Builder {
 public:
  /// For an import, which may make only so many values for each node of the file.
  explicit Builder(Graph& graph);
  /// For a rewrite, with a folding_budget() that other builders share.
  Builder(Graph& graph, BudgetPtr folding_budget);
  /// For the body of an If or a Loop, which sees the symbols of `outer` and may capture its values.
  /// `attempt` counts the times that this body has been built.
  Builder(Graph& body, Builder& outer, int attempt = 1);

  const Graph& graph() const { return graph_; }

  /// What the nodes and constraints that follow stand for.
  void set_origins(Origins origins) { origins_ = std::move(origins); }
  void set_origin(std::string op, std::string name);
  const Origins& origins() const { return origins_; }

  /// Each size must be a number, one symbol, or a formula in symbols that are bound already.
  Value input(std::string name, Type type, Layout layout = {});
  Value constant(ConstantPtr constant);
  Value constant(const Tensor& tensor) { return constant(Constant::of(tensor)); }
  /// The first output.
  Value add(Op op, Values inputs) { return add_multi(std::move(op), std::move(inputs))[0]; }
  Values add_multi(Op op, Values inputs);
  /// Records what the file calls a value.
  void name(std::string name, Value value) { graph_.names.push_back({std::move(name), value}); }
  void output(std::string name, Value value) { graph_.outputs.push_back({std::move(name), value}); }

  /// Makes a value of `owner`, which is this builder or one around it, available here.
  Value capture(const Builder& owner, Value value);
  /// The values of the outer graph that the last inputs of this body stand for.
  const Values& captured() const { return captured_; }

  // These return copies, as adding a value moves the others. They throw NotYetKnown rather than guess.
  Type type(Value value) const { return graph_[value].type; }
  DType dtype(Value value) const;
  Dims shape(Value value) const;
  int rank(Value value) const { return static_cast<int>(shape(value).size()); }
  Dim dim(Value value, int axis) const { return shape(value)[normalize_axis(axis, rank(value))]; }
  /// The elements of a value that does not depend on the inputs.
  Tensor load(Value value) const;

  bool is_constant(Value value) const { return graph_[value].constant != nullptr; }
  /// The elements of a short tensor of whole numbers, if they are constants or formulas.
  std::optional<Dims> content(Value value) const;

  /// Throws Unsatisfied if `condition` is false, and records it if it cannot be decided. The text completes
  /// "<node> needs ...".
  template <class... Args>
  void require(const Condition& condition, Format<Args...> need, const Args&... args) {
    if (condition.decide() != true) impose(condition, Phrase::of<Args...>(need, args...));
  }
  /// The shape that two broadcast to, as in NumPy. Requires that they do.
  Dims broadcast(const Dims& a, const Dims& b);
  /// A symbol that nothing else in the model uses, named after the current node and `hint`.
  Dim fresh_symbol(std::string_view hint, bool is_signed = false);

  /// Runs `attempt`. If it throws, takes back the nodes, names and constraints that it added.
  void transaction(FunctionRef<void()> attempt);

 protected:
  /// See ir::fold().
  void fold(const Node& node, int64_t max_growth);

 private:
  struct Shared;  // with the builders of its bodies

  void impose(const Condition& condition, Phrase need);
  Value add_value(ValueInfo info);

  Graph& graph_;
  Builder* outer_ = nullptr;
  Origins origins_;
  std::shared_ptr<Shared> shared_;
  int attempts_ = 1;  // of this body and those around it, multiplied
  Values captured_;
  std::unordered_map<int, Value> captures_;
};

}  // namespace axil::ir
