#include <algorithm>

#include "api/input_sizes.h"
#include "api/inputs.h"
#include "api/state.h"
#include "base/machine.h"
#include "base/watch.h"
#include "graph/analysis.h"
#include "ops/analysis/batching.h"
#include "ops/control/deferred.h"
#include "report/parameters.h"

namespace axil {
namespace {

/// The stand-in for a weight whose file is absent.
bool is_absent_weight(const ir::Node& node) {
  const auto* op = node.op.as<ops::Unsupported>();
  return op != nullptr && !op->types.empty();
}

std::vector<Constraint> constraints_among(const report::Explanation& explanation, bool on_inputs) {
  std::vector<Constraint> constraints;
  for (const report::Explanation::Limit& limit : explanation.limits()) {
    if (limit.is_on_inputs == on_inputs)
      constraints.push_back({limit.rule.formula, limit.cause, limit.rule.text, limit.branch});
  }
  return constraints;
}

int64_t count_nodes(const ir::Outline& outline) {
  int64_t count = std::ssize(outline.nodes);
  for (const ir::Outline::Node& node : outline.nodes) {
    for (const ir::Outline& body : node.bodies) count += count_nodes(body);
  }
  return count;
}

/// Adds the symbols that `sizes` call by the file's names, and those that the constraints fix.
Bindings with_implied_sizes(const Graph::State& state, const Bindings& sizes) {
  Bindings all = sizes;
  for (const Value& input : state.inputs) {
    for (const Dim& symbol : input.shape.value_or(Dims())) {
      if (symbol.as_symbol() == nullptr) continue;
      Dim size = symbol.substitute(sizes);
      if (!size.is_constant()) size = state.explanation.simplify(symbol).substitute(sizes);
      if (size.is_constant()) all.set(*symbol.as_symbol(), size.value());
    }
  }
  return all;
}

}  // namespace

Value Graph::State::describe(const ir::NamedValue& named) const {
  const Type& type = written[named.value].type;
  const Layout& layout = named.layout.defined() ? named.layout : layouts[named.value.id];
  return {named.name, type.dtype, type.shape, layout, type.sequence, type.optional};
}

Value Graph::State::explain(const ir::NamedValue& named, report::ShapeSimplifier& simplify) const {
  Value value = describe(named);
  const bool is_input = written[named.value].producer < 0;  // or a constant, which has no formulas
  if (!value.shape || is_input) return value;
  for (Dim& size : *value.shape) size = simplify(size);
  return value;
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

std::optional<uint64_t> Graph::file_size() const {
  return state_->from_memory ? std::nullopt : std::optional(state_->file_size);
}

const std::vector<Value>& Graph::inputs() const { return state_->inputs; }

const std::vector<Value>& Graph::outputs() const { return state_->outputs; }

std::vector<Value> Graph::values() const {
  std::vector<Value> values;
  values.reserve(state_->written.names.size());
  report::ShapeSimplifier simplify(state_->explanation);
  for (const ir::NamedValue& named : state_->written.names)
    values.push_back(state_->explain(named, simplify));
  return values;
}

std::vector<Constraint> Graph::constraints() const { return constraints_among(state_->explanation, true); }

std::vector<Constraint> Graph::data_constraints() const {
  return constraints_among(state_->explanation, false);
}

std::vector<DataSize> Graph::data_sizes() const {
  std::vector<DataSize> sizes;
  for (const auto& [symbol, source] : state_->explanation.data_sizes()) sizes.push_back({symbol, source});
  return sizes;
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

int64_t Graph::node_count() const {
  const std::optional<ir::Outline> outline = state_->importer->outline();
  return outline ? count_nodes(*outline) : std::ssize(state_->written.nodes);
}

int64_t Graph::parameter_count() const {
  return classified(ErrorKind::Model,
                    [&] { return report::Parameters(state_->written, *state_->importer).total(); });
}

Dim Graph::flops() const { return state_->explanation.flops(state_->graph); }

std::optional<size_t> Graph::peak_memory(const Bindings& sizes) const {
  return classified(ErrorKind::Input, [&] {
    return runtime::Program::peak_memory(state_->graph, with_implied_sizes(*state_, sizes));
  });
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
