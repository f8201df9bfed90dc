#include <algorithm>

#include "api/input_sizes.h"
#include "api/state.h"
#include "base/brief_lock.h"
#include "base/budget.h"
#include "base/watch.h"
#include "cpu/binding.h"
#include "graph/analysis.h"
#include "graph/builder.h"
#include "kernels/target.h"

namespace axil {
namespace {

std::vector<std::string> quoted_names(const std::vector<Value>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Value& value : values) names.push_back(quote(value.name));
  return names;
}

Datum arranged_for(const Value& input, const Datum& datum) {
  if (datum.is_sequence()) {
    for (const Tensor& item : datum.sequence()) {
      const DType first = datum.sequence()[0].dtype();
      check(item.dtype() == first, "input {} is a sequence of both {} and {}", quote(input.name), first,
            item.dtype());
    }
  }
  if (!datum.is_tensor()) return datum;
  const Tensor& tensor = datum.tensor();
  check(tensor.defined(), "input {} is an undefined tensor", quote(input.name));
  const std::optional<std::vector<int>> order = tensor.layout().order_to(input.layout);
  return (order ? tensor.transpose(*order) : tensor).with_layout({});
}

std::vector<Datum> in_order(const std::vector<Value>& expected, const Inputs& given) {
  std::vector<Datum> ordered;
  std::vector<Value> missing;
  size_t used = 0;
  ordered.reserve(expected.size());
  for (const Value& input : expected) {
    const auto entry = given.find(input.name);
    if (entry == given.end() && !input.optional) missing.push_back(input);
    used += entry == given.end() ? 0 : 1;
    ordered.push_back(entry == given.end() ? Datum() : arranged_for(input, entry->second));
  }
  for (auto entry = given.begin(); used < given.size() && entry != given.end(); ++entry) {
    if (std::ranges::count(expected, entry->first, &Value::name) == 0) {
      fail("the model has no input {}; its inputs are {}", quote(entry->first), quoted_names(expected));
    }
  }
  if (missing.size() == 1) fail("input {} is missing", quote(missing[0].name));
  if (!missing.empty()) fail("inputs {} are missing", quoted_names(missing));
  return ordered;
}

ir::Graph import_with(const Model::State& model, const api::InputShapes& shapes) {
  const BudgetScope not_of_the_run(BudgetScope::kNone);
  ir::ImportOptions options = model.import_options;
  for (const auto& [name, shape] : shapes) options.shapes[name] = shape;
  ir::Graph graph = model.importer->import(options);
  ir::prune(graph);
  return graph;
}

/// The program for shapes that are more general than the model's own. The last one is kept.
std::shared_ptr<const cpu::Program> general_program(const Model::State& model,
                                                    const api::InputShapes& shapes) {
  if (const auto lock = brief_lock(&model); model.general && shapes == model.general_shapes)
    return model.general;
  // Threads that miss at once each compile, and so none waits for another that a fork has left behind.
  cpu::WeightStore weights = model.weights;
  cpu::Options options = model.options;
  options.weights = &weights;
  const std::shared_ptr<const cpu::Program> program =
      cpu::Program::compile(import_with(model, shapes), options);
  api::InputShapes key = shapes;
  const auto lock = brief_lock(&model);
  model.general_shapes.swap(key);
  return model.general = program;
}

/// Whether an input has its declared type and sizes, whatever the other inputs and axes make of its symbols.
bool fits_alone(const Value& input, const Datum& datum) {
  Type type{input.dtype, input.shape, input.sequence, input.optional};
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
    if (!(*type.shape)[axis].is_constant()) (*type.shape)[axis] = ir::unnamed_axis(0, axis);
  }
  Bindings sizes;
  return cpu::bind(type, datum, sizes);
}

