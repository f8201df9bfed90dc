#include <algorithm>
#include <cmath>

#include "api/c_api/handles.h"
#include "base/watch.h"

namespace axil::c_api {
namespace {

/// One timeout covers both steps.
template <class Source>
axil_model* load_model(const Source& source, const axil_options& options) {
  std::unique_ptr<axil_model> model = watched(options.interrupt(), [&] {
    const Graph graph = read(source, options.read);
    return std::make_unique<axil_model>(graph.compile(options.compile), graph);
  });
  return model.release();
}

}  // namespace

Description::Description(const Graph& graph)
    : inputs(to_handles(graph.inputs())),
      outputs(to_handles(graph.outputs())),
      labels(graph.labels()),
      metadata(graph.metadata()) {
  for (const auto& [key, text] : metadata) entries.push_back({key.c_str(), text.c_str(), text.size()});
}

void add_input(Inputs& inputs, const std::vector<Value>& declared, const char* name, const Tensor& tensor) {
  const auto input = std::ranges::find(declared, name, &Value::name);
  const auto [entry, is_new] = inputs.try_emplace(name);
  Datum& datum = entry->second;
  if (input != declared.end() && input->sequence) {
    Sequence items = is_new ? Sequence() : std::move(datum).take_sequence();
    if (tensor.defined()) items.push_back(tensor);
    entry->second = std::move(items);
    return;
  }
  if (!is_new) throw InputError(str("input {} is given twice", quote(name)));
  if (!tensor.defined()) throw InputError(str("the tensor for input {} is null", quote(name)));
  datum = tensor;
}

Inputs to_inputs(const std::vector<Value>& declared, const char* const* names, axil_tensor* const* tensors,
                 size_t count) {
  const Tensor none;
  Inputs inputs;
  for (size_t i = 0; i < count; ++i) {
    const axil_tensor* tensor = given(tensors, "inputs")[i];
    add_input(inputs, declared, given(given(names, "names")[i], "names[i]"), tensor ? tensor->tensor : none);
  }
  return inputs;
}

}  // namespace axil::c_api

using namespace axil;
using namespace axil::c_api;

axil_error* axil_model_load(const char* path, const axil_options* options, axil_model** model) {
  return answer(model,
                [&] { return load_model(std::filesystem::path(given(path, "path")), or_defaults(options)); });
}

axil_error* axil_model_load_bytes(const void* bytes, size_t size, const axil_options* options,
                                  axil_model** model) {
  return answer(model, [&] { return load_model(to_bytes(bytes, size), or_defaults(options)); });
}

void axil_model_free(axil_model* model) { delete model; }

const axil_value* axil_model_input(const axil_model* model, size_t index) {
  return item_at(model->description.inputs, index);
}

const axil_value* axil_model_output(const axil_model* model, size_t index) {
  return item_at(model->description.outputs, index);
}

const char* axil_model_label(const axil_model* model, size_t index) {
  return text_at(model->description.labels, index);
}

const axil_metadata* axil_model_metadata(const axil_model* model, size_t index) {
  return item_at(model->description.entries, index);
}

int axil_model_threads(const axil_model* model) { return model->model.threads(); }

int axil_model_independent_samples(const axil_model* model) { return model->model.independent_samples(); }

axil_error* axil_model_run(const axil_model* model, const char* const* names, axil_tensor* const* inputs,
                           size_t count, axil_list** outputs) {
  return axil_model_run_until(model, names, inputs, count, INFINITY, nullptr, nullptr, outputs);
}

axil_error* axil_model_run_until(const axil_model* model, const char* const* names,
                                 axil_tensor* const* inputs, size_t count, double seconds,
                                 int (*cancelled)(void*), void* context, axil_list** outputs) {
  return create(outputs, [&] {
    const Model& loaded = given(model, "model")->model;
    const Interrupt interrupt = to_interrupt(seconds, cancelled, context);
    return to_arrays(loaded.run(to_inputs(loaded.inputs(), names, inputs, count), interrupt));
  });
}

axil_error* axil_model_run_with(const axil_model* model, const char* const* names, axil_tensor* const* inputs,
                                size_t count, const axil_options* options, axil_list** outputs) {
  return create(outputs, [&] {
    const Model& loaded = given(model, "model")->model;
    return to_arrays(
        loaded.run(to_inputs(loaded.inputs(), names, inputs, count), or_defaults(options).interrupt()));
  });
}
