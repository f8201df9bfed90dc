#include "api/execution.h"

#include <algorithm>

#include "base/brief_lock.h"
#include "base/budget.h"
#include "base/watch.h"
#include "graph/analysis.h"
#include "graph/builder.h"
#include "runtime/binding.h"

namespace axil::api {
namespace {

ir::Graph import_with(const Model::State& model, const InputShapes& shapes) {
  const BudgetScope not_of_the_run(BudgetScope::kNone);
  ir::ImportOptions options = model.import_options;
  for (const auto& [name, shape] : shapes) options.shapes[name] = shape;
  ir::Graph graph = model.importer->import(options);
  ir::prune(graph);
  return graph;
}

std::shared_ptr<const runtime::Program> find_general_program(const Model::State& model,
                                                             const InputShapes& shapes) {
  const auto lock = brief_lock(&model);
  const auto hit =
      std::ranges::find_if(model.general, [&](const auto& entry) { return entry.first == shapes; });
  if (hit == model.general.end()) return nullptr;
  model.general.splice(model.general.begin(), model.general, hit);
  return hit->second;
}

/// The program for shapes that are more general than the model's own. The last few are kept.
std::shared_ptr<const runtime::Program> general_program(const Model::State& model,
                                                        const InputShapes& shapes) {
  constexpr size_t kCapacity = 4;
  if (auto known = find_general_program(model, shapes)) return known;
  // Threads that miss at once each compile, and so none waits for another that a fork has left behind.
  runtime::WeightStore weights = model.weights;
  runtime::Options options = model.options;
  options.weights = &weights;
  std::shared_ptr<const runtime::Program> program =
      runtime::Program::compile(import_with(model, shapes), options);
  decltype(model.general) evicted;  // a program takes a lock as it goes
  const auto lock = brief_lock(&model);
  model.general.emplace_front(shapes, program);
  if (model.general.size() > kCapacity)
    evicted.splice(evicted.end(), model.general, std::prev(model.general.end()));
  return program;
}

bool fits(const runtime::Program& program, const std::vector<Datum>& inputs) {
  const ir::Graph& graph = program.graph();
  Bindings sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!runtime::bind(graph[graph.inputs[i].value].type, inputs[i], sizes)) return false;
  }
  return true;
}

/// Whether an input has its declared type and sizes, whatever the other inputs and axes make of its symbols.
bool fits_alone(const Value& input, const Datum& datum) {
  Type type{input.dtype, input.shape, input.sequence, input.optional};
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
    if (!(*type.shape)[axis].is_constant()) (*type.shape)[axis] = ir::unnamed_axis(0, axis);
  }
  Bindings sizes;
  return runtime::bind(type, datum, sizes);
}

/// Throws unless the input's shape was only a guess, and the graph takes the one that came as well. Importing
/// again with that shape finds the node that objects to it, if one does. That is slow, and only for failures.
void explain_misfit(const Model::State& model, const Value& input, const Datum& datum) {
  const Type declared{input.dtype, input.shape, input.sequence, input.optional};
  const Type given = runtime::type_of(datum);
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

/// For inputs that break a shape that was only guessed, or that give two sizes to one symbol: exporters give
/// one to axes that need not agree.
std::vector<Datum> execute_generally(const Model::State& model, const std::vector<Datum>& inputs,
                                     runtime::Profile* profile, runtime::CacheLoan* loan) {
  InputShapes shapes = model.unshared_shapes;
  std::vector<size_t> misfits;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = model.inputs[i];
    if (fits_alone(input, inputs[i])) continue;
    const bool may_fit = model.guessed.contains(input.name) && !input.sequence && inputs[i].is_tensor() &&
                         inputs[i].tensor().dtype() == input.dtype;
    if (!may_fit) explain_misfit(model, input, inputs[i]);
    misfits.push_back(i);
    Dims shape(inputs[i].tensor().rank());
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = ir::unnamed_axis(i, axis);
    shapes[input.name] = std::move(shape);
  }
  if (shapes.empty()) return model.program->run(inputs, {}, profile);  // which says what is wrong
  try {
    return general_program(model, shapes)->run(inputs, {}, profile, loan);
  } catch (const Error&) {
    for (const size_t i : misfits) explain_misfit(model, model.inputs[i], inputs[i]);
    throw;
  }
}

}  // namespace

std::vector<Datum> execute(const Model::State& model, std::vector<Datum> inputs, runtime::Profile* profile,
                           runtime::CacheLoan* loan) {
  if (!fits(*model.program, inputs)) return execute_generally(model, inputs, profile, loan);
  return model.program->run(std::move(inputs), {}, profile, loan);
}

void check_fits(const Model::State& model, const Value& input, const Datum& datum) {
  if (!fits_alone(input, datum)) explain_misfit(model, input, datum);
}

void as_a_run(const Model::State& model, const Interrupt& interrupt, FunctionRef<void()> work) {
  const auto budget = std::make_shared<Budget>(model.memory_limit);
  const BudgetScope scope(budget);
  watched(interrupt, [&] { classified(ErrorKind::Input, work); });
}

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

}  // namespace axil::api
