#include "api/session/carried.h"

#include <algorithm>

#include "base/error.h"
#include "ops/control/control.h"
#include "ops/movement/append.h"
#include "runtime/binding.h"
#include "shape/bounds.h"

namespace axil::api {
namespace {

/// Visits a value, or the values of the branches that it comes from.
void for_each_source(const ir::Graph& graph, ir::Value value,
                     FunctionRef<void(const ir::Graph&, ir::Value)> visit) {
  const ir::Node* node = graph.producer(value);
  if (node == nullptr || node->op.as<ops::If>() == nullptr) return visit(graph, value);
  const auto index = std::ranges::find(node->outputs, value) - node->outputs.begin();
  for (const ir::Body& body : node->op->bodies()) for_each_source(*body, body->outputs[index].value, visit);
}

/// The axis on which a result's size is some other function of the state's own.
std::optional<int> changing_axis(const Dims& before, const Dims& after) {
  for (size_t axis = 0; axis < before.size() && before.size() == after.size(); ++axis) {
    const std::string* symbol = before[axis].as_symbol();
    if (symbol == nullptr || after[axis] == before[axis]) continue;
    const bool follows = std::ranges::count(after[axis].symbols(), *symbol) > 0;
    // Broadcasting against another input's batch size does not count.
    const Dim from_nothing = after[axis].substitute({{*symbol, 0}});
    if (follows && from_nothing != 0) return static_cast<int>(axis);
  }
  return std::nullopt;
}

void describe(const ir::Graph& graph, Carried& carried) {
  const std::optional<Dims>& before = graph[graph.inputs[carried.input].value].type.shape;
  const auto learn_from = [&](const ir::Graph& owner, ir::Value result) {
    const std::optional<Dims>& after = owner[result].type.shape;
    if (!before || !after) return;
    const ir::Node* producer = owner.producer(result);
    const auto* append = producer != nullptr ? producer->op.as<ops::Append>() : nullptr;
    if (const std::optional<int> axis = changing_axis(*before, *after)) {
      carried.axis = axis;
      // A sliding window has lost its first positions.
      if (provably_at_most((*before)[*axis], (*after)[*axis])) carried.kind = Carried::Kind::Growing;
    } else if (append != nullptr && !append->is_circular) {
      carried.axis = append->axis;
      carried.kind = Carried::Kind::Addressed;
    } else if (&owner != &graph && !carried.axis) {
      // Optimum's merged decoders return an empty constant for what they leave unchanged.
      const bool is_unchanged = owner[result].constant ? product(*after) == 0 : producer == nullptr;
      if (is_unchanged) carried.kind = Carried::Kind::Settled;
    }
  };
  for_each_source(graph, graph.outputs[carried.output].value, learn_from);
}

bool is_known(const Dim& size, const Bindings& sizes) { return size.substitute(sizes).is_constant(); }

/// Adds the sizes that constraints fix, such as the width of a head.
void solve_constraints(const ir::Graph& graph, Bindings& sizes) {
  for (const ir::Constraint& constraint : graph.constraints) {
    const auto& [relation, left, right] = constraint.condition;
    if (relation == Condition::Relation::AtMost || relation == Condition::Relation::AtLeast) continue;
    // State that could also be broadcast gets the full size.
    const auto solution = Condition::equal(left.substitute(sizes), right.substitute(sizes)).solve();
    if (solution && solution->second.is_constant()) sizes.set(solution->first, solution->second.value());
  }
  for (const ir::Node& node : graph.nodes) {
    for (const ir::Body& body : node.op->bodies()) {
      for (const ir::Constraint& constraint : body->constraints) {
        const auto solution = constraint.condition.solve();
        if (solution && solution->second.is_constant() && !sizes.find(solution->first))
          sizes.set(solution->first, solution->second.value());
      }
    }
  }
}

}  // namespace

std::vector<Carried> describe_carried(const ir::Graph& graph, const StatePairs& pairs) {
  const auto index_of = [](const std::vector<ir::NamedValue>& values, const std::string& name) {
    return static_cast<size_t>(std::ranges::find(values, name, &ir::NamedValue::name) - values.begin());
  };
  std::vector<Carried> all;
  for (const auto& [output, input] : pairs) {
    all.push_back({index_of(graph.inputs, input), index_of(graph.outputs, output)});
    describe(graph, all.back());
  }
  std::ranges::sort(all, {}, &Carried::input);
  return all;
}

InitialShapes::InitialShapes(const ir::Graph& graph, std::span<const Datum> inputs, int64_t batch_size)
    : graph_(graph), batch_size_(batch_size) {
  const auto is_dynamic = [](const ir::Node& node) { return node.op->mode() == ir::Op::Mode::Dynamic; };
  is_opaque_ = std::ranges::any_of(graph.nodes, is_dynamic);
  for (size_t i = 0; i < inputs.size(); ++i) {
    // An input that does not fit gets another graph, or is for the run to report.
    if (!inputs[i].is_absent() && !runtime::bind(graph[graph.inputs[i].value].type, inputs[i], given_))
      is_opaque_ = true;
  }
  sizes_ = given_;
  solve_constraints(graph, sizes_);
}

Shape InitialShapes::of(const Carried& carried) const {
  const std::string& name = graph_.inputs[carried.input].name;
  const std::optional<Dims>& declared = graph_[graph_.inputs[carried.input].value].type.shape;
  check(declared.has_value(), "the model does not give the shape of {}, so set its first state", quote(name));
  Shape shape;
  // Where the graph hides what the state must agree with, its one open size is taken for that of the batch.
  const auto follows_inputs = [&](const Dim& size) { return !size.is_constant() && is_known(size, given_); };
  bool may_be_batch = is_opaque_ && std::ranges::none_of(*declared, follows_inputs);
  for (const Dim& size : *declared) {
    const bool is_length = carried.axis == std::ssize(shape);
    if (is_length && carried.kind != Carried::Kind::Addressed) {
      shape.push_back(0);
    } else if (is_known(size, sizes_)) {
      shape.push_back(size.evaluate(sizes_));
    } else if (carried.kind == Carried::Kind::Settled && !shape.empty()) {
      shape.push_back(0);
    } else {
      check(!is_length && may_be_batch, "the inputs do not tell the size {} of {}, so set its first state",
            size, quote(name));
      may_be_batch = false;
      shape.push_back(batch_size_);
    }
  }
  return shape;
}

}  // namespace axil::api
