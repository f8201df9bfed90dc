#include "graph/analysis.h"

#include <algorithm>
#include <unordered_map>

#include "graph/inference.h"

namespace axil::ir {
namespace {

void collect_symbols(const Dims& dims, SymbolSet& symbols) {
  for (const Dim& dim : dims) {
    if (dim.is_constant()) continue;
    if (const std::string* name = dim.as_symbol()) {
      symbols.insert(*name);
    } else {
      for (std::string& part : dim.symbols()) symbols.insert(std::move(part));
    }
  }
}

void collect_symbols(const Constraint& constraint, SymbolSet& symbols) {
  collect_symbols({constraint.condition.left, constraint.condition.right}, symbols);
}

/// Marks what the outputs need, through values and through symbols that are bound on the way. A node also
/// needs the symbols of its constraints.
std::vector<bool> find_live_nodes(const Graph& graph, std::vector<bool>& live_values,
                                  SymbolSet live_symbols = {}) {
  const bool binds_symbols = std::any_of(graph.nodes.begin(), graph.nodes.end(),
                                         [](const Node& node) { return !node.defines.empty(); });
  std::unordered_map<const Origin*, SymbolSet> checked;
  for (const Constraint& constraint : graph.constraints) {
    if (binds_symbols && !constraint.origins.empty())
      collect_symbols(constraint, checked[constraint.origins[0].get()]);
  }
  std::vector<bool> live(graph.nodes.size());
  for (const NamedValue& output : graph.outputs) live_values[output.value.id] = true;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    live[i] = std::any_of(node.outputs.begin(), node.outputs.end(),
                          [&](Value output) { return live_values[output.id] && !graph[output].constant; }) ||
              std::any_of(node.defines.begin(), node.defines.end(),
                          [&](const std::string& symbol) { return live_symbols.contains(symbol); });
    if (!live[i]) continue;
    for (const Values* values : {&node.inputs, &node.outputs}) {
      for (const Value value : *values) {
        if (value) live_values[value.id] = true;
      }
    }
    if (!binds_symbols) continue;
    collect_symbols(graph, node, live_symbols);
    for (const auto& origin : node.origins) live_symbols.merge(checked[origin.get()]);
  }
  return live;
}

void remove_nodes(Graph& graph, const std::vector<bool>& live, const std::vector<bool>& live_values) {
  size_t kept = 0;
  SymbolSet never_bound;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    for (const Value output : node.outputs) graph[output].producer = live[i] ? static_cast<int>(kept) : -1;
    if (live[i]) {
      if (kept != i) graph.nodes[kept] = std::move(node);
      ++kept;
    } else {
      never_bound.insert(node.defines.begin(), node.defines.end());
    }
  }
  graph.nodes.erase(graph.nodes.begin() + static_cast<ptrdiff_t>(kept), graph.nodes.end());
  for (size_t id = 0; id < graph.values.size(); ++id) {
    if (!live_values[id]) graph.values[id].constant.reset();
  }
  if (never_bound.empty()) return;
  std::erase_if(graph.constraints, [&](const Constraint& constraint) {
    const std::vector<std::string> symbols = constraint.condition.symbols();
    return std::any_of(symbols.begin(), symbols.end(),
                       [&](const auto& name) { return never_bound.contains(name); });
  });
}

/// Conditions that differ in this cannot imply each other.
std::string subject_of(const Condition& condition) {
  std::string left = to_string(condition.left);
  const bool is_bound =
      condition.relation == Condition::Relation::AtMost || condition.relation == Condition::Relation::AtLeast;
  if (is_bound) return left;
  const std::string right = to_string(condition.right);
  return std::min(left, right) + " " + std::max(left, right);
}

void remove_implied_constraints(std::vector<Constraint>& constraints) {
  constexpr size_t kMostRivals = 64;  // bounds that cannot be compared would otherwise take quadratic time
  std::unordered_map<std::string, std::vector<size_t>> kept;
  std::vector<bool> implied(constraints.size());
  for (size_t next = 0; next < constraints.size(); ++next) {
    const Condition& condition = constraints[next].condition;
    std::vector<size_t>& rivals = kept[subject_of(condition)];
    implied[next] = std::ranges::any_of(
        rivals, [&](size_t other) { return constraints[other].condition.implies(condition); });
    if (implied[next]) continue;
    for (const size_t other : rivals) implied[other] = condition.implies(constraints[other].condition);
    std::erase_if(rivals, [&](size_t other) { return implied[other]; });
    if (rivals.size() < kMostRivals) rivals.push_back(next);
  }
  std::vector<Constraint> needed;
  for (size_t i = 0; i < constraints.size(); ++i) {
    if (!implied[i]) needed.push_back(std::move(constraints[i]));
  }
  constraints = std::move(needed);
}

}  // namespace

void collect_symbols(const Type& type, SymbolSet& symbols) {
  if (type.shape) collect_symbols(*type.shape, symbols);
}

void collect_symbols(const Graph& graph, const Node& node, SymbolSet& symbols) {
  collect_symbols(node.op->dims(), symbols);
  for (const Values* values : {&node.inputs, &node.outputs}) {
    for (const Value value : *values) {
      if (value) collect_symbols(graph[value].type, symbols);
    }
  }
  for (const Body& body : node.op->bodies()) {
    for (const Node& inner : body->nodes) collect_symbols(*body, inner, symbols);
    for (const Constraint& constraint : body->constraints) collect_symbols(constraint, symbols);
  }
}

void for_each_node(const Graph& graph, FunctionRef<void(const Graph&, const Node&)> visit) {
  for (const Node& node : graph.nodes) {
    visit(graph, node);
    for (const Body& body : node.op->bodies()) for_each_node(*body, visit);
  }
}

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const Value input : node.inputs) {
      if (input) ++uses[input.id];
    }
  }
  for (const NamedValue& output : graph.outputs) ++uses[output.value.id];
  return uses;
}

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> live_values(graph.values.size());
  SymbolSet checked;
  for (const Constraint& constraint : graph.constraints) collect_symbols(constraint, checked);
  remove_nodes(graph, find_live_nodes(graph, live_values, std::move(checked)), live_values);
}

void prune(Graph& graph) {
  std::vector<bool> live_values(graph.values.size());
  const std::vector<bool> live = find_live_nodes(graph, live_values);

  std::unordered_map<const Origin*, bool> matters;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const auto& origin : graph.nodes[i].origins) matters[origin.get()] |= live[i];
  }
  std::erase_if(graph.constraints, [&](const Constraint& constraint) {
    const auto entry = constraint.origins.empty() ? matters.end() : matters.find(constraint.origins[0].get());
    return entry != matters.end() && !entry->second;
  });
  remove_nodes(graph, live, live_values);
  remove_implied_constraints(graph.constraints);
}

bool is_weight(const Constant& constant) {
  const DType dtype = constant.dtype();
  return !constant.shape().empty() && dtype != DType::Int64 && dtype != DType::Bool && dtype != DType::String;
}

bool is_weight(const ValueInfo& value) {
  return value.constant && value.producer < 0 && is_weight(*value.constant);
}

Dim count_flops(const Graph& graph, const Node& node) {
  if (!node.op->bodies().empty()) return count_flops(*node.op->bodies().front());
  if (node.op->mode() != Op::Mode::Kernel || graph[node.outputs[0]].content) return 0;
  return node.op->flops(Signature(graph, node.inputs), *graph[node.outputs[0]].type.shape);
}

Dim count_flops(const Graph& graph) {
  Dim total;
  for (const Node& node : graph.nodes) total = total + count_flops(graph, node);
  return total;
}

}  // namespace axil::ir
