#include "axil/c/quantize.h"

#include <cmath>

#include "api/c_api/handles.h"
#include "api/c_api/structs.h"

using namespace axil;
using namespace axil::c_api;

namespace {

QuantizeOptions quantize_options(const Graph& graph, axil_dtype to, const axil_options& options) {
  QuantizeOptions chosen = options.quantize;
  chosen.to = to_dtype(to);
  chosen.threads = options.compile.threads;
  if (!options.samples.empty()) chosen.samples.emplace();
  for (const std::vector<NamedArray>& sample : options.samples) {
    Inputs& inputs = chosen.samples->emplace_back();
    for (const auto& [name, tensor] : sample) add_input(inputs, graph.inputs(), name.c_str(), tensor);
  }
  return chosen;
}

axil_float_layer float_layer_struct(const FloatLayer& from) {
  return {from.name.c_str(), from.reason.c_str()};
}

}  // namespace

axil_error* axil_graph_quantize(const axil_graph* graph, const char* path, axil_dtype to,
                                const axil_options* options, axil_quantize_report** report) {
  return create_struct(report, [&](Pool& pool) {
    const Graph& original = given(graph, "graph")->graph;
    const QuantizeOptions chosen = quantize_options(original, to, or_defaults(options));
    const QuantizeReport& from =
        pool.keep(quantize(original, given(path, "path"), chosen, or_defaults(options).interrupt()));
    return axil_quantize_report{
        .bytes_before = from.bytes_before ? static_cast<int64_t>(*from.bytes_before) : int64_t{AXIL_ANY},
        .bytes_after = static_cast<int64_t>(from.bytes_after),
        .seconds_before = from.seconds_before.value_or(NAN),
        .seconds_after = from.seconds_after.value_or(NAN),
        .cosine = from.cosine.value_or(NAN),
        .top1_agreement = from.top1_agreement.value_or(NAN),
        .calibration_samples = from.calibration_samples,
        .held_out_samples = from.held_out_samples,
        .narrowed_layers = from.narrowed_layers,
        .float_layers = pool.array(from.float_layers, float_layer_struct),
        .float_layer_count = from.float_layers.size(),
        .notes = pool.texts(from.notes)};
  });
}

void axil_quantize_report_free(axil_quantize_report* report) { free_struct(report); }
