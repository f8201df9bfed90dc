#include <algorithm>

#include "api/input_sizes.h"
#include "api/inputs.h"
#include "api/state.h"
#include "base/error.h"
#include "base/source_log.h"
#include "base/watch.h"
#include "graph/analysis.h"
#include "graph/builder.h"
#include "ops/analysis/layouts.h"
#include "ops/text/keys.h"
#include "report/samples.h"
#include "runtime/binding.h"

namespace axil {
namespace {

ir::NamedValue& input_named(ir::Graph& graph, const std::string& name) {
  const auto input = std::ranges::find(graph.inputs, name, &ir::NamedValue::name);
  if (input != graph.inputs.end()) return *input;
  std::vector<std::string> known(graph.inputs.size());
  std::ranges::transform(graph.inputs, known.begin(), &ir::NamedValue::name);
  api::fail_for_unknown_input(name, known);
}

/// A layout names axes and moves no data, so it must leave a picture's colours where the graph reads them.
void check_colour_axis(const std::string& name, const Type& type, const Layout& given, const Layout& read) {
  const std::optional<int> axis = read.axis('C');
  if (!axis || !read.axis('H') || !type.shape || given.axis('C').value_or(*axis) == *axis) return;
  const Dim& channels = (*type.shape)[*axis];
  check(
      channels != 1 && channels != 3 && channels != 4,
      "input {} cannot be {}, since the model reads it as {}; a layout names the axes and does not move them",
      quote(name), given, read);
}

void check_sizes(const ReadOptions& options) {
  for (const auto& [name, shape] : options.shapes) {
    for (const Dim& dim : shape) {
      check(dim.is_constant() ? dim.value() >= 0 : dim.as_symbol() != nullptr,
            "each size of input {} must be a symbol or a number that is not negative, not {}", quote(name),
            dim);
    }
  }
  for (const auto& [symbol, size] : options.sizes)
    check(size >= 0 && size <= Dim::kMaxSymbol, "the symbol {} cannot be {}", quote(symbol), size);
}

void check_masks_and_states(const ir::Importer& importer, const ReadOptions& options) {
  if (options.masks && !importer.takes_masks())
    throw InputError("masks can be added only to a DL4J model that reads a series");
  if (options.states && !importer.has_states())
    throw InputError(
        "states can be added only to a DL4J model that has recurrent layers, none of them bidirectional");
}

void apply_to_inputs(Graph::State& state, const ReadOptions& options) {
  for (const auto& [name, shape] : options.shapes) input_named(state.written, name);
  if (!options.layouts.empty()) state.layouts = ops::infer_layouts(state.written);
  for (const auto& [name, layout] : options.layouts) {
    ir::NamedValue& input = input_named(state.written, name);
    const Type& type = state.written[input.value].type;
    check(!layout.defined() || !type.shape || type.shape->size() == layout.letters().size(),
          "layout {} does not fit input {}, which is {}", layout, quote(name), type);
    check_colour_axis(name, type, layout, state.layouts[input.value.id]);
    input.layout = layout;
  }
  for (const auto& [name, dtype] : options.dtypes) {
    const DType stated = state.written[input_named(state.written, name).value].type.dtype;
    check(dtype == stated, "input {} is {} in the file, and cannot be {}", quote(name), stated, dtype);
  }
}

void import(Graph::State& state, const ReadOptions& options) {
  try {
    state.written = state.importer->import(state.options);
  } catch (const ir::Unsatisfied& error) {
    if (!state.has_chosen_shapes) throw;
    ir::blaming({error.origin}, [&] { throw ir::NodeError(error.what(), ErrorKind::Input); });
  }
  classified(ErrorKind::Input, [&] { apply_to_inputs(state, options); });
  state.layouts = ops::infer_layouts(state.written);
  state.graph = state.written;
  state.graph.names.clear();
  ir::prune(state.graph);
}

/// Imports again for as long as that tells more about the inputs' unnamed axes.
void import_and_settle(Graph::State& state, const ReadOptions& options) {
  while (true) {
    import(state, options);
    api::InputShapes better = api::settle_unnamed_axes(state.graph, state.layouts);
    if (better.empty() || better == state.options.shapes) return;
    state.options.shapes = std::move(better);
  }
}

/// The shapes of the inputs that `sizes` change. Only an import tells what their symbols are called.
api::InputShapes with_sizes(const ir::Graph& graph, const Bindings& sizes) {
  api::InputShapes shapes;
  Dims symbols;
  for (const ir::NamedValue& input : graph.inputs) {
    const Type& type = graph[input.value].type;
    if (!type.shape) continue;
    Dims shape = *type.shape;
    for (Dim& dim : shape) {
      if (dim.as_symbol() != nullptr && std::ranges::count(symbols, dim) == 0) symbols.push_back(dim);
      dim = dim.substitute(sizes);
    }
    if (shape != *type.shape) shapes[input.name] = shape;
  }
  for (const Bindings::Entry& size : sizes) {
    const auto takes_it = [&](const Dim& symbol) { return symbol.substitute({size}).is_constant(); };
    if (std::ranges::any_of(symbols, takes_it)) continue;
    throw InputError(str("a size is given for {}, but the inputs' symbols are: {}", quote(size.first),
                         symbols.empty() ? "none" : str("{}", symbols)));
  }
  return shapes;
}

/// Throws if `sizes` break a constraint. That names the input and the rule, which a failed import cannot.
void blame_sizes(const ir::Graph& graph, const Bindings& sizes) {
  Bindings by_shown_names;
  for (const ir::NamedValue& input : graph.inputs) {
    for (const Dim& symbol : graph[input.value].type.shape.value_or(Dims())) {
      const Dim size = symbol.substitute(sizes);
      if (symbol.as_symbol() != nullptr && size.is_constant())
        by_shown_names.set(*symbol.as_symbol(), size.value());
    }
  }
  for (const ir::Constraint& constraint : graph.constraints) {
    if (report::is_broken(constraint.condition, by_shown_names))
      runtime::enforce(graph, constraint, by_shown_names);
  }
}

void describe_inputs_and_outputs(Graph::State& state) {
  ops::MapKeys keys = ops::map_keys(state.graph);
  state.explanation = report::Explanation(state.graph, state.written.names);
  constexpr int64_t kMostTextInOutputs = 8000;  // every load pays for this
  report::ShapeSimplifier simplify(state.explanation, nullptr, kMostTextInOutputs);
  const auto describe = [&](const ir::NamedValue& named) {
    Value value = state.explain(named, simplify);
    value.keys = keys[named.value.id];
    return value;
  };
  for (const ir::NamedValue& input : state.graph.inputs) state.inputs.push_back(describe(input));
  for (const ir::NamedValue& output : state.graph.outputs) state.outputs.push_back(describe(output));
}

/// Free shapes for those of `inputs` whose shapes were guessed. Empty if none has another rank than its
/// guess.
api::InputShapes corrected_guesses(const Graph::State& state, const Inputs& inputs) {
  api::InputShapes shapes;
  bool any_wrong = false;
  for (size_t index = 0; index < state.inputs.size(); ++index) {
    const Value& input = state.inputs[index];
    const auto given = inputs.find(input.name);
    if (!state.guessed.contains(input.name) || !input.shape || given == inputs.end() ||
        !given->second.is_tensor())
      continue;
    Dims& shape = shapes[input.name];
    while (std::ssize(shape) < given->second.tensor().rank())
      shape.push_back(ir::unnamed_axis(index, shape.size()));
    any_wrong = any_wrong || shape.size() != input.shape->size();
  }
  return any_wrong ? shapes : api::InputShapes{};
}

Graph read_with(api::ImporterPtr importer, const ReadOptions& options, const std::filesystem::path* path,
                const SourceLog& log) {
  classified(ErrorKind::Input, [&] { check_sizes(options); });
  check_masks_and_states(*importer, options);
  auto state = std::make_shared<Graph::State>();
  state->format = importer->format();
  state->importer = std::move(importer);
  state->options = {options.shapes, options.outputs, options.masks, options.states};
  state->from_memory = path == nullptr;
  if (path != nullptr) state->file_name = (path->has_filename() ? *path : path->parent_path()).filename();
  state->has_chosen_shapes = !options.shapes.empty();
  import_and_settle(*state, options);
  const api::InputShapes sized = with_sizes(state->graph, options.sizes);
  if (!sized.empty()) {
    for (const auto& [name, shape] : sized) state->options.shapes[name] = shape;
    state->has_chosen_shapes = true;
    try {
      import_and_settle(*state, options);
    } catch (const ir::NodeError&) {
      classified(ErrorKind::Input, [&] { blame_sizes(state->graph, options.sizes); });
      throw;
    }
  }
  describe_inputs_and_outputs(*state);
  for (const Value& input : state->inputs) {
    const bool told = options.shapes.contains(input.name) || options.layouts.contains(input.name) ||
                      sized.contains(input.name);
    if (!told && state->importer->guesses_shapes()) state->guessed.insert(input.name);
  }
  for (const SourcePtr& source : log.sources()) {
    const std::filesystem::path file = std::filesystem::absolute(source->path());
    if (std::ranges::count(state->files, file) == 0) state->file_size += source->size();
    state->files.push_back(file);
  }
  return Graph(std::move(state));
}

}  // namespace

Graph api::read_unclassified(const std::filesystem::path& path, const ReadOptions& options) {
  const SourceLog log;
  return read_with(open_model(path, options), options, &path, log);
}

Graph api::fitted_to(const Graph& graph, const Inputs& inputs) {
  const Graph::State& guess = graph.state();
  const InputShapes shapes = corrected_guesses(guess, inputs);
  if (shapes.empty()) return graph;
  auto state = std::make_shared<Graph::State>();
  state->importer = guess.importer;
  state->options = guess.options;
  state->format = guess.format;
  for (const auto& [name, shape] : shapes) state->options.shapes[name] = shape;
  try {
    import_and_settle(*state, {});
  } catch (const ir::NodeError&) {
    return graph;  // which tells the inputs what it takes
  }
  describe_inputs_and_outputs(*state);
  return Graph(std::move(state));
}

Graph read(const std::filesystem::path& path, const ReadOptions& options, const Interrupt& interrupt) {
  return watched(interrupt, [&] {
    return classified(ErrorKind::Model, [&] { return api::read_unclassified(path, options); });
  });
}

Graph read(std::span<const std::byte> bytes, const ReadOptions& options, const Interrupt& interrupt) {
  const SourceLog log;
  const auto work = [&] {
    const std::string_view content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const SourcePtr source = Source::from_memory(std::string(content), "the model in memory");
    return read_with(api::open_model(source, options), options, nullptr, log);
  };
  return watched(interrupt, [&] { return classified(ErrorKind::Model, work); });
}

Model load(const std::filesystem::path& path, const ReadOptions& read_options,
           const CompileOptions& compile_options, const Interrupt& interrupt) {
  return watched(interrupt, [&] { return read(path, read_options).compile(compile_options); });
}

}  // namespace axil
