#include "serve/models/loaded_model.h"

#include <algorithm>

#include "axil/onnx_signature.h"
#include "axil/samples.h"
#include "base/error.h"
#include "output/text.h"
#include "serve/wire/datatypes.h"

namespace axil::cli::serve {
namespace {

/// A type that only a run can tell gets the benefit of the doubt.
bool is_carried(const Value& value) {
  return !value.sequence && (value.dtype == DType::Undefined || datatype_of(value.dtype));
}

void check_carried(const Graph& graph) {
  for (const Value& input : graph.inputs()) {
    check(is_carried(input) || input.optional, "the protocol cannot carry input {}, whose type is {}",
          quote(input.name), type_text(input));
  }
  for (const Value& output : graph.outputs()) {
    check(is_carried(output),
          "the protocol cannot carry output {}, whose type is {}; choose others with --output",
          quote(output.name), type_text(output));
  }
}

Dims declared_sizes(const std::vector<OnnxSignature::Axis>& axes) {
  Dims sizes;
  for (const OnnxSignature::Axis& axis : axes)
    sizes.push_back(axis.size.value_or(-1) >= 0 ? Dim(*axis.size) : Dim::symbol("size"));
  return sizes;
}

/// Where only a run can tell an output's type or rank, the file's word is all that there is.
ModelDescription description_of(const Graph& graph) {
  ModelDescription description{graph.inputs(), graph.outputs()};
  const auto is_known = [](const Value& output) { return output.dtype != DType::Undefined && output.shape; };
  if (std::ranges::all_of(description.outputs, is_known) || !graph.format().starts_with("ONNX"))
    return description;
  for (const OnnxSignature::Declaration& declared : onnx_signature(graph).outputs) {
    const auto output = std::ranges::find(description.outputs, declared.name, &Value::name);
    if (output == description.outputs.end()) continue;
    if (output->dtype == DType::Undefined) output->dtype = declared.dtype;
    if (!output->shape && declared.shape) output->shape = declared_sizes(*declared.shape);
  }
  return description;
}

}  // namespace

LoadedModelPtr load_for_serving(const std::filesystem::path& path, const LoadOptions& options,
                                ModelMetrics& metrics, const Interrupt& interrupt) {
  const Graph graph = read(path, options.read, interrupt);
  graph.check_supported();
  check_carried(graph);
  // The queue decides how many requests are joined. A large one is cut only to save memory.
  const BatchOptions batching{.max_batch = Dim::kMaxSymbol,
                              .on_run = [&metrics](int64_t samples) { metrics.count_run(samples); }};
  LoadedModelPtr loaded(
      new LoadedModel{Batcher(graph.compile(options.compile, interrupt), batching), description_of(graph)});
  try {
    loaded->model().run(sample_inputs(graph), {options.longest_warm_up, interrupt.cancelled});
  } catch (const Error& error) {
    if (interrupt.cancelled()) throw;
    loaded->warm_up_error = error.what();
  }
  return loaded;
}

}  // namespace axil::cli::serve
