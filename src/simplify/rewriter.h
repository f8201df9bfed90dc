// The driver that applies rules to a graph. A rule only states an identity: the driver rewires the users,
// keeps count of uses, removes what has died, folds constants and shares repeated nodes.
#pragma once

#include <deque>
#include <unordered_map>

#include "graph/builder.h"
#include "simplify/simplify.h"

namespace axil::simplify {

using ir::Node;
using ir::Value;
using ir::Values;

class Rewriter;

/// What a rule puts in the place of a node's outputs. Empty if the rule does not apply.
struct Replacement {
  Replacement() = default;
  Replacement(Value value) : values(value ? 1 : 0, value) {}  // NOLINT(google-explicit-constructor)
  Replacement(Values all) : values(std::move(all)) {}         // NOLINT(google-explicit-constructor)

  Values values;
};

struct Rule {
  std::string_view name;
  Replacement (*apply)(Rewriter& r, const Node& node);
};

using Rules = std::vector<Rule>;

/// The rule for a function that takes the node's operator too, and is tried on nodes of that kind alone.
template <auto kFunction>
Rule rule(std::string_view name) {
  return []<class Op>(std::string_view named, Replacement (*)(Rewriter&, const Node&, const Op&)) {
    return Rule{named, [](Rewriter& r, const Node& node) {
                  const Op* op = node.op.as<Op>();
                  return op != nullptr ? kFunction(r, node, *op) : Replacement();
                }};
  }(name, kFunction);
}

/// A node together with its operator.
template <class Op>
struct Found {
  const Node* node = nullptr;
  const Op* op = nullptr;

  explicit operator bool() const { return op != nullptr; }
  const Op* operator->() const { return op; }
  Value input(size_t index = 0) const { return node->input(index); }
};

/// Visits the nodes in order. A rule sees the graph above the node already rewritten, and the nodes that it
/// adds are visited next, so one sweep carries a change as far down as it goes.
class Rewriter : public ir::Builder {
 public:
  /// Applies `rules` until none fits. Folding may make a constant `max_growth` elements larger than its
  /// inputs.
  static void run(ir::Graph& graph, const Rules& rules, Journal& journal,
                  int64_t max_growth = ir::Constant::kSmall);

  /// The node that computes a value, if it has been visited.
  const Node* producer(Value value) const;
  int uses(Value value) const { return value.id < std::ssize(facts_) ? facts_[value.id].uses : 0; }

  template <class Op>
  Found<Op> find(Value value) const {
    const Node* node = producer(value);
    return {node, node != nullptr && node->outputs[0] == value ? node->op.as<Op>() : nullptr};
  }
  /// The same, if nothing but the current node uses the value, so that it can be absorbed.
  template <class Op>
  Found<Op> find_unshared(Value value) const {
    return value && uses(value) == 1 ? find<Op>(value) : Found<Op>{};
  }

  /// The number in a floating-point constant of one element.
  std::optional<double> number(Value value) const;
  /// Like add(), but constant inputs give a constant however large it is.
  Value add_folded(ir::Op op, Values inputs);

 private:
  struct Facts {
    const Node* producer = nullptr;
    int uses = 0;
    Value replacement;
  };

  Rewriter(ir::Graph& graph, const Rules& rules, Journal& journal, int64_t max_growth);
  /// Whether anything changed.
  bool sweep();
  void visit(Node node);
  Value resolve(Value value);
  void forward(Value from, Value to);
  Replacement find_twin(const Node& node) const;
  Replacement attempt(const Rule& rule, const Node& node);
  void replace(const Node& node, const Values& results, std::string_view reason);
  bool is_needed(const Node& node) const;
  ir::Origins release(const Node& node);

  ir::Graph& graph_;  // during a sweep, its nodes are only those that a rule has just added
  const Rules& rules_;
  Journal& journal_;
  int64_t max_growth_;
  int64_t budget_;
  std::vector<Node> pending_;  // the next one last
  std::deque<Node> visited_;
  std::vector<Facts> facts_;  // by value
  std::unordered_map<size_t, std::vector<const Node*>> by_inputs_;
  std::unordered_map<std::string, Value> scalars_;
};

/// Calls `pass` on a copy of each body of the graph's own nodes, and puts that in its place.
void rewrite_bodies(ir::Graph& graph, FunctionRef<void(ir::Graph&)> pass);

}  // namespace axil::simplify
