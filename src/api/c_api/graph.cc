#include "api/c_api/handles.h"

using namespace axil;
using namespace axil::c_api;

axil_graph::axil_graph(Graph read)
    : graph(std::move(read)),
      description(graph),
      values(to_handles(graph.values())),
      unsupported(graph.unsupported()),
      constraints(graph.constraints()) {
  for (const Constraint& each : constraints) {
    constraint_texts.push_back(
        {each.formula.c_str(), each.cause.c_str(), each.text.c_str(), each.branch.c_str()});
  }
}

axil_error* axil_graph_read(const char* path, const axil_options* options, axil_graph** graph) {
  return create(graph, [&] {
    const axil_options& chosen = or_defaults(options);
    return read(std::filesystem::path(given(path, "path")), chosen.read, chosen.interrupt());
  });
}

axil_error* axil_graph_read_bytes(const void* bytes, size_t size, const axil_options* options,
                                  axil_graph** graph) {
  return create(graph, [&] {
    const axil_options& chosen = or_defaults(options);
    return read(to_bytes(bytes, size), chosen.read, chosen.interrupt());
  });
}

void axil_graph_free(axil_graph* graph) { delete graph; }

const char* axil_graph_format(const axil_graph* graph) { return graph->graph.format().c_str(); }

int axil_graph_takes_masks(const axil_graph* graph) { return graph->graph.takes_masks(); }

int axil_graph_has_states(const axil_graph* graph) { return graph->graph.has_states(); }

const axil_value* axil_graph_input(const axil_graph* graph, size_t index) {
  return item_at(graph->description.inputs, index);
}

const axil_value* axil_graph_output(const axil_graph* graph, size_t index) {
  return item_at(graph->description.outputs, index);
}

const axil_value* axil_graph_value(const axil_graph* graph, size_t index) {
  return item_at(graph->values, index);
}

const axil_constraint* axil_graph_constraint(const axil_graph* graph, size_t index) {
  return item_at(graph->constraint_texts, index);
}

const char* axil_graph_unsupported(const axil_graph* graph, size_t index) {
  return text_at(graph->unsupported, index);
}

const char* axil_graph_label(const axil_graph* graph, size_t index) {
  return text_at(graph->description.labels, index);
}

const axil_metadata* axil_graph_metadata(const axil_graph* graph, size_t index) {
  return item_at(graph->description.entries, index);
}

axil_error* axil_graph_independent_samples(const axil_graph* graph, int* are_independent) {
  return answer(are_independent, [&] { return given(graph, "graph")->graph.independent_samples(); });
}

axil_error* axil_graph_parameter_count(const axil_graph* graph, int64_t* count) {
  return answer(count, [&] { return given(graph, "graph")->graph.parameter_count(); });
}

axil_error* axil_graph_flops(const axil_graph* graph, axil_dim** flops) {
  return create(flops, [&] { return given(graph, "graph")->graph.flops(); });
}

axil_error* axil_graph_peak_memory(const axil_graph* graph, const char* const* symbols, const int64_t* sizes,
                                   size_t count, int64_t* bytes) {
  return answer(bytes, [&] {
    const auto peak = given(graph, "graph")->graph.peak_memory(to_bindings(symbols, sizes, count));
    return peak ? static_cast<int64_t>(*peak) : int64_t{AXIL_ANY};
  });
}

axil_error* axil_graph_weights(const axil_graph* graph, axil_list** weights) {
  return create(weights, [&] { return weights_of(given(graph, "graph")->graph); });
}

axil_error* axil_graph_compile(const axil_graph* graph, const axil_options* options, axil_model** model) {
  return answer(model, [&] {
    const Graph& source = given(graph, "graph")->graph;
    const axil_options& chosen = or_defaults(options);
    return new axil_model(source.compile(chosen.compile, chosen.interrupt()), source);
  });
}
