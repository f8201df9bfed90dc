#include "simplify/rewriter.h"

#include <algorithm>
#include <utility>

#include "base/watch.h"
#include "graph/analysis.h"

namespace axil::simplify {
namespace {

size_t hash_of(const Node& node) {
  size_t hash = std::hash<std::string_view>()(node.op->name());
  for (const Value input : node.inputs) hash = hash * 1'000'003 + static_cast<size_t>(input.id);
  return hash;
}

bool can_stand_for(const Type& replacement, const Type& original) {
  return replacement.is_plannable() && original.is_plannable() && replacement.dtype == original.dtype &&
         replacement.shape->size() == original.shape->size();
}

/// A step that stands for thousands of nodes names the first of them, or merging would take quadratic time.
void append_new(ir::Origins& origins, const ir::Origins& more) {
  constexpr size_t kMostOrigins = 128;
  for (const auto& origin : more) {
    if (origins.size() == kMostOrigins) return;
    if (std::ranges::find(origins, origin) == origins.end()) origins.push_back(origin);
  }
}

}  // namespace

void Rewriter::run(ir::Graph& graph, const Rules& rules, Journal& journal, int64_t max_growth) {
  // A later sweep finds only what was held up by a use that has since died.
  constexpr int kMaxSweeps = 4;
  ir::remove_dead_nodes(graph);
  for (int i = 0; i < kMaxSweeps && Rewriter(graph, rules, journal, max_growth).sweep(); ++i) {
  }
}

Rewriter::Rewriter(ir::Graph& graph, const Rules& rules, Journal& journal, int64_t max_growth)
    : Builder(graph, journal.folding_budget),
      graph_(graph),
      rules_(rules),
      journal_(journal),
      max_growth_(max_growth),
      // Far more than rules that make progress can use. Every step is valid, so stopping anywhere is safe.
      budget_(1000 + 100 * std::ssize(graph.nodes)) {
  for (const int count : ir::count_uses(graph)) facts_.push_back({.uses = count});
}

bool Rewriter::sweep() {
  const int64_t applied_before = journal_.applied;
  // Those of the original nodes already imply whatever their replacements need.
  std::vector<ir::Constraint> constraints = std::exchange(graph_.constraints, {});
  pending_ = std::exchange(graph_.nodes, {});
  std::ranges::reverse(pending_);
  while (!pending_.empty()) {
    Node node = std::move(pending_.back());
    pending_.pop_back();
    visit(std::move(node));
  }
  for (ir::NamedValue& output : graph_.outputs) output.value = resolve(output.value);
  for (ir::NamedValue& named : graph_.names) named.value = resolve(named.value);
  for (ir::ValueInfo& value : graph_.values) value.producer = -1;  // until the nodes that stay are numbered
  graph_.nodes.assign(std::make_move_iterator(visited_.begin()), std::make_move_iterator(visited_.end()));
  graph_.constraints = std::move(constraints);
  ir::remove_dead_nodes(graph_);
  return journal_.applied > applied_before;
}

void Rewriter::visit(Node node) {
  checkpoint();
  for (Value& input : node.inputs) input = resolve(input);
  if (std::ranges::all_of(node.inputs, [&](Value input) { return !input || is_constant(input); }) &&
      is_needed(node)) {
    fold(node, max_growth_);
  }
  if (!is_needed(node)) {
    release(node);
    return;
  }

  if (node.op->mode() != ir::Op::Mode::Dynamic && budget_ > 0 && journal_.applied != journal_.limit) {
    if (const Replacement twin = find_twin(node); !twin.values.empty())
      return replace(node, twin.values, "repeat");
    set_origins(node.origins);
    for (const Rule& rule : rules_) {
      if (const Replacement found = attempt(rule, node); !found.values.empty()) {
        return replace(node, found.values, rule.name);
      }
    }
  }
  const Node& kept = visited_.emplace_back(std::move(node));
  for (const Value output : kept.outputs) facts_[output.id].producer = &kept;
  // Thousands of nodes may read one value, and to compare each with all the others would take quadratic time.
  constexpr size_t kMostLookalikes = 64;
  std::vector<const Node*>& lookalikes = by_inputs_[hash_of(kept)];
  if (lookalikes.size() < kMostLookalikes) lookalikes.push_back(&kept);
}

/// Follows replacements, and gives equal scalars one value so that the nodes that use them can be shared.
Value Rewriter::resolve(Value value) {
  if (!value) return value;
  while (facts_[value.id].replacement) value = facts_[value.id].replacement;
  const ir::ConstantPtr& constant = graph_[value].constant;
  if (!constant || constant->size() != 1 || constant->dtype() == DType::String) return value;

  const Tensor scalar = constant->load();
  std::string key{static_cast<char>(scalar.dtype()), static_cast<char>(scalar.rank())};
  key.append(reinterpret_cast<const char*>(scalar.bytes()), scalar.byte_size());
  const Value first = scalars_.try_emplace(key, value).first->second;
  if (first != value) forward(value, first);
  return first;
}

void Rewriter::forward(Value from, Value to) {
  facts_[to.id].uses += std::exchange(facts_[from.id].uses, 0);
  facts_[from.id].replacement = to;
}

Replacement Rewriter::find_twin(const Node& node) const {
  const auto lookalikes = by_inputs_.find(hash_of(node));
  if (lookalikes == by_inputs_.end()) return {};
  for (const Node* twin : lookalikes->second) {
    if (twin->inputs == node.inputs && twin->op->equals(node.op) && is_needed(*twin)) return twin->outputs;
  }
  return {};
}

Replacement Rewriter::attempt(const Rule& rule, const Node& node) {
  Replacement found;
  try {
    const BudgetScope scope(journal_.folding_budget);
    found = rule.apply(*this, node);
  } catch (const ir::NotYetKnown&) {  // NOLINT(bugprone-empty-catch): no rule fits a tensor of unknown rank
  } catch (const Error& error) {
    // A formula may grow too large, say.
    check(!journal_.is_strict, "the rule {} failed at {}: {}", quote(rule.name), ir::label(node.origins),
          error.what());
  }
  const auto fits = [&](Value result, Value output) {
    return can_stand_for(graph_[result].type, graph_[output].type);
  };
  if (std::ranges::equal(found.values, node.outputs, fits)) return found;
  graph_.nodes.clear();
  return {};
}

void Rewriter::replace(const Node& node, const Values& results, std::string_view reason) {
  --budget_;
  ++journal_.applied;
  if (journal_.log != nullptr) journal_.log->push_back(str("{} at {}", reason, ir::label(node.origins)));

  std::vector<Node> added = std::exchange(graph_.nodes, {});
  facts_.resize(graph_.values.size());
  for (const Node& next : added) {
    for (const Value input : next.inputs) {
      if (input) ++facts_[input.id].uses;
    }
  }
  for (size_t i = 0; i < results.size(); ++i) forward(node.outputs[i], results[i]);
  ir::Origins absorbed = release(node);
  append_new(absorbed, node.origins);
  for (auto next = added.rbegin(); next != added.rend(); ++next) {
    if (next->op->mode() == ir::Op::Mode::Kernel) next->origins = absorbed;
    pending_.push_back(std::move(*next));
  }
}

bool Rewriter::is_needed(const Node& node) const {
  return !node.defines.empty() || std::ranges::any_of(node.outputs, [&](Value output) {
    return uses(output) > 0 && !is_constant(output);
  });
}

/// Takes back a node's uses. Returns the origins of the kernels that die with it, the earliest first.
ir::Origins Rewriter::release(const Node& node) {
  std::vector<const Node*> dead{&node};
  for (size_t i = 0; i < dead.size(); ++i) {
    for (const Value input : dead[i]->inputs) {
      if (!input || --facts_[input.id].uses > 0) continue;
      const Node* source = producer(input);
      if (source != nullptr && !is_needed(*source)) dead.push_back(source);
    }
  }
  ir::Origins origins;
  for (size_t i = dead.size(); i-- > 1;) {
    if (dead[i]->op->mode() == ir::Op::Mode::Kernel) append_new(origins, dead[i]->origins);
  }
  return origins;
}

const Node* Rewriter::producer(Value value) const {
  return value && value.id < std::ssize(facts_) && !is_constant(value) ? facts_[value.id].producer : nullptr;
}

std::optional<double> Rewriter::number(Value value) const {
  const ir::ConstantPtr& constant = graph_[value].constant;
  if (!constant || constant->size() != 1 || !is_float(constant->dtype())) return std::nullopt;
  return constant->load().item<double>();
}

Value Rewriter::add_folded(ir::Op op, Values inputs) {
  const Value result = add(std::move(op), std::move(inputs));
  if (!is_constant(result)) fold(graph_.nodes.back(), INT64_MAX / 2);
  return result;
}

void rewrite_bodies(ir::Graph& graph, FunctionRef<void(ir::Graph&)> pass) {
  for (Node& node : graph.nodes) {
    std::vector<ir::Body> bodies;
    for (const ir::Body& body : node.op->bodies()) {
      ir::Graph copy = *body;
      pass(copy);
      bodies.push_back(std::make_shared<const ir::Graph>(std::move(copy)));
    }
    if (!bodies.empty()) node.op = node.op->with_bodies(bodies);
  }
}

}  // namespace axil::simplify
