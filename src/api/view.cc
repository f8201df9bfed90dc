#include "axil/view.h"

#include <algorithm>

#include "api/state.h"
#include "axil/samples.h"
#include "base/machine.h"
#include "graph/analysis.h"
#include "graph/builder.h"
#include "report/parameters.h"
#include "report/samples.h"
#include "report/view/formulas.h"
#include "report/view/run.h"
#include "report/view/to_ui_log.h"
#include "report/view/ui_log.h"

namespace axil {
namespace {

using report::View;

void add_symbols(const Graph::State& state, const Bindings& samples, View& view) {
  for (const Value& input : state.inputs) {
    for (const Dim& dim : input.shape.value_or(Dims())) {
      for (const std::string& symbol : dim.symbols()) {
        if (std::ranges::count(view.symbols, symbol, &View::Symbol::name) > 0) continue;
        view.symbols.push_back({symbol, samples.find(symbol)});
      }
    }
  }
}

void add_limits(const report::Explanation& explanation, const report::Written& written, View& view) {
  for (const report::Explanation::Limit& limit : explanation.limits()) {
    if (!limit.is_on_inputs) continue;
    const auto node = limit.origins.empty() ? std::nullopt : written.node_of(*limit.origins[0]);
    const bool in_branch = !limit.branch.empty();
    const std::string text = in_branch ? limit.rule.text + " " + limit.branch : limit.rule.text;
    view.constraints.push_back({text, limit.rule.postfix, limit.cause, node, in_branch});
  }
  for (const auto& [symbol, source] : explanation.data_sizes()) view.data_sizes.emplace_back(symbol, source);
}

timing::Profile time_steps(const Graph& graph, const ViewOptions& options, const Bindings& sizes,
                           View& view) {
  constexpr double kSeconds = 1;
  constexpr size_t kEnoughRuns = 25;
  const Inputs inputs = sample_inputs(graph, options.inputs);
  const Model model = graph.compile(options.compile);
  const timing::Latency latency = timing::measure(kSeconds, [&] { model.run(inputs); });
  std::vector<timing::Profile> runs(std::min(latency.runs, kEnoughRuns));
  for (timing::Profile& run : runs) run = model.profile(inputs);

  view.profile = str("Median of {} runs on {} thread{} with {}", runs.size(), model.threads(),
                     model.threads() == 1 ? "" : "s", simd_target());
  for (const auto& [symbol, size] : sizes) view.profile += str(", {} = {}", symbol, size);
  return timing::median_profile(runs);
}

report::Drawing draw_as_run(const Graph::State& state, const ViewOptions& options, report::Written& written,
                            const timing::Profile& profile, const Bindings& sizes) {
  ir::Graph graph = state.graph;
  graph.names = state.written.names;
  graph = runtime::optimized(std::move(graph), {.optimize = options.compile.optimize});
  ir::remove_dead_nodes(graph);
  for (size_t i = 0; i < graph.inputs.size(); ++i) graph.inputs[i].layout = state.inputs[i].layout;
  return report::draw_run(graph, written, profile, sizes);
}

report::Written draw_as_written(const Graph::State& state, View& view) {
  const std::optional<ir::Outline> outline = state.importer->outline();
  if (!outline) fail("a model of the format {} cannot be drawn", state.format);
  view.properties = outline->properties;
  return report::draw_written(*outline, state.written);
}

std::string finish(View view, report::Drawing written, const ViewOptions& options) {
  view.written = std::move(written);
  report::study_weights(view, options.compile.threads.value_or(available_threads()));
  return report::to_json(view);
}

std::string view_of_log(const std::filesystem::path& path, const ViewOptions& options) {
  const UiLog log = read_ui_log(path);
  const ir::Outline outline = report::outline_of(log);
  View view{.title = path.filename(), .format = "SameDiff UI log", .properties = outline.properties};
  report::add_events(log, view);
  return finish(std::move(view), report::draw_written(outline, {}).drawing, options);
}

}  // namespace

UiLog to_ui_log(const Graph& graph) {
  View unused;
  return report::to_ui_log(draw_as_written(graph.state(), unused).drawing);
}

std::string view_data(const Graph& graph, const ViewOptions& options) {
  const Graph::State& state = graph.state();
  const report::Parameters parameters(state.written, *state.importer);
  View view{.title = state.file_name.empty() ? "Model" : state.file_name,
            .format = state.format,
            .problems = graph.unsupported(),
            .parameters = parameters.total(),
            .flops = graph.flops()};
  const bool can_run = view.problems.empty();
  const bool is_timed = options.profile && can_run;
  for (std::string& problem : view.problems) problem = "Not supported: " + problem;

  Bindings sizes = sizes_of(state.inputs, options.inputs);
  try {
    sizes = report::sample_sizes(state.graph, state.inputs, sizes);
  } catch (const Error& error) {
    if (is_timed)
      rethrow_as(ErrorKind::Input, error);  // Otherwise the page waits for the user to type sizes.
  }
  add_symbols(state, sizes, view);

  report::Written written = draw_as_written(state, view);
  view.quantized = report::find_quantized_weights(state.written);
  add_limits(state.explanation, written, view);
  for (report::Drawing::Tensor& tensor : written.drawing.tensors) {
    if (tensor.parameters > 0 && tensor.stored) tensor.parameters = parameters.in(*tensor.stored);
  }
  if (can_run) {
    const timing::Profile profile = is_timed ? time_steps(graph, options, sizes, view) : timing::Profile();
    view.run = draw_as_run(state, options, written, profile, sizes);
    report::simplify_formulas(*view.run, state.explanation);
    if (view.symbols.empty()) view.peak_memory = graph.peak_memory({});
  }
  report::simplify_formulas(written.drawing, state.explanation);
  return finish(std::move(view), std::move(written.drawing), options);
}

std::string view_data(const std::filesystem::path& path, const ReadOptions& read_options,
                      const ViewOptions& options) try {
  if (is_ui_log(path)) return view_of_log(path, options);
  std::optional<Graph> graph;
  try {
    graph = api::read_unclassified(path, read_options);
  } catch (const ir::NodeError& error) {
    const api::ImporterPtr importer = api::open_model(path, read_options);
    const std::optional<ir::Outline> outline = importer->outline();
    if (!outline) throw;
    report::Written written = report::draw_written(*outline, {});
    const std::optional<int> node = error.origin ? written.node_of(*error.origin) : std::nullopt;
    if (node) written.drawing.nodes[*node].problem = error.what();
    return finish({path.filename(), importer->format(), outline->properties, {error.what()}},
                  std::move(written.drawing), options);
  }
  return view_data(*graph, options);
} catch (const Error& error) {
  rethrow_as(ErrorKind::Model, error);
}

}  // namespace axil
