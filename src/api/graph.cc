#include <algorithm>
#include <unordered_set>

#include "api/input_sizes.h"
#include "api/inputs.h"
#include "api/state.h"
#include "base/checked.h"
#include "base/machine.h"
#include "base/watch.h"
#include "graph/analysis.h"
#include "ops/analysis/batching.h"
#include "ops/control/deferred.h"

namespace axil {
namespace {

/// The stand-in for a weight whose file is absent.
bool is_absent_weight(const ir::Node& node) {
  const auto* op = node.op.as<ops::Unsupported>();
  return op != nullptr && !op->types.empty();
}

}  // namespace

Value Graph::State::describe(const ir::NamedValue& named) const {
  const Type& type = written[named.value].type;
  const Layout& layout = named.layout.defined() ? named.layout : layouts[named.value.id];
  return {named.name, type.dtype, type.shape, layout, type.sequence, type.optional};
}

ir::Graph Graph::State::named() const {
  ir::Graph needed = written;
  ir::prune(needed);
  std::erase_if(needed.names, [&](const ir::NamedValue& named) {
    return needed.producer(named.value) == nullptr && !needed[named.value].constant;
  });
  return needed;
}

const std::string& Graph::format() const { return state_->format; }

const std::vector<Value>& Graph::inputs() const { return state_->inputs; }

const std::vector<Value>& Graph::outputs() const { return state_->outputs; }

std::vector<Value> Graph::values() const {
  std::vector<Value> values;
  values.reserve(state_->written.names.size());
  for (const ir::NamedValue& named : state_->written.names) values.push_back(state_->describe(named));
  return values;
}

std::vector<Constraint> Graph::constraints() const {
  std::vector<Constraint> constraints;
  for (const ir::Constraint& constraint : state_->graph.constraints) {
    constraints.push_back({to_string(constraint.condition), constraint.cause()});
  }
  return constraints;
}

std::vector<std::string> Graph::unsupported() const {
  std::map<std::string, std::pair<std::string, int>> found;  // the first node, and the count
  ir::for_each_node(state_->graph, [&](const ir::Graph& /*graph*/, const ir::Node& node) {
    const auto* op = node.op.as<ops::Unsupported>();
    if (op == nullptr) return;
    auto& [first, count] = found[op->what];
    if (count == 0 && !node.origins.empty()) first = node.origins[0]->name;
    ++count;
  });
  std::vector<std::string> lines;
  for (const auto& [what, place] : found) {
    const auto& [first, count] = place;
    const std::string others = count > 1 ? str(" and {} more", count - 1) : "";
    lines.push_back(first.empty() ? what : str("{} (node {}{})", what, quote(first), others));
  }
  return lines;
}

void Graph::check_supported() const {
  const std::vector<std::string> missing = unsupported();
  if (missing.empty()) return;
  const bool lacks_weights = std::ranges::any_of(state_->graph.nodes, is_absent_weight);
  if (missing.size() == 1 && lacks_weights)
    throw ModelError(str("the model cannot run without {}", missing[0]));
  std::string list;
  for (const std::string& line : missing) list += "\n  " + line;
  throw UnsupportedError(str("the model {}has operators that Axil does not support:{}",
                             lacks_weights ? "lacks its weights, and " : "", list));
}

std::vector<std::string> Graph::labels() const { return state_->importer->labels(); }

bool Graph::takes_masks() const { return state_->importer->takes_masks(); }

bool Graph::has_states() const { return state_->importer->has_states(); }

bool Graph::independent_samples() const {
  return ops::prove_independent_samples(state_->graph, state_->layouts).has_value();
}

Metadata Graph::metadata() const {
  return classified(ErrorKind::Model, [&] { return state_->importer->metadata(); });
}

int64_t Graph::parameter_count() const {
  std::unordered_set<const ir::Constant*> seen;
  int64_t count = 0;
  const auto add = [&](const ir::ValueInfo& value) {
    if (ir::is_weight(value) && seen.insert(value.constant.get()).second)
      count = checked_add(count, value.constant->size());
  };
  for (const ir::NamedValue& named : state_->written.names) add(state_->written[named.value]);
  for (const ir::Node& node : state_->written.nodes) {
    if (!is_absent_weight(node)) continue;
    const std::optional<Dims>& shape = state_->written[node.outputs[0]].type.shape;
    if (shape && to_shape(*shape)) count = checked_add(count, product(*shape).value());
  }
  // A body's copy of a constant that was folded outside it is not one more weight.
  for (const ir::ValueInfo& value : state_->written.values) seen.insert(value.constant.get());
  ir::for_each_node(state_->written, [&](const ir::Graph& /*graph*/, const ir::Node& node) {
    for (const ir::Body& body : node.op->bodies()) std::ranges::for_each(body->values, add);
  });
  return count;
}

Dim Graph::flops() const { return ir::count_flops(state_->graph); }

std::optional<size_t> Graph::peak_memory(const Bindings& sizes) const {
  return classified(ErrorKind::Input, [&] { return runtime::Program::peak_memory(state_->graph, sizes); });
}

Model Graph::compile(const CompileOptions& options, const Interrupt& interrupt) const {
  check_supported();

  auto model = std::make_shared<Model::State>();
  model->inputs = state_->inputs;
  model->outputs = state_->outputs;
  model->batch_axes = ops::prove_independent_samples(state_->graph, state_->layouts);
  model->options = {api::thread_count(options.threads), options.optimize};
  model->memory_limit = options.memory_limit.value_or(available_memory());
  model->metadata = metadata();
  model->unshared_shapes = api::without_shared_symbols(state_->inputs);
  const bool may_compile_again = !state_->guessed.empty() || !model->unshared_shapes.empty();
  runtime::Options first = model->options;
  if (may_compile_again) first.weights = &model->weights;
  model->program = watched(interrupt, [&] {
    return classified(ErrorKind::Model, [&] { return runtime::Program::compile(state_->graph, first); });
  });
  // An importer holds a model in memory whole, which is too much to keep just for better messages.
  if (!state_->from_memory || may_compile_again) {
    model->importer = state_->importer;
    model->import_options = state_->options;
    model->guessed = state_->guessed;
  }
  return Model(std::move(model));
}

}  // namespace axil
