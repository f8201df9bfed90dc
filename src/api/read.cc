#include <algorithm>

#include "api/input_sizes.h"
#include "api/state.h"
#include "base/error.h"
#include "base/source_log.h"
#include "base/watch.h"
#include "graph/analysis.h"
#include "ops/keys.h"
#include "ops/layouts.h"

namespace axil {
namespace {

ir::NamedValue& input_named(ir::Graph& graph, const std::string& name) {
  const auto input = std::ranges::find(graph.inputs, name, &ir::NamedValue::name);
  if (input != graph.inputs.end()) return *input;
  std::vector<std::string> names;
  names.reserve(graph.inputs.size());
  for (const ir::NamedValue& other : graph.inputs) names.push_back(quote(other.name));
  fail("the model has no input {}; its inputs are {}", quote(name), names);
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

void import(Graph::State& state, const ReadOptions& options) {
  state.written = state.importer->import(state.options);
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
  state.layouts = ops::infer_layouts(state.written);
  state.graph = state.written;
  state.graph.names.clear();
  ir::prune(state.graph);
}

Graph read_with(api::ImporterPtr importer, const ReadOptions& options, const std::filesystem::path* path,
                const SourceLog& log) {
  for (const auto& [name, shape] : options.shapes) {
    for (const Dim& dim : shape) {
      check(dim.is_constant() ? dim.value() >= 0 : dim.as_symbol() != nullptr,
            "each size of input {} must be a symbol or a number that is not negative, not {}", quote(name),
            dim);
    }
  }
  auto state = std::make_shared<Graph::State>();
  state->format = importer->format();
  state->importer = std::move(importer);
  state->options = {options.shapes, options.outputs};
  state->from_memory = path == nullptr;
  if (path != nullptr) state->file_name = (path->has_filename() ? *path : path->parent_path()).filename();
  for (import(*state, options);; import(*state, options)) {
    api::InputShapes better = api::settle_unnamed_axes(state->graph, state->layouts);
    if (better.empty() || better == state->options.shapes) break;
    state->options.shapes = std::move(better);
  }
  ops::MapKeys keys = ops::map_keys(state->graph);
  const auto describe = [&](const ir::NamedValue& named) {
    Value value = state->describe(named);
    value.keys = keys[named.value.id];
    return value;
  };
  for (const ir::NamedValue& input : state->graph.inputs) {
    state->inputs.push_back(describe(input));
    const bool told = options.shapes.contains(input.name) || options.layouts.contains(input.name);
    if (!told && state->importer->guesses_shapes()) state->guessed.insert(input.name);
  }
  for (const ir::NamedValue& output : state->graph.outputs) state->outputs.push_back(describe(output));
  for (const SourcePtr& source : log.sources())
    state->files.push_back(std::filesystem::absolute(source->path()));
  return Graph(std::move(state));
}

}  // namespace

Graph read(const std::filesystem::path& path, const ReadOptions& options, const Interrupt& interrupt) {
  const SourceLog log;
  return watched(interrupt, [&] { return read_with(api::open_model(path, options), options, &path, log); });
}

Graph read(std::span<const std::byte> bytes, const ReadOptions& options, const Interrupt& interrupt) {
  const SourceLog log;
  const SourcePtr source =
      Source::from_memory({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, "the model in memory");
  return watched(interrupt,
                 [&] { return read_with(api::open_model(source, options), options, nullptr, log); });
}

Model load(const std::filesystem::path& path, const ReadOptions& read_options,
           const CompileOptions& compile_options, const Interrupt& interrupt) {
  return watched(interrupt, [&] { return read(path, read_options).compile(compile_options); });
}

}  // namespace axil
