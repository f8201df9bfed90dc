#include "runtime/stages.h"

#include <algorithm>
#include <map>

#include "graph/readers.h"
#include "ops/control/control.h"
#include "ops/movement/append.h"

namespace axil::runtime {
namespace {

std::vector<Stage> split_at_dynamic_nodes(const ir::Graph& graph) {
  std::vector<Stage> stages;
  auto begin = graph.nodes.begin();
  for (auto node = begin; node != graph.nodes.end(); ++node) {
    if (node->op->mode() != ir::Op::Mode::Dynamic) continue;
    stages.push_back({.nodes = {begin, node}, .dynamic = &*node});
    begin = node + 1;
  }
  stages.push_back({.nodes = {begin, graph.nodes.end()}});
  return stages;
}

void assign_constraints_and_symbols(const ir::Graph& graph, std::vector<Stage>& stages) {
  std::map<std::string, size_t> known_from;
  std::vector<ir::SymbolSet> symbols(stages.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    for (const ir::Node& node : stages[i].nodes) ir::collect_symbols(graph, node, symbols[i]);
    if (stages[i].dynamic == nullptr) continue;
    for (const std::string& symbol : stages[i].dynamic->defines) known_from[symbol] = i + 1;
  }
  for (const ir::Constraint& constraint : graph.constraints) {
    const std::vector<std::string> used = constraint.condition.symbols();
    size_t first = 0;
    for (const std::string& symbol : used) first = std::max(first, known_from[symbol]);
    stages[first].constraints.push_back(&constraint);
    symbols[first].insert(used.begin(), used.end());
  }
  for (size_t i = 0; i < stages.size(); ++i) stages[i].symbols.assign(symbols[i].begin(), symbols[i].end());
}

bool is_cache_site(const ir::Graph& graph, const ir::Readers& readers, const Stage& stage,
                   const ir::Node& node) {
  if (node.op.as<ops::Append>() == nullptr) return false;
  const ir::Value cache = node.inputs[ops::Append::Cache];
  const ir::Value result = node.outputs[0];
  const DType dtype = graph[cache].type.dtype;
  const bool is_input = graph.producer(cache) == nullptr && !graph[cache].constant;
  const ir::Node* last_reader = readers.last(result);
  return is_input && dtype != DType::String && dtype != DType::Bool && readers.only(cache) == &node &&
         node.inputs[ops::Append::Entries] != cache && readers.is_output(result) &&
         (last_reader == nullptr || last_reader <= &stage.nodes.back());
}

/// What the new entries' shapes depend on stays the same from token to token, and the rest may not.
void set_lengths_apart(const ir::Graph& graph, Stage& stage) {
  ir::SymbolSet steady;
  for (const CacheSite& site : stage.caches) {
    ir::collect_symbols(graph[site.node->inputs[ops::Append::Entries]].type, steady);
  }
  for (const CacheSite& site : stage.caches) {
    const int axis = site.node->op.as<ops::Append>()->axis;
    for (const std::string& symbol : (*graph[site.node->inputs[0]].type.shape)[axis].symbols())
      steady.erase(symbol);
  }
  for (const std::string& symbol : stage.symbols) {
    if (!steady.contains(symbol)) stage.lengths.insert(symbol);
  }
  std::erase_if(stage.symbols, [&](const std::string& symbol) { return stage.lengths.contains(symbol); });
}

void find_caches(const ir::Graph& graph, Schedule& schedule) {
  const ir::Readers readers(graph);
  schedule.is_cache.assign(graph.values.size(), false);
  for (Stage& stage : schedule.stages) {
    for (const ir::Node& node : stage.nodes) {
      if (!is_cache_site(graph, readers, stage, node)) continue;
      stage.caches.push_back({&node, schedule.slot[node.inputs[0].id]});
      schedule.is_cache[node.inputs[0].id] = true;
    }
    if (!stage.caches.empty()) set_lengths_apart(graph, stage);

    // A branch decides for itself what is a cache, among the inputs that only it reads.
    if (stage.dynamic == nullptr || stage.dynamic->op.as<ops::If>() == nullptr) continue;
    for (const ir::Value input : std::span(stage.dynamic->inputs).subspan(1))
      schedule.is_cache[input.id] = graph.producer(input) == nullptr && readers.only(input) == stage.dynamic;
    for (const ir::Value output : stage.dynamic->outputs)
      schedule.is_cache[output.id] = readers.last(output) == nullptr;
  }
}

}  // namespace

Schedule schedule(const ir::Graph& graph) {
  Schedule result{.stages = split_at_dynamic_nodes(graph)};
  assign_constraints_and_symbols(graph, result.stages);
  result.slot.assign(graph.values.size(), -1);
  result.access.assign(graph.values.size(), ir::Access::Strided);

  std::vector<size_t> last_stage;  // by slot
  const auto pass_between_stages = [&](ir::Value value, size_t stage) {
    if (!value || graph[value].constant) return;
    int& slot = result.slot[value.id];
    if (slot < 0) slot = result.slot_count++;
    last_stage.resize(result.slot_count);
    last_stage[slot] = stage;
  };

  for (const ir::NamedValue& input : graph.inputs) pass_between_stages(input.value, 0);
  for (size_t i = 0; i < result.stages.size(); ++i) {
    const Stage& stage = result.stages[i];
    for (const ir::Node& node : stage.nodes) {
      for (size_t k = 0; k < node.inputs.size(); ++k) {
        const ir::Value input = node.inputs[k];
        if (!input) continue;
        result.access[input.id] = std::min(result.access[input.id], node.op->access(k));
        const ir::Node* producer = graph.producer(input);
        if (producer == nullptr || producer < stage.nodes.data()) pass_between_stages(input, i);
      }
    }
    if (stage.dynamic == nullptr) continue;
    for (const ir::Value input : stage.dynamic->inputs) pass_between_stages(input, i);
    for (const ir::Value output : stage.dynamic->outputs) pass_between_stages(output, i);
  }
  for (const ir::NamedValue& output : graph.outputs) pass_between_stages(output.value, result.stages.size());

  result.last_output.resize(result.slot_count);
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (const int slot = result.slot[graph.outputs[i].value.id]; slot >= 0) result.last_output[slot] = i;
  }
  for (int slot = 0; slot < result.slot_count; ++slot) {
    if (last_stage[slot] < result.stages.size()) result.stages[last_stage[slot]].spent_slots.push_back(slot);
  }
  for (size_t i = 0; i + 1 < result.stages.size(); ++i) {
    Stage& stage = result.stages[i];
    stage.is_last_use.resize(stage.dynamic->inputs.size());
    for (size_t k = stage.is_last_use.size(); k-- > 0;) {
      const ir::Value input = stage.dynamic->inputs[k];
      const int slot = input ? result.slot[input.id] : -1;
      stage.is_last_use[k] = slot >= 0 && last_stage[slot] == i;
      if (stage.is_last_use[k]) last_stage[slot] = SIZE_MAX;
    }
  }
  find_caches(graph, result);
  return result;
}

}  // namespace axil::runtime
