#include "simplify/branches.h"

#include <algorithm>

#include "graph/analysis.h"
#include "ops/control/control.h"

namespace axil::simplify {
namespace {

/// The symbols that anything but the node that gives them their values depends on.
ir::SymbolSet needed_symbols(const ir::Graph& graph) {
  ir::SymbolSet needed;
  for (const ir::Node& node : graph.nodes) {
    ir::SymbolSet own;
    ir::collect_symbols(graph, node, own);
    for (const std::string& symbol : node.defines) own.erase(symbol);
    needed.merge(own);
  }
  for (const ir::Constraint& constraint : graph.constraints) {
    for (const std::string& symbol : constraint.condition.symbols()) needed.insert(symbol);
  }
  return needed;
}

template <class T>
void keep_marked(std::vector<T>& items, const std::vector<bool>& marks) {
  std::vector<T> kept;
  for (size_t i = 0; i < items.size(); ++i) {
    if (marks[i]) kept.push_back(std::move(items[i]));
  }
  items = std::move(kept);
}

void keep_results(ir::Graph& graph, ir::Node& node, const std::vector<bool>& marks) {
  std::vector<ir::Body> bodies;
  for (const ir::Body& body : node.op->bodies()) {
    ir::Graph copy = *body;
    keep_marked(copy.outputs, marks);
    ir::remove_dead_nodes(copy);
    bodies.push_back(std::make_shared<const ir::Graph>(std::move(copy)));
  }
  node.op = node.op->with_bodies(bodies);
  for (size_t i = 0; i < marks.size(); ++i) {
    if (!marks[i]) graph[node.outputs[i]].producer = -1;
  }
  keep_marked(node.outputs, marks);
  ir::SymbolSet bound;
  for (const ir::Value output : node.outputs) ir::collect_symbols(graph[output].type, bound);
  std::erase_if(node.defines, [&](const std::string& symbol) { return !bound.contains(symbol); });
}

}  // namespace

void drop_unused_results(ir::Graph& graph) {
  const std::vector<int> uses = ir::count_uses(graph);
  const auto is_unused = [&](ir::Value value) { return uses[value.id] == 0; };
  std::optional<ir::SymbolSet> needed;
  for (ir::Node& node : graph.nodes) {
    if (node.op.as<ops::If>() == nullptr || std::ranges::none_of(node.outputs, is_unused)) continue;
    if (!needed) needed = needed_symbols(graph);
    std::vector<bool> marks;
    for (const ir::Value output : node.outputs) {
      ir::SymbolSet symbols;
      ir::collect_symbols(graph[output].type, symbols);
      const auto is_needed_size = [&](const std::string& symbol) {
        return symbols.contains(symbol) && needed->contains(symbol);
      };
      marks.push_back(!is_unused(output) || std::ranges::any_of(node.defines, is_needed_size));
    }
    if (std::ranges::count(marks, true) > 0) keep_results(graph, node, marks);
  }
}

}  // namespace axil::simplify