/// Throws unless the input's shape was only a guess, and the graph takes the one that came as well. Importing
/// again with that shape finds the node that objects to it, if one does.
void admit(const Model::State& model, const Value& input, const Datum& datum) {
  const Type declared{input.dtype, input.shape, input.sequence, input.optional};
  const Type given = cpu::type_of(datum);
  if (model.importer && datum.is_tensor() && given.dtype == declared.dtype && !declared.sequence) {
    try {
      import_with(model, {{input.name, *given.shape}});
      if (model.guessed.contains(input.name)) return;
    } catch (const ir::Unsatisfied& error) {
      fail("input {} is {}, but {}; the model takes {}", quote(input.name), *given.shape, error.cause(),
           *input.shape);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the plain message will do
    }
  }
  fail("input {} is {}, but the model takes {}", quote(input.name),
       datum.is_absent() ? "absent" : to_string(given), declared);
}

std::vector<Datum> execute(const Model::State& model, const Inputs& inputs, cpu::Profile* profile) {
  try {
    return model.program->run(in_order(model.inputs, inputs), {}, profile);
  } catch (const cpu::InputMismatch&) {
    std::vector<Datum> ordered = in_order(model.inputs, inputs);
    // Exporters give one symbol to axes that need not agree. The general program does not believe them.
    api::InputShapes shapes = api::without_shared_symbols(model.inputs);
    for (size_t i = 0; i < ordered.size(); ++i) {
      if (fits_alone(model.inputs[i], ordered[i])) continue;
      admit(model, model.inputs[i], ordered[i]);
      Dims& shape = shapes[model.inputs[i].name] = {};
      while (std::ssize(shape) < ordered[i].tensor().rank())
        shape.push_back(ir::unnamed_axis(i, shape.size()));
    }
    if (shapes.empty()) throw;
    return general_program(model, shapes)->run(std::move(ordered), {}, profile);
  }
}

void as_a_run(const Model::State& model, const Interrupt& interrupt, FunctionRef<void()> work) {
  const auto budget = std::make_shared<Budget>(model.memory_limit);
  const BudgetScope scope(budget);
  watched(interrupt, work);
}

/// A copy, unless nothing else refers to the tensor's memory.
Tensor unshared(const Tensor& tensor) { return tensor.owner().use_count() == 1 ? tensor : tensor.clone(); }

Datum as_output(const Value& output, const Datum& datum) {
  if (datum.is_absent()) return datum;
  if (datum.is_tensor()) {
    const bool fits = std::ssize(output.layout.letters()) == datum.tensor().rank();
    return unshared(datum.tensor()).with_layout(fits ? output.layout : Layout());
  }
  Sequence items;
  for (const Tensor& item : datum.sequence()) items.push_back(unshared(item));
  return items;
}

}  // namespace

const Tensor& Outputs::operator[](std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  if (entry == entries_.end()) fail("the model has no output {}", quote(name));
  return entry->second.tensor();
}

const Tensor& Outputs::operator[](size_t index) const {
  check(index < size(), "the model has {} outputs, so none has index {}", size(), index);
  return entries_[index].second.tensor();
}

const std::vector<Value>& Model::inputs() const { return state_->inputs; }

const std::vector<Value>& Model::outputs() const { return state_->outputs; }

int Model::threads() const { return state_->options.threads; }

const std::optional<BatchAxes>& Model::batch_axes() const { return state_->batch_axes; }

Outputs Model::run(const Inputs& inputs, const Interrupt& interrupt) const {
  std::vector<Outputs::Entry> entries;
  as_a_run(*state_, interrupt, [&] {
    const std::vector<Datum> results = execute(*state_, inputs, nullptr);
    entries.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      entries.emplace_back(state_->outputs[i].name, as_output(state_->outputs[i], results[i]));
    }
  });
  return Outputs(std::move(entries));
}

std::vector<StepTiming> Model::profile(const Inputs& inputs, const Interrupt& interrupt) const {
  cpu::Profile profile;
  as_a_run(*state_, interrupt, [&] { execute(*state_, inputs, &profile); });
  return profile.take();
}

std::string simd_target() {
  kernels::apply_target_limit();
  return kernels::target_name();
}

}  // namespace axil
